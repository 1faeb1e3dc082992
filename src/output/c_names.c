#include "output/c_names.h"

#include "base/array.h"
#include "base/buffer.h"

#include <string.h>

enum { LONGEST_PARAMETER = 60, LONGEST_PATTERN = 32 };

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

// As `lists_word` for the first `length` bytes, where a `#` in the list stands for a number.
static bool lists_pattern(const char *patterns, const char *name, size_t length) {
    char pattern[LONGEST_PATTERN + 1] = {0};
    if (length > LONGEST_PATTERN) return false;
    for (size_t i = 0, size = 0; i < length; i++) {
        if (!is_digit(name[i]))
            pattern[size++] = name[i];
        else if (!i || !is_digit(name[i - 1]))
            pattern[size++] = '#';
    }
    return lists_word(patterns, pattern);
}

static bool is_limit_macro(const char *name) {
    static const char types[] = " INT# INT_FAST# INT_LEAST# INTMAX INTPTR UINT# UINT_FAST# UINT_LEAST# UINTMAX UINTPTR"
                                " PTRDIFF SIG_ATOMIC SIZE WCHAR WINT ";
    const char *last_part = strrchr(name, '_');
    return last_part && lists_word(" _C _MAX _MIN _WIDTH ", last_part) &&
           lists_pattern(types, name, (size_t)(last_part - name));
}

// C reserves all names that start so, but a run-time library has good reason to export some, such as `__muldi3`.
static bool looks_like_the_compilers(const char *name) {
    if (name[0] != '_' || (name[1] != '_' && !is_upper(name[1]))) return false;
    bool has_lower = false;
    for (const char *c = name; *c; c++) has_lower |= is_lower(*c);
    return !has_lower || lists_word(" _ _t ", strrchr(name, '_'));
}

bool is_reserved_at_file_scope(const char *name) {
    static const char patterns[] =
        " NULL max_align_t nullptr_t offsetof ptrdiff_t std unreachable"
        // Keywords
        " _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Decimal# _Float# _Float#x _Generic _Imaginary _Noreturn"
        " _Pragma _Static_assert _Thread_local __alignof __asm __attribute __auto_type __const __cplusplus __float#"
        " __inline __int# __restrict __signed __thread __typeof __volatile"
        // The shared types
        " ingot_slice ingot_bf#x# ingot_f#x# ingot_i#x# ingot_u#x# ingot_ptrx#"
        " INGOT_SLICE_DEFINED INGOT_BF#X#_DEFINED INGOT_F#X#_DEFINED INGOT_I#X#_DEFINED INGOT_U#X#_DEFINED"
        " INGOT_PTRX#_DEFINED ";
    return is_reserved_in_c(name) || is_limit_macro(name) || looks_like_the_compilers(name) ||
           lists_pattern(patterns, name, strlen(name));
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
