// What every part of the command needs: ways to stop, memory that lasts until it ends, text and files.
#ifndef INGOT_CLI_SUPPORT_H
#define INGOT_CLI_SUPPORT_H

#include "ingot.h"

#include <stdio.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2 };

// These print the cause, and on further lines the remedy, to standard error, and exit.
_Noreturn void refuse(const char *pattern, ...) PRINTF_LIKE(1);
_Noreturn void refuse_usage(const char *pattern, ...) PRINTF_LIKE(1);
// Does the same if the library reported an error.
void check(ingot_error *error);

// Zeroed, and aligned to a cache line.
void *allocate(size_t count, size_t size);
char *format(const char *pattern, ...) PRINTF_LIKE(1);

// A list for a message. It takes the first few items, and then says that there are more.
typedef struct Listing {
    const char *text; // what comes before the first item
    const char *separator;
    size_t count;
} Listing;

void listing_add(Listing *listing, const char *item);

// A decimal number without a sign, or -1.
int64_t parse_count(const char *text);

// The length of the UTF-8 character at the start of a string, or 0 if none is there.
size_t utf8_length(const char *text);
// A name from a file, with escapes for what a terminal would act on.
const char *shown(const char *name);
// The same for a message, which keeps its lines.
const char *shown_lines(const char *message);
void write_json_string(FILE *stream, const char *text);

typedef struct Bytes {
    uint8_t *start;
    size_t size;
} Bytes;

static inline uint64_t read_little_endian(const uint8_t *bytes, size_t size) {
    uint64_t number = 0;
    while (size--) number = number << 8 | bytes[size];
    return number;
}

Bytes read_file(const char *path);
bool path_exists(const char *path);
bool path_is_folder(const char *path);

// A file that is replaced whole, or not at all. A link is followed, and a device or a pipe is written to.
typedef struct Output {
    FILE *stream;
    const char *path, *target, *temporary; // the last is null where nothing is replaced
} Output;

Output output_open(const char *path);
void output_close(const Output *output);
// Refuses now what `output_open` would refuse later, and changes nothing.
void require_writable(const char *path);

#endif
