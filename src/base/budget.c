#include "base/budget.h"

#include "base/limits.h"
#include "base/session.h"

#include <inttypes.h>

enum { MEBIBYTE = 1 << 20 };

void budget_open(Session *session, size_t given_bytes) {
    session->budget = (Budget){.applies = true, .given_bytes = (int64_t)given_bytes, .memory = session->budget.memory};
}

void budget_grant(Session *session, size_t given_bytes) { session->budget.given_bytes += (int64_t)given_bytes; }

void budget_close(Session *session) { session->budget.applies = false; }

static int64_t allowance(const Budget *budget, int64_t fixed, int64_t per_byte) {
    return fixed + budget->given_bytes * per_byte;
}

static bool exceeds(Budget *budget, int64_t amount, int64_t room) {
    if (!budget->applies || amount <= room) return false;
    budget->is_spent = true;
    return true;
}

void budget_spend_work(Session *session, int64_t steps) {
    Budget *budget = &session->budget;
    int64_t limit = allowance(budget, FIXED_WORK, WORK_PER_BYTE);
    if (exceeds(budget, steps, limit - budget->work))
        session_fail(session,
                     "computing its constants takes more than %" PRId64 " steps, the limit for a file of this size\n"
                     "Check it for an endless loop or a huge shape, or export it with its constants folded.",
                     limit);
    if (budget->applies) budget->work += steps;
}

void budget_check_constant(Session *session, int64_t bytes) {
    Budget *budget = &session->budget;
    int64_t limit = allowance(budget, FIXED_CONSTANT_BYTES, CONSTANT_BYTES_PER_BYTE);
    if (exceeds(budget, bytes, limit))
        session_fail(session,
                     "its constants take more than %" PRId64 " MiB, the limit for a file of this size\n"
                     "Check it for a huge shape, or make the large constants inputs.",
                     limit / MEBIBYTE);
}

void budget_spend_constant(Session *session, int64_t bytes) {
    budget_check_constant(session, session->budget.constant_bytes += bytes);
}

void budget_spend_node(Session *session) {
    if (exceeds(&session->budget, ++session->budget.nodes, MAX_NODES))
        session_fail(session, "it has more nodes than the limit of %d\nExport it in parts, or with its loops as loops.",
                     MAX_NODES);
}

void budget_check_memory(Session *session, size_t bytes) {
    Budget *budget = &session->budget;
    int64_t limit = allowance(budget, FIXED_MEMORY, MEMORY_PER_BYTE);
    if (!exceeds(budget, (int64_t)bytes, limit - budget->memory)) return;
    budget_close(session); // the message needs memory too
    session_fail(session,
                 "compiling it takes more than %" PRId64 " MiB of memory, the limit for a file of this size\n"
                 "Check it for a huge shape, or export it with fewer calls and unrolled loops.",
                 limit / MEBIBYTE);
}
