#include "browser/views/processes/rows.h"

#include <math.h>

#include "base/search.h"

/* Nodes are by the table's index plus one, and 0 is the top. */
struct family_node {
    uint32_t parent, first_child, last_child, next;
    bool is_listed, is_linked;
};

/* By the percent that shows, so that idle ones keep still. Among those the newest come first. */
static int compare_rows(const void *left, const void *right, void *untyped)
{
    const struct listed_process *a = ((const struct process_row *)left)->process,
                                *b = ((const struct process_row *)right)->process;
    switch (*(const enum process_order *)untyped) {
    case BY_CPU:
        return COMPARE(lround(100 * b->cpus_busy), lround(100 * a->cpus_busy)) ?: COMPARE(b->started, a->started) ?: COMPARE(b->pid, a->pid);
    case BY_MEMORY:
        return COMPARE(b->resident, a->resident) ?: COMPARE(a->pid, b->pid);
    case BY_COMMAND:
        return strcmp(a->command, b->command) ?: COMPARE(a->pid, b->pid);
    default:
        return COMPARE(a->pid, b->pid);
    }
}

static uint32_t node_of(const struct process_table *table, const struct listed_process *process)
{
    return process ? (uint32_t)(process - table->list.items) + 1 : 0;
}

/* A stale entry could name its own descendant as its parent; such a ring is left out. */
static void link_families(const struct process_table *table, const process_row_vec *rows,
                          struct family_node *nodes)
{
    vec_each (row, rows)
        nodes[node_of(table, row->process)].is_listed = true;
    vec_each (row, rows) {
        for (uint32_t at = node_of(table, row->process); at && !nodes[at].is_linked;
             at = nodes[at].parent) {
            uint32_t parent =
                node_of(table, process_table_find(table, table->list.items[at - 1].parent));
            struct family_node *above =
                &nodes[nodes[at].parent = nodes[parent].is_listed ? parent : 0];
            *(above->last_child ? &nodes[above->last_child].next : &above->first_child) = at;
            above->last_child = at;
            nodes[at].is_linked = true;
        }
    }
}

static void nest(const struct process_table *table, process_row_vec *rows)
{
    AUTO_FREE struct family_node *nodes = xcalloc(table->list.count + 1, sizeof *nodes);
    link_families(table, rows, nodes);
    rows->count = 0;
    uint64_t continues = 0;
    for (uint32_t at = nodes[0].first_child, depth = 0; at;) {
        if (depth && depth <= PROCESS_DEPTH_MAX)
            continues = (continues & ~(UINT64_C(1) << (depth - 1))) |
                        (uint64_t)(nodes[at].next != 0) << (depth - 1);
        vec_push(rows, (struct process_row){&table->list.items[at - 1],
                                            MIN(depth, PROCESS_DEPTH_MAX), continues});
        if (nodes[at].first_child) {
            at = nodes[at].first_child;
            depth++;
            continue;
        }
        for (; at && !nodes[at].next; depth--)
            at = nodes[at].parent;
        at = nodes[at].next;
    }
}

void process_rows_make(const struct process_table *table, enum process_order order, bool as_tree,
                       const char *search, process_row_vec *out)
{
    AUTO_FREE struct buf text = {0};
    out->count = 0;
    vec_each (process, &table->list) {
        buf_truncate(&text, 0);
        if (process->command && *search)
            buf_printf(&text, "%d\n%s", process->pid, process->command);
        if (process->command && (!*search || search_matches(text.data, search)))
            vec_push(out, (struct process_row){.process = process});
    }
    if (out->count)
        qsort_r(out->items, out->count, sizeof *out->items, compare_rows, &order);
    if (as_tree)
        nest(table, out);
}
