#include "import/import.h"

#include "import/wording.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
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
    if (errno == ENOMEM) session_fail_out_of_memory(session);
    session_fail(session, "%s: cannot read the file: %s", path, strerror(errno));
}

static Source read_stream(Session *session, const char *path, int descriptor) {
    enum { STEP = 64 * 1024 };
    Buffer contents = {.arena = &session->arena};
    while (contents.size < MAX_STREAM_BYTES - STEP) {
        ssize_t count = read(descriptor, buffer_extend(&contents, STEP), STEP);
        if (count < 0 && errno != EINTR) fail_to_read(session, path);
        contents.size -= STEP - (count < 0 ? 0 : (size_t)count);
        if (!count) return (Source){path, contents.bytes, .size = contents.size};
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
    Source source = file->mapping ? (Source){path, file->mapping, .size = file->size}
                                  : read_stream(session, path, file->descriptor);
    close_descriptor(file);
    source.is_file = true;
    return source;
}

Source source_open_model(Session *session, const char *path) {
    static const char *const names[] = {"saved_model.pb", "saved_model.pbtxt"};
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode)) return source_open(session, path);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *inner =
            arena_format(&session->arena, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", names[i]);
        if (!lstat(inner, &status)) return source_open(session, inner);
    }
    session_fail(session, "%s: this is a folder, and has no saved_model.pb\nName the model's file or folder inside it.",
                 path);
}

// With its last slash.
static const char *folder_of(Session *session, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? arena_string(&session->arena, path, (size_t)(slash + 1 - path)) : "./";
}

static bool find_real_path(Session *session, const char *path, char real[PATH_MAX]) {
    if (realpath(path, real)) return true;
    if (errno == ENOMEM) session_fail_out_of_memory(session);
    return false;
}

static bool lies_in(Session *session, const char *real_path, const char *folder) {
    char real[PATH_MAX];
    if (!find_real_path(session, folder, real)) return false;
    size_t length = strlen(real);
    return !strncmp(real_path, real, length) && (length == 1 || real_path[length] == '/');
}

static _Noreturn void refuse_neighbor(Session *session, const char *name, const char *cause) {
    session_fail(session,
                 "the external data '%s' %s\nPut the file itself in the model's folder, under the relative name that "
                 "the model gives.",
                 printable(session, name), cause);
}

// A download cache links both a model and its data into one store, so the folder that the model really lies in counts
// as its own too.
static const char *resolve_neighbor(Session *session, const Source *source, const char *name) {
    if (*name == '/') refuse_neighbor(session, name, "has an absolute path");
    if (strstr(arena_format(&session->arena, "/%s/", name), "/../"))
        refuse_neighbor(session, name, "has '..' in its path, which may leave the model's folder");
    const char *folder = folder_of(session, source->path);
    char real[PATH_MAX], model[PATH_MAX];
    struct stat status;
    if (!find_real_path(session, arena_format(&session->arena, "%s%s", folder, name), real) || stat(real, &status))
        refuse_neighbor(session, name, arena_format(&session->arena, "cannot be read: %s", strerror(errno)));
    if (!lies_in(session, real, folder) &&
        !(find_real_path(session, source->path, model) && lies_in(session, real, folder_of(session, model))))
        refuse_neighbor(session, name, "is reached by a link that leaves the model's folder");
    if (!S_ISREG(status.st_mode)) refuse_neighbor(session, name, "is not a regular file");
    return arena_string(&session->arena, real, strlen(real));
}

Source source_open_neighbor(Session *session, const Source *source, const char *name) {
    if (!source->neighbors)
        session_fail(session,
                     "the external data '%s' has no model's folder to come from\n"
                     "Open the model from its file, or save it with its data inside.",
                     printable(session, name));
    const Source *known = map_get(source->neighbors, name, strlen(name));
    if (known) return *known;
    Source opened = source_open(session, resolve_neighbor(session, source, name));
    if (source->watcher.handler)
        source->watcher.handler(source->watcher.context,
                                arena_format(&session->arena, "%s%s", folder_of(session, source->path), name));
    budget_grant(session, opened.size);
    map_set(source->neighbors, arena_string(&session->arena, name, strlen(name)), strlen(name),
            arena_copy(&session->arena, &opened, 1, sizeof opened));
    return opened;
}
