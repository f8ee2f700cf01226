/* Each pass takes the blocks in order, and hopes that the edges which lead back bring nothing new.
 * Where they do, the cell gets an unknown of its own from then on, and there is another pass. */
#include "code/accesses/symbolic.h"

#include "base/bits.h"

enum {
    CELL_BITS = 8,
    JOIN_BIT = 1 << CELL_BITS,
    CELLS_MAX = 128,
    PASSES_MAX = 16,
    WORD = 8,
    SAVED_FRAME_POINTER = -16, /* where x86-64 keeps it */
};

struct symbolic_pass {
    struct symbolic_run *run;
    bool *joins; /* by block, then by cell: some edge that leads back disagrees */
    struct symbolic cells[CELLS_MAX];
    struct symbolic loaded;
};

static atom atom_of_result(uint32_t node, unsigned cell)
{
    return (node + 1) << (CELL_BITS + 1) | cell;
}

atom atom_of_join(uint32_t block, unsigned cell)
{
    return atom_of_result(block, cell) | JOIN_BIT;
}

struct atom_source atom_source(const struct symbolic_run *run, atom unknown)
{
    uint32_t index = (unknown >> (CELL_BITS + 1)) - 1;
    unsigned cell = unknown % JOIN_BIT;
    if (index == NO_INDEX)
        return (struct atom_source){.kind = FROM_NOWHERE};
    if (unknown & JOIN_BIT) {
        const struct basic_block *block = &run->blocks.list.items[index];
        return (struct atom_source){block->is_open ? FROM_OTHER : FROM_JOIN, block, block->first,
                                    cell};
    }
    const struct effect *effect = &run->effects[index];
    bool is_loaded = cell == effect->memory.loaded[0] || cell == effect->memory.loaded[1];
    return (struct atom_source){cell == effect->target ? FROM_SUM
                                : is_loaded            ? FROM_LOAD
                                                       : FROM_OTHER,
                                block_of(&run->blocks, index), index, cell};
}

struct symbolic symbolic_plus(struct symbolic value, int64_t offset)
{
    bool is_lost =
        value.atom == ATOM_OTHER || __builtin_add_overflow(value.offset, offset, &value.offset);
    return is_lost ? (struct symbolic){ATOM_OTHER, 0} : value;
}

static uint64_t image_start(const struct symbolic_run *run)
{
    return run->is_fixed ? 0 : run->graph->nodes.items[0].address;
}

struct symbolic symbolic_of_address(const struct symbolic_run *run, uint64_t address)
{
    return symbolic_plus((struct symbolic){run->is_fixed ? ATOM_ZERO : ATOM_IMAGE, 0},
                         (int64_t)(address - image_start(run)));
}

bool symbolic_address(const struct symbolic_run *run, atom base, int64_t offset, uint64_t *out)
{
    *out = image_start(run) + (uint64_t)offset;
    return base == (run->is_fixed ? ATOM_ZERO : ATOM_IMAGE);
}

static int compare_values(const void *left, const void *right)
{
    const struct symbolic *a = left, *b = right;
    return COMPARE(a->atom, b->atom) ?: COMPARE(a->offset, b->offset);
}

uint32_t symbolic_slot(const struct symbolic_run *run, struct symbolic address)
{
    size_t i = vec_bisect(slot, &run->slots, compare_values(slot, &address) < 0);
    return i < run->slots.count && symbolic_equal(run->slots.items[i], address)
               ? run->register_count + i
               : NO_INDEX;
}

const struct cell_change *symbolic_change_at(const struct symbolic_run *run, unsigned cell,
                                             uint32_t node)
{
    const change_vec *changes = &run->changes[cell];
    return changes->items + vec_bisect(change, changes, change->node <= node) - 1;
}

static struct symbolic value_of(const struct symbolic_pass *pass, uint8_t operand)
{
    if (operand < pass->run->register_count)
        return pass->cells[operand];
    if (operand == OPERAND_LOADED)
        return pass->loaded;
    return (struct symbolic){operand == OPERAND_NONE     ? ATOM_ZERO
                             : operand == OPERAND_THREAD ? ATOM_THREAD
                                                         : ATOM_OTHER,
                             0};
}

static struct symbolic_sum evaluate(const struct symbolic_pass *pass, const struct operand_sum *sum,
                                    uint8_t factor)
{
    struct symbolic base = sum->base == OPERAND_IMAGE
                               ? symbolic_of_address(pass->run, (uint64_t)sum->offset)
                               : symbolic_plus(value_of(pass, sum->base), sum->offset);
    struct symbolic index = value_of(pass, sum->index), times = value_of(pass, factor);
    int32_t scale = sum->scale;
    if (factor != OPERAND_NONE && times.atom == ATOM_ZERO)
        scale = times.offset;
    else if (factor != OPERAND_NONE)
        index = (struct symbolic){ATOM_OTHER, 0};
    base = symbolic_plus(base, (int64_t)index.offset * scale);
    if (base.atom == ATOM_ZERO && scale == 1 && index.atom != ATOM_OTHER && !sum->index_bits)
        return (struct symbolic_sum){{index.atom, base.offset}, ATOM_ZERO, 0};
    return (struct symbolic_sum){base, index.atom, index.atom == ATOM_ZERO ? 0 : scale};
}

static void set_cell(struct symbolic_pass *pass, unsigned cell, struct symbolic value,
                     uint32_t from_node)
{
    change_vec *changes = pass->run->changes ? &pass->run->changes[cell] : NULL;
    pass->cells[cell] = value;
    if (changes && changes->count && vec_last(changes).node == from_node)
        changes->count--;
    if (changes && (!changes->count || !symbolic_equal(vec_last(changes).value, value)))
        vec_push(changes, (struct cell_change){from_node, value});
}

static void set_result(struct symbolic_pass *pass, uint32_t node, uint8_t cell,
                       struct symbolic value)
{
    if (value.atom == ATOM_OTHER)
        value.atom = atom_of_result(node, cell);
    if (cell == OPERAND_LOADED)
        pass->loaded = value;
    else if (cell < pass->run->register_count)
        set_cell(pass, cell, value, node + 1);
}

static void store(struct symbolic_pass *pass, uint32_t node, struct symbolic address)
{
    const struct symbolic_run *run = pass->run;
    const struct memory_effect *memory = &run->effects[node].memory;
    int64_t parts = memory->stored[1] == OPERAND_NONE ? 1 : 2;
    struct symbolic lowest = symbolic_plus(address, 1 - WORD);
    for (size_t i = vec_bisect(slot, &run->slots, compare_values(slot, &lowest) < 0);
         i < run->slots.count && run->slots.items[i].atom == address.atom; i++) {
        int64_t distance = (int64_t)run->slots.items[i].offset - address.offset;
        if (distance >= memory->size)
            break;
        bool is_whole = memory->size == parts * WORD && distance % WORD == 0 &&
                        memory->stored[distance / WORD] != OPERAND_NONE;
        unsigned cell = run->register_count + i;
        set_cell(pass, cell,
                 is_whole ? value_of(pass, memory->stored[distance / WORD])
                          : (struct symbolic){atom_of_result(node, cell), 0},
                 node + 1);
    }
}

static void load(struct symbolic_pass *pass, uint32_t node, struct symbolic_sum address)
{
    const struct memory_effect *memory = &pass->run->effects[node].memory;
    int parts = memory->loaded[1] == OPERAND_NONE ? 1 : 2;
    for (int i = 0; i < parts; i++) {
        uint32_t slot = address.index == ATOM_ZERO && memory->size == parts * WORD
                            ? symbolic_slot(pass->run, symbolic_plus(address.base, i * WORD))
                            : NO_INDEX;
        set_result(pass, node, memory->loaded[i],
                   slot == NO_INDEX ? (struct symbolic){ATOM_OTHER, 0} : pass->cells[slot]);
    }
}

static void step(struct symbolic_pass *pass, uint32_t node)
{
    const struct symbolic_run *run = pass->run;
    const struct effect *effect = &run->effects[node];
    struct node_inputs *inputs = &run->inputs[node];
    inputs->stack = pass->cells[run->reader->registers->stack_pointer].atom;
    if (effect_touches_memory(effect))
        inputs->address = evaluate(pass, &effect->memory.address, OPERAND_NONE);
    if (effect->memory.reads)
        load(pass, node, inputs->address);
    if (effect->memory.writes && inputs->address.index == ATOM_ZERO)
        store(pass, node, inputs->address.base);
    if (effect->target != OPERAND_NONE) {
        inputs->sum = evaluate(pass, &effect->sum, effect->factor);
        struct symbolic value = inputs->sum.base;
        bool is_exact =
            inputs->sum.index == ATOM_ZERO && (!effect->bits || value.atom == ATOM_ZERO);
        int64_t kept =
            (int64_t)bits_extend((uint64_t)value.offset, effect->bits, effect->is_signed);
        set_result(pass, node, effect->target,
                   symbolic_plus((struct symbolic){is_exact ? value.atom : ATOM_OTHER, 0}, kept));
    }
    bool is_call = run->graph->nodes.items[node].flow == FLOW_CALL;
    for (uint32_t rest = (effect->clobbered | (is_call ? ~run->preserved : 0)) &
                         UINT32_MAX >> (32 - run->register_count);
         rest; rest &= rest - 1)
        set_result(pass, node, __builtin_ctz(rest), (struct symbolic){ATOM_OTHER, 0});
}

/* Where paths do not agree on the stack, the unwind data still knows. */
static void recover_frame(const struct symbolic_run *run, const struct basic_block *block,
                          struct symbolic *cells)
{
    const struct register_set *registers = run->reader->registers;
    const struct flow_node *node = &run->graph->nodes.items[block->first];
    Dwarf_Frame *frame;
    Dwarf_Op *rule;
    size_t count;
    if (node->is_entry) {
        cells[registers->stack_pointer] =
            (struct symbolic){ATOM_FRAME, -(int32_t)registers->entry_frame_size};
    } else if ((block->sources.count || !node->is_padding) &&
               reader_frame_rule(run->reader, node->address, &frame, &rule, &count)) {
        if (count == 1 && rule->atom == DW_OP_bregx && rule->number < run->register_count)
            cells[rule->number] =
                symbolic_plus((struct symbolic){ATOM_FRAME, 0}, (int64_t)-rule->number2);
        free(frame);
    }
}

static void merge(const struct symbolic_pass *pass, uint32_t index, struct symbolic *cells)
{
    const struct symbolic_run *run = pass->run;
    const struct basic_block *block = &run->blocks.list.items[index];
    const bool *joins = pass->joins + (size_t)index * run->cell_count;
    bool is_first = true;
    vec_each (source, &block->sources) {
        const struct symbolic *other = run->exits + (size_t)*source * run->cell_count;
        if (run->blocks.list.items[*source].rank >= block->rank)
            continue;
        if (is_first)
            memcpy(cells, other, run->cell_count * sizeof *cells);
        for (unsigned cell = 0; !is_first && cell < run->cell_count; cell++)
            if (!symbolic_equal(cells[cell], other[cell]))
                cells[cell] = (struct symbolic){atom_of_join(index, cell), 0};
        is_first = false;
    }
    for (unsigned cell = 0; (block->is_open || block->sources.count > 1) && cell < run->cell_count;
         cell++)
        if (block->is_open || joins[cell])
            cells[cell] = (struct symbolic){atom_of_join(index, cell), 0};
    unsigned stack_pointer = run->reader->registers->stack_pointer;
    if (cells[stack_pointer].atom == atom_of_join(index, stack_pointer))
        recover_frame(run, block, cells);
}

static void run_pass(struct symbolic_pass *pass)
{
    struct symbolic_run *run = pass->run;
    vec_each (index, &run->blocks.order) {
        const struct basic_block *block = &run->blocks.list.items[*index];
        merge(pass, *index, pass->cells);
        for (uint32_t node = block->first; node < block->end; node++)
            step(pass, node);
        memcpy(run->exits + (size_t)*index * run->cell_count, pass->cells,
               run->cell_count * sizeof *pass->cells);
    }
}

/* Whether an edge that leads back brought something new. The last time, all are taken to. */
static bool mark_joins(struct symbolic_pass *pass, bool is_last)
{
    const struct symbolic_run *run = pass->run;
    bool has_changed = false;
    for (uint32_t index = 0; index < run->blocks.list.count; index++) {
        const struct basic_block *block = &run->blocks.list.items[index];
        bool *joins = pass->joins + (size_t)index * run->cell_count, is_merged = false;
        vec_each (source, &block->sources) {
            if (block->is_open || run->blocks.list.items[*source].rank < block->rank)
                continue;
            if (!is_merged)
                merge(pass, index, pass->cells);
            is_merged = true;
            for (unsigned cell = 0; cell < run->cell_count; cell++)
                if (!joins[cell] && (is_last || !symbolic_equal(pass->cells[cell],
                                                                symbolic_exit(run, *source, cell))))
                    joins[cell] = has_changed = true;
        }
    }
    return has_changed;
}

static void start_passes(struct symbolic_pass *pass)
{
    struct symbolic_run *run = pass->run;
    run->cell_count = run->register_count + run->slots.count;
    run->exits =
        xreallocarray(run->exits, run->blocks.list.count * run->cell_count, sizeof *run->exits);
    free(pass->joins);
    pass->joins = xcalloc(run->blocks.list.count * run->cell_count, sizeof *pass->joins);
    run_pass(pass);
}

static bool is_on_stack(const struct node_inputs *inputs, atom base)
{
    return base == ATOM_FRAME || base == inputs->stack;
}

/* An object whose address is taken may reach anywhere above that address. */
static int32_t lowest_pointed_to(const struct symbolic_run *run)
{
    const struct register_set *registers = run->reader->registers;
    int32_t lowest = INT32_MAX;
    for (size_t i = 0; i < run->graph->nodes.count; i++) {
        const struct node_inputs *inputs = &run->inputs[i];
        const struct effect *effect = &run->effects[i];
        bool sets_frame =
            effect->target == registers->frame_pointer &&
            (run->reader->arch == ARCH_AARCH64 || inputs->sum.base.offset == SAVED_FRAME_POINTER);
        if (effect->target != OPERAND_NONE && effect->target != registers->stack_pointer &&
            !sets_frame && is_on_stack(inputs, inputs->sum.base.atom))
            lowest = MIN(lowest, inputs->sum.base.offset);
        if (inputs->address.scale && is_on_stack(inputs, inputs->address.base.atom))
            lowest = MIN(lowest, inputs->address.base.offset);
    }
    return lowest;
}

static void choose_slots(struct symbolic_run *run)
{
    int32_t limit = lowest_pointed_to(run);
    for (size_t i = 0; i < run->graph->nodes.count; i++) {
        const struct memory_effect *memory = &run->effects[i].memory;
        struct symbolic address = run->inputs[i].address.base;
        int parts = memory->stored[1] == OPERAND_NONE ? 1 : 2;
        if (memory->stored[0] == OPERAND_NONE || memory->size != parts * WORD ||
            address.atom != ATOM_FRAME || address.offset >= limit)
            continue;
        for (int part = 0; part < parts; part++)
            vec_push(&run->slots, symbolic_plus(address, part * WORD));
    }
    vec_sort(&run->slots, compare_values);
    vec_keep_if(slot, &run->slots,
                slot == &vec_last(&run->slots) || !symbolic_equal(slot[0], slot[1]));
    run->slots.count = MIN(run->slots.count, CELLS_MAX - run->register_count);
}

static void record_changes(struct symbolic_pass *pass)
{
    struct symbolic_run *run = pass->run;
    run->changes = xcalloc(run->cell_count, sizeof *run->changes);
    struct symbolic merged[CELLS_MAX];
    vec_each (block, &run->blocks.list) {
        if (block->first == block->end)
            break;
        merge(pass, block - run->blocks.list.items, merged);
        for (unsigned cell = 0; cell < run->cell_count; cell++)
            if (!block->first || !symbolic_equal(merged[cell], pass->cells[cell]))
                set_cell(pass, cell, merged[cell], block->first);
        for (uint32_t node = block->first; node < block->end; node++)
            step(pass, node);
    }
}

void symbolic_run(struct symbolic_run *run)
{
    struct symbolic_pass pass = {.run = run};
    run->blocks = blocks_find(run->reader, run->graph, run->effects);
    run->register_count = run->reader->registers->program_counter;
    run->preserved |= 1u << run->reader->registers->stack_pointer;
    run->inputs = xcalloc(run->graph->nodes.count, sizeof *run->inputs);
    start_passes(&pass);
    if (run->follows_slots)
        choose_slots(run);
    if (run->slots.count)
        start_passes(&pass);
    for (unsigned number = 1; mark_joins(&pass, number == PASSES_MAX); number++)
        run_pass(&pass);
    record_changes(&pass);
    free(pass.joins);
}

void symbolic_run_free(struct symbolic_run *run)
{
    for (unsigned cell = 0; cell < run->cell_count; cell++)
        vec_free(&run->changes[cell]);
    free(run->changes);
    free(run->inputs);
    free(run->exits);
    vec_free(&run->slots);
    blocks_free(&run->blocks);
}
