/* Typed growing arrays. Zero is the empty vector; growth moves the items. The macros evaluate the
 * vector more than once. Name a type that crosses functions: typedef VEC(int) int_vec; */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

#include "base/alloc.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(const char *) string_vec; /* the strings are borrowed */

static inline void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
    return xreallocarray(items, *capacity, size);
}

static inline void *vec_resized(void *items, size_t *count, size_t *capacity, size_t wanted,
                                size_t size)
{
    items = vec_grown(items, capacity, wanted, size);
    if (wanted > *count)
        memset((char *)items + *count * size, 0, (wanted - *count) * size);
    *count = wanted;
    return items;
}

static inline void *vec_items_copied(const void *items, size_t count, size_t size)
{
    return count ? memcpy(xreallocarray(NULL, count, size), items, count * size) : NULL;
}

#define vec_reserve(vec, wanted)                                                                   \
    ((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))

/* New items are zero. */
#define vec_resize(vec, wanted)                                                                    \
    ((vec)->items = vec_resized((vec)->items, &(vec)->count, &(vec)->capacity, (wanted),           \
                                sizeof *(vec)->items))

/* Yields a pointer to the new item. */
#define vec_push(vec, ...)                                                                         \
    ({                                                                                             \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        vec_reserve(vec, (vec)->count + 1);                                                        \
        (vec)->items[(vec)->count] = pushed_;                                                      \
        &(vec)->items[(vec)->count++];                                                             \
    })

/* Makes `to`, which owns nothing yet, a copy of `from`. */
#define vec_copy(to, from)                                                                         \
    ((to)->capacity = (to)->count = (from)->count,                                                 \
     (to)->items = vec_items_copied((from)->items, (from)->count, sizeof *(to)->items))

#define vec_last(vec) ((vec)->items[(vec)->count - 1])

#define vec_remove(vec, index)                                                                     \
    memmove((vec)->items + (index), (vec)->items + (index) + 1,                                    \
            (--(vec)->count - (index)) * sizeof *(vec)->items)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define vec_free(vec)                                                                              \
    (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* `item` points at each element in turn. The vector must not grow meanwhile. */
#define vec_each(item, vec) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                       \
    for (__typeof__(&*(vec)->items) item = (vec)->items;                                           \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* In these, `test` is an expression about the element that `item` points at. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

#define vec_any(item, vec, test)                                                                   \
    ({                                                                                             \
        bool found_ = false;                                                                       \
        vec_each (item, vec)                                                                       \
            if ((found_ = (test)))                                                                 \
                break;                                                                             \
        found_;                                                                                    \
    })

#define vec_has(vec, wanted) vec_any(held_, vec, *held_ == (wanted))

/* Removes the elements that fail the test, and leaves the others in order. */
#define vec_keep_if(item, vec, test)                                                               \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        vec_each (item, vec)                                                                       \
            if (test)                                                                              \
                (vec)->items[kept_++] = *item;                                                     \
        (vec)->count = kept_;                                                                      \
    } while (0)

/* How many elements pass the test, by binary search: those that do must all come first. */
#define vec_bisect(item, vec, test)                                                                \
    ({                                                                                             \
        size_t low_ = 0, high_ = (vec)->count;                                                     \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            __typeof__(&*(vec)->items) item = &(vec)->items[middle_];                              \
            (test) ? (low_ = middle_ + 1) : (high_ = middle_);                                     \
        }                                                                                          \
        low_;                                                                                      \
    })
/* NOLINTEND(bugprone-macro-parentheses) */

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_u64(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
