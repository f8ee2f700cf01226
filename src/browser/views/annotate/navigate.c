/* Moving the cursor: by heat, by search, and to a place that the user names. */
#include "browser/views/annotate/state.h"

#include <errno.h>

#include "base/text.h"
#include "browser/widgets/dialogs.h"
#include "symbols/dwarf/source_file.h"

enum { SCROLL_STEP = 8, SCROLL_MAX = SOURCE_LINE_MAX };

struct ranked {
    double heat;
    uint32_t index; /* of an origin or an instruction */
};

static bool is_hotter(struct ranked a, struct ranked b)
{
    return a.heat != b.heat ? a.heat > b.heat : a.index < b.index;
}

static struct ranked rank(const struct annotate_view *self, enum cost_kind kind, uint32_t index)
{
    const struct costs *costs = main_costs(self);
    bool counts =
        kind == COST_INSTRUCTION || origins_share_scope(self->listing, index, self->scope);
    return (struct ranked){counts ? costs_heat(costs, costs->by_kind[kind][index]) : 0, index};
}

/* The hottest one that is colder than `from`, or with `upwards` the coldest that is hotter. */
static struct ranked next_hot(const struct annotate_view *self, enum cost_kind kind,
                              const struct ranked *from, bool upwards)
{
    size_t count =
        kind == COST_INSTRUCTION ? self->listing->instructions.count : self->listing->origins.count;
    struct ranked best = {0, NO_INDEX};
    for (uint32_t i = 0; i < count; i++) {
        struct ranked next = rank(self, kind, i);
        if (next.heat <= 0 || (from && (i == from->index || is_hotter(next, *from) != upwards)))
            continue;
        if (best.index == NO_INDEX || is_hotter(next, best) != upwards)
            best = next;
    }
    return best;
}

static bool go_to_hot(struct annotate_view *self, enum action action, bool by_instruction)
{
    struct pane_position at = cursor_position(self);
    enum cost_kind kind = by_instruction ? COST_INSTRUCTION : COST_ORIGIN;
    uint32_t index = by_instruction ? at.instruction : origin_in_scope(self, at.origin);
    struct ranked here = index == NO_INDEX ? (struct ranked){0} : rank(self, kind, index);
    bool goes_on = action != ACT_HOTTEST && here.heat > 0;
    bool upwards = goes_on && action == ACT_PREVIOUS_HOT;
    struct ranked next = next_hot(self, kind, goes_on ? &here : NULL, upwards);
    if (next.index == NO_INDEX)
        next = next_hot(self, kind, NULL, upwards);
    if (next.index == NO_INDEX)
        return false;
    panes_go(self, by_instruction ? instruction_position(self, next.index)
                                  : origin_position(self, next.index));
    return true;
}

static bool shows_lines(const struct annotate_view *self)
{
    return self->mode != MODE_ASSEMBLY && !(is_side_by_side(self) && self->code_has_focus);
}

/* Of the origins on a line, prefers the scope's, then the function's own, then the heaviest. A NULL
 * `file` is any file, but the scope's first. */
static uint32_t find_origin(const struct annotate_view *self, const char *file, uint64_t number)
{
    const struct listing *listing = self->listing;
    const struct costs *costs = main_costs(self);
    uint32_t best = NO_INDEX;
    double best_rank = -1;
    for (uint32_t origin = 0; origin < listing->origins.count; origin++) {
        struct listing_line line = listing_origin_line(listing, origin);
        const struct source_file *source = listing_source(listing, line);
        if (!source || line.number != number || (file && !path_has_tail(source->name, file)))
            continue;
        double rank = 4 * origins_share_scope(listing, origin, self->scope) +
                      2 * origins_share_scope(listing, origin, 0) +
                      costs_share(costs, costs->by_kind[COST_ORIGIN][origin].total);
        if (rank > best_rank) {
            best = origin;
            best_rank = rank;
        }
    }
    return best;
}

static void show_origin(struct annotate_view *self, uint32_t origin, uint32_t instruction)
{
    struct pane_position position = origin_position(self, origin);
    position.instruction = instruction;
    if (!origins_share_scope(self->listing, origin, self->scope)) {
        self->scope = origin;
        panes_show(self, position);
    }
    panes_go(self, position);
}

/* To the line, or the instruction, that costs most with all that it calls. */
static bool go_to_costliest(struct annotate_view *self)
{
    const struct costs *costs = main_costs(self);
    enum cost_kind kind = shows_lines(self) ? COST_ORIGIN : COST_INSTRUCTION;
    size_t count =
        kind == COST_ORIGIN ? self->listing->origins.count : self->listing->instructions.count;
    struct ranked best = {0, NO_INDEX};
    for (uint32_t i = 0; i < count; i++)
        if (costs->by_kind[kind][i].total.period > best.heat &&
            (kind == COST_INSTRUCTION || origins_share_scope(self->listing, i, self->scope)))
            best = (struct ranked){costs->by_kind[kind][i].total.period, i};
    if (best.index != NO_INDEX)
        panes_go(self, kind == COST_ORIGIN ? origin_position(self, best.index)
                                           : instruction_position(self, best.index));
    return best.index != NO_INDEX;
}

void annotate_place_cursor(struct annotate_view *self)
{
    if (self->is_placed)
        return;
    const struct annotate_start *start = &self->start;
    uint32_t origin = start->file ? find_origin(self, start->file, start->line) : NO_INDEX;
    uint32_t instruction = NO_INDEX;
    if (start->has_location)
        instruction = costs_instruction_of(main_costs(self), start->location);
    if (start->has_address)
        instruction = listing_find(self->listing, start->address);

    /* A followed call lands on the costliest line of its callee, if that has one. */
    bool is_entry =
        start->has_address && instruction != NO_INDEX &&
        self->listing->parts.items[self->listing->instructions.items[instruction].part].base.v ==
            start->address.v;
    self->is_placed = true;
    if (origin != NO_INDEX)
        show_origin(self, origin, instruction);
    else if (instruction != NO_INDEX && !is_entry)
        panes_go(self, instruction_position(self, instruction));
    else if (!go_to_costliest(self)) {
        self->source.list.cursor = self->code.list.cursor = 0;
        self->is_placed = false;
    }
}

static uint32_t find_instruction(struct annotate_view *self, const char *text)
{
    const struct listing *listing = self->listing;
    uint64_t label;
    if ((text[0] == 'L' || text[0] == 'l') && text_to_u64(text + 1, &label) && label) {
        for (uint32_t i = 0; i < listing->instructions.count; i++)
            if (listing->instructions.items[i].label == label)
                return i;
        return NO_INDEX;
    }
    char *end;
    errno = 0;
    elf_addr address = {strtoull(text, &end, 16)};
    if (errno || end == text || *end || text[0] == '-')
        return NO_INDEX;
    uint32_t here = cursor_entry(self)->instruction;
    if (text[0] == '+')
        address.v +=
            listing->parts.items[here == NO_INDEX ? 0 : listing->instructions.items[here].part]
                .base.v;
    return listing_find(listing, address);
}

static bool go_to_line(struct annotate_view *self, const char *text)
{
    const char *colon = strrchr(text, ':');
    uint64_t number;
    if (text_starts_with(text, "0x") || !text_to_u64(colon ? colon + 1 : text, &number))
        return false;
    char *file = colon ? xstrndup(text, (size_t)(colon - text)) : NULL;
    uint32_t origin = find_origin(self, file, number);
    free(file);

    AUTO_FREE entry_vec entries = {0};
    const struct listing_entry *plain = NULL;
    layout_source(self->listing, self->scope, NULL, &entries);
    vec_each (entry, &entries)
        if (!colon && !plain && entry->kind == ENTRY_LINE && entry->line.number == number && number)
            plain = entry;
    if (plain || origin != NO_INDEX)
        annotate_remember(self);
    if (plain)
        panes_go(self, (struct pane_position){plain->line, plain->origin, NO_INDEX, false});
    else if (origin != NO_INDEX)
        show_origin(self, origin, NO_INDEX);
    return plain || origin != NO_INDEX;
}

static void go_to(struct view *view, const char *text)
{
    struct annotate_view *self = (struct annotate_view *)view;
    text += strspn(text, " ");
    if (!*text || go_to_line(self, text))
        return;
    uint32_t instruction = find_instruction(self, text);
    if (instruction == NO_INDEX) {
        browser_say(view->browser, "'%s' is no line, address, offset or label of this function",
                    text);
        return;
    }
    annotate_remember(self);
    self->code_has_focus = true;
    panes_go_to_instruction(self, instruction);
}

static void collect(void *sink, enum colour_set set, const char *text)
{
    (void)set;
    buf_puts(sink, text);
}

static bool pane_row_matches(const struct annotate_pane *pane, size_t row, const char *search)
{
    AUTO_FREE struct buf text = {0};
    struct entry_painter painter = pane->painter;
    painter.name_width = SIZE_MAX;
    painter.put = collect;
    painter.sink = &text;
    entry_paint_body(&painter, &pane->entries.items[row]);
    return search_matches(buf_text(&text), search);
}

static bool row_matches(struct view *view, size_t row)
{
    return pane_row_matches(focused_pane((struct annotate_view *)view), row, view->search);
}

static bool pane_matches(const struct annotate_pane *pane, const char *search)
{
    for (size_t row = 0; row < pane->entries.count; row++)
        if (pane_row_matches(pane, row, search))
            return true;
    return false;
}

static bool search(struct annotate_view *self, enum action action)
{
    const char *wanted = self->view.search;
    struct annotate_pane *other = self->code_has_focus ? &self->source : &self->code;
    if (is_side_by_side(self) && wanted[0] && !pane_matches(focused_pane(self), wanted) &&
        pane_matches(other, wanted))
        self->code_has_focus = !self->code_has_focus;
    return list_search(&focused_pane(self)->list, &self->view, action, row_matches);
}

/* Side by side, the arrows cross between the panes before they scroll. */
static void move_sideways(struct annotate_view *self, enum action action)
{
    struct annotate_pane *pane = focused_pane(self);
    bool rightwards = action == ACT_RIGHT || action == ACT_SCROLL_RIGHT;
    bool crosses = action == ACT_RIGHT ? pane == &self->source
                                       : action == ACT_LEFT && pane == &self->code && !pane->scroll;
    if (is_side_by_side(self) && crosses)
        self->code_has_focus = rightwards;
    else
        pane->scroll = rightwards ? MIN(pane->scroll + SCROLL_STEP, SCROLL_MAX)
                                  : MAX(pane->scroll - SCROLL_STEP, 0);
}

bool annotate_navigate(struct annotate_view *self, enum action action)
{
    switch (action) {
    case ACT_HOTTEST:
    case ACT_NEXT_HOT:
    case ACT_PREVIOUS_HOT: {
        bool is_on_code = self->mode == MODE_BOTH && cursor_entry(self)->kind == ENTRY_INSTRUCTION;
        if (!go_to_hot(self, action, is_on_code || !shows_lines(self)))
            browser_say(self->view.browser, "There are no samples here");
        return true;
    }
    case ACT_LEFT:
    case ACT_RIGHT:
    case ACT_SCROLL_LEFT:
    case ACT_SCROLL_RIGHT:
        move_sideways(self, action);
        return true;
    case ACT_GO_TO:
        prompt_open(&self->view, "Go to line, 0xADDRESS, +OFFSET or label:", "", go_to);
        return true;
    case ACT_SELECT:
        annotate_follow(self);
        return true;
    case ACT_UNFOLD_LINE:
        annotate_toggle_fold(self);
        return true;
    default:
        break;
    }
    bool is_search =
        action == ACT_SEARCH || action == ACT_NEXT_MATCH || action == ACT_PREVIOUS_MATCH;
    bool has_moved = is_search ? search(self, action) : list_act(&focused_pane(self)->list, action);
    if (has_moved)
        panes_link(self);
    return has_moved;
}
