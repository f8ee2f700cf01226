#include "callchain/stacks.h"

#include "base/map.h"

static stack_id *slot_for(const struct stacks *stacks, struct stack_node wanted)
{
    for (size_t at = hash_bytes(&wanted, sizeof wanted);; at++) {
        stack_id *slot = &stacks->table[at & (stacks->table_size - 1)];
        if (*slot == STACK_ROOT || !memcmp(&stacks->nodes.items[*slot], &wanted, sizeof wanted))
            return slot;
    }
}

void stacks_index(struct stacks *stacks)
{
    enum { AHEAD = 16 };
    const struct stack_node *nodes = stacks->nodes.items;
    size_t count = stacks->nodes.count, size = 1024;
    while (count > size / 2)
        size *= 2;
    free(stacks->table);
    stacks->table = xcalloc(size, sizeof *stacks->table);
    stacks->table_size = size;
    for (stack_id id = 1; id < count; id++) {
        const struct stack_node *coming = &nodes[MIN((size_t)id + AHEAD, count - 1)];
        __builtin_prefetch(&stacks->table[hash_bytes(coming, sizeof *coming) & (size - 1)], 1);
        size_t at = hash_bytes(&nodes[id], sizeof *nodes);
        while (stacks->table[at & (size - 1)] != STACK_ROOT)
            at++;
        stacks->table[at & (size - 1)] = id;
    }
}

void stacks_init(struct stacks *stacks)
{
    *stacks = (struct stacks){0};
    vec_resize(&stacks->nodes, 1);
    stacks_index(stacks);
}

void stacks_free(struct stacks *stacks)
{
    vec_free(&stacks->nodes);
    free(stacks->table);
}

stack_id stacks_child(struct stacks *stacks, stack_id parent, location_id location)
{
    struct stack_node wanted = {parent, location};
    stack_id *slot = slot_for(stacks, wanted);
    if (*slot != STACK_ROOT)
        return *slot;
    stack_id id = *slot = (stack_id)stacks->nodes.count;
    vec_push(&stacks->nodes, wanted);
    if (stacks->nodes.count > stacks->table_size / 2)
        stacks_index(stacks);
    return id;
}

stack_id stacks_intern(struct stacks *stacks, const location_id *frames, size_t depth)
{
    stack_id id = STACK_ROOT;
    while (depth--)
        id = stacks_child(stacks, id, frames[depth]);
    return id;
}

/* A request on its way down from the root. */
struct descent {
    struct stack_request *request;
    const location_id *next; /* just above the frame to look up */
    const stack_id *home;    /* the first slot to try for that frame */
};

static size_t count_shared_frames(const struct stack_request *a, const struct stack_request *b)
{
    size_t shared = 0, comparable = MIN(a->depth, b->depth);
    while (shared < comparable &&
           a->frames[a->depth - 1 - shared] == b->frames[b->depth - 1 - shared])
        shared++;
    return shared;
}

/* A lookup is two cache misses, one after the other, and needs the answer of the one before. So
 * the stacks go down a level together, and the misses of all of them overlap. */
static void descend(struct stacks *stacks, struct descent *descents, size_t count)
{
    for (struct descent *each = descents; each < descents + count; each++) {
        struct stack_node wanted = {each->request->id, *--each->next};
        each->home = &stacks->table[hash_bytes(&wanted, sizeof wanted) & (stacks->table_size - 1)];
        __builtin_prefetch(each->home);
    }
    for (struct descent *each = descents; each < descents + count; each++)
        __builtin_prefetch(&stacks->nodes.items[*each->home]);
    for (struct descent *each = descents; each < descents + count; each++)
        each->request->id = stacks_child(stacks, each->request->id, *each->next);
}

void stacks_intern_many(struct stacks *stacks, struct stack_request *requests, size_t count)
{
    /* Neighbouring samples mostly share their outer frames, which only the first looks up. */
    size_t shared[STACKS_AT_ONCE], going[STACKS_AT_ONCE], going_count = 0;
    for (size_t i = 0; i < count; i++) {
        shared[i] = i ? count_shared_frames(&requests[i - 1], &requests[i]) : 0;
        requests[i].id = STACK_ROOT;
        going[going_count] = i;
        going_count += requests[i].depth > 0;
    }
    for (size_t level = 0; going_count; level++) {
        struct descent descents[STACKS_AT_ONCE];
        size_t descending = 0, kept = 0;
        for (const size_t *i = going; i < going + going_count; i++) {
            struct stack_request *request = &requests[*i];
            descents[descending] =
                (struct descent){request, request->frames + request->depth - level, NULL};
            descending += level >= shared[*i];
        }
        descend(stacks, descents, descending);
        for (size_t at = 0; at < going_count; at++) {
            size_t i = going[kept] = going[at];
            requests[i].id = requests[i - (level < shared[i])].id;
            kept += level + 1 < requests[i].depth;
        }
        going_count = kept;
    }
}
