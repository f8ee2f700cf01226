/* Enter and Esc: into a line, an inlined function, a jump or a call, and back again. */
#include "browser/views/annotate/state.h"

#include "base/text.h"
#include "browser/widgets/dialogs.h"

enum { CALLEES_OFFERED = 12 };

void annotate_remember(struct annotate_view *self)
{
    vec_push(&self->history, (struct bookmark){cursor_position(self), self->mode, self->scope,
                                               self->code_has_focus});
}

bool annotate_return(struct annotate_view *self)
{
    if (self->history.count) {
        struct bookmark bookmark = self->history.items[--self->history.count];
        self->mode = bookmark.mode;
        self->scope = bookmark.scope;
        self->code_has_focus = bookmark.code_has_focus;
        panes_show(self, bookmark.position);
    } else if (self->listing && self->source.entries.count &&
               self->listing->origins.items[self->scope].parent != NO_INDEX) {
        self->scope = self->listing->origins.items[self->scope].parent;
        panes_show(self, origin_position(self, self->scope));
    } else if (self->start.is_followed) {
        view_close(&self->view);
    } else {
        return false;
    }
    return true;
}

/* Shows the source of the function that `origin` is in. */
static void enter_scope(struct annotate_view *self, uint32_t origin)
{
    annotate_remember(self);
    if (!is_side_by_side(self))
        self->mode = MODE_SOURCE;
    self->scope = origin;
    self->source.scroll = 0;
    panes_show(self, origin_position(self, origin));
    self->source.list.first = 0;
    panes_go(self, origin_position(self, origin));
}

/* The heaviest line of the inlined call that `callee` is an origin of. */
static uint32_t heaviest_origin(const struct annotate_view *self, uint32_t callee)
{
    const struct cost *costs = main_costs(self)->by_kind[COST_ORIGIN];
    uint32_t best = callee;
    for (uint32_t origin = 0; origin < self->listing->origins.count; origin++)
        if (origins_share_scope(self->listing, origin, callee) &&
            costs[origin].total.period > costs[best].total.period)
            best = origin;
    return best;
}

static void step_in(struct annotate_view *self, uint32_t origin)
{
    AUTO_FREE u32_vec callees = {0};
    origin_callees(self->listing, origin, &callees);
    uint32_t best = callees.items[0];
    vec_each (callee, &callees)
        if (costs_at(main_costs(self), (struct cost_key){COST_CALLEE, *callee}).total.period >
            costs_at(main_costs(self), (struct cost_key){COST_CALLEE, best}).total.period)
            best = *callee;
    enter_scope(self, heaviest_origin(self, best));
}

void annotate_toggle_fold(struct annotate_view *self)
{
    uint32_t origin = cursor_position(self).origin;
    if (origin == NO_INDEX || !self->listing->files.count) {
        browser_say(self->view.browser, "This line has no code of its own");
        return;
    }
    if (self->mode != MODE_SOURCE) {
        annotate_remember(self);
        self->mode = MODE_SOURCE;
        self->scope = origin;
        self->unfolded[origin] = false;
    }
    self->unfolded[origin] = !self->unfolded[origin];
    panes_show(self, origin_position(self, origin));
}

struct callee {
    const struct function *function;
    double period;
};

typedef VEC(struct callee) callee_vec;

static int compare_callees(const void *left, const void *right)
{
    const struct callee *a = left, *b = right;
    return COMPARE(b->period, a->period);
}

static void add_callee(callee_vec *callees, const struct function *function, double period)
{
    vec_each (callee, callees)
        if (callee->function == function) {
            callee->period += period;
            return;
        }
    vec_push(callees, (struct callee){function, period});
}

/* What the stacks say that an instruction called, heaviest first. */
static callee_vec sampled_callees(const struct annotate_view *self, uint32_t instruction)
{
    const struct selection *selection = self->view.browser->selection;
    const struct selection_node *nodes = selection->nodes.items;
    callee_vec callees = {0};
    for (uint32_t node = 0; node < selection->nodes.count; node++) {
        uint32_t parent = nodes[node].parent;
        if (parent == NO_NODE ||
            costs_instruction_of(main_costs(self), nodes[parent].location) != instruction)
            continue;
        const struct frames *frames = selection->frames[nodes[node].location];
        const struct function *function = frames->items[frames->count - 1].function;
        bool is_interrupt = object_is_kernel(function->object) &&
                            !object_is_kernel(self->listing->function->object);
        if (!is_interrupt && function->name[0] != '[' && !text_ends_with(function->name, "@plt"))
            add_callee(&callees, function, selection_total(selection, node).period);
    }
    vec_sort(&callees, compare_callees);
    return callees;
}

static void open_callee(struct view *view, size_t index)
{
    const struct function *function = ((struct annotate_view *)view)->callees.items[index];
    struct annotate_start start = {
        .function = function, .object = function->object, .is_followed = true};
    annotate_view_start(view->browser, &start, NULL);
}

/* Returns whether the stacks know of any. */
static bool offer_callees(struct annotate_view *self, uint32_t instruction)
{
    callee_vec callees = sampled_callees(self, instruction);
    struct menu_item items[CALLEES_OFFERED];
    self->callees.count = 0;
    for (size_t i = 0; i < MIN(callees.count, CALLEES_OFFERED); i++) {
        const struct function *function = callees.items[i].function;
        items[i] = (struct menu_item){function->name, function->object->name};
        vec_push(&self->callees, function);
    }
    vec_free(&callees);
    if (self->callees.count == 1)
        open_callee(&self->view, 0);
    else if (self->callees.count)
        menu_open(&self->view, "Called from here, heaviest first", items, self->callees.count, 0,
                  open_callee);
    return self->callees.count;
}

static void follow_instruction(struct annotate_view *self, uint32_t index)
{
    const struct listing_instruction *instruction = &self->listing->instructions.items[index];
    if (instruction->jump != NO_INDEX) {
        annotate_remember(self);
        panes_go_to_instruction(self, instruction->jump);
        return;
    }
    bool is_stub = instruction->target_name && text_ends_with(instruction->target_name, "@plt");
    if (instruction->flow == FLOW_CALL && (is_stub || !instruction->has_target) &&
        offer_callees(self, index))
        return;
    if (instruction->has_target) {
        struct annotate_start start = {.object = self->listing->function->object,
                                       .has_address = true,
                                       .address = instruction->target,
                                       .is_followed = true};
        annotate_view_start(self->view.browser, &start, NULL);
    } else if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP) {
        browser_say(self->view.browser, "Its target is indirect, and no sampled stack shows it");
    } else {
        browser_say(self->view.browser, "This instruction is no jump or call");
    }
}

static void enter_code(struct annotate_view *self)
{
    annotate_remember(self);
    self->code_has_focus = true;
}

void annotate_follow(struct annotate_view *self)
{
    const struct listing_entry entry = *cursor_entry(self);
    if (entry.kind == ENTRY_INSTRUCTION)
        follow_instruction(self, entry.instruction);
    else if (entry.kind == ENTRY_CALLEE)
        enter_scope(self, heaviest_origin(self, entry.origin));
    else if (entry.kind != ENTRY_LINE)
        return;
    else if (entry.origin != NO_INDEX && self->listing->origins.items[entry.origin].has_callees)
        step_in(self, entry.origin);
    else if (entry.origin == NO_INDEX || self->mode == MODE_SOURCE)
        annotate_toggle_fold(self);
    else if (is_side_by_side(self))
        enter_code(self);
    else
        enter_scope(self, entry.origin);
}
