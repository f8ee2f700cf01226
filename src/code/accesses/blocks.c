#include "code/accesses/blocks.h"

#include "code/accesses/jump_tables.h"

enum { WALKED_BLOCKS_MAX = 400 };

static void add_edge(struct blocks *blocks, uint32_t from, uint32_t to)
{
    u32_vec *sources = &blocks->list.items[to].sources;
    if (sources->count && vec_last(sources) == from)
        return;
    vec_push(sources, from);
    vec_push(&blocks->list.items[from].targets, to);
}

/* Where a table could not be read, any instruction may be one of its cases. */
static void split(struct blocks *blocks, const struct flow_graph *graph,
                  const jump_table_vec *tables, bool are_all_open)
{
    AUTO_FREE bool *is_case = xcalloc(graph->nodes.count, sizeof *is_case);
    vec_each (table, tables)
        vec_each (target, &table->targets)
            is_case[*target] = true;
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const struct flow_node *node = &graph->nodes.items[i];
        if (!i || are_all_open || is_case[i] || node->is_jumped_to || node->is_entry ||
            !node[-1].goes_on || node[-1].flow == FLOW_BRANCH)
            vec_push(&blocks->list,
                     (struct basic_block){.first = i, .is_open = are_all_open || node->is_entry});
        vec_last(&blocks->list).end = i + 1;
        vec_push(&blocks->of_node, blocks->list.count - 1);
    }
}

static void link_blocks(struct blocks *blocks, const struct flow_graph *graph,
                        const jump_table_vec *tables)
{
    const uint32_t *of_node = blocks->of_node.items;
    for (uint32_t i = 0; i < blocks->list.count; i++) {
        const struct flow_node *last = &graph->nodes.items[blocks->list.items[i].end - 1];
        if (last->goes_on)
            add_edge(blocks, i, i + 1);
        if (last->jump != NO_INDEX)
            add_edge(blocks, i, of_node[last->jump]);
    }
    vec_each (table, tables) {
        if (!table->jumps.count)
            continue;
        uint32_t own = blocks->list.count, start = table->targets.items[0];
        vec_push(&blocks->list, (struct basic_block){.first = start, .end = start});
        vec_each (jump, &table->jumps)
            add_edge(blocks, of_node[*jump], own);
        vec_each (target, &table->targets)
            add_edge(blocks, own, of_node[*target]);
    }
}

/* Appends in postorder what can be reached from `start` and has not been yet. */
static void search_from(struct blocks *blocks, uint32_t start)
{
    struct basic_block *all = blocks->list.items;
    AUTO_FREE u32_vec path = {0};
    all[start].is_open = true;
    all[start].visit = 1; /* here, the next edge plus one */
    vec_push(&path, start);
    while (path.count) {
        struct basic_block *block = &all[vec_last(&path)];
        if (block->visit > block->targets.count) {
            vec_push(&blocks->order, path.items[--path.count]);
            continue;
        }
        uint32_t next = block->targets.items[block->visit++ - 1];
        if (!all[next].visit) {
            all[next].visit = 1;
            vec_push(&path, next);
        }
    }
}

static void rank(struct blocks *blocks)
{
    struct basic_block *all = blocks->list.items;
    size_t count = blocks->list.count;
    for (int is_last_resort = 0; is_last_resort < 2; is_last_resort++)
        for (uint32_t i = 0; i < count; i++)
            if (!all[i].visit && (is_last_resort || all[i].is_open || !all[i].sources.count))
                search_from(blocks, i);
    for (uint32_t i = 0; i < count; i++) {
        all[blocks->order.items[i]].rank = count - i;
        all[blocks->order.items[i]].visit = 0;
    }
    for (uint32_t i = 0; i < count; i++)
        blocks->order.items[all[i].rank - 1] = i;
}

static uint32_t common_dominator(const struct basic_block *all, uint32_t a, uint32_t b)
{
    while (a != b && a != NO_INDEX && b != NO_INDEX) {
        uint32_t *later = all[a].rank > all[b].rank ? &a : &b;
        *later = all[*later].dominator;
    }
    return a == b ? a : NO_INDEX;
}

/* By iteration, as Cooper, Harvey and Kennedy describe. */
static void find_dominators(struct blocks *blocks)
{
    struct basic_block *all = blocks->list.items;
    for (bool is_first = true, has_changed = true; has_changed; is_first = false) {
        has_changed = is_first;
        vec_each (index, &blocks->order) {
            struct basic_block *block = &all[*index];
            uint32_t common = block->is_open ? NO_INDEX : *index;
            vec_each (source, &block->sources)
                if (!is_first || all[*source].rank < block->rank)
                    common = common == *index ? *source : common_dominator(all, common, *source);
            has_changed |= common != block->dominator;
            block->dominator = common;
        }
    }
}

static void number_tree(struct blocks *blocks)
{
    struct basic_block *all = blocks->list.items;
    AUTO_FREE uint32_t *sizes = xcalloc(blocks->list.count, sizeof *sizes);
    for (size_t i = blocks->order.count; i--;) {
        uint32_t index = blocks->order.items[i];
        sizes[index]++;
        if (all[index].dominator != NO_INDEX)
            sizes[all[index].dominator] += sizes[index];
    }
    uint32_t next_root = 0;
    vec_each (index, &blocks->order) {
        struct basic_block *block = &all[*index];
        uint32_t *next =
            block->dominator == NO_INDEX ? &next_root : &all[block->dominator].tree_end;
        block->tree_first = *next;
        block->tree_end = *next + 1;
        *next += sizes[*index];
    }
}

struct blocks blocks_find(struct code_reader *reader, const struct flow_graph *graph,
                          const struct effect *effects)
{
    struct blocks blocks = {0};
    jump_table_vec tables = {0};
    bool has_all_tables = jump_tables_find(reader, graph, effects, &tables);
    split(&blocks, graph, &tables, !has_all_tables);
    if (has_all_tables)
        link_blocks(&blocks, graph, &tables);
    jump_tables_free(&tables);
    rank(&blocks);
    find_dominators(&blocks);
    number_tree(&blocks);
    return blocks;
}

void blocks_free(struct blocks *blocks)
{
    vec_each (block, &blocks->list) {
        vec_free(&block->sources);
        vec_free(&block->targets);
    }
    vec_free(&blocks->list);
    vec_free(&blocks->of_node);
    vec_free(&blocks->order);
}

bool blocks_close_paths(struct blocks *blocks, const struct basic_block *block, uint32_t end,
                        enum verdict (*judge)(uint32_t first, uint32_t end, void *context),
                        void *context)
{
    const struct basic_block *pending[WALKED_BLOCKS_MAX];
    pending[0] = block;
    size_t count = 1;
    blocks->walks++;
    for (size_t i = 0; i < count; i++) {
        enum verdict verdict = judge(pending[i]->first, i ? pending[i]->end : end, context);
        if (verdict == WALK_BLOCKED)
            continue;
        if (verdict == WALK_FOUND || pending[i]->is_open)
            return false;
        vec_each (index, &pending[i]->sources) {
            struct basic_block *source = &blocks->list.items[*index];
            if (source->visit == blocks->walks)
                continue;
            if (count == WALKED_BLOCKS_MAX)
                return false;
            source->visit = blocks->walks;
            pending[count++] = source;
        }
    }
    return true;
}
