#include "export/text/report.h"

#include "base/text.h"
#include "export/text/columns.h"
#include "export/text/graph.h"
#include "profile/health.h"
#include "theme/theme.h"

enum { FOOTER_FINDINGS = 6 };

/* A footer is for what could change a conclusion. */
#define FOOTER_LEAST_SHARE 0.001

static void add_title(struct buf *out, const struct session *session,
                      const struct selection *selection, const struct health *health,
                      const struct theme *colours)
{
    const struct profile *profile = session->profile;
    theme_begin(out, colours, SET_ROOT);
    buf_puts(out, "# ");
    text_add_safe(out, session->title);
    buf_puts(out, ": ");
    column_add_total(out, selection);
    if (profile->calls) {
        buf_puts(out, ", in ");
        text_add_safe(out, profile->calls);
    }
    buf_puts(out, selection->with_libraries ? ", charged to own code" : "");
    if (selection_event(selection)->lost) {
        buf_puts(out, ", ");
        text_add_grouped(out, selection_event(selection)->lost);
        buf_puts(out, " lost");
    }
    if (health->unsampled > 0)
        buf_printf(out, ", %.0f%% of the CPU time unsampled", 100 * health->unsampled);
    theme_end(out, colours);
    buf_putc(out, '\n');
    for (uint32_t i = 0; i < profile->listed_events; i++) {
        const struct profile_event *event = &profile->events.items[i];
        if (i == selection->event || !event->samples)
            continue;
        buf_puts(out, event->sum == selection->event + 1 ? "# of which " : "# also ");
        text_add_grouped(out, event->samples);
        buf_puts(out, " samples of ");
        text_add_safe(out, event->name);
        if (!session->target)
            buf_printf(out, ": -e %u shows them", i + 1);
        buf_putc(out, '\n');
    }
    buf_puts(out, "#\n");
}

static void add_rows(struct output *output, const struct rows *rows,
                     const struct report_options *options)
{
    struct buf *out = &output->text;
    struct fields fields = report_fields(options);
    if (!options->fields.items[0] && vec_any(row, &rows->list, row->mostly))
        fields_add(&fields, FIELD_MOSTLY);
    struct columns columns = columns_make(&fields, options);
    vec_each (row, &rows->list)
        columns_fit(&columns, row);
    if (!options->quiet) {
        column_add_caveat(out, rows, options->colours);
        buf_puts(out, "# ");
        columns_add_headings(out, &columns);
        buf_putc(out, '\n');
    }
    /* Without stacks, only inlined code has a caller, and only a function or a line is inlined. */
    bool has_callers =
        selection_event(rows->selection)->has_stacks || rows->keys & (KEY_SYMBOL | KEY_SRCLINE);
    struct text_graph *graph =
        has_callers && options->graph.mode != GRAPH_NONE ? text_graph_new(rows, options) : NULL;
    for (size_t i = 0; i < rows->list.count && !output->failure; i++) {
        const struct row *row = &rows->list.items[i];
        columns_add_row(out, &columns, rows->selection, row);
        buf_putc(out, '\n');
        if (graph)
            text_graph_add(graph, out, row);
        output_reach(output, (double)i + 1, (double)rows->list.count);
    }
    text_graph_free(graph);
    columns_free(&columns);
}

static void add_finding(struct buf *out, const struct health_finding *finding,
                        const struct theme *colours)
{
    buf_puts(out, "# ");
    theme_begin(out, colours, SET_WARNING);
    if (finding->share >= 0)
        buf_printf(out, "[%.1f%%] ", 100 * finding->share);
    if (finding->note.object) {
        text_add_safe(out, finding->note.object);
        buf_puts(out, ": ");
    }
    text_add_safe(out, finding->note.cause);
    theme_end(out, colours);
    buf_puts(out, "\n#     ");
    text_add_safe(out, finding->note.advice);
    buf_putc(out, '\n');
}

static void add_footer(struct buf *out, const struct health *health, const struct theme *colours)
{
    size_t shown = 0;
    for (; shown < MIN(health->findings.count, FOOTER_FINDINGS); shown++) {
        const struct health_finding *finding = &health->findings.items[shown];
        if (finding->share >= 0 && finding->share < FOOTER_LEAST_SHARE)
            break;
        if (!shown)
            buf_puts(out, "#\n# Health\n");
        add_finding(out, finding, colours);
    }
    if (shown && shown < health->findings.count)
        buf_printf(out, "# and %zu more, in --format json and the browser's Health view\n",
                   health->findings.count - shown);
}

static const char *why_no_samples(const struct session *session)
{
    if (session->options.times.count)
        return "none lies within --time";
    if (session->profile->calls)
        return "there was no such call, or none was sampled";
    return vec_any(note, &session->profile->notes, strstr(note->problem, "children"))
               ? "the target only waited, and its children were left out"
               : "the target ran too briefly, or only waited";
}

void text_report(struct output *output, struct session *session, const struct rows *rows,
                 const struct report_options *options)
{
    const struct selection *selection = rows->selection;
    struct buf *out = &output->text;
    struct health health = {0};
    if (!options->quiet)
        health_assess(selection, &health);
    if (!options->quiet)
        add_title(out, session, selection, &health, options->colours);
    if (selection->total.samples > 0)
        add_rows(output, rows, options);
    else if (!options->quiet && selection_event(selection)->samples)
        buf_puts(out, "# No sample passes the filters.\n");
    else if (!options->quiet)
        buf_printf(out, "# No samples: %s.\n", why_no_samples(session));
    add_footer(out, &health, options->colours);
    health_free(&health);
}
