/* Labels the targets of jumps, and gives the shorter jumps lanes in the gutter. */
#include "annotate/listing_steps.h"

/* An arrow that is far longer than a screen joins nothing that the eye can follow. */
enum { ARROW_SPAN_MAX = 48 };

struct arrow {
    uint32_t from, top, bottom;
};

/* Back edges come first, since they are what makes loops; then the shortest. */
static int compare_arrows(const void *left, const void *right)
{
    const struct arrow *a = left, *b = right;
    int order = COMPARE(b->from == b->bottom, a->from == a->bottom);
    if (!order)
        order = COMPARE(a->bottom - a->top, b->bottom - b->top);
    return order ? order : COMPARE(a->from, b->from);
}

static bool claim_lane(struct listing *listing, const struct arrow *arrow, unsigned lane)
{
    struct listing_instruction *instructions = listing->instructions.items;
    for (uint32_t i = arrow->top; i <= arrow->bottom; i++)
        if (instructions[i].arrows[lane] != ARROW_NONE)
            return false;
    for (uint32_t i = arrow->top; i <= arrow->bottom; i++)
        instructions[i].arrows[lane] = i == arrow->top      ? ARROW_TOP
                                       : i == arrow->bottom ? ARROW_BOTTOM
                                                            : ARROW_THROUGH;
    instructions[arrow->from].has_arrow = true;
    listing->lane_count = MAX(listing->lane_count, lane + 1);
    return true;
}

void listing_draw_arrows(struct listing *listing)
{
    struct listing_instruction *instructions = listing->instructions.items;
    AUTO_FREE VEC(struct arrow) arrows = {0};
    for (uint32_t from = 0; from < listing->instructions.count; from++) {
        uint32_t to = instructions[from].jump;
        if (to == NO_INDEX)
            continue;
        instructions[to].label = 1;
        struct arrow arrow = {from, MIN(from, to), MAX(from, to)};
        const struct listing_part *parts = listing->parts.items;
        bool is_near = parts[instructions[from].part].base.v == parts[instructions[to].part].base.v;
        if (from != to && is_near && arrow.bottom - arrow.top <= ARROW_SPAN_MAX)
            vec_push(&arrows, arrow);
    }
    vec_each (instruction, &listing->instructions)
        if (instruction->label)
            instruction->label = ++listing->label_count;

    vec_sort(&arrows, compare_arrows);
    vec_each (arrow, &arrows)
        for (unsigned lane = 0; lane < ARROW_LANES && !claim_lane(listing, arrow, lane); lane++)
            continue;
}
