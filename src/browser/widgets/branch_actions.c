/* What can be done with one row, frame or box. */
#include <math.h>

#include "base/text.h"
#include "browser/places.h"
#include "browser/query/query.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/figures.h"
#include "browser/widgets/forest.h"
#include "profile/library_code.h"

typedef VEC(struct row_key) row_key_vec;

/* Says why not, if it is not. */
static bool is_code(struct browser *browser, const struct branch *branch)
{
    if (!branch->frame)
        browser_say(browser, "Move to a function first");
    else if (branch->location == LOCATION_TRUNCATED)
        browser_say(browser, "[truncated] stands for callers that are not known; see Health");
    else if (branch->location == LOCATION_OUTSIDE)
        browser_say(browser, "These stacks have no frame of your own code; %s shows them",
                    keymap_key_name(&browser->keymap, ACT_UNFOLD));
    else if (!branch->is_current && browser->options->baseline)
        browser_say(browser, "%s is only in %s", branch_name(branch),
                    browser->options->baseline->title);
    else
        return true;
    return false;
}

/* Whether it stands for one line, or one call, rather than for all of its function. */
static bool is_line(const struct forest *forest, const struct branch *branch)
{
    const struct forest_options *options = forest_options(forest);
    if (branch->is_row)
        return options->keys & (KEY_SRCLINE | KEYS_OF_DATA);
    return branch_is_caller(branch);
}

static struct tree_path path_to(const struct forest *forest, const struct branch *branch,
                                row_key_vec *keys)
{
    const struct forest_options *options = forest_options(forest);
    if (branch->is_row || !branch->is_current || branch->is_in_annex || branch->is_start_up)
        return (struct tree_path){.length = 0};
    vec_resize(keys, branch->depth);
    for (const struct branch *at = branch; at->parent; at = at->parent) {
        /* Such a row is more, or less, than one frame of a path. */
        if (at->is_row && (options->keys & ~KEY_DSO) != KEY_SYMBOL)
            return (struct tree_path){.length = 0};
        size_t index =
            options->tree.direction == CALLEES ? at->depth - 1 : branch->depth - at->depth;
        bool is_folded = at->is_start_up || (at->is_row && options->tree.fold_start_up &&
                                             start_up_of_name(branch_name(at)));
        if (!is_folded)
            keys->items[index] = row_key_of_frame(at->frame, options->tree.keys);
    }
    vec_keep_if(key, keys, key->function);
    return (struct tree_path){options->tree, keys->items, keys->count, !options->keys};
}

static void annotate(struct view *view, const struct forest *forest, const struct branch *branch)
{
    bool has_line = is_line(forest, branch);
    /* A path through the callers of a watch's hits means nothing among the samples. */
    bool is_ours = forest_selection(forest)->event == view->browser->filter.event;
    AUTO_FREE row_key_vec keys = {0};
    struct view_place place = {
        .function = branch->frame->function,
        .file = has_line ? branch->frame->file : NULL,
        .line = has_line ? branch->frame->line : 0,
        .has_location = is_ours,
        .location = branch->location,
        .is_call_site = is_ours && has_line && !branch->is_row,
        .path = is_ours ? path_to(forest, branch, &keys) : (struct tree_path){.length = 0},
    };
    browser_open(view->browser, VIEW_ANNOTATION, &place);
}

static void probe(struct view *view, const struct forest *forest, const struct branch *branch)
{
    bool has_line = is_line(forest, branch) && branch->frame->file;
    browser_open(view->browser, VIEW_PICKER,
                 &(struct view_place){.function = branch->frame->function,
                                      .file = has_line ? branch->frame->file : NULL,
                                      .line = has_line ? branch->frame->line : 0});
}

static bool has_one_thread(const struct profile *profile)
{
    vec_each (context, &profile->contexts)
        if (context->labels.of[LABEL_TID] != profile->contexts.items[0].labels.of[LABEL_TID])
            return false;
    return profile->contexts.count;
}

/* The thread in which the branch's function weighs most; 0 if threads are not known. */
static label_value busiest_thread(struct browser *browser, const struct branch *branch)
{
    if (branch->key.labels.of[LABEL_TID])
        return branch->key.labels.of[LABEL_TID];
    if (has_one_thread(browser->session->profile))
        return browser->session->profile->contexts.items[0].labels.of[LABEL_TID];
    struct filter filter = browser->filter;
    const char *name = branch_name(branch);
    filter.split = KEY_TID;
    if (branch->is_row && branch->key.function &&
        branch->self.new_share > 0.5 * branch->total.new_share)
        filter.symbols = (string_vec){&name, 1, 1}; /* mostly a leaf, and this is far less work */
    struct selection *selection = profile_select(browser->session->profile, &filter);
    struct rows *rows = rows_build(selection, KEY_SYMBOL | KEY_TID);
    const struct row *best = NULL;
    vec_each (row, &rows->list)
        if ((!branch->frame || row->key.function == branch->frame->function) &&
            (!best || row->total.period > best->total.period))
            best = row;
    label_value tid = best ? best->key.labels.of[LABEL_TID] : 0;
    rows_free(rows);
    selection_free(selection);
    return tid;
}

static void zoom_to_thread(struct browser *browser, const struct branch *branch)
{
    if (zoom_find(browser, ZOOM_TID)) {
        zoom_remove(browser, ZOOM_TID);
        return;
    }
    label_value tid = browser->options->baseline ? 0 : busiest_thread(browser, branch);
    if (tid)
        zoom_to_label(browser, LABEL_TID, tid);
    else if (browser->options->baseline)
        browser_say(browser, "Threads of two recordings do not correspond");
    else
        browser_say(browser, "These samples have no threads");
}

static void add_weight(struct buf *out, struct weight weight, double share,
                       const struct selection *selection)
{
    buf_puts(out, figure_of_share(share).text);
    if (selection->is_decayed)
        return;
    buf_puts(out, ", ");
    text_add_grouped(out, llround(weight.samples));
    buf_puts(out, llround(weight.samples) == 1 ? " sample" : " samples");
    if (weight.period != weight.samples)
        buf_printf(
            out, ", %s",
            figure_of_amount(weight.period, selection_event(selection)->unit, AMOUNT_SHORT).text);
}

static void add_figures(struct buf *out, const char *label, const struct change *change,
                        const struct forest *forest)
{
    buf_printf(out, "%-10s", label);
    add_weight(out, change->new, change->new_share, forest_selection(forest));
    if (forest_baseline(forest)) {
        buf_printf(out, "\n%-10s", "  was");
        add_weight(out, change->old, change->old_share, forest_baseline(forest));
    }
    buf_putc(out, '\n');
}

/* Nothing, if `value` is NULL. `line` may be 0. */
static void add_fact(struct buf *out, const char *label, const char *value, uint32_t line)
{
    if (!value)
        return;
    buf_printf(out, "%-10s", label);
    text_add_safe(out, value);
    buf_printf(out, line ? ":%u\n" : "\n", line);
}

static void show_details(struct browser *browser, const struct forest *forest,
                         const struct branch *branch)
{
    const struct function *function = branch->key.function;
    AUTO_FREE struct buf text = {0};
    if (function) {
        text_add_safe(&text, function->full_name);
        buf_puts(&text, branch->inlined ? " (inlined)\n\n" : "\n\n");
        if (function->linkage_name != function->name)
            add_fact(&text, "Symbol", function->linkage_name, 0);
    }
    add_fact(&text, "Object", branch->key.object ? branch->key.object->path : NULL, 0);
    add_fact(&text, "Type", interned_text(branch->key.touched.type), 0);
    add_fact(&text, "Member", interned_text(branch->key.touched.field), 0);
    add_fact(&text, "Mostly", branch->mostly, 0);
    AUTO_FREE struct buf value = {0};
    if (branch->key.labels.of[LABEL_VALUE])
        value_add_shown(&value, branch->key.labels.of[LABEL_VALUE]);
    add_fact(&text, "Value", value.data, 0);
    add_fact(&text, "Command", interned_text(branch->key.labels.of[LABEL_COMM]), 0);
    add_fact(&text, "Process", interned_text(branch->key.labels.of[LABEL_CMDLINE]), 0);
    if (is_line(forest, branch) && branch->frame->file)
        add_fact(&text, "Source", branch->frame->file, branch->frame->line);
    else if (function)
        add_fact(&text, "Source", function->file, function->line);
    else
        add_fact(&text, "Source", branch->key.file, 0);
    if (branch->is_row || branch->direction == CALLEES) {
        add_figures(&text, "Self", &branch->self, forest);
        add_figures(&text, "Total", &branch->total, forest);
    } else {
        /* A caller's weight is that of one path, not its function's total. */
        add_figures(&text, branch->depth == 1 ? "Self" : "This path", &branch->total, forest);
    }
    if (selection_is_estimate(forest_selection(forest), forest_options(forest)->keys))
        add_fact(&text, "Estimated", ESTIMATE_CAUSE, 0);
    message_open(browser, "Details", text.data);
}

/* A row that is no code leads to the code in it. */
static bool zoom_into_row(struct browser *browser, const struct row_key *key, unsigned keys)
{
    if (keys & KEYS_OF_DATA && !key->function && !key->file) {
        zoom_to_data(browser, keys & KEY_TYPEOFF ? ZOOM_MEMBER : ZOOM_TYPE, key->touched);
        return true;
    }
    if (key->function || key->file ||
        (browser->options->baseline && !key->object && keys != KEY_VALUE))
        return false;
    if (key->object) {
        zoom_to_object(browser, key->object);
        return true;
    }
    /* A thread says more than its process, and that more than its name. */
    enum label label = key->labels.of[LABEL_VALUE]     ? LABEL_VALUE
                       : key->labels.of[LABEL_TID]     ? LABEL_TID
                       : key->labels.of[LABEL_PID]     ? LABEL_PID
                       : key->labels.of[LABEL_CMDLINE] ? LABEL_CMDLINE
                                                       : 0;
    while (label < LABEL_COUNT && !key->labels.of[label])
        label++;
    if (label < LABEL_COUNT)
        zoom_to_label(browser, label, key->labels.of[label]);
    return label < LABEL_COUNT;
}

/* Code that was reached through a value is shown for that value alone. */
static void keep_to_value(struct browser *browser, const struct branch *branch)
{
    while (branch->parent && !branch->is_row)
        branch = branch->parent;
    if (branch->key.labels.of[LABEL_VALUE])
        zoom_to_label(browser, LABEL_VALUE, branch->key.labels.of[LABEL_VALUE]);
}

bool branch_act(struct view *view, const struct forest *forest, const struct branch *branch,
                enum action action)
{
    struct browser *browser = view->browser;
    switch (action) {
    case ACT_SELECT:
    case ACT_ANNOTATE:
        if (action == ACT_SELECT && branch->is_row &&
            zoom_into_row(browser, &branch->key, forest_options(forest)->keys))
            return true;
        if (!is_code(browser, branch))
            return true;
        keep_to_value(browser, branch);
        annotate(view, forest, branch);
        return true;
    case ACT_PROBE:
        if (is_code(browser, branch))
            probe(view, forest, branch);
        return true;
    case ACT_TIME_CALLS:
        if (is_code(browser, branch))
            browser_open(browser, VIEW_CALLS,
                         &(struct view_place){.function = branch->frame->function});
        return true;
    case ACT_DETAILS:
        show_details(browser, forest, branch);
        return true;
    case ACT_ZOOM_OBJECT:
        if (zoom_find(browser, ZOOM_OBJECT))
            zoom_remove(browser, ZOOM_OBJECT);
        else if (is_code(browser, branch))
            zoom_to_object(browser, branch->frame->function->object);
        return true;
    case ACT_ZOOM_THREAD:
        zoom_to_thread(browser, branch);
        return true;
    case ACT_ZOOM_KERNEL:
        zoom_toggle_kernel(browser);
        return true;
    default:
        return false;
    }
}

void toggle_folding(struct browser *browser, struct calltree_options *options, enum action action)
{
    bool *folds = action == ACT_RECURSION ? &options->fold_recursion : &options->fold_start_up;
    *folds = !*folds;
    browser_say(browser, "%s is %s", action == ACT_RECURSION ? "Direct recursion" : "Start-up code",
                *folds ? "folded into one frame" : "shown in full");
}
