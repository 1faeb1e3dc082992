#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// A stream is read into memory, so one that never ends must be cut off. No protobuf message is larger.
static const size_t MAX_STREAM_BYTES = INT32_MAX;

typedef struct OpenFile {
    int descriptor;
    void *mapping;
    size_t size;
} OpenFile;

static void close_descriptor(OpenFile *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    file->descriptor = -1;
}

static void release_file(void *resource) {
    OpenFile *file = resource;
    close_descriptor(file);
    if (file->mapping) munmap(file->mapping, file->size);
}

static _Noreturn void fail_to_read(Session *session, const char *path) {
    session_fail(session, "%s: cannot read the file: %s", path, strerror(errno));
}

static Source read_stream(Session *session, const char *path, int descriptor) {
    enum { STEP = 64 * 1024 };
    Buffer contents = {.arena = &session->arena};
    while (contents.size < MAX_STREAM_BYTES - STEP) {
        ssize_t count = read(descriptor, buffer_extend(&contents, STEP), STEP);
        if (count < 0 && errno != EINTR) fail_to_read(session, path);
        contents.size -= STEP - (count < 0 ? 0 : (size_t)count);
        if (!count) return (Source){path, contents.bytes, contents.size};
    }
    session_fail(session, "%s: the stream is longer than 2 GB\nSave it to a file first.", path);
}

Source source_open(Session *session, const char *path) {
    path = arena_string(&session->arena, path, strlen(path));
    OpenFile *file = session_defer(session, sizeof *file, release_file);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status)) fail_to_read(session, path);
    if (S_ISDIR(status.st_mode)) session_fail(session, "%s: this is a folder\nName the model's file inside it.", path);

    if (S_ISREG(status.st_mode) && status.st_size > 0) {
        file->size = (size_t)status.st_size;
        if ((off_t)file->size != status.st_size) session_fail(session, "%s: the file is too large for this host", path);
        void *mapping = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
        if (mapping != MAP_FAILED) file->mapping = mapping;
    }
    Source source =
        file->mapping ? (Source){path, file->mapping, file->size} : read_stream(session, path, file->descriptor);
    close_descriptor(file);
    return source;
}
