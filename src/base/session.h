// A session owns the memory and other resources of one job, and carries its failure out.
//
// Code that cannot go on calls `session_fail`, which unwinds to the nearest `session_attempt`. Nothing leaks, since
// all memory is in the session's arenas and every other resource is registered with `session_defer`. So functions
// inside the library return results, never error codes.
#ifndef INGOT_BASE_SESSION_H
#define INGOT_BASE_SESSION_H

#include "base/arena.h"
#include "base/budget.h"
#include "base/limits.h"

#include <setjmp.h>
#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum Failure {
    FAILURE_NONE,
    FAILURE_REFUSED, // the user's input is wrong or unsupported
    FAILURE_MEMORY,
    FAILURE_INTERNAL, // a bug in Ingot
} Failure;

typedef struct Deferred Deferred;

struct Session {
    Arena arena;   // lasts as long as the session
    Arena scratch; // for one pass or one call: take a mark and release it
    Budget budget;
    jmp_buf *handler;
    Deferred *deferred;
    Failure failure;
    const char *message; // the cause, then on further lines the remedy
};

// Null when memory runs out.
Session *session_create(void);
void session_destroy(Session *session);

// Runs `work`. If it fails, returns false with `failure` and `message` set and its scratch memory released.
bool session_attempt(Session *session, void (*work)(void *context), void *context);

_Noreturn void session_fail(Session *session, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void session_fail_internal(Session *session, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void session_fail_out_of_memory(Session *session);
// Passes on the failure that the last `session_attempt` caught.
_Noreturn void session_fail_again(Session *session);

// Returns `size` zeroed bytes that `release` is given when the session ends. Call it first and acquire the resource
// into those bytes afterwards, so that running out of memory cannot leak it.
void *session_defer(Session *session, size_t size, void (*release)(void *resource));

// A further arena that lasts as long as the session.
Arena *session_add_arena(Session *session);

#endif
