#include "profile/frame_table.h"

struct numbering {
    unsigned keys;
    struct row_key_map by_key;
    struct index_map by_function;
};

static struct row_key key_of(const struct frame *frame, unsigned keys, struct touched touched)
{
    struct row_key key = row_key_of_frame(frame, keys);
    key.touched = touched;
    return key;
}

/* Where the function is the whole key, its address is far cheaper to look up. */
static uint32_t code_of(struct frame_table *table, struct numbering *numbering,
                        const struct frame *frame, struct touched touched)
{
    unsigned keys = numbering->keys;
    bool is_new;
    uint32_t *code =
        (keys & (KEY_SYMBOL | KEY_SRCLINE | KEY_SRCFILE | KEYS_OF_DATA)) == KEY_SYMBOL
            ? index_map_insert(&numbering->by_function, (uintptr_t)frame->function, &is_new)
            : row_key_map_insert(&numbering->by_key, key_of(frame, keys, touched), &is_new);
    if (is_new) {
        *code = (uint32_t)table->codes.count;
        vec_push(&table->codes, (struct frame_code){key_of(frame, keys, touched), NO_SLOT});
    }
    return *code;
}

static void add_location(struct frame_table *table, struct numbering *numbering,
                         const struct selection *selection, location_id location)
{
    struct frame_list frames = selection_frames(selection, location);
    struct touched touched =
        row_key_touched(selection->profile, selection->event, location, numbering->keys);
    frames.count = touched.type ? 1 : frames.count;
    uint32_t first = (uint32_t)table->slots.count;
    table->of_location[location] = (struct slot_range){first, first + frames.count};
    for (uint32_t i = 0; i < frames.count; i++) {
        uint32_t code = code_of(table, numbering, &frames.items[i], touched);
        uint32_t *head = &table->codes.items[code].first_slot;
        vec_push(&table->slots, (struct frame_slot){&frames.items[i], location, code, *head, i == 0,
                                                    i + 1 == frames.count});
        *head = first + i;
    }
}

struct frame_table *frame_table_new(const struct selection *selection, unsigned keys)
{
    struct frame_table *table = xcalloc(1, sizeof *table);
    table->of_location = xcalloc(selection->location_count, sizeof *table->of_location);
    const struct used_location *used = selection->used.items;
    size_t count = selection->used.count;
    struct numbering numbering = {.keys = keys};
    vec_reserve(&table->slots, 2 * count);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(selection->frames[used[MIN(i + 8, count - 1)].location]);
        add_location(table, &numbering, selection, used[i].location);
    }
    row_key_map_free(&numbering.by_key);
    index_map_free(&numbering.by_function);
    return table;
}

void frame_table_free(struct frame_table *table)
{
    vec_free(&table->slots);
    vec_free(&table->codes);
    free(table->of_location);
    free(table);
}
