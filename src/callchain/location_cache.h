/* Numbers the locations that a source's addresses stand for, and keeps with each what unwinding
 * has learnt about it. A known address costs one probe of a small cache. One thread at a time. */
#pragma once

#include "base/map.h"
#include "callchain/batch.h"
#include "callchain/processes.h"
#include "symbols/cfi/cfi.h"

#define NO_LOCATION UINT32_MAX

enum {
    RECENT_ADDRESS_BITS = 14,
    /* Past this many, further addresses outside every mapping share one location. */
    UNMAPPED_LOCATIONS_MAX = 4096,
};

/* Asked about the ends of every frame-pointer chain, so kept apart, in a byte for each location. */
enum cached_trait {
    TRAIT_FRAME_IS_KNOWN = 1,
    TRAIT_LACKS_FRAME_POINTER = 2,
    TRAIT_ROLE_IS_KNOWN = 4,
    TRAIT_IS_ROOT = 8,
};

struct cached_location {
    struct object *object;
    file_off offset;
    const struct cfi_rule *rule; /* NULL until location_cache_rule() is asked */
    bool is_return;
};

struct cached_key {
    uint64_t offset;
    uint32_t object, is_return;
};

MAP_DEFINE(cached_map, struct cached_key, uint32_t);

struct cached_slot {
    uint64_t address;
    uint32_t tag; /* the serial of the address space, doubled, plus one for a return address */
    uint32_t location;
};

struct location_cache {
    struct cached_slot recent[1 << RECENT_ADDRESS_BITS];
    VEC(struct cached_location) all; /* by number */
    VEC(uint8_t) traits;             /* likewise */
    VEC(struct location) fresh;      /* the newest ones; the owner empties it as it likes */
    struct cached_map numbers;
    VEC(struct cfi *) tables; /* by object id */
    struct object_store *objects;
    struct object *unknown;
    size_t unmapped_count;
    enum arch arch;
};

struct location_cache *location_cache_new(struct object_store *objects, enum arch arch);
void location_cache_free(struct location_cache *cache);

static inline struct cached_slot *location_cache_slot(struct location_cache *cache, uint32_t tag,
                                                      run_addr address)
{
    uint64_t hash = (address.v + ((uint64_t)tag << 24)) * 0x9e3779b97f4a7c15;
    return &cache->recent[hash >> (64 - RECENT_ADDRESS_BITS)];
}

/* The location that location_cache_add() gave for the same serial and address, if that is still
 * remembered. */
static inline uint32_t location_cache_recall(struct location_cache *cache, uint32_t serial,
                                             run_addr address, bool is_return)
{
    uint32_t tag = 2 * serial + is_return;
    const struct cached_slot *slot = location_cache_slot(cache, tag, address);
    return slot->address == address.v && slot->tag == tag ? slot->location : NO_LOCATION;
}

/* Finds or adds the location of an address within `mapping`, whose address space has `serial`. A
 * return into a signal trampoline gives a location that is exact, since no call precedes it. */
uint32_t location_cache_add(struct location_cache *cache, uint32_t serial,
                            const struct mapping *mapping, run_addr address, bool is_return);
/* The location in "[unknown]" for an address outside every mapping. */
uint32_t location_cache_add_unmapped(struct location_cache *cache, run_addr address);

struct cfi *location_cache_table(struct location_cache *cache, struct object *object);

static inline const struct cfi_rule *location_cache_rule(struct location_cache *cache,
                                                         uint32_t number)
{
    struct cached_location *location = &cache->all.items[number];
    if (!location->rule)
        location->rule = cfi_rule_at(location_cache_table(cache, location->object),
                                     location->offset, location->is_return);
    return location->rule;
}

void location_cache_learn_frame(struct location_cache *cache, uint32_t number);
void location_cache_learn_role(struct location_cache *cache, uint32_t number);

/* Whether the unwind tables show that the frame pointer is not this frame's own. */
static inline bool location_cache_lacks_frame_pointer(struct location_cache *cache, uint32_t number)
{
    if (!(cache->traits.items[number] & TRAIT_FRAME_IS_KNOWN))
        location_cache_learn_frame(cache, number);
    return cache->traits.items[number] & TRAIT_LACKS_FRAME_POINTER;
}

/* Whether a stack that holds the location is whole. */
static inline bool location_cache_is_root(struct location_cache *cache, uint32_t number)
{
    if (!(cache->traits.items[number] & TRAIT_ROLE_IS_KNOWN))
        location_cache_learn_role(cache, number);
    return cache->traits.items[number] & TRAIT_IS_ROOT;
}
