#include "driver/error.h"

#include "output/header.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct ingot_error {
    ingot_error_kind kind;
    int status;
    const char *message;
};

static const ingot_error out_of_memory = {INGOT_ERROR_MEMORY, 0, "out of memory"};

ingot_error *error_create(ingot_error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    ingot_error *error = length < 0 ? NULL : malloc(sizeof *error + (size_t)length + 1);
    if (!error) return (ingot_error *)&out_of_memory;

    char *message = (char *)(error + 1);
    va_start(arguments, format);
    vsnprintf(message, (size_t)length + 1, format, arguments);
    va_end(arguments);
    *error = (ingot_error){kind, 0, message};
    return error;
}

ingot_error *error_from_status(const char *path, ModelStatus status) {
    static const StatusInfo unknown = {NULL, "its meaning is the model's own", "See the model's source."};
    const StatusInfo *info = (size_t)status < status_count ? &statuses[status] : &unknown;
    ingot_error *error = error_create(INGOT_ERROR_STATUS, "%s: the model stopped with status %d: %s\n%s", path,
                                      (int)status, info->meaning, info->remedy);
    if (error != &out_of_memory) error->status = (int)status;
    return error;
}

static const ingot_error_kind kinds[] = {[FAILURE_REFUSED] = INGOT_ERROR_REFUSED,
                                         [FAILURE_MEMORY] = INGOT_ERROR_MEMORY,
                                         [FAILURE_INTERNAL] = INGOT_ERROR_INTERNAL};

ingot_error *error_from_failure(const Session *session, const char *path) {
    return error_create(kinds[session->failure], "%s: %s", path, session->message);
}

ingot_error *attempt(Session *session, void (*work)(void *context), void *context) {
    if (session_attempt(session, work, context)) return NULL;
    return error_create(kinds[session->failure], "%s", session->message);
}

ingot_error *attempt_in_new_session(Session **session, void (*work)(void *context), void *context) {
    *session = session_create();
    if (!*session) return (ingot_error *)&out_of_memory;
    ingot_error *error = attempt(*session, work, context);
    if (error) {
        session_destroy(*session);
        *session = NULL;
    }
    return error;
}

typedef struct Creation {
    void *(*create)(Session *session, const void *argument);
    const void *argument;
    Session *session;
    void *handle;
} Creation;

static void run_creation(void *context) {
    Creation *creation = context;
    creation->handle = creation->create(creation->session, creation->argument);
}

void *create_handle(void *(*create)(Session *session, const void *argument), const void *argument,
                    ingot_error **error) {
    Creation creation = {.create = create, .argument = argument};
    *error = attempt_in_new_session(&creation.session, run_creation, &creation);
    return creation.handle;
}

ingot_error_kind ingot_error_get_kind(const ingot_error *error) { return error->kind; }
const char *ingot_error_message(const ingot_error *error) { return error->message; }
int ingot_error_status(const ingot_error *error) { return error->status; }

void ingot_error_free(ingot_error *error) {
    if (error != &out_of_memory) free(error);
}
