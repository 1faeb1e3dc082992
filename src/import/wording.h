// How refusals spell what comes from a model. The results are in the session's arena.
#ifndef INGOT_IMPORT_WORDING_H
#define INGOT_IMPORT_WORDING_H

#include "base/buffer.h"

// With control characters escaped, so that a name cannot forge a line or drive a terminal.
const char *printable(Session *session, const char *name);
// The same, and quoted if a shell would need that.
const char *shell_word(Session *session, const char *name);
// `[1, -1, 3]`.
const char *integers_text(Session *session, const int64_t *items, size_t count);

// Whether two names are the same but for a `:0` at the end of one.
bool names_one_tensor(const char *left, const char *right);

// Passes on the failure that the last `session_attempt` caught. A refusal gets `place` before its cause, unless it
// starts with a line of that file.
_Noreturn void fail_again_at(Session *session, const char *place);

#endif
