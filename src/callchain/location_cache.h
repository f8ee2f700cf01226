/* Numbers the locations that a source's addresses stand for, and keeps with each what unwinding
 * has learnt about it. A known address costs one probe of a small cache. One thread at a time. */
#pragma once

#include "base/arena.h"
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

/* What the code at a location shows. Each is worked out when it is first asked for. */
enum trait {
    TRAIT_LACKS_FRAME_POINTER, /* so the next link of a chain is not its caller */
    TRAIT_IS_ROOT,             /* a stack that holds it is whole */
    TRAIT_IS_NO_RETURN,        /* it was taken for a return address, but follows no call */
    TRAIT_CALLS_OWN_OBJECT,    /* a return address whose callee cannot be another object's code */
    TRAIT_FOLLOWS_CLONE,       /* a new thread may begin here */
    TRAIT_COUNT,
};

struct cached_location {
    struct object *object;
    file_off offset;
    const struct cfi_rule *rule; /* NULL until location_cache_rule() is asked */
    bool is_return;
    bool is_planted; /* it stood where a return address would */
};

/* A location on its way from one cache to another. */
struct met_location {
    struct location place;
    bool is_planted;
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
    VEC(uint16_t) traits;       /* likewise; a bit for each, and above those whether it is known */
    VEC(struct location) fresh; /* the newest ones; the owner empties it as it likes */
    struct cached_map numbers;
    VEC(struct cfi *) tables; /* by object id */
    struct object_store *objects;
    struct object *unknown;
    size_t unmapped_count, unmapped_limit;
    enum arch arch;
    struct arena guesses;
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
 * return into a signal trampoline gives a location that is exact, since no call precedes it. So
 * does one to a function's first byte, which was planted where a fiber's stack begins, and its rule
 * is CFI_OUTERMOST. */
uint32_t location_cache_add(struct location_cache *cache, uint32_t serial,
                            const struct mapping *mapping, run_addr address, bool is_return);
/* The same for generated code that has a dump, where it depends on the time and so is not recalled.
 */
uint32_t location_cache_add_at(struct location_cache *cache, const struct mapping *mapping,
                               run_addr address, bool is_return, uint64_t time);
/* The location in "[unknown]" for an address outside every mapping. */
uint32_t location_cache_add_unmapped(struct location_cache *cache, run_addr address);

/* By its index in `fresh`. */
struct met_location location_cache_fresh(const struct location_cache *cache, size_t index);
/* The number that it would have got if this cache had met it. Reads no tables. */
uint32_t location_cache_adopt(struct location_cache *cache, const struct met_location *met);
void location_cache_move_fresh(struct location_cache *cache, struct batch *batch);

struct cfi *location_cache_table(struct location_cache *cache, struct object *object);

/* False unless the location's instructions can be read. */
bool location_cache_code(struct location_cache *cache, uint32_t number, elf_addr *out);

void location_cache_learn_rule(struct location_cache *cache, uint32_t number);
void location_cache_learn_trait(struct location_cache *cache, uint32_t number, enum trait trait);

/* From the object's tables, or else from its instructions. */
static inline const struct cfi_rule *location_cache_rule(struct location_cache *cache,
                                                         uint32_t number)
{
    if (!cache->all.items[number].rule)
        location_cache_learn_rule(cache, number);
    return cache->all.items[number].rule;
}

static inline bool location_cache_has(struct location_cache *cache, uint32_t number,
                                      enum trait trait)
{
    if (!(cache->traits.items[number] >> (TRAIT_COUNT + trait) & 1))
        location_cache_learn_trait(cache, number, trait);
    return cache->traits.items[number] >> trait & 1;
}
