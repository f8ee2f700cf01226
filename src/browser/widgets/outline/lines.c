/* The lines that follow from an outline's folds and search, and where its cursor is among them. */
#include "browser/widgets/outline/state.h"

/* Unfolding everything, or all that a search matches, leaves lighter branches closed. */
#define UNFOLD_SHARE 0.005
#define SEARCH_SHARE 0.0005

enum {
    AUTOMATIC_LINES_MAX = 20000, /* after these, nothing more opens by itself */
    SEARCHED_MAX = 100000,
};

void outline_set_open(struct outline *outline, const struct branch *branch, bool is_open)
{
    *index_map_insert(&outline->folds, branch->id.exact, NULL) = is_open;
}

static double largest_share(const struct branch *branch)
{
    return MAX(branch->total.new_share, branch->total.old_share);
}

static bool is_open(const struct outline *outline, const struct index_map *leads_to_match,
                    const struct branch *branch)
{
    const uint32_t *fold = index_map_find(&outline->folds, branch->id.exact);
    if (!fold)
        fold = index_map_find(&outline->folds, branch->id.by_name);
    if (fold)
        return *fold;
    return outline->lines.count < AUTOMATIC_LINES_MAX &&
           (index_map_find(leads_to_match, branch->id.exact) ||
            (outline->opens_all && largest_share(branch) >= UNFOLD_SHARE));
}

bool outline_matches(const struct outline *outline, const struct branch *branch, const char *search)
{
    if (!branch->is_row)
        return search_matches(branch_name(branch), search);
    AUTO_FREE struct buf scratch = {0}, text = {0};
    /* Every function of a program would match its object's name. */
    for (const enum key *column = outline->columns; *column; column++)
        if (*column != KEY_DSO || !(outline->shape.keys & KEY_SYMBOL))
            buf_printf(&text, "%s\n", outline_cell(branch, *column, &scratch));
    return search_matches(buf_text(&text), search);
}

bool outline_search_filters(const struct outline *outline)
{
    return outline->shape.keys && !outline->options.only_row;
}

static void find_ways_to_matches(struct outline *outline, struct index_map *ways)
{
    AUTO_FREE VEC(struct branch *) queue = {0};
    vec_push(&queue, forest_top(outline->forest));
    for (size_t next = 0; next < queue.count && next < SEARCHED_MAX; next++) {
        struct branches children = forest_children(outline->forest, queue.items[next]);
        vec_each (child, &children) {
            if (child->is_row && !row_key_matches(&outline->only_row, &child->key))
                continue;
            bool is_new = outline_matches(outline, child, outline->owner->search);
            for (const struct branch *at = child->parent; at && is_new; at = at->parent)
                index_map_insert(ways, at->id.exact, &is_new);
            if (largest_share(child) >= SEARCH_SHARE)
                vec_push(&queue, child);
        }
    }
}

static bool is_listed(const struct outline *outline, const struct branch *branch)
{
    const char *search = outline->owner->search;
    if (!branch->is_row)
        return true;
    if (outline->options.only_row)
        return row_key_matches(&outline->only_row, &branch->key);
    const struct change *ordered =
        outline->shape.order == ORDER_BY_SELF ? &branch->self : &branch->total;
    double share = MAX(ordered->new_share, ordered->old_share);
    if (100 * share < outline->owner->browser->options->report.percent_limit ||
        (outline->shape.tree.self_only && share <= 0))
        return false;
    return !*search || outline_matches(outline, branch, search);
}

static bool is_only_child(const struct branch *branch)
{
    return branch->parent->children.count == 1;
}

static struct outline_line line_under(const struct outline *outline, uint32_t parent,
                                      struct branch *branch, bool is_last)
{
    struct outline_line line = {.branch = branch, .parent = parent, .is_last = is_last};
    if (parent != NO_LINE) {
        const struct outline_line *above = &outline->lines.items[parent];
        line.continues =
            is_only_child(branch) && !above->branch->is_row && is_only_child(above->branch);
        line.indent = above->indent + !line.continues;
    }
    return line;
}

/* Stacks can be thousands deep, so this keeps a stack of its own. */
static void list_lines(struct outline *outline, const struct index_map *leads_to_match)
{
    struct level {
        struct branches left;
        uint32_t parent;
    };
    AUTO_FREE VEC(struct level) levels = {0};
    outline->lines.count = 0;
    vec_push(&levels, (struct level){forest_children(outline->forest, forest_top(outline->forest)),
                                     NO_LINE});
    while (levels.count) {
        struct level *level = &vec_last(&levels);
        if (!level->left.count) {
            levels.count--;
            continue;
        }
        struct branch *branch = level->left.items++;
        level->left.count--;
        if (!is_listed(outline, branch))
            continue;
        struct outline_line line = line_under(outline, level->parent, branch, !level->left.count);
        line.is_open = is_open(outline, leads_to_match, branch) &&
                       forest_children(outline->forest, branch).count;
        if (line.is_open)
            vec_push(&levels, (struct level){branch->children, outline->lines.count});
        vec_push(&outline->lines, line);
    }
}

struct branch *outline_open_hottest_path(struct outline *outline, struct branch *branch)
{
    for (struct branch *next; (next = forest_hottest_child(outline->forest, branch)); branch = next)
        outline_set_open(outline, branch, true);
    return branch;
}

static void open_first_path(struct outline *outline)
{
    struct branches tops = forest_children(outline->forest, forest_top(outline->forest));
    index_map_clear(&outline->folds);
    for (size_t i = 0; i < tops.count; i++) {
        if (is_listed(outline, &tops.items[i])) {
            outline_open_hottest_path(outline, &tops.items[i]);
            return;
        }
    }
}

static void find_cursor(struct outline *outline)
{
    if (!outline->list.has_moved) {
        outline->list.cursor = 0;
        return;
    }
    for (const struct branch *wanted = trail_follow(&outline->cursor, outline->forest);
         wanted->parent; wanted = wanted->parent) {
        vec_each (line, &outline->lines) {
            if (line->branch == wanted) {
                list_follow(&outline->list, line - outline->lines.items);
                return;
            }
        }
    }
}

void outline_relist(struct outline *outline)
{
    AUTO_FREE struct index_map leads_to_match = {0};
    if (outline->options.opens_hottest && !outline->list.has_moved)
        open_first_path(outline);
    if (*outline->owner->search && !outline_search_filters(outline))
        find_ways_to_matches(outline, &leads_to_match);
    list_lines(outline, &leads_to_match);
    find_cursor(outline);
    list_set_count(&outline->list, outline->lines.count);
}

void outline_show_top(struct outline *outline)
{
    struct list *list = &outline->list;
    if (!outline_search_filters(outline))
        return;
    list->first = 0;
    if (list->cursor >= (size_t)list->page) {
        list->cursor = 0;
        list->has_moved = false;
    }
}
