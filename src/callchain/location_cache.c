#include "callchain/location_cache.h"

struct location_cache *location_cache_new(struct object_store *objects, enum arch arch)
{
    struct location_cache *cache = xcalloc(1, sizeof *cache);
    cache->objects = objects;
    cache->arch = arch;
    return cache;
}

void location_cache_free(struct location_cache *cache)
{
    vec_each (table, &cache->tables)
        if (*table)
            cfi_close(*table);
    vec_free(&cache->tables);
    vec_free(&cache->all);
    vec_free(&cache->traits);
    vec_free(&cache->fresh);
    cached_map_free(&cache->numbers);
    free(cache);
}

struct cfi *location_cache_table(struct location_cache *cache, struct object *object)
{
    if (object->id >= cache->tables.count)
        vec_resize(&cache->tables, object->id + (size_t)1);
    struct cfi **table = &cache->tables.items[object->id];
    if (!*table)
        *table = cfi_open(object, cache->arch);
    return *table;
}

static uint32_t add_location(struct location_cache *cache, const struct location *place)
{
    vec_push(&cache->fresh, *place);
    vec_push(&cache->traits, 0);
    vec_push(&cache->all,
             {.object = place->object, .offset = place->offset, .is_return = place->is_return});
    return (uint32_t)cache->all.count - 1;
}

static uint32_t number_of(struct location_cache *cache, struct location place)
{
    struct cached_key key = {place.offset.v, place.object->id, place.is_return};
    const uint32_t *known = cached_map_find(&cache->numbers, key);
    if (known)
        return *known;
    const struct cfi_rule *rule = NULL;
    if (place.is_return)
        rule = cfi_rule_at(location_cache_table(cache, place.object), place.offset, true);
    uint32_t number;
    if (rule && rule->is_signal_return) {
        place.is_return = false;
        number = number_of(cache, place);
    } else {
        number = add_location(cache, &place);
        cache->all.items[number].rule = rule;
    }
    return *cached_map_insert(&cache->numbers, key, NULL) = number;
}

uint32_t location_cache_add(struct location_cache *cache, uint32_t serial,
                            const struct mapping *mapping, run_addr address, bool is_return)
{
    struct location place = {
        .object = mapping->object,
        .offset = mapping_offset(mapping, address),
        .is_return = is_return,
        .address = address,
        .mapping_start = mapping->start,
        .mapping_end = mapping->end,
    };
    uint32_t number = number_of(cache, place), tag = 2 * serial + is_return;
    *location_cache_slot(cache, tag, address) = (struct cached_slot){address.v, tag, number};
    return number;
}

uint32_t location_cache_add_unmapped(struct location_cache *cache, run_addr address)
{
    if (!cache->unknown)
        cache->unknown = object_store_get(
            cache->objects, &(struct object_key){.kind = OBJECT_UNKNOWN, .path = "[unknown]"});
    struct cached_key key = {address.v, cache->unknown->id, false};
    if (!cached_map_find(&cache->numbers, key) && ++cache->unmapped_count > UNMAPPED_LOCATIONS_MAX)
        address.v = 0;
    return number_of(
        cache,
        (struct location){.object = cache->unknown, .offset = {address.v}, .address = address});
}

void location_cache_learn_frame(struct location_cache *cache, uint32_t number)
{
    const struct cfi_rule *rule = location_cache_rule(cache, number);
    bool lacks = rule->kind != CFI_UNKNOWN && !rule->has_frame_pointer;
    cache->traits.items[number] |= TRAIT_FRAME_IS_KNOWN | (lacks ? TRAIT_LACKS_FRAME_POINTER : 0);
}

void location_cache_learn_role(struct location_cache *cache, uint32_t number)
{
    const struct cached_location *location = &cache->all.items[number];
    bool is_root = location_cache_rule(cache, number)->kind == CFI_OUTERMOST ||
                   cfi_is_root(location_cache_table(cache, location->object), location->offset,
                               location->is_return);
    cache->traits.items[number] |= TRAIT_ROLE_IS_KNOWN | (is_root ? TRAIT_IS_ROOT : 0);
}
