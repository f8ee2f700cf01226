/* Typed hash maps. Zero is the empty map. Keys are hashed and compared as bytes, so they must
 * have no padding; key a string by its interned pointer. Growth and removal move the values.
 *
 * MAP_DEFINE(name, key, value) makes `struct name` and:
 *   value *name_find(map, key)          NULL if absent
 *   value *name_insert(map, key, &new)  a new value is zero; `new` may be NULL
 *   name_home(map, key)                 where a search of a map with entries starts, to prefetch
 *   name_remove(map, key), name_clear(map), name_free(map)
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
    hash *= 0xd6e8feb86659fd93;
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        if (length - at >= 8)
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, length - at);
        hash = hash_mix(hash, word);
    }
    return hash;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MAP_FUNCTION static inline __attribute__((unused))
#define MAP_DEFINE(name, key_type, value_type)                                                     \
    struct name##_slot {                                                                           \
        key_type key;                                                                              \
        value_type value;                                                                          \
        bool used;                                                                                 \
    };                                                                                             \
    struct name {                                                                                  \
        struct name##_slot *slots;                                                                 \
        size_t count, capacity; /* a power of two */                                               \
    };                                                                                             \
    MAP_FUNCTION struct name##_slot *name##_probe(const struct name *map, key_type key)            \
    {                                                                                              \
        for (size_t at = hash_bytes(&key, sizeof key);; at++) {                                    \
            struct name##_slot *slot = &map->slots[at & (map->capacity - 1)];                      \
            if (!slot->used || !memcmp(&slot->key, &key, sizeof key))                              \
                return slot;                                                                       \
        }                                                                                          \
    }                                                                                              \
    MAP_FUNCTION struct name##_slot *name##_home(const struct name *map, key_type key)             \
    {                                                                                              \
        return &map->slots[hash_bytes(&key, sizeof key) & (map->capacity - 1)];                    \
    }                                                                                              \
    MAP_FUNCTION value_type *name##_find(const struct name *map, key_type key)                     \
    {                                                                                              \
        struct name##_slot *slot = map->count ? name##_probe(map, key) : NULL;                     \
        return slot && slot->used ? &slot->value : NULL;                                           \
    }                                                                                              \
    MAP_FUNCTION void name##_grow(struct name *map)                                                \
    {                                                                                              \
        struct name old = *map;                                                                    \
        map->capacity = old.capacity ? 2 * old.capacity : 16;                                      \
        map->slots = xcalloc(map->capacity, sizeof *map->slots);                                   \
        map_each (slot, &old)                                                                      \
            *name##_probe(map, slot->key) = *slot;                                                 \
        free(old.slots);                                                                           \
    }                                                                                              \
    MAP_FUNCTION value_type *name##_insert(struct name *map, key_type key, bool *is_new)           \
    {                                                                                              \
        if (map->count >= map->capacity - map->capacity / 4)                                       \
            name##_grow(map);                                                                      \
        struct name##_slot *slot = name##_probe(map, key);                                         \
        if (is_new)                                                                                \
            *is_new = !slot->used;                                                                 \
        if (!slot->used) {                                                                         \
            *slot = (struct name##_slot){.key = key, .used = true};                                \
            map->count++;                                                                          \
        }                                                                                          \
        return &slot->value;                                                                       \
    }                                                                                              \
    MAP_FUNCTION void name##_remove(struct name *map, key_type key)                                \
    {                                                                                              \
        if (!name##_find(map, key))                                                                \
            return;                                                                                \
        struct name##_slot *slot = name##_probe(map, key);                                         \
        slot->used = false;                                                                        \
        map->count--;                                                                              \
        /* The rest of the run may have probed past the hole, so place it again. */                \
        for (size_t at = (size_t)(slot - map->slots) + 1;; at++) {                                 \
            slot = &map->slots[at & (map->capacity - 1)];                                          \
            if (!slot->used)                                                                       \
                return;                                                                            \
            struct name##_slot moved = *slot;                                                      \
            slot->used = false;                                                                    \
            *name##_probe(map, moved.key) = moved;                                                 \
        }                                                                                          \
    }                                                                                              \
    MAP_FUNCTION void name##_clear(struct name *map)                                               \
    {                                                                                              \
        if (map->count)                                                                            \
            memset(map->slots, 0, map->capacity * sizeof *map->slots);                             \
        map->count = 0;                                                                            \
    }                                                                                              \
    MAP_FUNCTION void name##_free(struct name *map)                                                \
    {                                                                                              \
        free(map->slots);                                                                          \
        *map = (struct name){0};                                                                   \
    }                                                                                              \
    struct name

/* `slot` points at each entry (slot->key, slot->value), in no set order. */
#define map_each(slot, map)                                                                        \
    for (__typeof__(&*(map)->slots) slot = (map)->slots;                                           \
         slot && slot < (map)->slots + (map)->capacity; slot++)                                    \
        if (slot->used)
/* NOLINTEND(bugprone-macro-parentheses) */

MAP_DEFINE(index_map, uint64_t, uint32_t);

/* Uses the map as a set. Returns whether `key` is new to it. */
static inline bool set_add(struct index_map *set, uint64_t key)
{
    bool is_new;
    index_map_insert(set, key, &is_new);
    return is_new;
}
