/* The Probes view: what keys and clicks do in it. */
#include "browser/probing/timed_calls.h"
#include "browser/views/probes/state.h"
#include "browser/views/views.h"
#include "browser/widgets/dialogs.h"

static void drop_callers(struct probes_view *self)
{
    outline_free(self->outline);
    selection_free(self->selection);
    self->outline = NULL;
    self->selection = NULL;
}

/* The log shows its newest hit first. On that one the cursor stays; elsewhere it keeps its hit. */
static void follow_hits(struct probes_view *self, const struct hit_log *log)
{
    struct list *list = &self->hit_list;
    uint64_t seen = self->hits_dropped + list->count, total = log->dropped + log->hits.count;
    list_set_count(list, log->hits.count);
    if (list->cursor && total > seen)
        list_follow(list, MIN(list->cursor + (total - seen), list->count - 1));
    self->hits_dropped = log->dropped;
}

static void refresh(struct view *view)
{
    struct probes_view *self = (struct probes_view *)view;
    list_set_count(&self->probe_list, self->list->probes.count);
    size_t newest = probe_list_find(self->list, self->list->newest);
    self->probe_list.cursor = newest == SIZE_MAX ? self->probe_list.cursor : newest;
    view->browser->probes->newest = NULL;
    struct shown_probe *shown = probes_current(self);
    if (!shown || shown->watch != self->in_panes) {
        drop_callers(self);
        self->hit_list = (struct list){0};
        hit_table_free(&self->table);
        /* The cursor that has only moved here stays in the list of probes. */
        bool is_passing = newest == SIZE_MAX && self->list->probes.count > 1;
        self->calls = (struct call_panes){.focus = is_passing ? CALL_PANES : CALLS_SLOWEST};
    }
    view->guide = shown && shown->times_calls ? &calls_guide : &probes_guide;
    if (!shown)
        return;
    self->in_panes = shown->watch;
    if (shown->times_calls) {
        self->focus = PANE_PROBES;
        return call_panes_refresh(&self->calls, view->browser, shown);
    }
    follow_hits(self, &shown->log);
    if (self->selection && view->browser->is_frozen)
        return;
    if (!self->outline)
        self->outline = outline_new(view, &(struct outline_options){.direction = CALLERS,
                                                                    .opens_hottest = true,
                                                                    .counts_hits = true});
    selection_free(self->selection);
    self->selection =
        profile_select(view->browser->session->profile,
                       &(struct filter){.event = shown->watch->event,
                                        .no_inline = view->browser->filter.no_inline});
    outline_refresh(self->outline, self->selection);
}

static void edit(struct view *view, const char *definition, const char *condition)
{
    struct probes_view *self = (struct probes_view *)view;
    size_t index = probe_list_find(self->list, self->edited);
    const struct shown_probe *old = index == SIZE_MAX ? NULL : self->list->probes.items[index];
    if (old)
        probe_list_add(view->browser, old->object, definition ?: old->definition,
                       condition ?: old->condition_text, old->watch);
}

static void accept_definition(struct view *view, const char *text)
{
    edit(view, text, NULL);
}

static void accept_condition(struct view *view, const char *text)
{
    edit(view, NULL, text);
}

static const struct hit *hit_at(const struct probes_view *self, size_t row)
{
    const hit_vec *hits = &probes_current(self)->log.hits;
    return row < hits->count ? hits->items[hits->count - 1 - row] : NULL;
}

static bool hit_matches(struct view *view, size_t row)
{
    const struct hit *hit = hit_at((struct probes_view *)view, row);
    return hit && hit_table_matches(hit, view->search);
}

/* Every value in full, for those that the log's one line cuts short. */
static void show_hit(struct probes_view *self, const struct hit *hit)
{
    AUTO_FREE struct buf text = {0};
    buf_printf(&text, "%s %d/%d at %s+0x%llx", hit->comm, hit->pid, hit->tid, hit->site->symbol,
               (unsigned long long)hit->site->symbol_offset);
    for (size_t i = 0; i < hit_value_count(hit); i++) {
        buf_printf(&text, "\n%s = ", hit->probe->values.items[i].key);
        value_format(&text, &hit->values[i]);
    }
    message_open(self->view.browser, hit->site->event, text.data);
}

static bool act_in_pane(struct probes_view *self, struct shown_probe *shown, enum action action)
{
    if (self->focus == PANE_CALLERS)
        return self->outline && outline_act(self->outline, action);
    const struct hit *hit = hit_at(self, self->hit_list.cursor);
    if (action == ACT_SELECT && self->focus == PANE_HITS && hit) {
        show_hit(self, hit);
        return true;
    }
    if (action == ACT_SELECT || action == ACT_ANNOTATE) {
        const struct frame *first = shown->places.items;
        struct view_place place = {
            .function = first->function, .file = first->file, .line = first->line};
        browser_open(self->view.browser, VIEW_ANNOTATION, &place);
        return true;
    }
    if (action == ACT_LEFT || action == ACT_RIGHT) {
        hit_table_scroll(&self->table, action == ACT_RIGHT);
        return true;
    }
    if (list_search(&self->hit_list, &self->view, action, hit_matches)) {
        self->focus = PANE_HITS;
        return true;
    }
    view_invalidate(&self->view);
    return list_act(self->focus == PANE_HITS ? &self->hit_list : &self->probe_list, action);
}

static void accept_timed(struct view *view, const char *text)
{
    timed_calls_start_named(view->browser, text);
}

static bool act_on_calls(struct probes_view *self, struct shown_probe *shown, enum action action)
{
    if (action == ACT_ZERO) {
        self->edited = shown->watch;
        edit(&self->view, NULL, NULL);
    } else if (action == ACT_EDIT_PROBE) {
        browser_open(self->view.browser, VIEW_PICKER, &(struct view_place){.timed = shown});
    } else if (action == ACT_PROBE_CONDITION) {
        browser_say(self->view.browser,
                    "Timed calls take no condition; %s chooses the value that groups them",
                    keymap_key_name(&self->view.browser->keymap, ACT_EDIT_PROBE));
    } else {
        return call_panes_act(&self->calls, &self->view, action, self->list->probes.count > 1);
    }
    return true;
}

static bool act(struct view *view, enum action action)
{
    struct probes_view *self = (struct probes_view *)view;
    struct shown_probe *shown = probes_current(self);
    if (action == ACT_PROBE && (!shown || self->focus != PANE_CALLERS)) {
        browser_open(view->browser, VIEW_POINT_SEARCH, NULL);
        return true;
    }
    if (action == ACT_TIME_CALLS && (!shown || self->focus != PANE_CALLERS)) {
        prompt_open(view, "Time the calls of:", "", accept_timed);
        return true;
    }
    if (!shown)
        return false;
    if (shown->times_calls && act_on_calls(self, shown, action))
        return true;
    switch (action) {
    case ACT_NEXT_PANE:
        self->focus = (self->focus + 1) % PANES;
        return true;
    case ACT_TOGGLE_PROBE:
        probe_list_toggle(view->browser, shown);
        return true;
    case ACT_ALL_HITS:
        probe_list_switch_budget(view->browser, shown);
        return true;
    case ACT_EDIT_PROBE:
        self->edited = shown->watch;
        prompt_open(view, "Probe", shown->definition, accept_definition);
        return true;
    case ACT_PROBE_CONDITION:
        self->edited = shown->watch;
        prompt_open(view, "Keep hits if", shown->condition_text, accept_condition);
        return true;
    case ACT_REMOVE_PROBE:
        browser_say(view->browser, "removed %s", shown->probe->name);
        probe_list_remove(view->browser, shown);
        self->focus = PANE_PROBES;
        return true;
    case ACT_ZERO:
        shown_probe_zero(shown, view->browser->session->profile);
        view_invalidate(view);
        return true;
    default:
        return act_in_pane(self, shown, action);
    }
}

static bool click(struct view *view, struct mouse mouse)
{
    struct probes_view *self = (struct probes_view *)view;
    int x = view->canvas.left + mouse.x, y = view->canvas.top + mouse.y;
    if (probes_current(self) && probes_current(self)->times_calls &&
        call_panes_click(&self->calls, view, mouse))
        return mouse.kind == MOUSE_CLICK;
    for (enum probes_pane pane = 0; self->list->probes.count && pane < PANES; pane++) {
        struct canvas area = self->areas[pane];
        if (x < area.left || x >= area.left + area.width || y < area.top ||
            y >= area.top + area.height)
            continue;
        self->focus = pane;
        view_invalidate(view);
        if (pane == PANE_CALLERS)
            return self->outline && outline_click(self->outline, mouse);
        list_click(pane == PANE_HITS ? &self->hit_list : &self->probe_list, view, mouse);
        return mouse.kind == MOUSE_CLICK;
    }
    return false;
}

static void add_hints(struct view *view, struct hints *out)
{
    static const char *const next_panes[] = {"hits", "callers", "probes"};
    struct probes_view *self = (struct probes_view *)view;
    const struct shown_probe *shown = probes_current(self);
    if (!shown) {
        hints_add(out, ACT_PROBE, "find a function");
        hints_add(out, ACT_TIME_CALLS, "time calls");
        return;
    }
    if (shown->times_calls)
        return call_panes_hints(&self->calls, out);
    hints_add(out, ACT_NEXT_PANE, next_panes[self->focus]);
    if (self->focus != PANE_CALLERS && hit_table_scrolls(&self->table))
        hints_add(out, ACT_RIGHT, "columns");
    hints_add(out, ACT_PROBE_CONDITION, "condition");
    hints_add(out, ACT_TOGGLE_PROBE, shown->is_disabled ? "enable" : "disable");
    hints_add(out, ACT_EDIT_PROBE, "edit");
    hints_add(out, ACT_REMOVE_PROBE, "remove");
    hints_add(out, ACT_SELECT, self->focus == PANE_HITS ? "details" : "annotate");
}

static void free_view(struct view *view)
{
    struct probes_view *self = (struct probes_view *)view;
    drop_callers(self);
    hit_table_free(&self->table);
    free(self);
}

struct view *probes_view_new(struct browser *browser)
{
    static const struct view_ops ops = {
        .scopes = IN_PROBES | IN_ROWS,
        .refresh = refresh,
        .draw = probes_view_draw,
        .act = act,
        .click = click,
        .hints = add_hints,
        .free = free_view,
    };
    struct probes_view *self = xcalloc(1, sizeof *self);
    self->view =
        (struct view){.ops = &ops, .browser = browser, .guide = &probes_guide, .can_search = true};
    self->list = browser->probes;
    return &self->view;
}

void calls_open(struct browser *browser, const struct view_place *place)
{
    timed_calls_start(browser, place->function);
}
