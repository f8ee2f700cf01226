/* Which location an address stands for, and which addresses are garbage. */
#include "callchain/walk.h"

/* A signature fills the bits above the address, whose width a recording does not state. */
static const struct mapping *find_signed(const struct address_space *space, run_addr *address)
{
    static const unsigned widths[] = {52, 48, 47, 42, 39};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        run_addr plain = {address->v & ((UINT64_C(1) << widths[i]) - 1)};
        const struct mapping *mapping = address_space_find(space, plain);
        if (mapping) {
            *address = plain;
            return mapping;
        }
    }
    return NULL;
}

uint32_t walk_find_user_location(struct walk *walk, run_addr *address, bool is_return)
{
    const struct address_space *space = walk->process->space;
    const struct mapping *mapping = address_space_find(space, *address);
    if (!mapping && is_return && walk->arch && walk->arch->signs_returns)
        mapping = find_signed(space, address);
    if (!mapping && walk->stack.depth == walk->stack.user_start) {
        space = walk->process->before_exec;
        mapping = address_space_find(space, *address);
    }
    return mapping ? location_cache_add(walk->cache, space->serial, mapping, *address, is_return)
                   : NO_LOCATION;
}

uint32_t walk_find_location(struct walk *walk, enum side side, run_addr *address, bool is_return)
{
    uint32_t location = NO_LOCATION;
    if (side == SIDE_USER) {
        location = walk_find_user_location(walk, address, is_return);
    } else if (side == SIDE_KERNEL && address->v >= walk->lowest_address) {
        const struct mapping *mapping = processes_find_kernel(walk->processes, *address);
        if (mapping)
            location = location_cache_add(walk->cache, processes_kernel_serial(walk->processes),
                                          mapping, *address, is_return);
    }
    if (location != NO_LOCATION)
        return location;
    bool is_garbage =
        address->v < walk->lowest_address || (side == SIDE_USER && walk->process->space);
    return is_garbage && walk->stack.depth ? NO_LOCATION
                                           : location_cache_add_unmapped(walk->cache, *address);
}
