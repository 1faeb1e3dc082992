// The text of an `.ops` or `.rules` file, without comments and with every `each` written out.
#ifndef INGOT_RULEC_SOURCE_H
#define INGOT_RULEC_SOURCE_H

#include "base/array.h"
#include "base/buffer.h"

#include <string.h>

typedef struct File {
    Session *session;
    const char *path;
} File;

typedef struct Place {
    const File *file;
    int line, column;
} Place;

// Each character keeps the place where it was written. The text ends in a zero byte, which has a place too.
typedef struct Source {
    ARRAY(char) text;
    ARRAY(Place) places;
} Source;

Source source_read(Session *session, const char *path);

_Noreturn void fail_at(Place place, const char *format, ...) PRINTF_LIKE(2);

// The path without its folders.
const char *file_name(const File *file);

static inline bool same_text(const char *left, const char *right) { return !strcmp(left, right); }
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
static inline bool is_name_part(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

#define EACH_ITEM(type, item, array)                                                                                   \
    for (type *item = (array).items; item && item != (array).items + (array).count; item++)

#endif
