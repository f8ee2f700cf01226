/* The look of the picker dialog. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "browser/probing/probe_list.h"
#include "browser/views/picker/state.h"

enum {
    MIN_WIDTH = 76,
    MAX_WIDTH = 120,
    MAX_NAME_WIDTH = 32,
    MAX_TYPE_WIDTH = 28,
    MAX_STATUS_ROWS = 4
};

struct choice_columns {
    const struct picker *picker;
    struct probe_definition definition; /* empty if the text does not parse */
    int name_width, type_width;
};

static int name_width(const struct choice *choice)
{
    return 2 * choice->depth + text_width(choice->variable.name) +
           (choice->variable.has_parts ? 2 : 0);
}

static struct choice_columns measure(const struct picker *picker)
{
    struct choice_columns columns = {.picker = picker};
    for (size_t i = 0; i < picker->list.count; i++) {
        const struct choice *choice = &picker->listed->choices.items[i];
        columns.name_width = MIN(MAX(columns.name_width, name_width(choice)), MAX_NAME_WIDTH);
        columns.type_width =
            MIN(MAX(columns.type_width, (int)text_width(choice->variable.type)), MAX_TYPE_WIDTH);
    }
    return columns;
}

static const char *status_of(struct picker *picker, enum colour_set *set)
{
    *set = picker->notice.length ? SET_NORMAL : picker->error ? SET_ERROR : SET_WARNING;
    if (picker->notice.length || picker->error)
        return picker->notice.length ? picker->notice.data : picker->error->message;
    if (picker->warning || picker->search)
        return picker->warning;
    return probe_refusal(picker->view.browser, picker->object);
}

static int status_rows(struct picker *picker, int width)
{
    enum colour_set set;
    const char *status = status_of(picker, &set);
    struct grid none = {0};
    int rows = status ? canvas_paragraph(grid_reset(&none, width, 0), set, status) : 0;
    vec_free(&none.cells);
    return MIN(rows, MAX_STATUS_ROWS) +
           (picker->error && picker->error_columns.length && !picker->notice.length);
}

static bool has_moved_line(const struct picker *picker)
{
    return picker->wanted_line && picker->suggestions.line &&
           picker->suggestions.line != picker->wanted_line;
}

static int heading_rows(const struct picker *picker)
{
    return (picker->listed && picker->listed->source_line) +
           (picker->suggestions.statements.count > 1) + has_moved_line(picker);
}

struct dialog_shape picker_shape(struct view *view)
{
    struct picker *picker = (struct picker *)view;
    struct choice_columns columns = measure(picker);
    const char *title = picker->listed ? picker->listed->title : "probe";
    int width = MAX(MIN_WIDTH, (int)text_width(title) + 2);
    for (size_t i = 0; i < picker->list.count; i++)
        width = MAX(width,
                    columns.name_width + columns.type_width + 8 +
                        (int)text_width(picker->listed->choices.items[i].variable.missing ?: ""));
    width = MIN(MAX(width, (int)text_width(buf_text(&picker->field.text)) + 3), MAX_WIDTH);
    int drawn = view->canvas.width ? MIN(width, view->canvas.width) : width;
    return (struct dialog_shape){title, width,
                                 heading_rows(picker) + MAX(picker->list.count, 1U) + 1 +
                                     status_rows(picker, drawn)};
}

static void draw_heading(const struct picker *picker, struct canvas canvas)
{
    int y = 0;
    if (picker->listed && picker->listed->source_line) {
        struct pen pen = canvas_pen(canvas, y++);
        pen_left(&pen, SET_DIM, pen_room(&pen), picker->listed->source_line);
    }
    if (has_moved_line(picker)) {
        struct pen pen = canvas_pen(canvas, y++);
        pen_printf(&pen, SET_WARNING,
                   "No statement begins on line %" PRIu32 "; this is line %" PRIu32 ".",
                   picker->wanted_line, picker->suggestions.line);
    }
    if (picker->suggestions.statements.count < 2)
        return;
    const struct suggestion *statement = &picker->suggestions.statements.items[picker->statement];
    struct pen pen = canvas_pen(canvas, y);
    pen_printf(&pen, SET_DIM, "statement %zu of %zu, at column %" PRIu32 "%s",
               picker->statement + 1, picker->suggestions.statements.count, statement->column,
               picker->statement == picker->suggestions.hottest && statement->weight > 0
                   ? ", the hottest"
                   : "");
}

static void draw_choice(void *owner, size_t row, struct pen *pen)
{
    const struct choice_columns *columns = owner;
    const struct survey *listed = columns->picker->listed;
    const struct choice *choice = &listed->choices.items[row];
    const struct listed_variable *variable = &choice->variable;
    enum colour_set set = variable->missing ? SET_DIM : SET_NORMAL;
    if (columns->picker->is_editing && pen->is_selected)
        *pen = canvas_pen(canvas_fill(pen->row, SET_DIALOG), 0);
    if (picker_is_ticked(&columns->definition, variable))
        pen_text(pen, SET_PROBE_MARK, "[x] ");
    else
        pen_text(pen, SET_NORMAL, !variable->missing ? "[ ] " : "    ");
    struct pen name = pen_column(pen, columns->name_width);
    name.x += 2 * choice->depth;
    pen_text(&name, set, variable->name);
    if (variable->has_parts)
        pen_text(&name, SET_DIM, choice->is_unfolded ? " ▾" : " ▸");
    pen->x += 2;
    struct pen type = pen_column(pen, columns->type_width);
    pen_name(&type, SET_DIM, columns->type_width, variable->type, NULL);
    pen->x += 2;
    if (variable->missing) {
        pen_left(pen, SET_WARNING, pen_room(pen), variable->missing);
        return;
    }
    if (variable->is_c_string)
        pen_text(pen, SET_DIM, "as string  ");
    if (variable->shown != variable->expression)
        pen_printf(pen, SET_DIM, "as %s  ", variable->shown);
    if (variable->needs_caller)
        pen_text(pen, SET_WARNING, "only if its caller kept it  ");
    if (choice->readable_sites < listed->site_count)
        pen_printf(pen, SET_WARNING, "at %zu of %zu sites", choice->readable_sites,
                   listed->site_count);
}

static void draw_status(struct picker *picker, struct canvas canvas)
{
    enum colour_set set;
    const char *status = status_of(picker, &set);
    if (set == SET_ERROR && picker->error_columns.length) {
        struct pen pen = canvas_pen(canvas_take_top(&canvas, 1), 0);
        /* A scrolled field would put the caret under the wrong place. */
        if ((int)text_width(buf_text(&picker->field.text)) + 3 <= canvas.width) {
            pen.x = 2 + picker->error_columns.start;
            pen_text(&pen, SET_ERROR, "^");
            pen_repeat(&pen, SET_ERROR, "~", picker->error_columns.length - 1);
        }
    }
    if (status)
        canvas_paragraph(canvas, set, status);
}

void picker_draw(struct view *view, struct canvas canvas)
{
    struct picker *picker = (struct picker *)view;
    draw_heading(picker, canvas_take_top(&canvas, heading_rows(picker)));
    draw_status(picker, canvas_take_bottom(&canvas, status_rows(picker, canvas.width)));
    struct pen pen = canvas_pen(canvas_take_bottom(&canvas, 1), 0);
    pen_text(&pen, SET_HINT_KEY, "> ");
    field_draw(&picker->field, &pen, picker->is_editing);
    if (!picker->list.count) {
        pen = canvas_pen(canvas, 0);
        pen_text(&pen, SET_DIM,
                 picker->listed         ? "No variables here; the probe will count its hits."
                 : picker->is_surveying ? "Reading the debug data…"
                                        : "");
        return;
    }
    struct choice_columns columns = measure(picker);
    error_free(probe_definition_parse(buf_text(&picker->field.text), &columns.definition));
    list_draw(&picker->list, canvas, draw_choice, &columns);
    probe_definition_free(&columns.definition);
}

void picker_hints(struct view *view, struct hints *out)
{
    const struct picker *picker = (struct picker *)view;
    const char *accept = picker->search ? "print command" : picker->timed ? "time calls" : "watch";
    if (picker->is_editing) {
        hints_add(out, ACT_SELECT, accept);
        hints_add(out, ACT_EDIT_DEFINITION, "complete");
        hints_add(out, ACT_UP, "variables");
        hints_add(out, ACT_ESCAPE, "cancel");
        return;
    }
    const struct choice *choice = picker_choice(picker);
    if (choice && choice->variable.better_line)
        hints_add(out, ACT_FIND_READABLE,
                  intern_printf("line %" PRIu32, choice->variable.better_line));
    if (!choice || !choice->variable.missing)
        hints_add(out, ACT_TICK, "tick");
    hints_add(out, ACT_RIGHT, "members");
    hints_add(out, ACT_SELECT, accept);
    if (choice && view->browser->session->labeller && !view->browser->session->has_ended)
        hints_add(out, ACT_BY_VALUE, "by value");
    if (picker->suggestions.statements.count > 1)
        hints_add(out, ACT_NEXT_STATEMENT, "statement");
    hints_add(out, ACT_EDIT_DEFINITION, "edit");
    hints_add(out, ACT_COPY_COMMAND, "copy");
    hints_add(out, ACT_ESCAPE, "cancel");
}
