#include "output/c_names.h"

#include "base/array.h"
#include "base/buffer.h"

#include <string.h>

enum { LONGEST_PARAMETER = 60 };

// No locale has a say in these.
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
static bool is_alphanumeric(char c) { return is_digit(c) || is_upper(c) || is_lower(c); }

bool is_c_identifier(const char *name) {
    for (const char *c = name; *c; c++)
        if (!is_alphanumeric(*c) && *c != '_') return false;
    return *name && !is_digit(*name);
}

static bool lists_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *found = words; length && (found = strstr(found + 1, word));)
        if (found[-1] == ' ' && found[length] == ' ') return true;
    return false;
}

bool is_reserved_in_c(const char *name) {
    static const char words[] =
        // C
        " alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern"
        " false float for goto if inline int long nullptr register restrict return short signed sizeof static"
        " static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while"
        // C++
        " and and_eq bitand bitor catch class co_await co_return co_yield compl concept const_cast consteval constinit"
        " contract_assert decltype delete dynamic_cast explicit export friend mutable namespace new noexcept not not_eq"
        " operator or or_eq private protected public reinterpret_cast requires static_cast template this throw try"
        " typeid typename using virtual xor xor_eq"
        // Macros of the standard headers, of POSIX and of compilers
        " complex errno h_addr h_errno i386 imaginary linux math_errhandling noreturn pixel powerpc sa_handler"
        " sa_sigaction sched_priority si_addr si_pid si_status si_uid si_value st_atime st_ctime st_mtime stderr stdin"
        " stdout unix vector ";
    const char *last_part = strrchr(name, '_');
    bool is_type =
        last_part && !strcmp(last_part, "_t") && (strstr(name, "int") || strstr(name, "char") || strstr(name, "size"));
    return is_type || lists_word(words, name);
}

// The runs of letters and digits, with one underscore between them.
static char *join_words(Arena *arena, const char *text, size_t most) {
    Buffer name = {.arena = arena};
    for (const char *c = text; *c && name.size < most; c++) {
        if (!is_alphanumeric(*c)) continue;
        if (name.size && !is_alphanumeric(c[-1])) buffer_append_byte(&name, '_');
        buffer_append(&name, c, 1);
    }
    return buffer_string(&name);
}

static const char *start_with_letter(Arena *arena, const char *name, const char *word) {
    if (!*name) return word;
    return is_digit(*name) ? arena_format(arena, "%s_%s", word, name) : name;
}

const char *c_prefix_from(Arena *arena, const char *text) {
    bool usable = is_c_identifier(text) && *text != '_';
    return usable ? text : start_with_letter(arena, join_words(arena, text, SIZE_MAX), "model");
}

const char *c_parameter_name(Table *taken, const char *text, const char *role) {
    Arena *arena = taken->arena;
    char *words = join_words(arena, text ? text : "", LONGEST_PARAMETER);
    for (char *c = words; *c; c++)
        if (is_upper(*c)) *c = (char)(*c - 'A' + 'a');
    const char *stem = start_with_letter(arena, words, role);
    if (is_reserved_in_c(stem)) stem = arena_format(arena, "%s_%s", stem, role);

    // Each name counts those derived from it, so that many equal ones take linear time.
    const char *name = stem;
    size_t *derived = map_get(taken, stem, strlen(stem));
    while (map_get(taken, name, strlen(name))) name = arena_format(arena, "%s_%zu", stem, ++*derived + 1);
    map_set(taken, name, strlen(name), NEW(arena, size_t));
    return name;
}

const char *upper_case(Arena *arena, const char *name) {
    char *upper = arena_copy_string(arena, name);
    for (char *c = upper; *c; c++)
        if (is_lower(*c)) *c = (char)(*c - 'a' + 'A');
    return upper;
}
