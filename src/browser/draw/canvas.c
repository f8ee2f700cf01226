#include "browser/draw/canvas.h"

#include <math.h>

#include "base/text.h"

static struct glyph *cell_at(const struct canvas *canvas, int x, int y)
{
    return &canvas->grid->cells.items[(canvas->top + y) * canvas->grid->width + canvas->left + x];
}

/* Before a cell is overwritten, the other half of a wide character in it is blanked. */
static void break_wide(const struct canvas *canvas, int x, int y)
{
    struct glyph *cell = cell_at(canvas, x, y);
    if (!cell->character && canvas->left + x > 0)
        cell[-1].character = ' ';
    if (canvas->left + x + 1 < canvas->grid->width && !cell[1].character)
        cell[1].character = ' ';
}

struct canvas grid_reset(struct grid *grid, int width, int height)
{
    grid->width = MAX(width, 0);
    grid->height = MAX(height, 0);
    grid->caret_x = grid->caret_y = -1;
    grid->buttons.count = 0;
    vec_resize(&grid->cells, (size_t)grid->width * grid->height);
    vec_each (cell, &grid->cells)
        *cell = (struct glyph){.character = ' ', .set = SET_NORMAL, .ground = SET_NORMAL};
    return (struct canvas){grid, 0, 0, grid->width, grid->height, SET_NORMAL};
}

static int clamp(int value, int low, int high)
{
    return MAX(low, MIN(value, high));
}

struct canvas canvas_part(struct canvas canvas, int x, int y, int width, int height)
{
    int left = clamp(x, 0, canvas.width), top = clamp(y, 0, canvas.height);
    canvas.width = clamp(x + width, left, canvas.width) - left;
    canvas.height = clamp(y + height, top, canvas.height) - top;
    canvas.left += left;
    canvas.top += top;
    return canvas;
}

struct canvas canvas_take_top(struct canvas *canvas, int rows)
{
    struct canvas taken = canvas_part(*canvas, 0, 0, canvas->width, rows);
    *canvas = canvas_part(*canvas, 0, taken.height, canvas->width, canvas->height);
    return taken;
}

struct canvas canvas_take_bottom(struct canvas *canvas, int rows)
{
    struct canvas taken = canvas_part(*canvas, 0, canvas->height - rows, canvas->width, rows);
    canvas->height -= taken.height;
    return taken;
}

struct canvas canvas_fill(struct canvas canvas, enum colour_set ground)
{
    canvas.ground = ground;
    for (int y = 0; y < canvas.height && canvas.width; y++) {
        break_wide(&canvas, 0, y);
        break_wide(&canvas, canvas.width - 1, y);
        for (int x = 0; x < canvas.width; x++)
            *cell_at(&canvas, x, y) = (struct glyph){' ', 0, ground, ground};
    }
    return canvas;
}

static void draw_frame_row(struct canvas canvas, int y, const char *left, const char *middle,
                           const char *right)
{
    struct pen pen = canvas_pen(canvas, y);
    pen_text(&pen, SET_DIALOG_BORDER, left);
    pen_repeat(&pen, SET_DIALOG_BORDER, middle, canvas.width - 2);
    pen_text(&pen, SET_DIALOG_BORDER, right);
}

struct canvas canvas_box(struct canvas canvas, const char *title)
{
    canvas = canvas_fill(canvas, SET_DIALOG);
    for (int y = 1; y < canvas.height - 1; y++)
        draw_frame_row(canvas, y, "│", " ", "│");
    draw_frame_row(canvas, canvas.height - 1, "└", "─", "┘");
    draw_frame_row(canvas, 0, "┌", "─", "┐");
    if (title && *title && canvas.width > 4) {
        struct pen pen = canvas_pen(canvas, 0);
        pen.x = 1;
        pen_text(&pen, SET_DIALOG_BORDER, " ");
        pen_left(&pen, SET_DIALOG_BORDER, MIN((int)text_width(title), canvas.width - 4), title);
        pen_text(&pen, SET_DIALOG_BORDER, " ");
    }
    return canvas_part(canvas, 2, 1, canvas.width - 4, canvas.height - 2);
}

int canvas_paragraph(struct canvas canvas, enum colour_set set, const char *text)
{
    int rows = 0;
    for (const char *rest; *text; text = rest) {
        struct pen pen = canvas_pen(canvas, rows++);
        pen_text_n(&pen, set, text, wrap_line(text, canvas.width, &rest));
    }
    return rows;
}

int paragraph_height(const char *text, int width)
{
    return canvas_paragraph((struct canvas){.width = width}, SET_NORMAL, text);
}

void canvas_notice(struct canvas canvas, enum colour_set set, const char *text)
{
    int width = MIN(MIN((int)text_width(text), canvas.width - 4), 72);
    int top = MAX(canvas.height - paragraph_height(text, width), 0) / 3;
    canvas_paragraph(canvas_part(canvas, (canvas.width - width) / 2, top, width, canvas.height),
                     set, text);
}

struct pen canvas_pen(struct canvas canvas, int y)
{
    return (struct pen){.row = canvas_part(canvas, 0, y, canvas.width, 1)};
}

void pen_select(struct pen *pen)
{
    pen->row = canvas_fill(pen->row, SET_SELECTED);
    pen->is_selected = true;
}

struct pen pen_column(struct pen *pen, int width)
{
    struct pen column = {canvas_part(pen->row, pen->x, 0, width, 1), MIN(pen->x, 0),
                         pen->is_selected};
    pen->x += MAX(width, 0);
    return column;
}

static void put(struct pen *pen, enum colour_set set, uint32_t character, int width)
{
    const struct canvas *row = &pen->row;
    int x = pen->x;
    pen->x += width;
    if (!row->height || x < 0 || x + width > row->width)
        return;
    if (!width) {
        int base = x > 0 && !cell_at(row, x - 1, 0)->character ? x - 2 : x - 1;
        if (base >= 0)
            cell_at(row, base, 0)->combining = character;
        return;
    }
    break_wide(row, x, 0);
    break_wide(row, x + width - 1, 0);
    struct glyph cell = {.set = pen->is_selected ? SET_SELECTED : set, .ground = row->ground};
    *cell_at(row, x + width - 1, 0) = cell;
    cell.character = character;
    *cell_at(row, x, 0) = cell;
}

void pen_text_n(struct pen *pen, enum colour_set set, const char *text, size_t length)
{
    for (const char *at = text; (size_t)(at - text) < length && *at && pen->x <= pen->row.width;) {
        if (*at >= ' ' && *at <= '~') {
            put(pen, set, *at++, 1);
            continue;
        }
        uint32_t character = text_safe_character(text_decode(&at));
        put(pen, set, character, text_character_width(character));
    }
}

void pen_text(struct pen *pen, enum colour_set set, const char *text)
{
    pen_text_n(pen, set, text, SIZE_MAX);
}

void pen_printf(struct pen *pen, enum colour_set set, const char *format, ...)
{
    AUTO_FREE struct buf text = {0};
    buf_add_arguments(&text, format);
    pen_text(pen, set, buf_text(&text));
}

void pen_repeat(struct pen *pen, enum colour_set set, const char *text, int count)
{
    for (int i = 0; i < count; i++)
        pen_text(pen, set, text);
}

void pen_fitted(struct pen *pen, enum colour_set set, int width, const char *text,
                const char *search)
{
    if (width <= 0)
        return;
    int needed = (int)MIN(text_width(text), (size_t)width + 1);
    struct pen column = pen_column(pen, needed > width ? width - 1 : needed);
    pen_matched(&column, set, text, search);
    if (needed > width)
        pen_text(pen, set, "…");
}

void pen_left(struct pen *pen, enum colour_set set, int width, const char *text)
{
    int end = pen->x + width;
    pen_fitted(pen, set, width, text, NULL);
    pen_repeat(pen, set, " ", end - pen->x);
}

void pen_right(struct pen *pen, enum colour_set set, int width, const char *text)
{
    int padding = MAX(width - (int)text_width(text), 0);
    pen_repeat(pen, set, " ", padding);
    pen_left(pen, set, width - padding, text);
}

void pen_matched(struct pen *pen, enum colour_set set, const char *text, const char *search)
{
    size_t length;
    for (const char *found; search && (found = search_find(text, search, &length));
         text = found + length) {
        pen_text_n(pen, set, text, found - text);
        pen_text_n(pen, SET_MATCH, found, length);
    }
    pen_text(pen, set, text);
}

void pen_bar(struct pen *pen, enum colour_set set, int width, double fraction)
{
    enum { FULL_BLOCK = 0x2588 }; /* followed by ever narrower blocks, in eighths */
    int eighths = fraction > 0 ? (int)lround(MIN(fraction, 1) * width * 8) : 0;
    for (int i = 0; i < width; i++, eighths -= 8)
        put(pen, set, eighths <= 0 ? ' ' : FULL_BLOCK + 8 - MIN(eighths, 8), 1);
}

void pen_sparkline(struct pen *pen, enum colour_set set, const double *values, int count,
                   double top)
{
    /* The full block is left out, so that the lines of neighbouring rows stay apart. */
    enum { LOWEST_BLOCK = 0x2581, LEVELS = 7 };
    for (int i = top > 0 ? count : 0; i < count; i++)
        top = MAX(top, values[i]);
    for (int i = 0; i < count; i++) {
        int level = values[i] > 0 ? (int)lround(MIN(values[i] / top, 1) * LEVELS) : 0;
        put(pen, set, values[i] > 0 ? LOWEST_BLOCK + MAX(level, 1) - 1 : ' ', 1);
    }
}

void pen_button(const struct pen *pen, int from, int meaning)
{
    struct canvas area = canvas_part(pen->row, from, 0, pen->x - from, 1);
    if (area.width && area.height)
        vec_push(&area.grid->buttons,
                 (struct button){area.left, area.left + area.width, area.top, meaning});
}

void pen_caret(const struct pen *pen)
{
    if (pen->row.height && pen->x >= 0 && pen->x < pen->row.width) {
        pen->row.grid->caret_x = pen->row.left + pen->x;
        pen->row.grid->caret_y = pen->row.top;
    }
}

char glyph_in_ascii(uint32_t character)
{
    static const char *const glyphs[] = {
        "-─━╌┄–—−", "|│┃┆▏▎▍", "+├┤┬┴┼┐┘╮╯±", ",┌╭",     "`└╰", "#█▉▊▋▌▇■", "_▁",   ".▂·░",
        ":▃",       "=▄▅▆",    ">→↳▸▶›»≥",    "<←◂◀‹«≤", "^↑▲", "v↓▾▼",     "*•◆★", "@●",
        "o○◦",      "~…≈",     "x×✗✓",        "uµ",      "@↻",  "DΔ",
    };
    if (character < 0x80)
        return (char)character;
    for (size_t i = 0; i < COUNT_OF(glyphs); i++)
        for (const char *at = glyphs[i] + 1; *at;)
            if (text_decode(&at) == character)
                return glyphs[i][0];
    return '?';
}

void pen_progress(struct pen *pen, int width, double part)
{
    pen_printf(pen, SET_NORMAL, "%3.0f%% ", floor(100 * part));
    struct pen track = *pen;
    pen_bar(pen, SET_BAR, width, part);
    int filled = (int)ceil(part * width);
    track.x += filled;
    pen_repeat(&track, SET_DIM, "·", width - filled);
}
