/* One look at one thread, through /proc and its memory. The observer's thread. */
#pragma once

#include "base/clock.h"
#include "capture/waits/roster.h"

/* After this long in one wait, a thread is looked at less often and less closely. */
#define LONG_WAIT (200 * NS_PER_MS)

enum { WAIT_STACK_MAX = 256 << 10 };

struct looker {
    const struct roster *roster;
    uint32_t stack_bytes; /* to copy at first; a wait that lasts gets up to WAIT_STACK_MAX */
    int refusal;          /* the errno with which a thread's call has been withheld, or 0 */
    uint64_t registers[CALL_ARGUMENTS + 2];
    uint8_t stack[WAIT_STACK_MAX];
};

/* How the stacks are taken. It lasts as long as the process. */
const struct perf_event_attr *look_attr(void);

static inline bool is_long_wait(const struct observed_thread *thread, uint64_t now)
{
    return thread->waits_since && now - thread->waits_since >= LONG_WAIT;
}

/* Brings `thread` up to date, its reading included, and returns whether that has news. `sample`
 * gets any stack, which is valid until the next look. */
bool look_at_thread(struct looker *looker, struct observed_thread *thread,
                    struct sample_record *sample);
/* For a reading that is to be reported: a mutex changes hands while others go on waiting. */
void look_for_holder(const struct looker *looker, struct observed_thread *thread);
