/* The rows of the source pane and the code pane, and keeping their cursors on the same code. */
#include "browser/views/annotate/state.h"

#include "base/text.h"
#include "browser/probing/probe_list.h"

enum { CONTEXT_ROWS = 3 };

static bool same_line(struct listing_line a, struct listing_line b)
{
    return a.file == b.file && a.number == b.number;
}

const struct listing_entry *cursor_entry(struct annotate_view *self)
{
    const struct annotate_pane *pane = focused_pane(self);
    return &pane->entries.items[pane->list.cursor];
}

struct pane_position cursor_position(struct annotate_view *self)
{
    const struct listing_entry *entry = cursor_entry(self);
    struct pane_position position = {entry->line, entry->origin, entry->instruction,
                                     entry->instruction != NO_INDEX && entry->kind != ENTRY_LINE &&
                                         entry->kind != ENTRY_VALUES};
    if (entry->kind == ENTRY_CALLEE)
        position = origin_position(self, self->listing->origins.items[entry->origin].parent);
    return position;
}

struct pane_position origin_position(const struct annotate_view *self, uint32_t origin)
{
    return (struct pane_position){listing_origin_line(self->listing, origin), origin, NO_INDEX,
                                  false};
}

struct pane_position instruction_position(const struct annotate_view *self, uint32_t instruction)
{
    uint32_t origin = self->listing->instructions.items[instruction].origin;
    return (struct pane_position){listing_origin_line(self->listing, origin), origin, instruction,
                                  true};
}

uint32_t origin_in_scope(const struct annotate_view *self, uint32_t origin)
{
    while (origin != NO_INDEX && !origins_share_scope(self->listing, origin, self->scope))
        origin = self->listing->origins.items[origin].parent;
    return origin;
}

/* A line without code stands for the next one that has some, or failing that the nearest. */
static uint32_t origin_near(const struct annotate_view *self, struct listing_line line)
{
    uint32_t best = self->scope;
    uint64_t best_distance = UINT64_MAX;
    for (uint32_t origin = 0; origin < self->listing->origins.count; origin++) {
        struct listing_line at = listing_origin_line(self->listing, origin);
        uint64_t distance = (uint32_t)(at.number - line.number);
        if (at.number < line.number)
            distance = (uint64_t)UINT32_MAX + line.number - at.number;
        if (at.file == line.file && distance < best_distance &&
            origins_share_scope(self->listing, origin, self->scope)) {
            best = origin;
            best_distance = distance;
        }
    }
    return best;
}

static uint32_t hottest_instruction(const struct annotate_view *self, uint32_t origin)
{
    const struct listing *listing = self->listing;
    const struct costs *costs = main_costs(self);
    uint32_t parent = listing->origins.items[origin].parent, best = 0;
    double best_heat = -1;
    for (uint32_t i = 0; i < listing->instructions.count; i++) {
        if (listing_origin_under(listing, listing->instructions.items[i].origin, parent) != origin)
            continue;
        struct cost cost = costs->by_kind[COST_INSTRUCTION][i];
        double heat = costs_heat(costs, cost) + cost.total.period * 1e-9;
        if (heat > best_heat) {
            best = i;
            best_heat = heat;
        }
    }
    return best;
}

static size_t source_row(const struct annotate_view *self, struct pane_position position)
{
    const entry_vec *entries = &self->source.entries;
    uint32_t origin = origin_in_scope(self, position.origin);
    size_t found = 0;
    for (size_t row = 0; row < entries->count; row++) {
        const struct listing_entry *entry = &entries->items[row];
        if (entry->kind == ENTRY_INSTRUCTION && position.on_instruction &&
            entry->instruction == position.instruction)
            return row;
        if (entry->kind == ENTRY_LINE &&
            (origin == NO_INDEX ? same_line(entry->line, position.line) : entry->origin == origin))
            found = row;
    }
    return found;
}

static size_t code_row(const struct annotate_view *self, struct pane_position position)
{
    const entry_vec *entries = &self->code.entries;
    uint32_t origin =
        position.origin == NO_INDEX ? origin_near(self, position.line) : position.origin;
    uint32_t instruction =
        position.instruction == NO_INDEX ? hottest_instruction(self, origin) : position.instruction;
    for (size_t row = 0; position.instruction == NO_INDEX && row < entries->count; row++)
        if (entries->items[row].kind == ENTRY_LINE && entries->items[row].origin == origin &&
            !costs_is_repeat(main_costs(self), entries->items[row].cost))
            return row;
    size_t line_row = SIZE_MAX, row = 0;
    for (; row + 1 < entries->count; row++) {
        const struct listing_entry *entry = &entries->items[row];
        if (entry->kind == ENTRY_LINE && entry->origin == origin)
            line_row = row;
        if (entry->kind == ENTRY_INSTRUCTION && entry->instruction == instruction)
            break;
    }
    return position.on_instruction || line_row == SIZE_MAX ? row : line_row;
}

/* What all the lines have in common, as in a class in a namespace, would only cost room. */
static size_t common_indentation(const struct listing *listing, const entry_vec *entries)
{
    size_t least = SIZE_MAX;
    vec_each (entry, entries) {
        const struct source_file *source =
            entry->kind == ENTRY_LINE ? listing_source(listing, entry->line) : NULL;
        const char *text = source ? source_file_line(source, entry->line.number) : NULL;
        size_t spaces = text ? strspn(text, " ") : 0;
        if (text && text[spaces] && text[spaces] != '#')
            least = MIN(least, spaces);
    }
    return least;
}

static void count_columns(void *sink, enum colour_set set, const char *text)
{
    (void)set;
    *(size_t *)sink += text_width(text);
}

static int compare_widths(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* All of the source, and nine in ten of the instructions, since a few calls have very long names.
 */
static int wanted_width(const struct annotate_pane *pane)
{
    enum { MEASURED_MAX = 400 };
    AUTO_FREE u32_vec widths = {0};
    struct entry_painter painter = pane->painter;
    size_t columns;
    painter.put = count_columns;
    painter.sink = &columns;
    for (size_t row = 0; row < pane->entries.count; row += 1 + pane->entries.count / MEASURED_MAX) {
        const struct listing_entry *entry = &pane->entries.items[row];
        if (entry->kind != (painter.in_address_order ? ENTRY_INSTRUCTION : ENTRY_LINE))
            continue;
        columns = 0;
        entry_paint_gutter(&painter, entry);
        entry_paint_body(&painter, entry);
        vec_push(&widths, (uint32_t)columns);
    }
    vec_sort(&widths, compare_widths);
    return widths.count
               ? (int)widths
                     .items[painter.in_address_order ? widths.count * 9 / 10 : widths.count - 1]
               : 0;
}

static void measure(struct annotate_view *self, struct annotate_pane *pane)
{
    pane->painter = (struct entry_painter){
        .listing = self->listing,
        .options = &self->style->options,
        .costs = main_costs(self),
        .in_address_order = pane == &self->code,
        .name_width = NAME_WIDTH,
        .indentation =
            pane == &self->source ? common_indentation(self->listing, &pane->entries) : 0,
        .long_jump = NO_INDEX,
        .accesses = &self->annotation.accesses,
        .has_long_lane = self->listing->label_count > 0,
    };
    entry_painter_measure(&pane->painter);
    pane->wanted_width = is_side_by_side(self) ? wanted_width(pane) : 0;
}

void panes_measure(struct annotate_view *self)
{
    measure(self, &self->source);
    measure(self, &self->code);
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

/* A line may show in many places; its values go under the one that is nearest the cursor. Where
 * only instructions show, they go under the nearest of those. */
static void add_values(struct annotate_view *self, struct annotate_pane *pane, uint32_t line)
{
    entry_vec *entries = &pane->entries;
    size_t best = SIZE_MAX, cursor = pane->list.cursor, count = self->value_rows.items[line];
    enum entry_kind kind = self->mode == MODE_ASSEMBLY ? ENTRY_INSTRUCTION : ENTRY_LINE;
    for (size_t row = 0; row < entries->count; row++)
        if (entries->items[row].kind == kind &&
            same_line(entries->items[row].line, self->listing->lines.items[line]) &&
            (best == SIZE_MAX || distance(row, cursor) < distance(best, cursor)))
            best = row;
    if (best == SIZE_MAX)
        return;

    size_t after = entries->count - best - 1;
    vec_resize(entries, entries->count + count);
    struct listing_entry *above = &entries->items[best];
    memmove(above + 1 + count, above + 1, after * sizeof *above);
    for (uint32_t i = 0; i < count; i++)
        above[1 + i] = (struct listing_entry){
            ENTRY_VALUES, {COST_NONE, i}, above->line, above->origin, above->instruction};
    pane->list.cursor += cursor > best ? count : 0;
}

static void settle(struct annotate_view *self, struct annotate_pane *pane, size_t row)
{
    size_t height = pane->list.cursor - MIN(pane->list.cursor, pane->list.first);
    pane->list.cursor = row;
    for (uint32_t line = 0; line < self->value_rows.count; line++)
        if (self->value_rows.items[line])
            add_values(self, pane, line);
    pane->list.count = pane->entries.count;
    pane->list.first = pane->list.cursor - MIN(pane->list.cursor, height);
    measure(self, pane);
}

void panes_show(struct annotate_view *self, struct pane_position position)
{
    if (position.origin != NO_INDEX && origin_in_scope(self, position.origin) == NO_INDEX)
        self->scope = 0;
    self->source.entries.count = self->code.entries.count = 0;
    if (self->mode == MODE_SOURCE || is_side_by_side(self)) {
        layout_source(self->listing, self->scope, self->mode == MODE_SOURCE ? self->unfolded : NULL,
                      &self->source.entries);
        settle(self, &self->source, source_row(self, position));
    }
    if (self->mode != MODE_SOURCE) {
        layout_addresses(self->listing, self->mode == MODE_BOTH && !self->is_wide,
                         &self->code.entries);
        settle(self, &self->code, code_row(self, position));
    }
}

/* What a line leads to is below it, so it gets more room there. A little stays above it, since
 * the instruction before a hot one is often the costly one. */
static void reveal(struct list *list, size_t row)
{
    size_t page = (size_t)list->page;
    list->cursor = row;
    if (row < list->first + MIN(page / 4, CONTEXT_ROWS) || row + page / 3 >= list->first + page)
        list->first = row - MIN(row, page / 4);
}

/* Scrolls on from a line to its hottest instruction, if both fit on the screen. */
static void reveal_hottest_of(struct annotate_view *self, uint32_t origin)
{
    struct list *list = &self->code.list;
    size_t row = code_row(self, instruction_position(self, hottest_instruction(self, origin)));
    size_t end = row + 2, page = (size_t)list->page;
    if (end > list->first + page && row < list->cursor + page)
        list->first = MIN(end - page, list->cursor);
}

void panes_go(struct annotate_view *self, struct pane_position position)
{
    if (position.origin != NO_INDEX && origin_in_scope(self, position.origin) == NO_INDEX)
        panes_show(self, position);
    if (self->source.entries.count)
        reveal(&self->source.list, source_row(self, position));
    if (self->code.entries.count)
        reveal(&self->code.list, code_row(self, position));
    if (self->code.entries.count && position.origin != NO_INDEX && position.instruction == NO_INDEX)
        reveal_hottest_of(self, position.origin);
}

void panes_go_to_instruction(struct annotate_view *self, uint32_t instruction)
{
    struct pane_position position = instruction_position(self, instruction);
    if (self->mode == MODE_SOURCE) {
        self->unfolded[position.origin] = true;
        self->scope = position.origin;
        panes_show(self, position);
    }
    panes_go(self, position);
}

void panes_link(struct annotate_view *self)
{
    struct pane_position position = cursor_position(self);
    if (!is_side_by_side(self) || position.origin == NO_INDEX)
        return;
    if (!self->code_has_focus) {
        list_jump(&self->code.list, code_row(self, position));
        return;
    }
    if (origin_in_scope(self, position.origin) == NO_INDEX) {
        self->scope = 0;
        self->source.entries.count = 0;
        layout_source(self->listing, 0, NULL, &self->source.entries);
        settle(self, &self->source, 0);
    }
    list_jump(&self->source.list, source_row(self, position));
}

void panes_update_values(struct annotate_view *self)
{
    const struct listing *listing = self->listing;
    uint32_t most_new = 0;
    bool has_changed = false;
    for (uint32_t i = 0; i < listing->lines.count; i++) {
        struct listing_line line = listing->lines.items[i];
        const struct source_file *source = listing_source(listing, line);
        if (!source)
            continue;
        struct probed_line probed = {listing->function->object, source->name, line.number};
        uint32_t rows = (uint32_t)probed_line_rows(self->view.browser, probed);
        has_changed |= rows != self->value_rows.items[i];
        most_new = MAX(most_new, rows > self->value_rows.items[i] ? rows : 0);
        self->value_rows.items[i] = rows;
    }
    if (!has_changed)
        return;
    panes_show(self, cursor_position(self));
    /* New values under a cursor near the bottom must not come out of sight. */
    struct list *list = &focused_pane(self)->list;
    size_t bottom = list->cursor + most_new + 1, page = (size_t)MAX(list->page, 1);
    if (bottom > list->first + page)
        list->first = MIN(bottom - page, list->cursor);
}
