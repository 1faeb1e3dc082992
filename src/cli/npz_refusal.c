// What a build without zlib has in place of `npz.c`.
#include "npz.h"

#include <string.h>

static _Noreturn void refuse_archive(const char *path) {
    refuse("%s: this Ingot was built without zlib, which .npz files need\n"
           "Give the inputs as .npy files, or build Ingot with -DINGOT_ZLIB=ON.",
           path);
}

bool npz_recognize(Bytes bytes) { return bytes.size >= 2 && !memcmp(bytes.start, "PK", 2); }

Arrays npz_read(const char *path, Bytes bytes) {
    (void)bytes;
    refuse_archive(path);
}

void npz_write(const char *path, Arrays arrays) {
    (void)arrays;
    refuse_archive(path);
}
