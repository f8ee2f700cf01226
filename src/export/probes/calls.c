#include "export/probes/calls.h"

#include "base/intern.h"
#include "base/text.h"
#include "export/probes/hits.h"
#include "profile/library_code.h"

enum { BAR_WIDTH = 40, GROUPS_PRINTED = 20, TIME_WIDTH = 8, CALLERS_PRINTED = 4 };

void call_list_stack(const struct hit *call, const struct locations *locations, string_vec *out)
{
    for (size_t i = call->stack.count; i-- > 0;) {
        const struct frames *frames = locations->frames.items[call->stack.items[i]];
        /* What is inlined at the entry has not begun. */
        for (size_t j = frames ? frames->count : 0; j-- > 0 && (i || j + 1 == frames->count);)
            vec_push(out, frames->items[j].function->name);
    }
}

void call_add_callers(struct buf *out, const struct hit *call, const struct locations *locations)
{
    AUTO_FREE string_vec stack = {0};
    call_list_stack(call, locations, &stack);
    size_t start_up = stack.count && start_up_of_name(stack.items[0]) == START_UP_FIRST;
    while (start_up && start_up < stack.count && start_up_of_name(stack.items[start_up]))
        start_up++;
    for (size_t i = 2; i <= MIN(stack.count - start_up, CALLERS_PRINTED + 1); i++) {
        buf_puts(out, i > 2 ? " < " : "from ");
        text_add_safe(out, stack.items[stack.count - i]);
    }
}

void calls_list_limits(const struct call_summary *summary, uint64_t lost_hits, const char *all_hits,
                       string_vec *out)
{
    AUTO_FREE struct buf overhead = {0};
    text_add_time(&overhead, summary->overhead);
    if (summary->coverage.is_sampled)
        vec_push(out, intern_printf(
                          "timed in windows that cover %.0f%% of the time; %s times every call",
                          fmax(100 * call_summary_covered(summary), 1), all_hits));
    if (lost_hits)
        vec_push(out, "some calls are missing, since they came faster than they were read");
    if (call_summary_is_too_short(summary))
        vec_push(out, intern_printf(
                          "most calls are too short to time well, as the probes add %s to each",
                          overhead.data));
    if (summary->tail_calls)
        vec_push(out, "the ends of some tail calls were not seen; --prober ptrace sees them all");
}

static void add_time(struct buf *out, uint64_t time)
{
    AUTO_FREE struct buf text = {0};
    text_add_time(&text, time);
    buf_repeat(out, ' ', TIME_WIDTH - MIN(text_width(text.data), TIME_WIDTH - 1));
    buf_puts(out, text.data);
}

static void add_count(struct buf *out, uint64_t count)
{
    AUTO_FREE struct buf text = {0};
    text_add_grouped(&text, count);
    buf_printf(out, " %10s", text.data);
}

static void write_heading(struct buf *out, const struct call_report *report)
{
    const struct call_summary *summary = report->summary;
    const struct call_figures *all = &summary->all;
    text_add_safe(out, report->probe->timed_function);
    buf_puts(out, ": ");
    text_add_grouped(out, all->calls);
    buf_puts(out, all->calls == 1 ? " call, " : " calls, ");
    call_summary_add_rate(out, summary);
    buf_puts(out, " a second, ");
    text_add_grouped(out, summary->unfinished);
    buf_puts(out, " unfinished\n");
    const struct {
        const char *before;
        uint64_t time;
    } figures[] = {{"min ", all->min},
                   {"   p50 ", all->p50},
                   {"   p90 ", all->p90},
                   {"   p99 ", all->p99},
                   {"   max ", all->max},
                   {"   total ", all->total},
                   {"\nsubtracted from each for the probes: ", summary->overhead}};
    for (size_t i = 0; all->calls && i < COUNT_OF(figures); i++) {
        buf_puts(out, figures[i].before);
        text_add_time(out, figures[i].time);
    }
}

static void write_histogram(struct buf *out, const struct call_summary *summary)
{
    uint64_t most = 1;
    for (size_t bar = 0; bar < CALL_BARS; bar++)
        most = MAX(most, summary->bars[bar]);
    buf_puts(out, "\n\n    From      Calls\n");
    for (size_t bar = call_bar_of(summary->all.min); bar <= call_bar_of(summary->all.max); bar++) {
        uint64_t calls = summary->bars[bar];
        if (!calls && !summary->bars[bar - 1]) /* one row stands for a run of empty bars */
            continue;
        add_time(out, call_bar_start(bar));
        add_count(out, calls);
        buf_puts(out, calls ? "  " : "");
        buf_repeat(out, '#', (calls * BAR_WIDTH + most - 1) / most);
        buf_putc(out, '\n');
    }
}

static void write_groups(struct buf *out, const struct call_report *report)
{
    const struct call_summary *summary = report->summary;
    buf_puts(out, "\n    Time   Total      Calls     p50     p99     Max  ");
    text_add_safe(out, report->probe->values.items[0].key);
    buf_putc(out, '\n');
    for (size_t i = 0; i < MIN(summary->groups.count, GROUPS_PRINTED); i++) {
        const struct call_figures *figures = &summary->groups.items[i].figures;
        buf_printf(out, "%7.1f%%",
                   100.0 * (double)figures->total / (double)MAX(summary->all.total, 1));
        add_time(out, figures->total);
        add_count(out, figures->calls);
        add_time(out, figures->p50);
        add_time(out, figures->p99);
        add_time(out, figures->max);
        buf_puts(out, "  ");
        text_add_safe(out, summary->groups.items[i].value);
        buf_putc(out, '\n');
    }
    if (summary->groups.count > GROUPS_PRINTED)
        buf_printf(out, "  and %zu more, which --format json lists\n",
                   summary->groups.count - GROUPS_PRINTED);
}

static void write_slowest(struct buf *out, const struct call_report *report)
{
    buf_puts(out, "\n Slowest        At   Thread\n");
    vec_each (call, report->slowest) {
        add_time(out, (*call)->duration);
        buf_printf(out, "%8.3f s %8d  ", hit_seconds(*call, report->armed_at), (*call)->tid);
        hit_format_values(out, *call);
        buf_puts(out, hit_value_count(*call) ? "  " : "");
        call_add_callers(out, *call, report->locations);
        buf_putc(out, '\n');
    }
}

void calls_write_text(struct buf *out, const struct call_report *report)
{
    write_heading(out, report);
    if (!report->summary->all.calls)
        return;
    write_histogram(out, report->summary);
    if (report->summary->groups.count)
        write_groups(out, report);
    write_slowest(out, report);
}

static void write_figures(struct json *json, const struct call_figures *figures)
{
    json_uint(json, "min", figures->min);
    json_uint(json, "p50", figures->p50);
    json_uint(json, "p90", figures->p90);
    json_uint(json, "p99", figures->p99);
    json_uint(json, "max", figures->max);
    json_uint(json, "total", figures->total);
}

static void write_call(struct json *json, const struct call_report *report, const struct hit *call)
{
    AUTO_FREE string_vec stack = {0};
    call_list_stack(call, report->locations, &stack);
    json_begin_object(json, NULL);
    json_uint(json, "duration", call->duration);
    json_double(json, "time", hit_seconds(call, report->armed_at));
    json_int(json, "pid", call->pid);
    json_int(json, "tid", call->tid);
    hit_write_values(json, call);
    json_begin_array(json, "stack");
    vec_each (name, &stack)
        json_string(json, NULL, *name);
    json_end_array(json);
    json_end_object(json);
}

static void write_lists(struct json *json, const struct call_report *report)
{
    const struct call_summary *summary = report->summary;
    json_begin_array(json, "histogram");
    for (size_t bar = 0; bar < CALL_BARS; bar++) {
        if (!summary->bars[bar])
            continue;
        json_begin_object(json, NULL);
        json_uint(json, "from", call_bar_start(bar));
        json_uint(json, "to", call_bar_start(bar + 1));
        json_uint(json, "calls", summary->bars[bar]);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "groups");
    vec_each (group, &summary->groups) {
        json_begin_object(json, NULL);
        json_string(json, "value", group->value);
        json_uint(json, "calls", group->figures.calls);
        write_figures(json, &group->figures);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "slowest");
    vec_each (call, report->slowest)
        write_call(json, report, *call);
    json_end_array(json);
}

void calls_write_json(struct buf *out, const struct call_report *report)
{
    const struct call_summary *summary = report->summary;
    struct json json = {.out = out, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    json_string(&json, "function", report->probe->timed_function);
    json_uint(&json, "calls", summary->all.calls);
    json_uint(&json, "unfinished", summary->unfinished);
    json_double(&json, "rate", call_summary_rate(summary));
    json_bool(&json, "sampled", summary->coverage.is_sampled);
    json_double(&json, "covered", call_summary_covered(summary));
    json_uint(&json, "overhead", summary->overhead);
    json_bool(&json, "too_short", call_summary_is_too_short(summary));
    json_begin_object(&json, "duration");
    write_figures(&json, &summary->all);
    json_end_object(&json);
    write_lists(&json, report);
    json_end_object(&json);
}
