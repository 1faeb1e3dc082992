// Runs files through a target, without libFuzzer: `replay TARGET FILE...`.
#include "targets.h"

#include "cli/support.h"

#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    const FuzzTarget *target = fuzz_target(count > 1 ? arguments[1] : "");
    for (int i = 2; i < count; i++) {
        fprintf(stderr, "%s\n", arguments[i]);
        Bytes file = read_file(arguments[i]);
        uint8_t *exact = malloc(file.size);
        if (!exact) return EXIT_FAILURE;
        target->run((Input){memcpy(exact, file.start, file.size), file.size, false});
        free(exact);
    }
    return EXIT_SUCCESS;
}
