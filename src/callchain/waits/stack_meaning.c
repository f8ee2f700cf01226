#include "callchain/waits/stack_meaning.h"

#include "symbols/function.h"

enum {
    /* How far from the system call a library's function may lie. */
    WRAPPER_FRAMES = 3,
    LOCK_FRAMES = 8,
    STATE_BITS = 0x0f,
    IS_TIMER = 0x10,
    IS_KNOWN = 0x20,
};

static uint8_t meaning_of(struct stack_meanings *meanings, uint32_t number)
{
    if (number >= meanings->known.count)
        vec_resize(&meanings->known, meanings->cache->all.count);
    uint8_t *meaning = &meanings->known.items[number];
    if (*meaning)
        return *meaning;
    const struct cached_location *location = &meanings->cache->all.items[number];
    file_off offset = {location->offset.v - (location->is_return && location->offset.v)};
    const char *name = frames_host(object_frames_at(location->object, offset, DEPTH_SYMBOLS))->name;
    return *meaning = IS_KNOWN | state_of_function(name) | (strstr(name, "timer") ? IS_TIMER : 0);
}

enum thread_state state_of_stack(struct stack_meanings *meanings, const struct stack *stack,
                                 enum thread_state by_call)
{
    enum thread_state state = by_call;
    for (size_t i = 0; i < MIN(stack->depth, stack->user_start + LOCK_FRAMES); i++) {
        if (state != STATE_UNKNOWN && state != STATE_CONDITION)
            break;
        enum thread_state named = meaning_of(meanings, stack->locations[i]) & STATE_BITS;
        if (named == STATE_LOCK ||
            (state == STATE_UNKNOWN && i < stack->user_start + WRAPPER_FRAMES))
            state = named;
    }
    return state == STATE_UNKNOWN ? STATE_OTHER : state;
}

bool stack_is_in_timer(struct stack_meanings *meanings, const struct stack *stack)
{
    for (size_t i = 0; i < stack->user_start; i++)
        if (meaning_of(meanings, stack->locations[i]) & IS_TIMER)
            return true;
    return false;
}
