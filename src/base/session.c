#include "base/session.h"

#include "base/buffer.h"

#include <stdlib.h>

struct Deferred {
    Deferred *previous;
    void (*release)(void *resource);
    void *resource;
};

Session *session_create(void) {
    Session *session = calloc(1, sizeof *session);
    if (session) session->arena.session = session->scratch.session = session;
    return session;
}

void session_destroy(Session *session) {
    if (!session) return;
    for (Deferred *entry = session->deferred; entry; entry = entry->previous) entry->release(entry->resource);
    arena_destroy(&session->scratch);
    arena_destroy(&session->arena);
    free(session);
}

bool session_attempt(Session *session, void (*work)(void *context), void *context) {
    jmp_buf handler;
    jmp_buf *const outer = session->handler;
    const ArenaMark mark = arena_mark(&session->scratch);
    if (setjmp(handler)) {
        session->handler = outer;
        arena_release(&session->scratch, mark);
        return false;
    }
    session->handler = &handler;
    work(context);
    session->handler = outer;
    return true;
}

static _Noreturn void unwind(Session *session, Failure failure, const char *message) {
    session->failure = failure;
    session->message = message;
    longjmp(*session->handler, 1);
}

void session_fail(Session *session, const char *format, ...) {
    Buffer message = {.arena = &session->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(&message, format, arguments);
    va_end(arguments);
    unwind(session, FAILURE_REFUSED, buffer_string(&message));
}

void session_fail_internal(Session *session, const char *format, ...) {
    Buffer message = {.arena = &session->arena};
    buffer_append_string(&message, "internal error: ");
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(&message, format, arguments);
    va_end(arguments);
    buffer_append_string(&message, "\nThis is a bug in Ingot. Please report it, with the file and the flags.");
    unwind(session, FAILURE_INTERNAL, buffer_string(&message));
}

void session_fail_out_of_memory(Session *session) { unwind(session, FAILURE_MEMORY, "out of memory"); }

void session_fail_again(Session *session) { unwind(session, session->failure, session->message); }

void *session_defer(Session *session, size_t size, void (*release)(void *resource)) {
    Deferred *entry = NEW(&session->arena, Deferred);
    *entry = (Deferred){session->deferred, release, arena_allocate(&session->arena, 1, size)};
    session->deferred = entry;
    return entry->resource;
}

static void destroy_arena(void *arena) { arena_destroy(arena); }

Arena *session_add_arena(Session *session) {
    Arena *arena = session_defer(session, sizeof *arena, destroy_arena);
    arena->session = session;
    return arena;
}
