#include "code/accesses/history.h"

enum { JOINS_MAX = 48, STEPS_MAX = 300, DEPTH_MAX = 5, NODES_AHEAD = 8 };

static int64_t common_factor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

/* A number that divides every value of the unknown. */
static int64_t factor_of(const struct symbolic_run *run, atom unknown, unsigned depth)
{
    struct atom_source source = atom_source(run, unknown);
    if (source.kind != FROM_SUM || depth == DEPTH_MAX)
        return unknown != ATOM_ZERO;
    const struct symbolic_sum *sum = &run->inputs[source.node].sum;
    int64_t index = factor_of(run, sum->index, depth + 1);
    int64_t factor =
        sum->index == sum->base.atom
            ? index * (sum->scale + INT64_C(1))
            : common_factor(factor_of(run, sum->base.atom, depth + 1), index * sum->scale);
    factor = common_factor(factor, sum->base.offset);
    return factor <= INT32_MAX ? factor : 1;
}

/* A walk back from a join, through the joins and sums that it comes from. */
struct join_walk {
    const struct symbolic_run *run;
    const struct basic_block *block;
    atom seen[JOINS_MAX];
    int64_t offsets[JOINS_MAX]; /* of the first join from each of those */
    unsigned count, steps;
    bool rises;
    struct induction found;
};

/* Whether it has its value before the walk's block is reached. */
static bool is_settled(const struct join_walk *walk, atom unknown)
{
    const struct basic_block *block = atom_source(walk->run, unknown).block;
    return !block || (block != walk->block && block_dominates(block, walk->block));
}

static void add_step(struct join_walk *walk, int64_t step)
{
    walk->found.stride = common_factor(walk->found.stride, step);
    walk->rises |= step > 0;
}

static bool walk_back(struct join_walk *walk, struct symbolic value, int64_t offset);

static bool walk_sum(struct join_walk *walk, uint32_t node, int64_t offset)
{
    struct symbolic_sum sum = walk->run->inputs[node].sum;
    uint8_t bits = walk->run->effects[node].bits;
    if (sum.scale == 1 && is_settled(walk, sum.base.atom) && !is_settled(walk, sum.index))
        sum = (struct symbolic_sum){{sum.index, sum.base.offset}, sum.base.atom, 1};
    add_step(walk, factor_of(walk->run, sum.index, 0) * sum.scale);
    return (!bits || bits >= 32) && !is_settled(walk, sum.base.atom) &&
           walk_back(walk, sum.base, offset);
}

static bool walk_back(struct join_walk *walk, struct symbolic value, int64_t offset)
{
    struct induction *found = &walk->found;
    offset += value.offset;
    if (value.atom == ATOM_OTHER || ++walk->steps > STEPS_MAX)
        return false;
    if (is_settled(walk, value.atom)) {
        if (found->start) {
            add_step(walk, common_factor(offset - found->offset, 0));
            found->is_choice |= offset != found->offset;
            return found->start == value.atom;
        }
        found->start = value.atom;
        found->offset = offset;
        return true;
    }
    for (unsigned i = 0; i < walk->count; i++)
        if (walk->seen[i] == value.atom) {
            add_step(walk, offset - walk->offsets[i]);
            return true;
        }
    struct atom_source source = atom_source(walk->run, value.atom);
    if (source.kind == FROM_SUM)
        return walk_sum(walk, source.node, offset);
    if (source.kind != FROM_JOIN || walk->count == JOINS_MAX)
        return false;
    walk->seen[walk->count] = value.atom;
    walk->offsets[walk->count++] = offset;
    return !vec_any(from, &source.block->sources,
                    !walk_back(walk, symbolic_exit(walk->run, *from, source.cell), offset));
}

bool induction_of(const struct symbolic_run *run, atom join, struct induction *out)
{
    struct join_walk walk = {.run = run, .block = atom_source(run, join).block};
    if (!walk_back(&walk, (struct symbolic){join, 0}, 0) || !walk.found.start)
        return false;
    *out = walk.found;
    out->stride *= walk.rises ? 1 : -1;
    return out->stride <= INT32_MAX && out->stride >= INT32_MIN;
}

bool joins_are_parallel(const struct symbolic_run *run, atom first, atom second, int64_t *distance)
{
    struct atom_source a = atom_source(run, first), b = atom_source(run, second);
    bool is_known = false;
    vec_each (from, &a.block->sources) {
        struct symbolic left = symbolic_exit(run, *from, a.cell);
        struct symbolic right = symbolic_exit(run, *from, b.cell);
        int64_t own = (int64_t)right.offset - left.offset;
        if (left.atom == first && right.atom == second && !own)
            continue;
        if (left.atom != right.atom || left.atom == ATOM_OTHER || (is_known && own != *distance))
            return false;
        *distance = own;
        is_known = true;
    }
    return is_known;
}

static bool same_base(const struct symbolic_sum *a, const struct symbolic_sum *b)
{
    return a->base.atom == b->base.atom && a->index == b->index && a->scale == b->scale;
}

static bool add_load(const struct symbolic_run *run, struct atom_source source,
                     struct loaded_from *out)
{
    const struct memory_effect *memory = &run->effects[source.node].memory;
    struct symbolic_sum address = run->inputs[source.node].address;
    int64_t size = memory->size / (memory->loaded[1] == OPERAND_NONE ? 1 : 2);
    address.base = symbolic_plus(address.base, source.cell == memory->loaded[0] ? 0 : size);
    if (out->count == COUNT_OF(out->nodes) ||
        (out->count && (!same_base(&address, &out->address) || size != out->size ||
                        address.base.offset != out->address.base.offset)))
        return false;
    out->address = address;
    out->size = size;
    out->nodes[out->count++] = source.node;
    return true;
}

bool loaded_from(const struct symbolic_run *run, atom unknown, struct loaded_from *out)
{
    struct join_walk walk = {run, atom_source(run, unknown).block, {unknown}, .count = 1};
    *out = (struct loaded_from){0};
    for (unsigned i = 0; i < walk.count; i++) {
        struct atom_source source = atom_source(run, walk.seen[i]);
        if (source.kind == FROM_LOAD && add_load(run, source, out))
            continue;
        if (source.kind != FROM_JOIN)
            return false;
        vec_each (from, &source.block->sources) {
            struct symbolic value = symbolic_exit(run, *from, source.cell);
            unsigned known = 0;
            while (known < walk.count && walk.seen[known] != value.atom)
                known++;
            if (value.offset || known == JOINS_MAX)
                return false;
            walk.seen[known] = value.atom;
            walk.count = MAX(walk.count, known + 1);
        }
    }
    /* The address must mean the same on each path. */
    return walk.count == 1 ? out->count
                           : out->count && is_settled(&walk, out->address.base.atom) &&
                                 is_settled(&walk, out->address.index);
}

/* Unoptimised code loads a pointer again for each use. */
static bool are_twins(const struct symbolic_run *run, atom a, atom b, unsigned depth)
{
    struct atom_source left = atom_source(run, a), right = atom_source(run, b);
    if (a == b || left.kind != right.kind || depth == DEPTH_MAX ||
        (left.kind != FROM_LOAD && left.kind != FROM_SUM))
        return a == b;
    const struct node_inputs *inputs = run->inputs;
    const struct symbolic_sum *first =
        left.kind == FROM_SUM ? &inputs[left.node].sum : &inputs[left.node].address;
    const struct symbolic_sum *second =
        left.kind == FROM_SUM ? &inputs[right.node].sum : &inputs[right.node].address;
    return first->base.offset == second->base.offset && first->scale == second->scale &&
           are_twins(run, first->base.atom, second->base.atom, depth + 1) &&
           are_twins(run, first->index, second->index, depth + 1);
}

static bool writes_to(const struct symbolic_run *run, uint32_t node,
                      const struct symbolic_sum *address, int64_t size)
{
    const struct memory_effect *memory = &run->effects[node].memory;
    const struct symbolic_sum *written = &run->inputs[node].address;
    int64_t distance = (int64_t)written->base.offset - address->base.offset;
    return memory->writes && distance < size && -distance < memory->size &&
           written->scale == address->scale &&
           are_twins(run, written->base.atom, address->base.atom, 0) &&
           are_twins(run, written->index, address->index, 0);
}

struct store_search {
    const struct symbolic_run *run;
    const struct loaded_from *load;
    uint32_t user;
};

static enum verdict judge_stores(uint32_t first, uint32_t end, void *context)
{
    const struct store_search *search = context;
    const struct loaded_from *load = search->load;
    for (uint32_t node = end; node-- > first;) {
        if (node != search->user && writes_to(search->run, node, &load->address, load->size))
            return WALK_FOUND;
        for (unsigned i = 0; i < load->count; i++)
            if (load->nodes[i] == node && node != search->user)
                return WALK_BLOCKED;
    }
    return WALK_ON;
}

bool load_is_current(struct symbolic_run *run, const struct loaded_from *load, uint32_t node)
{
    return blocks_close_paths(&run->blocks, block_of(&run->blocks, node), node + 1, judge_stores,
                              &(struct store_search){run, load, node});
}

uint64_t bits_touched(const struct symbolic_run *run, uint32_t node)
{
    const struct effect *own = &run->effects[node];
    uint8_t held = own->memory.loaded[0];
    if (held >= run->register_count)
        return own->picked == OPERAND_LOADED ? own->mask : 0;
    uint32_t end = MIN(block_of(&run->blocks, node)->end, node + NODES_AHEAD);
    /* A mask before a store keeps the other bits. */
    bool is_stored = false;
    for (uint32_t later = node + 1; later < end; later++)
        is_stored |= writes_to(run, later, &run->inputs[node].address, own->memory.size);
    unsigned shift = 0;
    for (const struct effect *next = own + 1; !is_stored && next < run->effects + end; next++) {
        if (!((next->read | next->clobbered) >> held & 1) && next->target != held &&
            next->memory.loaded[0] != held)
            continue;
        if (next->picked != held || shift + next->shift >= 64)
            break;
        shift += next->shift;
        if (next->mask)
            return next->mask << shift;
    }
    return shift ? UINT64_MAX << shift : 0;
}

bool load_is_followed(const struct symbolic_run *run, uint32_t node)
{
    uint32_t end = MIN(block_of(&run->blocks, node)->end, node + NODES_AHEAD);
    for (uint32_t later = node + 1; later < end; later++) {
        const struct symbolic_sum *address = &run->inputs[later].address;
        struct atom_source source = atom_source(run, address->base.atom);
        if (source.kind == FROM_LOAD && source.node == node && !address->scale &&
            address->base.offset < LOWEST_FIXED_ADDRESS)
            return true;
    }
    return false;
}
