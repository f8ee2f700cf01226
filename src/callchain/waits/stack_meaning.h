/* What the names in a stack say about a wait. The reader thread; it loads symbols, but no DWARF. */
#pragma once

#include "callchain/unwinder.h"
#include "capture/waits/states.h"

/* Set `cache`, and leave the rest zero. */
struct stack_meanings {
    const struct location_cache *cache;
    VEC(uint8_t) known; /* by location */
};

/* `by_call` is what the thread's system call says, or STATE_UNKNOWN. Never gives that. */
enum thread_state state_of_stack(struct stack_meanings *meanings, const struct stack *stack,
                                 enum thread_state by_call);
/* Whether it passes through the kernel's timers. */
bool stack_is_in_timer(struct stack_meanings *meanings, const struct stack *stack);
