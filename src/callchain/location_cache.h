/* Numbers the locations that a source's addresses stand for, and keeps with each what unwinding
 * has learnt about it. A known address costs one probe of a small cache. One thread at a time. */
#pragma once

#include "base/map.h"
#include "callchain/batch.h"
#include "callchain/processes.h"
#include "symbols/cfi/cfi.h"

#define SITE_NONE UINT32_MAX

enum {
    SITE_CACHE_BITS = 14,
    /* Past this many, further addresses outside every mapping share one location. */
    UNMAPPED_SITES_MAX = 4096,
};

/* Asked about the ends of every frame-pointer chain, so kept apart, in a byte for each site. */
enum site_trait {
    TRAIT_FRAME_IS_KNOWN = 1,
    TRAIT_LACKS_FRAME_POINTER = 2,
    TRAIT_ROLE_IS_KNOWN = 4,
    TRAIT_IS_ROOT = 8,
};

struct site {
    struct object *object;
    file_off offset;
    const struct cfi_rule *rule; /* NULL until sites_rule() is asked */
    bool is_return;
};

struct site_key {
    uint64_t offset;
    uint32_t object, is_return;
};

MAP_DEFINE(site_map, struct site_key, uint32_t);

struct site_slot {
    uint64_t address;
    uint32_t tag; /* the serial of the address space, doubled, plus one for a return address */
    uint32_t site;
};

struct sites {
    struct site_slot cache[1 << SITE_CACHE_BITS];
    VEC(struct site) all;       /* by number */
    VEC(uint8_t) traits;        /* likewise */
    VEC(struct location) fresh; /* the newest sites; the owner empties it as it likes */
    struct site_map numbers;
    VEC(struct cfi *) tables; /* by object id */
    struct object_store *objects;
    struct object *unknown;
    size_t unmapped_count;
    enum arch arch;
};

struct sites *sites_new(struct object_store *objects, enum arch arch);
void sites_free(struct sites *sites);

static inline struct site_slot *sites_slot(struct sites *sites, uint32_t tag, run_addr address)
{
    uint64_t hash = (address.v + ((uint64_t)tag << 24)) * 0x9e3779b97f4a7c15;
    return &sites->cache[hash >> (64 - SITE_CACHE_BITS)];
}

/* The site that sites_add() gave for the same serial and address, if that is still remembered. */
static inline uint32_t sites_recall(struct sites *sites, uint32_t serial, run_addr address,
                                    bool is_return)
{
    uint32_t tag = 2 * serial + is_return;
    const struct site_slot *slot = sites_slot(sites, tag, address);
    return slot->address == address.v && slot->tag == tag ? slot->site : SITE_NONE;
}

/* Finds or adds the site of an address within `mapping`, whose address space has `serial`. A
 * return into a signal trampoline gives a site that is exact, since no call precedes it. */
uint32_t sites_add(struct sites *sites, uint32_t serial, const struct mapping *mapping,
                   run_addr address, bool is_return);
/* The site in "[unknown]" for an address outside every mapping. */
uint32_t sites_add_unmapped(struct sites *sites, run_addr address);

struct cfi *sites_table(struct sites *sites, struct object *object);

static inline const struct cfi_rule *sites_rule(struct sites *sites, uint32_t number)
{
    struct site *site = &sites->all.items[number];
    if (!site->rule)
        site->rule = cfi_rule_at(sites_table(sites, site->object), site->offset, site->is_return);
    return site->rule;
}

void sites_learn_frame(struct sites *sites, uint32_t number);
void sites_learn_role(struct sites *sites, uint32_t number);

/* Whether the unwind tables show that the frame pointer is not this frame's own. */
static inline bool sites_lacks_frame_pointer(struct sites *sites, uint32_t number)
{
    if (!(sites->traits.items[number] & TRAIT_FRAME_IS_KNOWN))
        sites_learn_frame(sites, number);
    return sites->traits.items[number] & TRAIT_LACKS_FRAME_POINTER;
}

/* Whether a stack that holds the site is whole. */
static inline bool sites_is_root(struct sites *sites, uint32_t number)
{
    if (!(sites->traits.items[number] & TRAIT_ROLE_IS_KNOWN))
        sites_learn_role(sites, number);
    return sites->traits.items[number] & TRAIT_IS_ROOT;
}
