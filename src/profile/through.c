/* Finds a chain of frames in every stack at once, by running a Knuth-Morris-Pratt matcher down the
 * tree: each node starts from the state in which its caller ended. */
#include "profile/calltree.h"

#define MISMATCHED UINT32_MAX

struct matcher {
    const struct calltree_options *options;
    const struct row_key *path;
    uint32_t length;
    uint32_t *borders; /* [n]: how much of the path still matches when n frames did */
    bool starts_at_root, ends_at_leaf;
};

static bool matches(const struct matcher *matcher, const struct row_key *wanted,
                    const struct row_key *key)
{
    struct row_key bare = *wanted;
    bare.labels = (struct labels){0};
    /* A folded run of calls has no one line, and a row's key may have none. */
    if (matcher->options->fold_recursion || !bare.file) {
        bare.file = key->file;
        bare.line = key->line;
    }
    return row_key_matches(&bare, key);
}

static uint32_t advance(const struct matcher *matcher, uint32_t state, const struct row_key *key)
{
    if (state == MISMATCHED || (state == matcher->length && !matcher->ends_at_leaf))
        return state;
    while (state == matcher->length || !matches(matcher, &matcher->path[state], key)) {
        if (matcher->starts_at_root)
            return MISMATCHED;
        if (state == 0)
            return 0;
        state = matcher->borders[state];
    }
    return state + 1;
}

static uint32_t state_after(const struct matcher *matcher, const struct selection *selection,
                            uint32_t index, const uint32_t *states)
{
    const struct selection_node *node = &selection->nodes.items[index];
    uint32_t state = 0;
    const struct function *caller = NULL;
    if (node->parent != NO_NODE) {
        state = states[node->parent];
        location_id above = selection->nodes.items[node->parent].location;
        caller = selection_frames(selection, above).items[0].function;
    }
    struct frame_list frames = selection_frames(selection, node->location);
    frames.count -= matcher->options->fold_start_up ? selection_start_up(selection, index) : 0;
    for (uint32_t i = frames.count; i-- > 0; caller = frames.items[i].function) {
        if (matcher->options->fold_recursion && frames.items[i].function == caller)
            continue;
        struct row_key key = row_key_of_frame(&frames.items[i], matcher->options->keys);
        state = advance(matcher, state, &key);
    }
    return state;
}

struct selection *selection_through(const struct selection *selection,
                                    const struct calltree_options *options,
                                    const struct row_key *path, size_t length, bool anchored)
{
    struct matcher matcher = {
        options, path, (uint32_t)length, xcalloc(length + 1, sizeof(uint32_t)), false, false};
    authorship_update(selection->profile->authorship, selection->profile->locations);
    for (size_t n = 2; n <= length; n++)
        matcher.borders[n] = advance(&matcher, matcher.borders[n - 1], &path[n - 1]);
    matcher.starts_at_root = anchored && options->direction == CALLEES;
    matcher.ends_at_leaf = anchored && options->direction == CALLERS;

    AUTO_FREE uint32_t *states = xcalloc(selection->nodes.count, sizeof *states);
    AUTO_FREE bool *keeps_self = xcalloc(selection->nodes.count, sizeof *keeps_self);
    for (size_t i = 0; i < selection->nodes.count; i++) {
        states[i] = state_after(&matcher, selection, (uint32_t)i, states);
        keeps_self[i] = states[i] == length;
    }
    struct selection *part = selection_subset(selection, keeps_self);
    free(matcher.borders);
    return part;
}
