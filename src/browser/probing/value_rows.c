/* The part of shown_probe.h that draws: the same rows go under a probed line and in the Probes
 * view. */
#include <math.h>

#include "base/text.h"
#include "browser/probing/shown_probe.h"

enum { WIDEST_KEY = 24, WIDEST_LAST = 40, WIDEST_COMMON = 20, FEW_VALUES = 4, LONGEST_BOUND = 7 };
enum { MOST_WARNINGS = 2 };
#define LEAST_COMMON_SHARE 0.02
#define LEAST_SHARE_BESIDE_HISTOGRAM 0.1

static void draw_count(struct pen *pen, enum colour_set set, uint64_t count, const char *noun)
{
    AUTO_FREE struct buf text = {0};
    text_add_grouped(&text, count);
    pen_printf(pen, set, "%s %s%s", text.data, noun, count == 1 ? "" : "s");
}

static void draw_condition(const struct shown_probe *shown, struct pen *pen)
{
    pen_printf(pen, SET_DIM, "if %s: ", shown->condition_text);
    draw_count(pen, SET_DIM, shown->status.passed, "hit");
}

static enum colour_set set_of(const struct value *value)
{
    return value->missing ? SET_WARNING : SET_PROBE_VALUE;
}

static void add_bound(struct buf *out, const struct value *value)
{
    long double number = value_number(value);
    bool is_whole = value->type->kind != VALUE_FLOAT || fabsl(number) >= 1000;
    buf_printf(out, is_whole && fabsl(number) < powl(10, LONGEST_BOUND) ? "%.0Lf" : "%.3Lg",
               number);
}

/* Where room is short, the bounds give way first, and then the percentiles. */
static void draw_spread(const struct value_summary *summary, struct pen *pen)
{
    AUTO_FREE struct buf least = {0}, greatest = {0}, percentiles = {0};
    const char *scale = summary->is_logarithmic ? " log" : "";
    add_bound(&least, summary->least);
    buf_putc(&least, ' ');
    buf_putc(&greatest, ' ');
    add_bound(&greatest, summary->greatest);
    buf_puts(&percentiles, "  p50 ");
    add_bound(&percentiles, summary->median);
    buf_puts(&percentiles, "  p99 ");
    add_bound(&percentiles, summary->p99);
    int spare = pen_room(pen) - (int)(summary->bin_count + strlen(scale) + percentiles.length);
    bool has_bounds = spare < 0 || spare >= (int)(least.length + greatest.length);
    pen_text(pen, SET_DIM, has_bounds ? least.data : "");
    pen_sparkline(pen, SET_TREND, summary->bins, (int)summary->bin_count, 0);
    pen_printf(pen, SET_DIM, "%s%s%s   ", has_bounds ? greatest.data : "", scale,
               spare < 0 ? "" : percentiles.data);
}

static bool has_spread(const struct value_summary *summary)
{
    return summary->has_histogram && summary->distinct > FEW_VALUES;
}

static void draw_common(const struct value_summary *summary, bool is_sampled, struct pen *pen)
{
    AUTO_FREE struct buf text = {0};
    int widest = MAX(WIDEST_COMMON, pen_room(pen) / 3 - (int)strlen(" ~100% "));
    for (size_t i = 0; i < summary->common_count; i++) {
        struct common_value common = summary->common[i];
        buf_truncate(&text, 0);
        value_format_briefly(&text, common.value);
        int width = MIN((int)text_width(text.data), widest);
        if (common.share <
                (has_spread(summary) ? LEAST_SHARE_BESIDE_HISTOGRAM : LEAST_COMMON_SHARE) ||
            pen_room(pen) < width + (int)strlen(" ~100%"))
            break;
        pen_left(pen, common.value->missing ? SET_WARNING : SET_NORMAL, width, text.data);
        pen_printf(pen, SET_DIM, " %s%.0f%%  ", is_sampled ? "≈" : "", 100 * common.share);
    }
}

static int key_width(const struct probe *probe)
{
    size_t width = 0;
    vec_each (value, &probe->values)
        width = MAX(width, text_width(value->key));
    return (int)MIN(width, WIDEST_KEY);
}

static void draw_value(const struct shown_probe *shown, size_t index, struct pen *pen)
{
    const struct value_display *display = &shown->values[index];
    const struct value_summary *summary = &display->summary;
    const char *key = shown->probe->values.items[index].key;
    pen_right(pen, SET_NORMAL, key_width(shown->probe), key);
    if (!summary->last)
        return;
    struct buf text = {0};
    value_format_briefly(&text, summary->last);
    pen_text(pen, SET_DIM, " = ");
    /* A value with parts is seldom the same twice, and needs the whole row. */
    bool is_alone =
        summary->distinct == 1 || (summary->last->part_count && display->width > WIDEST_COMMON);
    int room = is_alone ? pen_room(pen) : MIN(WIDEST_LAST, pen_room(pen) / 2);
    pen_left(pen, set_of(summary->last), MIN(display->width, room), text.data);
    buf_free(&text);
    if (is_alone)
        return;

    pen_text(pen, SET_NORMAL, "   ");
    if (has_spread(summary)) {
        draw_spread(summary, pen);
    } else if (summary->common[0].share < LEAST_COMMON_SHARE) {
        draw_count(pen, SET_DIM, summary->distinct, "different value");
    }
    draw_common(summary, shown->status.is_sampled || summary->is_sampled, pen);
}

/* The rows after the status are the method's and the condition's, then one for each warning, then
 * the values. */
static size_t first_condition_row(const struct shown_probe *shown)
{
    return 1 + shown_probe_has_method(shown);
}

static size_t first_warning_row(const struct shown_probe *shown)
{
    return first_condition_row(shown) + (!shown->condition ? 0 : shown->status.bursts ? 2 : 1);
}

static size_t first_value_row(const struct shown_probe *shown)
{
    return first_warning_row(shown) + MIN(shown->probe->warnings.count, (size_t)MOST_WARNINGS);
}

size_t shown_probe_row_count(const struct shown_probe *shown)
{
    return first_value_row(shown) + (shown->times_calls ? 1 : probe_value_count(shown->probe));
}

void shown_probe_draw_row(const struct shown_probe *shown, size_t row, struct pen *pen)
{
    size_t first_warning = first_warning_row(shown), first_value = first_value_row(shown);
    if (row == 0 && !shown->times_calls &&
        (shown->kind == POINT_ENTRY || shown->kind == POINT_RETURN))
        pen_text(pen, SET_DIM, shown->kind == POINT_ENTRY ? "on entry: " : "on return: ");
    if (row == 0)
        shown_probe_draw_status(shown, true, pen);
    else if (row < first_condition_row(shown))
        shown_probe_draw_method(shown, pen);
    else if (row >= first_value && shown->times_calls)
        shown_probe_draw_durations(shown, pen);
    else if (row >= first_value)
        draw_value(shown, row - first_value, pen);
    else if (row >= first_warning)
        pen_left(pen, SET_WARNING, pen_room(pen),
                 shown->probe->warnings.items[row - first_warning]);
    else if (row == first_condition_row(shown))
        draw_condition(shown, pen);
    else
        pen_text(pen, SET_WARNING, "sampled, so a rare value can be missed");
}
