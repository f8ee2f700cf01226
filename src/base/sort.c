/* A radix sort of words that each hold the top of a key and an item's index. The items then move
 * once, and `compare` settles those whose words do not differ enough. */
#include "base/sort.h"

enum { FEW_ITEMS = 200, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, INDEX_BITS = 32 };

/* Returns how many bits above the index they have. */
static unsigned pack_keys(uint64_t *keys, size_t count)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, keys[i]);
        most = MAX(most, keys[i]);
    }
    unsigned bits = 64 - (unsigned)__builtin_clzll((most - least) | 1);
    unsigned kept = MIN(bits, 64U - INDEX_BITS);
    for (size_t i = 0; i < count; i++)
        keys[i] = (keys[i] - least) >> (bits - kept) << INDEX_BITS | i;
    return kept;
}

static void sort_by_digit(const uint64_t *from, uint64_t *to, size_t count, unsigned shift)
{
    uint32_t next[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i] >> shift) % DIGITS]++;
    for (uint32_t digit = 0, start = 0; digit < DIGITS; digit++) {
        start += next[digit];
        next[digit] = start - next[digit];
    }
    for (size_t i = 0; i < count; i++)
        to[next[(from[i] >> shift) % DIGITS]++] = from[i];
}

/* Follows each cycle, so that no second copy of the items is needed. */
static void move_items(char *items, size_t count, size_t size, uint64_t *words)
{
    AUTO_FREE char *held = xmalloc(size);
    for (size_t start = 0; start < count; start++) {
        if ((uint32_t)words[start] == start)
            continue;
        memcpy(held, items + start * size, size);
        for (size_t to = start, from = SIZE_MAX; from != start; to = from) {
            from = (uint32_t)words[to];
            memcpy(items + to * size, from == start ? held : items + from * size, size);
            words[to] += to - from;
        }
    }
}

static void settle_ties(char *items, size_t count, size_t size, const uint64_t *words,
                        int (*compare)(const void *, const void *))
{
    for (size_t first = 0, end; first < count; first = end) {
        bool is_sorted = true;
        for (end = first + 1; end < count && !((words[first] ^ words[end]) >> INDEX_BITS); end++)
            is_sorted = is_sorted && compare(items + (end - 1) * size, items + end * size) <= 0;
        if (!is_sorted)
            qsort(items + first * size, end - first, size, compare);
    }
}

void sort_by_keys(void *items, size_t count, size_t size, uint64_t *keys,
                  int (*compare)(const void *, const void *))
{
    AUTO_FREE uint64_t *words = keys;
    if (count < FEW_ITEMS || count > UINT32_MAX) {
        if (count > 1)
            qsort(items, count, size, compare);
        return;
    }
    AUTO_FREE uint64_t *spare = xcalloc(count, sizeof *spare);
    for (unsigned bit = 0, bits = pack_keys(words, count); bit < bits; bit += DIGIT_BITS) {
        uint64_t *sorted = spare;
        sort_by_digit(words, sorted, count, INDEX_BITS + bit);
        spare = words;
        words = sorted;
    }
    move_items(items, count, size, words);
    settle_ties(items, count, size, words, compare);
}
