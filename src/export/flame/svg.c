#include "export/flame/svg.h"

#include <math.h>

#include "base/map.h"
#include "base/shorten.h"
#include "base/text.h"
#include "export/flame/name_tree.h"

enum { ROW_HEIGHT = 17, HEADER_HEIGHT = 72, FOOTER_HEIGHT = 30 };

/* Labels are made for a window this many characters wide; the script then fits them to the real
 * one. */
enum { NOMINAL_COLUMNS = 160, LABEL_COLUMNS_MIN = 3 };

/* To keep a browser quick, frames under a share are left out. It rises until few enough stay. */
#define SHARE_MIN 0.0001
enum { BOXES_MAX = 10000 };

static const char style[] =
#include "svg_flame.css.h"
    ;

static const char script[] =
#include "svg_flame.js.h"
    ;

struct svg_box {
    const char *name;
    uint32_t depth;
    double start; /* the period of all that lies to its left */
    struct weight total;
};

typedef VEC(struct svg_box) box_vec;

struct svg_flame {
    box_vec boxes; /* in preorder; the first is the whole profile */
    size_t omitted;
    double share_min;
    uint32_t depth;
};

/* For the content of an element; no outside text goes into an attribute. */
static void add_xml(struct buf *out, const char *text)
{
    while (*text) {
        uint32_t character = text_safe_character(text_decode(&text));
        if (character == '<' || character == '>' || character == '&')
            buf_puts(out, character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;");
        else
            text_encode(out, character == 0xfffe || character == 0xffff ? '?' : character);
    }
}

/* Adds the totals of the open boxes that are `depth` or deeper to their parents'. */
static void close_boxes(box_vec *boxes, u32_vec *open, size_t depth)
{
    for (; open->count > depth; open->count--)
        weight_add(&boxes->items[open->items[open->count - 2]].total,
                   boxes->items[vec_last(open)].total);
}

static struct svg_flame lay_out(const struct selection *selection)
{
    name_tree tree = name_tree_build(selection);
    struct svg_flame flame = {0};
    AUTO_FREE u32_vec open = {0};
    vec_push(&flame.boxes, (struct svg_box){.name = "all"});
    vec_push(&open, 0);
    double start = 0;
    vec_each (node, &tree) {
        close_boxes(&flame.boxes, &open, (size_t)node->depth + 1);
        vec_push(&open, (uint32_t)flame.boxes.count);
        vec_push(&flame.boxes, (struct svg_box){node->name, node->depth + 1, start, node->self});
        start += node->self.period;
    }
    close_boxes(&flame.boxes, &open, 1);
    vec_free(&tree);
    return flame;
}

static void omit_narrow_boxes(struct svg_flame *flame)
{
    box_vec *boxes = &flame->boxes;
    do {
        flame->share_min = flame->share_min ? 2 * flame->share_min : SHARE_MIN;
        size_t kept = 0;
        flame->depth = 0;
        vec_each (box, boxes) {
            if (box->total.period >= flame->share_min * boxes->items[0].total.period) {
                flame->depth = MAX(flame->depth, box->depth);
                boxes->items[kept++] = *box;
            }
        }
        flame->omitted += boxes->count - kept;
        boxes->count = kept;
    } while (boxes->count > BOXES_MAX && 2 * flame->share_min < 1);
}

/* The hue tells the kind of frame, and the name varies it so that neighbours differ. */
static uint32_t colour_of(const struct svg_box *box)
{
    uint32_t noise = (uint32_t)(hash_bytes(box->name, strlen(box->name)) % 48);
    if (!box->depth || box->name[0] == '[')
        return 0xd6d3d1;
    if (text_ends_with(box->name, "_[k]"))
        return 0x80b0f0 + (noise << 16) + (noise / 2 << 8);
    if (text_ends_with(box->name, "_[i]"))
        return 0xf4cc68 + (noise / 2 << 8) + noise;
    return 0xf88848 + (noise << 8) + noise / 2;
}

static void add_samples(struct buf *out, double samples)
{
    text_add_grouped(out, (uint64_t)llround(samples));
    buf_puts(out, llround(samples) == 1 ? " sample" : " samples");
}

/* A nested svg clips its label, whatever the font. */
static void add_box(struct buf *out, const struct svg_box *box, double whole)
{
    double share = whole > 0 ? box->total.period / whole : 1;
    size_t columns = (size_t)(share * NOMINAL_COLUMNS);
    buf_printf(out,
               "<svg class=\"frame%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
               "data-depth=\"%u\" data-start=\"%.0f\" data-end=\"%.0f\"><title>",
               columns < LABEL_COLUMNS_MIN ? " narrow" : "",
               whole > 0 ? 100 * box->start / whole : 0, box->depth * ROW_HEIGHT, 100 * share,
               ROW_HEIGHT, box->depth, box->start, box->start + box->total.period);
    add_xml(out, box->name);
    buf_printf(out, " (%.2f%%, ", 100 * share);
    add_samples(out, box->total.samples);
    buf_printf(out,
               ")</title><rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>"
               "<text x=\"4\" y=\"13\">",
               colour_of(box));
    AUTO_FREE struct buf label = {0};
    if (columns >= LABEL_COLUMNS_MIN)
        shorten_name(&label, box->name, columns, "…");
    add_xml(out, buf_text(&label));
    buf_puts(out, "</text></svg>\n");
}

static void add_header(struct buf *out, const struct selection *selection, const char *title,
                       unsigned height)
{
    buf_printf(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
               "<style>\n%s</style>\n<text id=\"title\" x=\"1%%\" y=\"22\">",
               height, style);
    add_xml(out, title);
    buf_puts(out, "</text>\n<text x=\"1%\" y=\"42\">");
    add_xml(out, selection->profile->events.items[selection->event].name);
    buf_puts(out, ", ");
    add_samples(out, selection->total.samples);
    buf_puts(out, selection->is_decayed ? ", weighted by recency" : "");
    buf_puts(out, " <tspan id=\"reset\" class=\"hidden\">reset zoom</tspan></text>\n"
                  "<text id=\"details\" x=\"1%\" y=\"63\"/>\n"
                  "<text id=\"matched\" x=\"99%\" y=\"46\" text-anchor=\"end\"/>\n"
                  "<foreignObject x=\"77%\" y=\"6\" width=\"22%\" height=\"28\">"
                  "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" "
                  "placeholder=\"search (/)\"/></foreignObject>\n");
}

static void add_footer(struct buf *out, const struct svg_flame *flame, unsigned height)
{
    buf_printf(out,
               "<text id=\"hint\" x=\"1%%\" y=\"%u\">Callers are above their callees. Yellow is "
               "inlined, blue the kernel. Click to zoom; Esc goes back.",
               height - 10);
    if (flame->omitted)
        buf_printf(out, " Frames under %g%% are left out: %zu.", 100 * flame->share_min,
                   flame->omitted);
    buf_printf(out, "</text>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}

void export_svg(struct output *output, const struct selection *selection, const char *title)
{
    struct svg_flame flame = lay_out(selection);
    omit_narrow_boxes(&flame);
    unsigned rows_height = (flame.depth + 1) * ROW_HEIGHT;
    unsigned height = HEADER_HEIGHT + rows_height + FOOTER_HEIGHT;
    add_header(&output->text, selection, title, height);
    buf_printf(&output->text,
               "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\" height=\"%u\" "
               "data-omitted=\"%zu\">\n",
               HEADER_HEIGHT, rows_height, flame.omitted);
    vec_each (box, &flame.boxes) {
        add_box(&output->text, box, flame.boxes.items[0].total.period);
        output_reach(output, (double)(box - flame.boxes.items), (double)flame.boxes.count);
    }
    buf_puts(&output->text, "</svg>\n");
    add_footer(&output->text, &flame, height);
    vec_free(&flame.boxes);
}
