#include "import/wording.h"

#include "ir/lexer.h"

#include <inttypes.h>
#include <string.h>

const char *printable(Session *session, const char *name) {
    Buffer text = {.arena = &session->arena};
    for (const uint8_t *byte = (const uint8_t *)name; *byte; byte++) {
        if (*byte < ' ' || *byte == 0x7f)
            buffer_print(&text, "\\x%02x", *byte);
        else
            buffer_append_byte(&text, *byte);
    }
    return buffer_string(&text);
}

const char *shell_word(Session *session, const char *name) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";
    if (!name[strspn(name, plain)]) return arena_string(&session->arena, name, strlen(name));
    Buffer text = {.arena = &session->arena};
    buffer_append_byte(&text, '\'');
    for (const char *letter = printable(session, name); *letter; letter++) {
        if (*letter == '\'')
            buffer_append_string(&text, "'\\''");
        else
            buffer_append(&text, letter, 1);
    }
    buffer_append_byte(&text, '\'');
    return buffer_string(&text);
}

const char *integers_text(Session *session, const int64_t *items, size_t count) {
    Buffer text = {.arena = &session->arena};
    for (size_t i = 0; i < count; i++) buffer_print(&text, "%s%" PRId64, i ? ", " : "", items[i]);
    return arena_format(&session->arena, "[%s]", buffer_string(&text));
}

void fail_again_at(Session *session, const char *place) {
    if (session->failure != FAILURE_REFUSED) session_fail_again(session);
    size_t length = strlen(place);
    bool has_line = !strncmp(session->message, place, length) && session->message[length] == ':' &&
                    is_digit(session->message[length + 1]);
    if (!has_line) session->message = arena_format(&session->arena, "%s: %s", place, session->message);
    session_fail_again(session);
}

bool names_one_tensor(const char *left, const char *right) {
    for (; *left && *left == *right; right++) left++;
    return *left ? !*right && !strcmp(left, ":0") : !*right || !strcmp(right, ":0");
}
