#include <math.h>

#include "base/text.h"
#include "export/annotation/entry_painter.h"
#include "export/annotation/formats.h"

enum {
    SUMMARY_LINES = 8,
    CONTEXT_ROWS = 3, /* kept on each side of a row that passes the percent limit */
    HOSTS_NAMED = 4,
    FIGURE_WIDTH = 8,
    NAME_WIDTH = 100,
};

struct annotation_writer {
    struct output *output;
    struct buf *out;
    const struct annotation *annotation;
    const struct listing *listing;
    const struct costs *costs; /* of the chosen event, or NULL */
    const struct annotate_options *options;
    const struct report_options *report;
    struct entry_painter painter;
    bool has_totals;
};

static void put(void *sink, enum colour_set set, const char *text)
{
    struct annotation_writer *writer = sink;
    if (set == SET_NORMAL)
        text_add_safe(writer->out, text);
    else
        theme_add(writer->out, writer->report->colours, set, text);
}

static void end_row(struct annotation_writer *writer)
{
    size_t length = writer->out->length;
    while (length && writer->out->data[length - 1] == ' ')
        length--;
    buf_truncate(writer->out, length);
    buf_putc(writer->out, '\n');
    output_flush(writer->output);
}

static void write_title(struct annotation_writer *writer)
{
    const struct listing *listing = writer->listing;
    AUTO_FREE struct buf title = {0};
    buf_puts(&title, listing->function->name);
    for (size_t i = 0; i < MIN(listing->hosts.count, HOSTS_NAMED); i++)
        buf_printf(&title, "%s%s", i ? ", " : " (inlined in ", listing->hosts.items[i]->name);
    if (listing->hosts.count > HOSTS_NAMED)
        buf_printf(&title, " and %zu more", listing->hosts.count - HOSTS_NAMED);
    buf_printf(&title, "%s  %s", listing->hosts.count ? ")" : "", listing->function->object->name);
    if (listing->files.count) {
        const struct source_file *source = listing->files.items[0].source;
        buf_printf(&title, "  %s", source->path ? source->path : source->name);
    }
    put(writer, SET_ROOT, buf_text(&title));
    end_row(writer);
}

static void write_event(struct annotation_writer *writer, const struct annotated_event *event)
{
    const struct costs *costs = event->costs;
    double overall = costs->overall.period > 0 ? costs->overall.period : 1;
    text_add_safe(writer->out, event->name);
    buf_puts(writer->out, ": ");
    text_add_grouped(writer->out, (uint64_t)round(costs->whole.own.samples));
    buf_printf(writer->out, " samples in this code, %.2f%% of all",
               100 * costs->whole.own.period / overall);
    if (costs->whole.total.samples - costs->whole.own.samples >= 0.5) {
        buf_puts(writer->out, "; ");
        text_add_grouped(writer->out, (uint64_t)round(costs->whole.total.samples));
        buf_printf(writer->out, " with its callees, %.2f%%, which is 100%% below",
                   100 * costs->whole.total.period / overall);
    }
    end_row(writer);
}

static void write_notes(struct annotation_writer *writer)
{
    if (writer->annotation->scope) {
        put(writer, SET_FILTER, "Counted samples: ");
        put(writer, SET_FILTER, writer->annotation->scope);
        end_row(writer);
    }
    AUTO_FREE note_vec notes = {0};
    annotation_notes(writer->annotation, &notes);
    vec_each (note, &notes) {
        AUTO_FREE char *text = xasprintf("Note: %s; %s", note->cause, note->advice);
        put(writer, SET_WARNING, text);
        end_row(writer);
    }
}

static void write_share(struct annotation_writer *writer, const struct costs *costs,
                        struct weight weight, double heat)
{
    if (weight.samples > 0)
        theme_printf(writer->out, writer->report->colours, theme_set_for_share(heat), "%*.2f%%",
                     FIGURE_WIDTH - 1, 100 * costs_share(costs, weight));
    else
        buf_repeat(writer->out, ' ', FIGURE_WIDTH);
}

static void write_figures(struct annotation_writer *writer, struct cost_key key)
{
    for (size_t i = 0; i < writer->annotation->event_count; i++) {
        const struct costs *costs = writer->annotation->events[i].costs;
        struct cost cost = costs_at(costs, key);
        write_share(writer, costs, cost.self, costs_own_share(costs, cost.self));
        if (writer->has_totals)
            write_share(writer, costs, cost.total, costs_share(costs, cost.total));
        if (writer->report->show_samples && cost.self.samples > 0)
            buf_printf(writer->out, " %*.0f", FIGURE_WIDTH, cost.self.samples);
        else if (writer->report->show_samples)
            buf_repeat(writer->out, ' ', FIGURE_WIDTH + 1);
    }
    buf_puts(writer->out, "  ");
}

static void write_headings(struct annotation_writer *writer, const char *last)
{
    const struct annotation *annotation = writer->annotation;
    AUTO_FREE struct buf each = {0}, row = {0};
    buf_printf(&each, "%*s", FIGURE_WIDTH, "Self");
    if (writer->has_totals)
        buf_printf(&each, "%*s", FIGURE_WIDTH, "Total");
    if (writer->report->show_samples)
        buf_printf(&each, " %*s", FIGURE_WIDTH, "Samples");
    end_row(writer);
    if (annotation->event_count > 1) {
        for (size_t i = 0; i < annotation->event_count; i++)
            buf_printf(&row, "%*.*s", (int)each.length, (int)each.length - 1,
                       annotation->events[i].name);
        put(writer, SET_COLUMNS, buf_text(&row));
        end_row(writer);
        buf_truncate(&row, 0);
    }
    for (size_t i = 0; i < annotation->event_count; i++)
        buf_puts(&row, buf_text(&each));
    buf_printf(&row, "  %s", last);
    put(writer, SET_COLUMNS, buf_text(&row));
    end_row(writer);
}

struct ranked_line {
    double heat;
    uint32_t index;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_line *a = left, *b = right;
    return a->heat != b->heat ? COMPARE(b->heat, a->heat) : COMPARE(a->index, b->index);
}

/* Lines go by self, or a line and the inlined code that it calls would each take a place. */
static void write_summary(struct annotation_writer *writer)
{
    const struct listing *listing = writer->listing;
    AUTO_FREE VEC(struct ranked_line) ranked = {0};
    for (uint32_t i = 0; i < listing->lines.count; i++) {
        struct cost cost = costs_at(writer->costs, (struct cost_key){COST_LINE, i});
        cost.own = cost.self;
        double heat = costs_heat(writer->costs, cost);
        if (heat > 0)
            vec_push(&ranked, (struct ranked_line){heat, i});
    }
    vec_sort(&ranked, compare_ranked);
    ranked.count = MIN(ranked.count, SUMMARY_LINES);
    if (ranked.count)
        write_headings(writer, "Hottest lines");
    vec_each (each, &ranked) {
        struct listing_line line = listing->lines.items[each->index];
        const struct source_file *source = listing_source(listing, line);
        const char *text = source ? source_file_line(source, line.number) : NULL;
        AUTO_FREE struct buf row = {0};
        listing_add_place(&row, listing, line, writer->options->full_paths);
        buf_printf(&row, "  %s", text ? text + strspn(text, " ") : "");
        write_figures(writer, (struct cost_key){COST_LINE, each->index});
        put(writer, SET_NORMAL, buf_text(&row));
        end_row(writer);
    }
}

static void write_entry(struct annotation_writer *writer, const struct listing_entry *entry)
{
    write_figures(writer, entry->kind == ENTRY_LOOP ? (struct cost_key){0} : entry->cost);
    if (!writer->options->hide_source) {
        entry_paint_number(&writer->painter, entry);
        buf_putc(writer->out, ' ');
    }
    entry_paint_gutter(&writer->painter, entry);
    entry_paint_body(&writer->painter, entry);
    if (writer->options->print_lines && entry->kind == ENTRY_INSTRUCTION && entry->line.number &&
        (!writer->costs || costs_at(writer->costs, entry->cost).total.samples > 0)) {
        AUTO_FREE struct buf place = {0};
        buf_puts(&place, "  // ");
        listing_add_place(&place, writer->listing, entry->line, writer->options->full_paths);
        put(writer, SET_DIM, buf_text(&place));
    }
    end_row(writer);
}

static bool passes_limit(const struct annotation_writer *writer, struct cost_key key)
{
    struct cost cost = costs_at(writer->costs, key);
    double share =
        MAX(costs_share(writer->costs, cost.total), costs_own_share(writer->costs, cost.own));
    return cost.total.samples > 0 && 100 * share >= writer->report->percent_limit;
}

/* Under a limit: the rows that pass it, some around each, and the source line above those. */
static bool *choose_entries(const struct annotation_writer *writer, const entry_vec *entries)
{
    bool *is_shown = xcalloc(entries->count + 1, sizeof *is_shown);
    bool has_limit = writer->costs && writer->report->percent_limit > 0;
    size_t heading = entries->count, line = entries->count;
    for (size_t i = 0; i < entries->count; i++) {
        const struct listing_entry *entry = &entries->items[i];
        heading = entry->kind == ENTRY_PART || entry->kind == ENTRY_FILE ? i : heading;
        line = entry->kind == ENTRY_LINE ? i : line;
        if (has_limit && !passes_limit(writer, entry->cost))
            continue;
        is_shown[heading] = is_shown[line] = true;
        for (size_t j = i - MIN(i, CONTEXT_ROWS); j <= i + CONTEXT_ROWS && j < entries->count; j++)
            is_shown[j] = true;
    }
    return is_shown;
}

static void write_entries(struct annotation_writer *writer, const entry_vec *entries)
{
    static const struct listing_entry gap = {ENTRY_GAP, .origin = NO_INDEX,
                                             .instruction = NO_INDEX};
    bool *is_shown = choose_entries(writer, entries);
    for (size_t i = 0; i < entries->count && !writer->output->failure; i++) {
        /* One row takes no more room than the mark that would stand for it. */
        if (is_shown[i] || (i && is_shown[i - 1] && is_shown[i + 1]))
            write_entry(writer, &entries->items[i]);
        else if (i == 0 || is_shown[i - 1])
            write_entry(writer, &gap);
    }
    free(is_shown);
}

/* The function's source, and then that of each inlined call that has samples. */
static void write_source(struct annotation_writer *writer, uint32_t scope, const char *heading)
{
    const struct listing *listing = writer->listing;
    AUTO_FREE entry_vec entries = {0};
    AUTO_FREE u32_vec callees = {0};
    layout_source(listing, scope, NULL, &entries);
    /* Among own code, inlined library code has no weight of its own to show. */
    if (!scope || !writer->costs->is_own_code ||
        costs_at(writer->costs, (struct cost_key){COST_CALLEE, scope}).self.samples > 0) {
        write_headings(writer, heading);
        write_entries(writer, &entries);
    }
    vec_each (entry, &entries)
        if (writer->costs && entry->origin != NO_INDEX)
            origin_callees(listing, entry->origin, &callees);
    vec_each (callee, &callees) {
        if (!passes_limit(writer, (struct cost_key){COST_CALLEE, *callee}))
            continue;
        const struct listing_origin *origin = &listing->origins.items[*callee];
        AUTO_FREE struct buf title = {0};
        buf_printf(&title, "%s, inlined at ", origin->function->name);
        listing_add_place(&title, listing, listing_origin_line(listing, origin->parent),
                          writer->options->full_paths);
        write_source(writer, *callee, buf_text(&title));
    }
}

void annotation_write_text(struct output *output, const struct annotation *annotation,
                           const struct annotate_options *options,
                           const struct report_options *report)
{
    const struct listing *listing = annotation->listing;
    const struct costs *costs = annotation->event_count ? annotation->events[0].costs : NULL;
    bool has_source = listing->files.count && !options->hide_source;
    bool source_alone = has_source && options->hide_assembly;
    struct annotation_writer writer = {
        output, &output->text, annotation, listing,
        costs,  options,       report,     .has_totals = report->children != CHILDREN_OFF};
    writer.painter = (struct entry_painter){listing,
                                            options,
                                            costs,
                                            !source_alone,
                                            .is_ascii = true,
                                            .name_width = NAME_WIDTH,
                                            .put = put,
                                            .sink = &writer,
                                            .long_jump = NO_INDEX,
                                            .accesses = &annotation->accesses};
    entry_painter_measure(&writer.painter);

    write_title(&writer);
    for (size_t i = 0; i < annotation->event_count; i++)
        write_event(&writer, &annotation->events[i]);
    write_notes(&writer);
    if (costs && listing->files.count)
        write_summary(&writer);
    if (source_alone) {
        write_source(&writer, 0, "Source");
        return;
    }
    AUTO_FREE entry_vec entries = {0};
    layout_addresses(listing, has_source, &entries);
    write_headings(&writer, has_source ? "Source and assembly" : "Assembly");
    write_entries(&writer, &entries);
}
