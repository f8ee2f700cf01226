#include "export/flame/folded.h"

#include "export/flame/name_tree.h"

static void add_line(struct output *output, const struct buf *stack, double period)
{
    buf_add(&output->text, stack->data, stack->length);
    buf_printf(&output->text, " %.0f\n", period);
}

void export_folded(struct output *output, const struct selection *selection)
{
    name_tree tree = name_tree_build(selection);
    AUTO_FREE struct buf stack = {0};
    AUTO_FREE u64_vec lengths = {0}; /* of `stack`, at each depth */
    vec_each (node, &tree) {
        if (output->failure)
            break;
        lengths.count = node->depth;
        buf_truncate(&stack, node->depth ? vec_last(&lengths) : 0);
        if (node->depth)
            buf_putc(&stack, ';');
        buf_puts(&stack, node->name);
        vec_push(&lengths, stack.length);
        if (node->self.samples > 0)
            add_line(output, &stack, node->self.period);
        output_reach(output, (double)(node - tree.items), (double)tree.count);
    }
    vec_free(&tree);
}
