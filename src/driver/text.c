#include "driver/text.h"

#include "ingot.h"

#include <stdlib.h>
#include <string.h>

char *lasting_text(Session *session, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = malloc(size);
    if (!copy) session_fail_out_of_memory(session);
    return memcpy(copy, text, size);
}

void ingot_text_free(char *text) { free(text); }
