#include "support.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CACHE_LINE = 64 };

// Each allocation starts with a link to the one before, so that leak checkers report only the library's leaks.
static void *newest_allocation;

static _Noreturn void stop_out_of_memory(void) {
    fputs("ingot: out of memory\nCheck the model and its data for a huge shape, or give the process more memory.\n",
          stderr);
    exit(EXIT_REFUSED);
}

void *allocate(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) stop_out_of_memory();
    void **link = calloc(1, sizeof *link + CACHE_LINE + bytes);
    if (!link) stop_out_of_memory();
    *link = newest_allocation;
    newest_allocation = link;
    char *start = (char *)(link + 1);
    return start + -(uintptr_t)start % CACHE_LINE;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *pattern, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(NULL, 0, pattern, copy);
    va_end(copy);
    if (length < 0) stop_out_of_memory();
    char *text = allocate((size_t)length + 1, 1);
    vsnprintf(text, (size_t)length + 1, pattern, arguments);
    return text;
}

char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    return text;
}

static _Noreturn void stop(int status, const char *message) {
    fflush(stdout);
    fprintf(stderr, "ingot: %s\n", shown_lines(message));
    exit(status);
}

void refuse(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *message = format_list(pattern, arguments);
    va_end(arguments);
    stop(EXIT_REFUSED, message);
}

void refuse_usage(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *message = format_list(pattern, arguments);
    va_end(arguments);
    stop(EXIT_USAGE, message);
}

void check(ingot_error *error) {
    if (!error) return;
    if (ingot_error_get_kind(error) == INGOT_ERROR_MEMORY) {
        ingot_error_free(error);
        stop_out_of_memory();
    }
    int status = ingot_error_get_kind(error) == INGOT_ERROR_USAGE ? EXIT_USAGE : EXIT_REFUSED;
    const char *message = format("%s", ingot_error_message(error));
    ingot_error_free(error);
    stop(status, message);
}

void listing_add(Listing *listing, const char *item) {
    enum { MOST_LISTED = 50 };
    if (listing->count <= MOST_LISTED)
        listing->text = format("%s%s%s", listing->text, listing->count ? listing->separator : "",
                               listing->count < MOST_LISTED ? item : "and more");
    listing->count++;
}

int64_t parse_count(const char *text) {
    if (!*text || text[strspn(text, "0123456789")]) return -1;
    errno = 0;
    int64_t count = strtoll(text, NULL, 10);
    return errno ? -1 : count;
}

size_t utf8_length(const char *text) {
    // For each range of first bytes: the length, and the range of the second byte.
    static const struct {
        uint8_t last, length, low, high;
    } forms[] = {{0x7f, 1, 0, 0},       {0xc1, 0, 0, 0},       {0xdf, 2, 0x80, 0xbf}, {0xe0, 3, 0xa0, 0xbf},
                 {0xec, 3, 0x80, 0xbf}, {0xed, 3, 0x80, 0x9f}, {0xef, 3, 0x80, 0xbf}, {0xf0, 4, 0x90, 0xbf},
                 {0xf3, 4, 0x80, 0xbf}, {0xf4, 4, 0x80, 0x8f}, {0xff, 0, 0, 0}};
    const uint8_t *bytes = (const uint8_t *)text;
    size_t form = 0;
    while (bytes[0] > forms[form].last) form++;
    for (size_t i = 1; i < forms[form].length; i++)
        if (i == 1 ? bytes[i] < forms[form].low || bytes[i] > forms[form].high : bytes[i] >> 6 != 2) return 0;
    return forms[form].length;
}

static const char *escape(const char *text, const char *kept_controls) {
    char *escaped = allocate(strlen(text) + 1, sizeof "\\xff"), *end = escaped;
    while (*text) {
        const uint8_t *bytes = (const uint8_t *)text;
        size_t length = utf8_length(text);
        bool control = bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
        if (!length || (control && !strchr(kept_controls, *text))) {
            end += snprintf(end, sizeof "\\xff", "\\x%02x", bytes[0]);
            text++;
        } else {
            while (length--) *end++ = *text++;
        }
    }
    return escaped;
}

const char *shown(const char *name) { return escape(name, ""); }
const char *shown_lines(const char *message) { return escape(message, "\n\t"); }

void write_json_string(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text) {
        size_t length = utf8_length(text);
        if (*text == '"' || *text == '\\') fputc('\\', stream);
        if (!length || (uint8_t)*text < ' ' || *text == 0x7f)
            fprintf(stream, "\\u%04x", length ? (unsigned)*text : 0xfffd);
        else
            fwrite(text, 1, length, stream);
        text += length ? length : 1;
    }
    fputc('"', stream);
}

Bytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!file || fstat(fileno(file), &status)) refuse("%s: cannot open it: %s\nCheck the path.", path, strerror(errno));
    Bytes bytes = {0};
    // A pipe does not tell its size.
    for (size_t capacity = (size_t)status.st_size + 1; !feof(file); capacity = 2 * capacity + BUFSIZ) {
        uint8_t *larger = allocate(capacity + 1, 1);
        if (bytes.size) memcpy(larger, bytes.start, bytes.size);
        bytes.start = larger;
        bytes.size += fread(larger + bytes.size, 1, capacity - bytes.size, file);
        if (ferror(file)) refuse("%s: cannot read it: %s\nCheck the path.", path, strerror(errno));
    }
    fclose(file);
    return bytes;
}

bool path_exists(const char *path) {
    struct stat status;
    return !stat(path, &status);
}

bool path_is_folder(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static _Noreturn void refuse_output(const Output *output) {
    const char *cause = strerror(errno);
    if (output->temporary) remove(output->temporary);
    refuse("%s: cannot write it: %s\nCheck that its folder exists, is writable and has room.", output->path, cause);
}

// Of the one output that is open, or null.
static const char *_Atomic unfinished_file;

static void remove_unfinished_file(int number) {
    const char *path = unfinished_file;
    if (path) unlink(path);
    signal(number, SIG_DFL);
    raise(number);
}

// The handler stays only as long as the file, since the library looks after its own where there is none.
static void remove_on_interrupt(const char *path) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    unfinished_file = path;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        // A command that ignores a signal, or has a handler of its own, goes on and finishes the file.
        if (sigaction(numbers[i], NULL, &action)) continue;
        if (action.sa_handler != SIG_DFL && action.sa_handler != remove_unfinished_file) continue;
        sigaction(numbers[i], &(struct sigaction){.sa_handler = path ? remove_unfinished_file : SIG_DFL}, NULL);
    }
}

// Its name is short whatever the target's is, and passes over any that a killed command has left.
static void create_temporary(Output *output) {
    const char *target = output->target, *slash = strrchr(target, '/');
    int folder_length = slash ? (int)(slash + 1 - target) : 0;
    for (unsigned number = 0; !output->stream; number++) {
        const char *name = format("%.*s.ingot-%ld-%u.tmp", folder_length, target, (long)getpid(), number);
        remove_on_interrupt(name);
        output->stream = fopen(name, "wbx");
        if (output->stream)
            output->temporary = name;
        else if (errno != EEXIST)
            return;
    }
}

Output output_open(const char *path) {
    char resolved[PATH_MAX];
    Output output = {.path = path, .target = realpath(path, resolved) ? format("%s", resolved) : path};
    struct stat status;
    bool exists = !stat(path, &status);
    if (exists && !S_ISREG(status.st_mode))
        output.stream = fopen(path, "wb");
    else if (exists || (*path && errno == ENOENT))
        create_temporary(&output);
    if (!output.stream) refuse_output(&output);
    return output;
}

void output_close(const Output *output) {
    bool written = !ferror(output->stream);
    if (fclose(output->stream) || !written || (output->temporary && rename(output->temporary, output->target)))
        refuse_output(output);
    remove_on_interrupt(NULL);
}

void require_writable(const char *path) {
    // Opening a pipe and closing it would tell its reader that nothing comes.
    struct stat status;
    if (!stat(path, &status) && S_ISFIFO(status.st_mode)) return;
    Output output = output_open(path);
    fclose(output.stream);
    if (output.temporary) remove(output.temporary);
    remove_on_interrupt(NULL);
}
