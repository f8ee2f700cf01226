/* weigh_rows RECORDING: for each function, prints its name and then its self and total period in
 * the list, in its annotation and in the top-down tree, and the total of its tree of callers. */
#include <stdio.h>

#include "annotate/costs.h"
#include "base/map.h"
#include "profile/calltree.h"
#include "session/session.h"

struct in_tree {
    double self, total;
    unsigned depth; /* how often it is on the way to the current node */
};

MAP_DEFINE(tree_weights, const struct function *, struct in_tree);

static void add_subtrees(struct calltree *tree, struct call_node *node, struct tree_weights *sums)
{
    struct call_nodes children = calltree_children(tree, node);
    for (size_t i = 0; i < children.count; i++) {
        struct call_node *child = children.items[i];
        struct in_tree *sum = tree_weights_insert(sums, child->key.function, NULL);
        sum->self += child->self.period;
        sum->total += sum->depth++ ? 0 : child->total.period;
        add_subtrees(tree, child, sums);
        tree_weights_find(sums, child->key.function)->depth--;
    }
}

static void print_annotated(const struct selection *selection, const struct function *function)
{
    struct listing *listing;
    struct error *error = listing_build(function, &(struct annotate_options){0}, &listing);
    if (error) {
        printf("\t-1\t-1");
        error_free(error);
        return;
    }
    struct costs *costs = costs_new(listing);
    costs_weigh(costs, selection);
    double self = 0;
    for (size_t i = 0; i < listing->instructions.count; i++)
        if (listing->origins.items[listing->instructions.items[i].origin].function == function)
            self += costs->by_kind[COST_INSTRUCTION][i].self.period;
    printf("\t%.0f\t%.0f", self, costs->whole.total.period);
    costs_free(costs);
    listing_free(listing);
}

int main(int count, char **words)
{
    struct session *session;
    if (count != 2 || session_open_files((string_vec){(const char **)words + 1, 1, 1},
                                         &(struct session_options){0}, &session))
        return 1;
    session_finish(session);
    struct selection *selection = profile_select(session->profile, &(struct filter){0});
    struct rows *rows = rows_build(selection, KEY_SYMBOL);
    struct calltree *down = calltree_new(
        selection, &(struct calltree_options){.direction = CALLEES, .keys = KEY_SYMBOL});
    struct calltree *up = calltree_new(
        selection, &(struct calltree_options){.direction = CALLERS, .keys = KEY_SYMBOL});
    struct tree_weights sums = {0};
    add_subtrees(down, calltree_top(down), &sums);
    vec_each (row, &rows->list) {
        const struct in_tree *sum = tree_weights_insert(&sums, row->key.function, NULL);
        printf("%s\t%.0f\t%.0f", row->key.function->name, row->self.period, row->total.period);
        print_annotated(selection, row->key.function);
        printf("\t%.0f\t%.0f\t%.0f\n", sum->self, sum->total,
               calltree_of_row(up, rows, row)->total.period);
    }
    tree_weights_free(&sums);
    calltree_free(up);
    calltree_free(down);
    rows_free(rows);
    selection_free(selection);
    session_close(session);
}
