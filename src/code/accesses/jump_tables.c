#include "code/accesses/jump_tables.h"

enum { TABLES_MAX = 256, ENTRIES_MAX = 4096, NODES_BEFORE_JUMP = 8 };

/* The address that an instruction takes or indexes, or 0. */
static uint64_t address_named(const struct effect *effect)
{
    const struct operand_sum *sum = &effect->sum, *memory = &effect->memory.address;
    bool is_constant =
        effect->target != OPERAND_NONE && sum->base == OPERAND_NONE && sum->index == OPERAND_NONE;
    if (sum->base == OPERAND_IMAGE || is_constant)
        return (uint64_t)sum->offset;
    return memory->base == OPERAND_NONE ? (uint64_t)memory->offset : 0;
}

/* Entries are addresses, or distances of 32 bits from the table. */
static void read_targets(const struct flow_graph *graph, struct bytes data, bool is_relative,
                         struct jump_table *table)
{
    struct cursor cursor = cursor_over(data.data, data.size, false);
    while (table->targets.count < ENTRIES_MAX) {
        uint64_t address = is_relative ? table->address + (uint64_t)(int32_t)cursor_u32(&cursor)
                                       : cursor_u64(&cursor);
        const struct flow_node *node = cursor.failed ? NULL : flow_graph_at(graph, address);
        /* A case that cannot happen may lead to the end of the code. */
        if (!node && !cursor.failed && flow_graph_at(graph, address - 1))
            continue;
        if (!node || node->address != address)
            return;
        vec_push(&table->targets, node - graph->nodes.items);
    }
}

static void read_tables(struct object *object, const struct flow_graph *graph,
                        const struct effect *effects, jump_table_vec *out)
{
    AUTO_FREE u64_vec starts = {0};
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (address_named(&effects[i]) && address_named(&effects[i]) % 4 == 0)
            vec_push(&starts, address_named(&effects[i]));
    vec_sort(&starts, compare_u64);
    vec_keep_if(start, &starts, start == &vec_last(&starts) || start[1] != *start);
    vec_each (start, &starts) {
        struct bytes data =
            object_code(object, (struct elf_range){{*start}, {*start + 8 * ENTRIES_MAX}});
        struct jump_table table = {*start, .targets = {0}};
        read_targets(graph, data, false, &table);
        if (!table.targets.count)
            read_targets(graph, data, true, &table);
        if (!table.targets.count)
            continue;
        /* Tables of addresses adjoin with nothing to tell where one ends. */
        struct jump_table *last = out->count ? &vec_last(out) : NULL;
        if (last && last->address + 8 * last->targets.count == *start + 8 * table.targets.count &&
            vec_last(&last->targets) == vec_last(&table.targets))
            last->targets.count -= table.targets.count;
        vec_push(out, table);
    }
}

/* The table that is named in the straight code just before a jump, or NULL. */
static struct jump_table *table_before(const struct flow_graph *graph, const struct effect *effects,
                                       jump_table_vec *tables, uint32_t jump)
{
    for (uint32_t i = jump; jump - i < NODES_BEFORE_JUMP; i--) {
        vec_each (table, tables)
            if (table->address == address_named(&effects[i]))
                return table;
        const struct flow_node *node = &graph->nodes.items[i];
        if (node->is_jumped_to || !node->sources.count || node[-1].flow != FLOW_NEXT)
            break;
    }
    return NULL;
}

static uint64_t frame_size_at(struct code_reader *reader, const struct flow_graph *graph,
                              uint32_t node)
{
    uint64_t size;
    return reader_frame_size(reader, graph->nodes.items[node].address, &size) ? size : 0;
}

/* A jump that is a tail call has a smaller frame than the cases have. */
bool jump_tables_find(struct code_reader *reader, const struct flow_graph *graph,
                      const struct effect *effects, jump_table_vec *out)
{
    if (!graph->indirect_jumps.count)
        return true;
    read_tables(reader->object, graph, effects, out);
    if (out->count > TABLES_MAX)
        return false;
    uint64_t sizes[TABLES_MAX];
    for (size_t i = 0; i < out->count; i++)
        sizes[i] = frame_size_at(reader, graph, out->items[i].targets.items[0]);
    AUTO_FREE struct index_map orphan_sizes = {0};
    vec_each (orphan, &graph->orphans)
        if (!out->count)
            set_add(&orphan_sizes, frame_size_at(reader, graph, *orphan));

    vec_each (jump, &graph->indirect_jumps) {
        struct jump_table *own = table_before(graph, effects, out, *jump);
        uint64_t size = own ? 0 : frame_size_at(reader, graph, *jump);
        if (index_map_find(&orphan_sizes, size))
            return false;
        vec_each (table, out)
            if (own ? table == own : sizes[table - out->items] == size)
                vec_push(&table->jumps, *jump);
    }
    return true;
}

void jump_tables_free(jump_table_vec *tables)
{
    vec_each (table, tables) {
        vec_free(&table->jumps);
        vec_free(&table->targets);
    }
    vec_free(tables);
}
