#include "browser/views/probes/hit_table.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    SECONDS_WIDTH = 11,
    THREAD_WIDTH = 7,
    GAP = 2,
    LEAD_WIDTH = SECONDS_WIDTH + GAP + THREAD_WIDTH
};
enum { NARROWEST = 12, WIDEST_SITE = 24, MARK_WIDTH = 2 };

/* Column 0 says where the hit was, and is empty if that is always the same. */
static void add_cell(struct buf *out, const struct hit *hit, size_t column)
{
    buf_truncate(out, 0);
    if (column)
        value_format_briefly(out, &hit->values[column - 1]);
    else if (hit->site->kind == SITE_TAIL_CALL)
        buf_puts(out, "(tail call)");
    else if (hit->probe->sites.count > 1)
        buf_printf(out, "%s+0x%" PRIx64, hit->site->symbol, hit->site->symbol_offset);
}

bool hit_table_matches(const struct hit *hit, const char *search)
{
    AUTO_FREE struct buf cell = {0}, row = {0};
    buf_printf(&row, "%d", hit->tid);
    for (size_t column = 0; column <= hit->probe->values.count; column++) {
        add_cell(&cell, hit, column);
        buf_printf(&row, "  %s%s%s", column ? hit->probe->values.items[column - 1].key : "",
                   column ? " = " : "", buf_text(&cell));
    }
    return search_matches(row.data, search);
}

int hit_table_measure(struct hit_table *table, const struct shown_probe *shown, size_t skipped,
                      size_t count)
{
    const hit_vec *hits = &shown->log.hits;
    AUTO_FREE struct buf cell = {0};
    int total = LEAD_WIDTH;
    vec_resize(&table->wanted, shown->probe->values.count + 1);
    for (size_t column = 0; column < table->wanted.count; column++) {
        int width = column ? (int)text_width(shown->probe->values.items[column - 1].key) : 0;
        for (size_t row = skipped; row < MIN(skipped + count, hits->count); row++) {
            add_cell(&cell, hits->items[hits->count - 1 - row], column);
            width = MAX(width, (int)text_width(buf_text(&cell)));
        }
        width = table->wanted.items[column] =
            MAX(table->wanted.items[column], column ? width : MIN(width, WIDEST_SITE));
        total += width ? GAP + width : 0;
    }
    return total;
}

static bool is_in_sight(const struct hit_table *table, size_t column)
{
    return column ? column > table->first && column <= table->end : table->wanted.items[0] > 0;
}

/* As many columns as fit at their narrowest; then each in turn grows by one while there is room. */
static void fit(struct hit_table *table, int room)
{
    size_t count = table->wanted.count;
    vec_resize(&table->widths, count);
    table->end = table->first;
    for (size_t column = 0; column < count; column++) {
        int width = table->widths.items[column] = MIN(table->wanted.items[column], NARROWEST);
        if (column ? column <= table->first : !width)
            continue;
        if (column > table->first + 1 &&
            GAP + width + (column + 1 < count ? MARK_WIDTH : 0) > room) {
            room -= MARK_WIDTH;
            break;
        }
        room -= GAP + width;
        table->end = MAX(table->end, column);
    }
    for (int before = 0; room > 0 && room != before;) {
        before = room;
        for (size_t column = 0; column < count && room > 0; column++) {
            if (is_in_sight(table, column) &&
                table->widths.items[column] < table->wanted.items[column]) {
                table->widths.items[column]++;
                room--;
            }
        }
    }
}

static bool holds_numbers(const struct shown_probe *shown, size_t column)
{
    enum value_kind kind =
        column ? shown->probe->sites.items->fetches[column - 1].type.kind : VALUE_STRING;
    return kind == VALUE_INTEGER || kind == VALUE_FLOAT;
}

static void draw_cell(struct pen *pen, enum colour_set set, int width, bool is_right,
                      const char *text, const char *search)
{
    pen->x += GAP;
    struct pen cell = pen_column(pen, width);
    cell.x += is_right ? MAX(width - (int)text_width(text), 0) : 0;
    pen_fitted(&cell, set, pen_room(&cell), text, search);
}

void hit_table_draw_heading(struct hit_table *table, const struct shown_probe *shown,
                            struct pen *pen)
{
    pen_printf(pen, SET_COLUMNS, "%*s%*s", SECONDS_WIDTH, "Seconds", GAP + THREAD_WIDTH, "Thread");
    fit(table, pen_room(pen));
    struct pen mark = *pen;
    for (size_t column = 0; column < table->wanted.count; column++)
        if (is_in_sight(table, column))
            draw_cell(pen, SET_COLUMNS, table->widths.items[column], holds_numbers(shown, column),
                      column ? shown->probe->values.items[column - 1].key : "Site", NULL);
    pen_text(&mark, SET_HINT_KEY, table->first ? " ←" : "");
    pen_text(pen, SET_HINT_KEY, table->end + 1 < table->wanted.count ? " →" : "");
}

void hit_table_draw_row(const struct hit_table *table, const struct shown_probe *shown,
                        const struct hit *hit, const char *search, struct pen *pen)
{
    AUTO_FREE struct buf cell = {0};
    pen_printf(pen, SET_DIM, "%*.6f", SECONDS_WIDTH, hit_seconds(hit, shown->watch->armed_at));
    pen_text(pen, SET_WARNING, hit->is_sampled ? " ≈" : "  ");
    buf_printf(&cell, "%*d", THREAD_WIDTH, hit->tid);
    pen_matched(pen, SET_NORMAL, cell.data, search);
    for (size_t column = 0; column < table->wanted.count; column++) {
        if (!is_in_sight(table, column))
            continue;
        add_cell(&cell, hit, column);
        draw_cell(pen,
                  !column                           ? SET_ADDR
                  : hit->values[column - 1].missing ? SET_WARNING
                                                    : SET_NORMAL,
                  table->widths.items[column], holds_numbers(shown, column), buf_text(&cell),
                  search);
    }
}

void hit_table_scroll(struct hit_table *table, bool is_right)
{
    if (is_right && table->end + 1 < table->wanted.count) {
        table->first++;
        table->end++;
    } else if (!is_right && table->first) {
        table->first--;
    }
}

bool hit_table_scrolls(const struct hit_table *table)
{
    return table->first || table->end + 1 < table->wanted.count;
}

void hit_table_free(struct hit_table *table)
{
    vec_free(&table->wanted);
    vec_free(&table->widths);
    *table = (struct hit_table){0};
}
