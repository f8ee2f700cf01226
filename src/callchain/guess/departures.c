#include "callchain/guess/departures.h"

#include "base/text.h"
#include "code/disassembly/moves.h"

enum { FUNCTION_BYTES_MAX = 1 << 20 };

static void read_departures(struct object *object, struct elf_range extent, departure_vec *out)
{
    struct bytes code = object_code(object, extent);
    enum arch arch = object_arch(object);
    const struct function *own = object_host_at(object, extent.start, DEPTH_SYMBOLS);
    struct moves moves;
    for (size_t at = 0; at < MIN(code.size, FUNCTION_BYTES_MAX) &&
                        moves_decode(arch, (struct bytes){code.data + at, code.size - at},
                                     (elf_addr){extent.start.v + at}, &moves);) {
        const struct instruction *instruction = &moves.instruction;
        at += instruction->size;
        struct departure departure = {
            {extent.start.v + at}, instruction->target, .is_call = instruction->flow == FLOW_CALL};
        bool is_inside = departure.target.v - extent.start.v < code.size;
        if (!departure.is_call && (!flow_jumps(instruction->flow) || is_inside))
            continue;
        if (instruction->has_target)
            departure.destination = object_host_at(object, departure.target, DEPTH_SYMBOLS);
        if (departure.is_call || departure.destination != own)
            vec_push(out, departure);
    }
}

departure_vec departures_at(struct departures *all, struct object *object, elf_addr address)
{
    struct elf_range extent;
    if (!object_extent_at(object, address, &extent))
        return (departure_vec){0};
    bool is_new;
    departure_vec *known =
        departure_map_insert(&all->by_extent, (struct extent_key){object, extent.start}, &is_new);
    if (is_new)
        read_departures(object, extent, known);
    return *known;
}

static bool is_stub(const struct function *function)
{
    return text_ends_with(function->name, "@plt");
}

static enum reach reach_directly(const struct departure *departure, const struct function *callee)
{
    const struct function *destination = departure->destination;
    if (destination == callee)
        return REACH_SURELY;
    if (!destination || destination->name[0] == '[')
        return REACH_MAYBE;
    if (!is_stub(destination))
        return REACH_NEVER;
    size_t length = strlen(destination->name) - strlen("@plt");
    if (!strncmp(destination->name, callee->name, length) && !callee->name[length])
        return REACH_SURELY;
    /* A stub may lead to an alias, or to a library's own variant that suits the CPU. */
    return callee->object != destination->object || callee->name[0] == '_' ? REACH_MAYBE
                                                                           : REACH_NEVER;
}

enum reach departures_reach(struct departures *all, struct object *object,
                            const struct departure *departure, const struct function *callee)
{
    enum reach best = reach_directly(departure, callee);
    if (best != REACH_NEVER || is_stub(departure->destination))
        return best;
    departure_vec onward = departures_at(all, object, departure->target);
    bool is_called = false;
    vec_each (next, &onward) {
        enum reach reach = reach_directly(next, callee);
        is_called |= next->is_call && reach == REACH_SURELY;
        /* After one tail call there may be another. */
        if (!next->is_call)
            best = MAX(best, MAX(reach, REACH_MAYBE));
    }
    return best == REACH_MAYBE && is_called ? REACH_NEVER : best;
}

void departures_free(struct departures *all)
{
    map_each (slot, &all->by_extent)
        vec_free(&slot->value);
    departure_map_free(&all->by_extent);
}
