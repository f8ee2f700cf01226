/* Sorting long vectors whose order is mostly decided by a number, such as an address. */
#pragma once

#include "base/vec.h"

/* Takes over `keys`, which came from malloc() and has one for each item. */
void sort_by_keys(void *items, size_t count, size_t size, uint64_t *keys,
                  int (*compare)(const void *, const void *));

/* As vec_sort(), but several times faster. `key` is an expression about the element that `item`
 * points at, and `compare` must put elements with a lower key first. */
#define vec_sort_by(item, vec, key, compare)                                                       \
    do {                                                                                           \
        uint64_t *keys_ = xreallocarray(NULL, (vec)->count, sizeof *keys_), *next_ = keys_;        \
        vec_each (item, vec)                                                                       \
            *next_++ = (key);                                                                      \
        sort_by_keys((void *)(vec)->items, (size_t)(next_ - keys_), sizeof *(vec)->items, keys_,   \
                     compare);                                                                     \
    } while (0)
