#include "symbols/names/range_index.h"

#include "base/sort.h"

#define NO_RANGE UINT32_MAX

void range_index_add(range_index *index, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end)
        vec_push(index, (struct indexed_range){start, end, value, NO_RANGE});
}

static int outer_first(const void *left, const void *right)
{
    const struct indexed_range *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(a->value, b->value);
}

static bool is_sorted(const range_index *index)
{
    for (size_t i = 1; i < index->count; i++)
        if (outer_first(&index->items[i - 1], &index->items[i]) > 0)
            return false;
    return true;
}

static uint32_t open_at(const range_index *index, uint32_t from, uint64_t address)
{
    while (from != NO_RANGE && index->items[from].end <= address)
        from = index->items[from].enclosing;
    return from;
}

void range_index_finish(range_index *index)
{
    if (!is_sorted(index))
        vec_sort_by(range, index, range->start, outer_first);
    for (uint32_t i = 0; i < index->count; i++)
        index->items[i].enclosing = i ? open_at(index, i - 1, index->items[i].start) : NO_RANGE;
}

static size_t count_up_to(const range_index *index, uint64_t address)
{
    return vec_bisect(range, index, range->start <= address);
}

const struct indexed_range *range_index_find(const range_index *index, uint64_t address)
{
    size_t count = count_up_to(index, address);
    uint32_t found = count ? open_at(index, count - 1, address) : NO_RANGE;
    return found == NO_RANGE ? NULL : &index->items[found];
}

const struct indexed_range *range_index_after(const range_index *index, uint64_t address)
{
    size_t count = count_up_to(index, address);
    return count < index->count ? &index->items[count] : NULL;
}

const struct indexed_range *range_index_find_greatest(const range_index *index, uint64_t address)
{
    enum { OVERLAPS_MAX = 4096 };
    const struct indexed_range *range = range_index_find(index, address), *best = range;
    for (unsigned i = 0; range && range->enclosing != NO_RANGE && i < OVERLAPS_MAX; i++) {
        range = &index->items[range->enclosing];
        if (address < range->end && range->value > best->value)
            best = range;
    }
    return best;
}
