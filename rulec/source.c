#include "source.h"

#include <errno.h>
#include <stdio.h>

// What `$name` stands for.
typedef struct Replacement Replacement;
struct Replacement {
    const char *name, *text;
    const Replacement *outer;
};

typedef ARRAY(const char *) Words;

void fail_at(Place place, const char *format, ...) {
    Buffer message = {.arena = &place.file->session->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(&message, format, arguments);
    va_end(arguments);
    session_fail(place.file->session, "%s:%d:%d: error: %s", place.file->path, place.line, place.column,
                 buffer_string(&message));
}

const char *file_name(const File *file) {
    const char *slash = strrchr(file->path, '/');
    return slash ? slash + 1 : file->path;
}

static Arena *arena_of(Place place) { return &place.file->session->arena; }

static void append(Source *source, char c, Place place) {
    ARRAY_PUSH(arena_of(place), &source->text, c);
    ARRAY_PUSH(arena_of(place), &source->places, place);
}

static Source read_without_comments(const File *file) {
    FILE *stream = fopen(file->path, "rb");
    if (!stream) session_fail(file->session, "%s: error: %s", file->path, strerror(errno));
    Source source = {0};
    Place place = {file, 1, 1};
    bool in_string = false, in_comment = false;
    for (int c; (c = getc(stream)) != EOF; place.column++) {
        if (c == '\n') in_string = in_comment = false;
        in_string ^= c == '"';
        in_comment |= c == '#' && !in_string;
        bool byte_order_mark = place.line == 1 && place.column <= 3 && c == (uint8_t) "\xef\xbb\xbf"[place.column - 1];
        if (!in_comment && !byte_order_mark) append(&source, c ? (char)c : '\x7f', place);
        if (c == '\n') place = (Place){file, place.line + 1, 0};
    }
    (void)fclose(stream);
    append(&source, 0, place);
    return source;
}

// Copies the character at `at`, or what the `$name` there stands for. Returns the position after it.
static size_t substitute(Source *output, const Source *input, size_t at, const Replacement *replacements) {
    const char *text = input->text.items + at;
    Place place = input->places.items[at];
    if (*text != '$') {
        append(output, *text, place);
        return at + 1;
    }
    size_t braced = text[1] == '{', longest = 0;
    const char *found = NULL;
    for (const Replacement *entry = replacements; entry; entry = entry->outer) {
        size_t length = strlen(entry->name);
        if (length <= longest || strncmp(text + 1 + braced, entry->name, length) != 0) continue;
        if (braced && text[2 + length] != '}') continue;
        longest = length;
        found = entry->text;
    }
    if (!found) fail_at(place, "no `each` around this `$` declares the name after it");
    while (*found) append(output, *found++, place);
    return at + 1 + 2 * braced + longest;
}

static size_t skip_spaces(const Source *input, size_t at) {
    while (is_space(input->text.items[at])) at++;
    return at;
}

// A word ends at a space or a closing parenthesis that is outside brackets and quotes.
static const char *read_word(const Source *input, size_t *at, const Replacement *replacements) {
    Source word = {0};
    Place place = input->places.items[*at];
    char quote = 0;
    for (int depth = 0;;) {
        char c = input->text.items[*at];
        if (!c) fail_at(place, "the file ends inside this `each`");
        if (!quote && !depth && (is_space(c) || c == ')')) break;
        if (quote ? c == quote : c == '"' || c == '`') quote = quote ? '\0' : c;
        if (!quote) depth += (c == '(' || c == '[') - (c == ')' || c == ']');
        *at = c == '`' ? *at + 1 : substitute(&word, input, *at, replacements);
    }
    append(&word, 0, place);
    *at = skip_spaces(input, *at);
    return word.text.items;
}

static size_t expand(Source *output, const Source *input, size_t at, const Replacement *replacements);

// `at` is just after the word `each`. Returns the position after the closing brace.
static size_t expand_each(Source *output, const Source *input, size_t at, const Replacement *outer) {
    const char *text = input->text.items;
    const Place *places = input->places.items;
    Arena *arena = arena_of(places[at]);
    Words names = {0}, words = {0};
    for (at = skip_spaces(input, at);;) {
        if (!is_name_part(text[at])) fail_at(places[at], "expected a name or `in`");
        const char *name = read_word(input, &at, outer);
        if (same_text(name, "in")) break;
        ARRAY_PUSH(arena, &names, name);
    }
    while (text[at] == '(') {
        size_t start = at, before = words.count;
        for (at = skip_spaces(input, at + 1); text[at] != ')';) ARRAY_PUSH(arena, &words, read_word(input, &at, outer));
        if (words.count - before != names.count)
            fail_at(places[start], "expected %zu words, one for each name, but found %zu", names.count,
                    words.count - before);
        at = skip_spaces(input, at + 1);
    }
    if (!words.count || text[at] != '{') fail_at(places[at], "expected %s", words.count ? "`(` or `{`" : "`(`");
    size_t end = at;
    Replacement *row = NEW_ARRAY(arena, Replacement, names.count);
    for (size_t first = 0; first < words.count; first += names.count) {
        for (size_t i = 0; i < names.count; i++)
            row[i] = (Replacement){names.items[i], words.items[first + i], i ? &row[i - 1] : outer};
        end = expand(output, input, at + 1, &row[names.count - 1]);
        if (!text[end]) fail_at(places[at], "this `{` is never closed");
        append(output, '\n', places[end]);
    }
    return end + 1;
}

// Copies up to the end of the text or an unmatched `}`, and returns that position.
static size_t expand(Source *output, const Source *input, size_t at, const Replacement *replacements) {
    const char *text = input->text.items;
    bool in_string = false;
    for (int depth = 0; text[at] && (depth || in_string || text[at] != '}');) {
        in_string = text[at] != '\n' && in_string != (text[at] == '"');
        if (!in_string && !strncmp(text + at, "each", 4) && is_space(text[at + 4]) &&
            (!at || !is_name_part(text[at - 1]))) {
            at = expand_each(output, input, at + 4, replacements);
            continue;
        }
        if (!in_string) depth += (text[at] == '{') - (text[at] == '}');
        at = substitute(output, input, at, replacements);
    }
    return at;
}

Source source_read(Session *session, const char *path) {
    File *file = NEW(&session->arena, File);
    *file = (File){session, path};
    Source input = read_without_comments(file), output = {0};
    size_t end = expand(&output, &input, 0, NULL);
    if (input.text.items[end]) fail_at(input.places.items[end], "this `}` closes nothing");
    append(&output, 0, input.places.items[end]);
    return output;
}
