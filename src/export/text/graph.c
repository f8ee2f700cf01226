#include "export/text/graph.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "base/thread.h"
#include "export/text/columns.h"
#include "theme/theme.h"

#define DEFAULT_THRESHOLD_PERCENT 0.5
#define MARGIN "            "

/* Each frame of a stack is a row that repeats the rest of it, so a report could grow with the
 * square of its input. It may have only so many deep frames, and then its chains are cut. */
enum { SHALLOW_FRAMES = 8, DEEP_FRAMES = 100000, DEEP_FRAMES_PER_NODE = 8 };
#define CUT_MARK "[cut: --format folded has whole stacks]"

/* A large report's graphs are drawn ahead on several threads, each with a tree of its own. */
enum { NODES_PER_THREAD = 20000, DRAWING_THREADS_MAX = 8, DRAWN_BYTES_MAX = 16 << 20 };

MAP_DEFINE(label_map, const struct function *, const char *);

struct chain_end {
    struct call_node *node;
    size_t depth;
    bool is_cut;
};

struct drawing {
    struct buf text;
    size_t deep_frames; /* that it has used up */
    bool is_done;
};

struct text_graph {
    const struct rows *rows;
    const struct report_options *options;
    struct calltree *tree;
    double threshold; /* a share */
    size_t deep_frames_left;
    struct label_map labels;
    struct arena arena;
    struct buf *out;
    struct buf margin;
    VEC(struct drawing) drawn; /* by row; may be empty */
};

static struct text_graph *graph_new(const struct rows *rows, const struct report_options *options)
{
    const struct graph_options *wanted = &options->graph;
    struct calltree_options shape = {.direction = CALLERS,
                                     .keys = KEY_SYMBOL,
                                     .self_only = options->children == CHILDREN_OFF,
                                     .outermost_first = wanted->caller_first};
    struct text_graph *graph = NEW(
        struct text_graph, .rows = rows, .options = options,
        .tree = calltree_new(rows->selection, &shape),
        .deep_frames_left = DEEP_FRAMES + DEEP_FRAMES_PER_NODE * rows->selection->nodes.count,
        .threshold = (wanted->has_threshold ? wanted->threshold : DEFAULT_THRESHOLD_PERCENT) / 100);
    return graph;
}

void text_graph_free(struct text_graph *graph)
{
    if (!graph)
        return;
    calltree_free(graph->tree);
    label_map_free(&graph->labels);
    arena_free(&graph->arena);
    buf_free(&graph->margin);
    vec_each (drawing, &graph->drawn)
        buf_free(&drawing->text);
    vec_free(&graph->drawn);
    free(graph);
}

/* Shortening a long name is slow, and the same few are printed again and again. */
static void add_name(struct text_graph *graph, const struct call_node *node)
{
    const char **label = label_map_insert(&graph->labels, node->frame->function, NULL);
    if (!*label) {
        AUTO_FREE struct buf text = {0};
        column_add_function(&text, node->frame->function, false);
        *label = arena_strdup(&graph->arena, buf_text(&text));
    }
    buf_puts(graph->out, *label);
    if (node->inlined)
        buf_puts(graph->out, " (inlined)");
}

static void add_frame_line(struct text_graph *graph, const struct call_node *node)
{
    add_name(graph, node);
    if (node->has_one_line && node->frame->file && node->frame->line) {
        buf_puts(graph->out, "  ");
        theme_begin(graph->out, graph->options->colours, SET_DIM);
        text_add_safe(graph->out, path_base_name(node->frame->file));
        buf_printf(graph->out, ":%" PRIu32, node->frame->line);
        theme_end(graph->out, graph->options->colours);
    }
    buf_putc(graph->out, '\n');
}

static double share_of(const struct text_graph *graph, struct weight weight)
{
    return selection_share(graph->rows->selection, weight);
}

static void add_figure(struct text_graph *graph, struct weight weight, double share)
{
    const struct theme *colours = graph->options->colours;
    enum graph_figure figure = graph->options->graph.figure;
    if (figure == FIGURE_PERCENT)
        theme_printf(graph->out, colours, theme_set_for_share(share), "%.2f%%", 100 * share);
    else
        theme_printf(graph->out, colours, theme_set_for_share(share), "%.0f",
                     figure == FIGURE_COUNT ? weight.samples : weight.period);
}

/* The children of `node` that reach the threshold. */
static struct call_nodes shown_children(struct text_graph *graph, struct call_node *node)
{
    struct call_nodes children = calltree_children(graph->tree, node);
    while (children.count &&
           share_of(graph, children.items[children.count - 1]->total) < graph->threshold)
        children.count--;
    return children;
}

static bool is_cut(const struct text_graph *graph, const struct call_node *node, size_t depth)
{
    return !graph->deep_frames_left && depth >= SHALLOW_FRAMES && node->has_children;
}

static void count_frames(struct text_graph *graph, size_t count, size_t depth)
{
    if (depth > SHALLOW_FRAMES)
        graph->deep_frames_left -= MIN(graph->deep_frames_left, count);
}

/* A lone child that has all of its parent's weight goes straight under it, with no figure. */
static void add_tree(struct text_graph *graph, struct call_node *node, size_t depth)
{
    struct call_nodes children;
    size_t margin = graph->margin.length;
    for (;; depth++) {
        count_frames(graph, 1, depth);
        if (is_cut(graph, node, depth)) {
            buf_printf(graph->out, "%s" CUT_MARK "\n", graph->margin.data);
            return;
        }
        children = shown_children(graph, node);
        if (children.count != 1 || children.items[0]->total.samples < node->total.samples)
            break;
        node = children.items[0];
        buf_add(graph->out, graph->margin.data, margin);
        add_frame_line(graph, node);
    }
    for (size_t i = 0; i < children.count; i++) {
        struct call_node *child = children.items[i];
        bool is_last = i + 1 == children.count;
        double share = graph->options->graph.mode == GRAPH_FRACTAL && node->total.period > 0
                           ? child->total.period / node->total.period
                           : share_of(graph, child->total);
        buf_add(graph->out, graph->margin.data, margin);
        buf_puts(graph->out, is_last ? "`--" : "|--");
        add_figure(graph, child->total, share);
        buf_puts(graph->out, "--");
        add_frame_line(graph, child);
        buf_puts(&graph->margin, is_last ? "   " : "|  ");
        add_tree(graph, child, depth + 1);
        buf_truncate(&graph->margin, margin);
    }
}

/* Whole trees would push the next value off the screen. */
static void add_hottest_functions(struct text_graph *graph, struct call_node *top)
{
    enum { MOST = 5 };
    struct call_nodes children = shown_children(graph, top);
    for (size_t i = 0, count = MIN(children.count, MOST); i < count; i++) {
        struct weight weight = children.items[i]->total;
        buf_puts(graph->out, i + 1 == count ? MARGIN "`--" : MARGIN "|--");
        add_figure(graph, weight, share_of(graph, weight));
        buf_puts(graph->out, "--");
        add_frame_line(graph, children.items[i]);
    }
}

static struct weight weight_of_chain(const struct chain_end *end)
{
    return end->is_cut ? end->node->total : end->node->self;
}

static int compare_chains(const void *left, const void *right)
{
    const struct call_node *a = ((const struct chain_end *)left)->node;
    const struct call_node *b = ((const struct chain_end *)right)->node;
    int order = COMPARE(weight_of_chain(right).period, weight_of_chain(left).period);
    for (; !order && a && b; a = a->parent, b = b->parent)
        order = row_key_compare(&a->key, &b->key);
    return order ? order : COMPARE(a != NULL, b != NULL);
}

static void add_chain(struct text_graph *graph, const struct chain_end *end)
{
    bool is_folded = graph->options->graph.mode == GRAPH_FOLDED;
    AUTO_FREE VEC(struct call_node *) chain = {0};
    for (struct call_node *node = end->node; node && node->frame; node = node->parent)
        vec_push(&chain, node);
    double share = share_of(graph, weight_of_chain(end));
    buf_puts(graph->out, is_folded ? "" : MARGIN);
    add_figure(graph, weight_of_chain(end), share);
    buf_putc(graph->out, is_folded ? ' ' : '\n');
    while (chain.count--) {
        if (is_folded) {
            add_name(graph, chain.items[chain.count]);
            buf_putc(graph->out, chain.count || end->is_cut ? ';' : '\n');
        } else {
            buf_puts(graph->out, MARGIN "    ");
            add_frame_line(graph, chain.items[chain.count]);
        }
    }
    if (end->is_cut)
        buf_puts(graph->out, is_folded ? CUT_MARK "\n" : MARGIN "    " CUT_MARK "\n");
}

static void add_chains(struct text_graph *graph, struct call_node *top)
{
    AUTO_FREE VEC(struct chain_end) waiting = {0}, ends = {0};
    vec_push(&waiting, {.node = top});
    while (waiting.count) {
        struct chain_end end = waiting.items[--waiting.count];
        end.is_cut = is_cut(graph, end.node, end.depth);
        struct weight weight = weight_of_chain(&end);
        if (weight.samples > 0 && share_of(graph, weight) >= graph->threshold) {
            vec_push(&ends, end);
            count_frames(graph, end.depth, end.depth);
        }
        struct call_nodes children =
            end.is_cut ? (struct call_nodes){0} : shown_children(graph, end.node);
        for (size_t i = 0; i < children.count; i++)
            vec_push(&waiting, {children.items[i], end.depth + 1, false});
    }
    vec_sort(&ends, compare_chains);
    vec_each (end, &ends)
        add_chain(graph, end);
}

static void draw(struct text_graph *graph, struct buf *out, const struct row *row)
{
    struct weight weight = graph->options->children == CHILDREN_OFF ? row->self : row->total;
    if (share_of(graph, weight) < graph->threshold)
        return;
    size_t before = out->length;
    enum graph_mode mode = graph->options->graph.mode;
    struct call_node *top = calltree_of_row(graph->tree, graph->rows, row);
    graph->out = out;
    buf_truncate(&graph->margin, 0);
    buf_puts(&graph->margin, MARGIN);
    if (mode == GRAPH_FLAT || mode == GRAPH_FOLDED)
        add_chains(graph, top);
    else if (graph->rows->keys == KEY_VALUE && !graph->options->graph.is_given &&
             !graph->options->graph.caller_first)
        add_hottest_functions(graph, top);
    else
        add_tree(graph, top, 0);
    calltree_forget(graph->tree);
    if (out->length > before)
        buf_putc(out, '\n');
}

struct drawing_work {
    struct text_graph *graph;
    size_t deep_frames_allowed;
    _Atomic size_t next_row, bytes, deep_frames;
};

static void draw_ahead(size_t number, void *context)
{
    struct drawing_work *work = context;
    const struct rows *rows = work->graph->rows;
    struct text_graph *own = number ? graph_new(rows, work->graph->options) : work->graph;
    for (size_t row; work->bytes < DRAWN_BYTES_MAX &&
                     work->deep_frames < work->deep_frames_allowed &&
                     (row = work->next_row++) < rows->list.count;) {
        struct drawing *drawing = &work->graph->drawn.items[row];
        draw(own, &drawing->text, &rows->list.items[row]);
        work->deep_frames += drawing->deep_frames =
            work->deep_frames_allowed - own->deep_frames_left;
        work->bytes += drawing->text.length;
        drawing->is_done = true;
        own->deep_frames_left = work->deep_frames_allowed;
    }
    if (number)
        text_graph_free(own);
}

struct text_graph *text_graph_new(const struct rows *rows, const struct report_options *options)
{
    struct text_graph *graph = graph_new(rows, options);
    size_t threads = MIN(rows->selection->nodes.count / NODES_PER_THREAD,
                         MIN(thread_count_available(), DRAWING_THREADS_MAX));
    if (threads > 1) {
        vec_resize(&graph->drawn, rows->list.count);
        struct drawing_work work = {.graph = graph, .deep_frames_allowed = graph->deep_frames_left};
        thread_share("graphs", threads - 1, threads, draw_ahead, &work);
    }
    return graph;
}

/* A drawing that would have used up what is left must be made again, to be cut. */
void text_graph_add(struct text_graph *graph, struct buf *out, const struct row *row)
{
    const struct drawing *drawing =
        graph->drawn.count ? &graph->drawn.items[row - graph->rows->list.items] : NULL;
    if (!drawing || !drawing->is_done || drawing->deep_frames >= graph->deep_frames_left) {
        draw(graph, out, row);
        return;
    }
    graph->deep_frames_left -= drawing->deep_frames;
    buf_add(out, buf_text(&drawing->text), drawing->text.length);
}
