#include "callchain/location_cache.h"

#include "callchain/guess/calls.h"
#include "callchain/guess/guess.h"
#include "symbols/cfi/rules.h"
#include "symbols/jit/generated.h"
#include "symbols/jit/jit_dump.h"

struct location_cache *location_cache_new(struct object_store *objects, enum arch arch)
{
    struct location_cache *cache = xcalloc(1, sizeof *cache);
    cache->objects = objects;
    cache->arch = arch;
    cache->unmapped_limit = UNMAPPED_LOCATIONS_MAX;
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
    arena_free(&cache->guesses);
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

static bool follows_no_call(struct location_cache *cache, struct object *object, file_off offset)
{
    elf_addr address, callee;
    return cfi_plain_code_at(location_cache_table(cache, object), offset, true, &address) &&
           !call_ends_at(object, cfi_arch_of(cache->arch), address, &callee);
}

static bool is_planted(struct location_cache *cache, const struct location *place)
{
    if (!follows_no_call(cache, place->object, place->offset))
        return false;
    const struct cfi_arch *arch = cfi_arch_of(cache->arch);
    const struct cfi_rule *rule =
        cfi_rule_at(location_cache_table(cache, place->object), place->offset, false);
    bool has_no_frame = rule->kind == CFI_STEP && rule->cfa.kind == CFI_REGISTER &&
                        rule->cfa.base == arch->sp &&
                        rule->cfa.offset == (arch->link == arch->pc ? 8 : 0);
    return has_no_frame || rule->kind == CFI_OUTERMOST;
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
        if (rule && is_planted(cache, &place)) {
            place.is_return = false;
            rule = &cfi_outermost_rule;
        }
        number = add_location(cache, &place);
        cache->all.items[number].rule = rule == &cfi_unknown_rule ? NULL : rule;
        cache->all.items[number].is_planted = key.is_return && !place.is_return;
    }
    return *cached_map_insert(&cache->numbers, key, NULL) = number;
}

static struct location place_in(const struct mapping *mapping, run_addr address, bool is_return)
{
    return (struct location){
        .object = mapping->object,
        .offset = mapping_offset(mapping, address),
        .is_return = is_return,
        .address = address,
        .mapping_start = mapping->start,
        .mapping_end = mapping->end,
    };
}

uint32_t location_cache_add(struct location_cache *cache, uint32_t serial,
                            const struct mapping *mapping, run_addr address, bool is_return)
{
    uint32_t number = number_of(cache, place_in(mapping, address, is_return));
    uint32_t tag = 2 * serial + is_return;
    *location_cache_slot(cache, tag, address) = (struct cached_slot){address.v, tag, number};
    return number;
}

uint32_t location_cache_add_at(struct location_cache *cache, const struct mapping *mapping,
                               run_addr address, bool is_return, uint64_t time)
{
    struct location place = place_in(mapping, address, is_return);
    place.offset =
        jit_dump_offset(object_jit_dump(mapping->object), (run_addr){address.v - is_return}, time);
    place.offset.v += is_return;
    return number_of(cache, place);
}

uint32_t location_cache_add_unmapped(struct location_cache *cache, run_addr address)
{
    if (!cache->unknown)
        cache->unknown = object_store_get(
            cache->objects, &(struct object_key){.kind = OBJECT_UNKNOWN, .path = "[unknown]"});
    struct cached_key key = {address.v, cache->unknown->id, false};
    if (!cached_map_find(&cache->numbers, key) && ++cache->unmapped_count > cache->unmapped_limit)
        address.v = 0;
    return number_of(
        cache,
        (struct location){.object = cache->unknown, .offset = {address.v}, .address = address});
}

struct met_location location_cache_fresh(const struct location_cache *cache, size_t index)
{
    size_t number = cache->all.count - cache->fresh.count + index;
    return (struct met_location){cache->fresh.items[index], cache->all.items[number].is_planted};
}

uint32_t location_cache_adopt(struct location_cache *cache, const struct met_location *met)
{
    const struct location *place = &met->place;
    if (!place->mapping_end.v)
        return location_cache_add_unmapped(cache, place->address);
    struct cached_key key = {place->offset.v, place->object->id,
                             place->is_return || met->is_planted};
    bool is_new;
    uint32_t *number = cached_map_insert(&cache->numbers, key, &is_new);
    if (is_new) {
        *number = add_location(cache, place);
        cache->all.items[*number].is_planted = met->is_planted;
        cache->all.items[*number].rule = met->is_planted ? &cfi_outermost_rule : NULL;
    }
    return *number;
}

void location_cache_move_fresh(struct location_cache *cache, struct batch *batch)
{
    vec_each (place, &cache->fresh)
        vec_push(&batch->locations, *place);
    cache->fresh.count = 0;
}

bool location_cache_code(struct location_cache *cache, uint32_t number, elf_addr *out)
{
    const struct cached_location *location = &cache->all.items[number];
    return cfi_plain_code_at(location_cache_table(cache, location->object), location->offset,
                             location->is_return, out);
}

/* A dump's code shows whether a leaf has set up its frame yet. Its callers are left by their frame
 * pointers, since generated code often pops its own arguments. */
static const struct cfi_rule *rule_from_dump(struct location_cache *cache,
                                             const struct cached_location *location)
{
    const struct cfi_arch *arch = cfi_arch_of(cache->arch);
    elf_addr address;
    if (!arch || location->is_return ||
        !object_offset_to_elf(location->object, location->offset, &address))
        return &cfi_unknown_rule;
    const struct cfi_rule *rule =
        guess_rule(&cache->guesses, location->object, arch, address, false);
    return rule->kind == CFI_STEP && !rule->has_frame_pointer ? rule : &cfi_unknown_rule;
}

void location_cache_learn_rule(struct location_cache *cache, uint32_t number)
{
    struct cached_location *location = &cache->all.items[number];
    location->rule = cfi_rule_at(location_cache_table(cache, location->object), location->offset,
                                 location->is_return);
    elf_addr address;
    if (object_jit_dump(location->object))
        location->rule = rule_from_dump(cache, location);
    else if (location->rule == &cfi_unknown_rule && location_cache_code(cache, number, &address))
        location->rule = guess_rule(&cache->guesses, location->object, cfi_arch_of(cache->arch),
                                    address, location->is_return);
}

static bool find_trait(struct location_cache *cache, uint32_t number, enum trait trait)
{
    const struct cached_location *location = &cache->all.items[number];
    const struct cfi_rule *rule = location_cache_rule(cache, number);
    const struct cfi_arch *arch = cfi_arch_of(cache->arch);
    struct object *object = location->object;
    elf_addr address, callee;
    switch (trait) {
    case TRAIT_LACKS_FRAME_POINTER:
        return rule->kind != CFI_UNKNOWN && !rule->has_frame_pointer;
    case TRAIT_IS_ROOT:
        return rule->kind == CFI_OUTERMOST || cfi_is_root(location_cache_table(cache, object),
                                                          location->offset, location->is_return);
    case TRAIT_IS_NO_RETURN:
        return !rule->is_signal_return && follows_no_call(cache, object, location->offset);
    case TRAIT_CALLS_OWN_OBJECT:
        return location->is_return && rule->kind == CFI_STEP && !rule->is_guess &&
               location_cache_code(cache, number, &address) &&
               call_ends_at(object, arch, address, &callee) && callee.v &&
               !guess_may_jump_away(object, arch, callee);
    default:
        return location_cache_code(cache, number, &address) &&
               clone_ends_near(object, arch, address);
    }
}

void location_cache_learn_trait(struct location_cache *cache, uint32_t number, enum trait trait)
{
    cache->traits.items[number] |= (1 << TRAIT_COUNT | find_trait(cache, number, trait)) << trait;
}
