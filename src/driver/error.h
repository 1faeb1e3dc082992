// Where the API meets a session: failures inside become the errors that the caller sees.
#ifndef INGOT_DRIVER_ERROR_H
#define INGOT_DRIVER_ERROR_H

#include "base/session.h"
#include "ingot.h"
#include "ir/module.h"

// These never give null. Without memory they give an error that needs none.
ingot_error *error_create(ingot_error_kind kind, const char *format, ...) PRINTF_LIKE(2);
ingot_error *error_from_status(const char *path, ModelStatus status);
// The failure that the session's last attempt caught, said of a file.
ingot_error *error_from_failure(const Session *session, const char *path);

// Runs `work`, and gives its failure or null.
ingot_error *attempt(Session *session, void (*work)(void *context), void *context);

// Runs `work` in a new session. That is destroyed if the work fails, and otherwise kept in `*session`.
ingot_error *attempt_in_new_session(Session **session, void (*work)(void *context), void *context);

// Gives the handle that `create` makes in a new session, which is then the handle's to destroy. After a failure it
// gives null, and otherwise `*error` is null.
void *create_handle(void *(*create)(Session *session, const void *argument), const void *argument, ingot_error **error);

#endif
