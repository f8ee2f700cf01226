#include "export/flame/name_tree.h"

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "capture/waits/states.h"

struct draft_name {
    const char *name;
    uint32_t parent;
    uint32_t first_child; /* into the sorted order, once that is made */
    struct weight self;
};

struct edge {
    const char *name;
    uint64_t parent;
};

MAP_DEFINE(edge_map, struct edge, uint32_t);
MAP_DEFINE(name_map, uint64_t, const char *);

struct name_tree_builder {
    VEC(struct draft_name) drafts; /* the first is the root */
    struct edge_map children;
    struct name_map names; /* by function, and whether it is inlined */
};

static const char *fold_name(const char *name, bool inlined, bool in_kernel)
{
    AUTO_FREE struct buf text = {0};
    text_add_safe(&text, *name ? name : "[unknown]");
    for (char *at = text.data; (at = strchr(at, ';'));)
        *at = ':';
    buf_puts(&text, inlined ? "_[i]" : "");
    buf_puts(&text, in_kernel ? "_[k]" : "");
    return intern(text.data);
}

static const char *name_of(struct name_tree_builder *builder, const struct frame *frame)
{
    const struct function *function = frame->function;
    const char **name =
        name_map_insert(&builder->names, (uintptr_t)function | frame->inlined, NULL);
    if (!*name)
        *name = fold_name(function->name, frame->inlined, object_is_kernel(function->object));
    return *name;
}

static uint32_t child_of(struct name_tree_builder *builder, uint32_t parent, const char *name)
{
    uint32_t *child = edge_map_insert(&builder->children, (struct edge){name, parent}, NULL);
    if (!*child) {
        *child = (uint32_t)builder->drafts.count;
        vec_push(&builder->drafts, (struct draft_name){.name = name, .parent = parent});
    }
    return *child;
}

static void add_stacks(struct name_tree_builder *builder, const struct selection *selection)
{
    AUTO_FREE uint32_t *draft_of_node = xcalloc(selection->nodes.count, sizeof *draft_of_node);
    vec_each (group, &selection->groups) {
        const char *comm = interned_text(group->labels.of[LABEL_COMM]);
        uint32_t root = comm ? child_of(builder, 0, fold_name(comm, false, false)) : 0;
        label_value value = group->labels.of[LABEL_VALUE];
        root =
            value ? child_of(builder, root, fold_name(value_as_frame(value), false, false)) : root;
        enum thread_state state = state_of_label(group->labels.of[LABEL_STATE]);
        const char *last = state == STATE_RUNNING || state == STATE_UNKNOWN
                               ? NULL
                               : intern_printf("[%s]", state_name(state));
        for (uint32_t i = group->first; i < group->end; i++) {
            const struct selection_node *node = &selection->nodes.items[i];
            uint32_t draft = node->parent == NO_NODE ? root : draft_of_node[node->parent];
            struct frame_list frames = selection_frames(selection, node->location);
            while (frames.count--)
                draft = child_of(builder, draft, name_of(builder, &frames.items[frames.count]));
            draft_of_node[i] = draft;
            struct weight self = selection_self(selection, i);
            if (last && self.samples > 0)
                draft = child_of(builder, draft, last);
            weight_add(&builder->drafts.items[draft].self, self);
        }
    }
}

static int compare_drafts(const void *left, const void *right, void *drafts)
{
    const struct draft_name *a = (struct draft_name *)drafts + *(const uint32_t *)left;
    const struct draft_name *b = (struct draft_name *)drafts + *(const uint32_t *)right;
    return a->parent != b->parent ? COMPARE(a->parent, b->parent) : strcmp(a->name, b->name);
}

static name_tree in_preorder(struct draft_name *drafts, uint32_t count)
{
    /* Sorted by parent, so that siblings are neighbours. Place 0 stands for "no child". */
    uint32_t *order = xcalloc((size_t)count + 1, sizeof *order);
    for (uint32_t i = 1; i < count; i++)
        order[i] = i;
    qsort_r(order + 1, count - 1, sizeof *order, compare_drafts, drafts);
    for (uint32_t place = count - 1; place > 0; place--)
        drafts[drafts[order[place]].parent].first_child = place;

    name_tree tree = {0};
    AUTO_FREE u32_vec path = {0}; /* the place to visit next at each depth */
    vec_reserve(&tree, count);
    vec_push(&path, drafts[0].first_child);
    while (path.count) {
        uint32_t place = vec_last(&path);
        if (!place) {
            path.count--;
            continue;
        }
        const struct draft_name *draft = &drafts[order[place]];
        bool has_sibling = place + 1 < count && drafts[order[place + 1]].parent == draft->parent;
        vec_last(&path) = has_sibling ? place + 1 : 0;
        vec_push(&tree, (struct name_node){draft->name, (uint32_t)path.count - 1, draft->self});
        vec_push(&path, draft->first_child);
    }
    free(order);
    return tree;
}

name_tree name_tree_build(const struct selection *selection)
{
    struct name_tree_builder builder = {0};
    vec_resize(&builder.drafts, 1);
    add_stacks(&builder, selection);
    edge_map_free(&builder.children);
    name_map_free(&builder.names);
    name_tree tree = in_preorder(builder.drafts.items, (uint32_t)builder.drafts.count);
    vec_free(&builder.drafts);
    return tree;
}
