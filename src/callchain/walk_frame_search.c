/* Finding the frame pointer of a sample that lacks it, as that of a thread seen through /proc does.
 */
#include "callchain/guess/calls.h"
#include "callchain/walk.h"

enum { ENTRY_BYTES_MAX = 64 }; /* from a function's start to its prologue */

enum likelihood { IMPOSSIBLE, POSSIBLE, LIKELY };

static struct frame_shape shape_of(struct walk *walk, uint32_t location)
{
    bool is_new;
    struct frame_shape *shape = frame_shapes_insert(&walk->frame_shapes, location, &is_new);
    elf_addr address;
    if (is_new && location_cache_code(walk->cache, location, &address))
        *shape = guess_frame_shape(walk->cache->all.items[location].object, walk->arch, address);
    return *shape;
}

/* Whether the two words at `at` in the copy are the current frame's record. The frames of calls
 * that have returned still lie in its locals, so its caller must be one that can have called it. */
static enum likelihood judge_record(struct walk *walk, size_t at, struct frame_shape shape)
{
    const uint8_t *record = walk->sample->stack.data + at;
    run_addr return_address = {word_at(record, 1)};
    uint32_t caller = walk_find_user_location(walk, &return_address, true);
    if (caller == NO_LOCATION)
        return IMPOSSIBLE;
    struct object *object = walk->cache->all.items[caller].object;
    elf_addr address, callee;
    if (!location_cache_code(walk->cache, caller, &address))
        return word_at(record, 0) > walk->stepper.stack_start + at ? POSSIBLE : IMPOSSIBLE;
    if (!call_ends_at(object, walk->arch, address, &callee))
        return IMPOSSIBLE;
    bool is_same_object = object == walk_object(walk, walk->stack.depth - 1);
    if (at + walk->stepper.stack_start == stepper_frame(&walk->stepper)->sp + shape.least_size &&
        shape.least_size)
        return LIKELY;
    if (is_same_object && callee.v && shape.prologue.v - callee.v < ENTRY_BYTES_MAX)
        return LIKELY;
    return callee.v && is_same_object ? IMPOSSIBLE : POSSIBLE;
}

void walk_find_frame_pointer(struct walk *walk)
{
    struct step_frame *frame = stepper_frame(&walk->stepper);
    struct frame_shape shape = shape_of(walk, walk_last_location(walk));
    uint64_t start = walk->stepper.stack_start, size = walk->sample->stack.size;
    enum likelihood best = IMPOSSIBLE;
    for (uint64_t at = frame->sp - start + shape.least_size;
         best != LIKELY && at < size && size - at >= 16; at += 8) {
        enum likelihood found = judge_record(walk, at, shape);
        frame->fp = found > best ? start + at : frame->fp;
        best = MAX(best, found);
    }
    /* It then lies beyond the copy. */
    if (best == IMPOSSIBLE)
        frame->fp = start + size - size % 8;
}
