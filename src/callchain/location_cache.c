#include "callchain/location_cache.h"

struct sites *sites_new(struct object_store *objects, enum arch arch)
{
    struct sites *sites = xcalloc(1, sizeof *sites);
    sites->objects = objects;
    sites->arch = arch;
    return sites;
}

void sites_free(struct sites *sites)
{
    vec_each (table, &sites->tables)
        if (*table)
            cfi_close(*table);
    vec_free(&sites->tables);
    vec_free(&sites->all);
    vec_free(&sites->traits);
    vec_free(&sites->fresh);
    site_map_free(&sites->numbers);
    free(sites);
}

struct cfi *sites_table(struct sites *sites, struct object *object)
{
    if (object->id >= sites->tables.count)
        vec_resize(&sites->tables, object->id + (size_t)1);
    struct cfi **table = &sites->tables.items[object->id];
    if (!*table)
        *table = cfi_open(object, sites->arch);
    return *table;
}

static uint32_t add_site(struct sites *sites, const struct location *place)
{
    vec_push(&sites->fresh, *place);
    vec_push(&sites->traits, 0);
    vec_push(&sites->all,
             {.object = place->object, .offset = place->offset, .is_return = place->is_return});
    return (uint32_t)sites->all.count - 1;
}

static uint32_t number_of(struct sites *sites, struct location place)
{
    struct site_key key = {place.offset.v, place.object->id, place.is_return};
    const uint32_t *known = site_map_find(&sites->numbers, key);
    if (known)
        return *known;
    const struct cfi_rule *rule = NULL;
    if (place.is_return)
        rule = cfi_rule_at(sites_table(sites, place.object), place.offset, true);
    uint32_t number;
    if (rule && rule->is_signal_return) {
        place.is_return = false;
        number = number_of(sites, place);
    } else {
        number = add_site(sites, &place);
        sites->all.items[number].rule = rule;
    }
    return *site_map_insert(&sites->numbers, key, NULL) = number;
}

uint32_t sites_add(struct sites *sites, uint32_t serial, const struct mapping *mapping,
                   run_addr address, bool is_return)
{
    struct location place = {
        .object = mapping->object,
        .offset = mapping_offset(mapping, address),
        .is_return = is_return,
        .address = address,
        .mapping_start = mapping->start,
        .mapping_end = mapping->end,
    };
    uint32_t number = number_of(sites, place), tag = 2 * serial + is_return;
    *sites_slot(sites, tag, address) = (struct site_slot){address.v, tag, number};
    return number;
}

uint32_t sites_add_unmapped(struct sites *sites, run_addr address)
{
    if (!sites->unknown)
        sites->unknown = object_store_get(
            sites->objects, &(struct object_key){.kind = OBJECT_UNKNOWN, .path = "[unknown]"});
    struct site_key key = {address.v, sites->unknown->id, false};
    if (!site_map_find(&sites->numbers, key) && ++sites->unmapped_count > UNMAPPED_SITES_MAX)
        address.v = 0;
    return number_of(
        sites,
        (struct location){.object = sites->unknown, .offset = {address.v}, .address = address});
}

void sites_learn_frame(struct sites *sites, uint32_t number)
{
    const struct cfi_rule *rule = sites_rule(sites, number);
    bool lacks = rule->kind != CFI_UNKNOWN && !rule->has_frame_pointer;
    sites->traits.items[number] |= TRAIT_FRAME_IS_KNOWN | (lacks ? TRAIT_LACKS_FRAME_POINTER : 0);
}

void sites_learn_role(struct sites *sites, uint32_t number)
{
    const struct site *site = &sites->all.items[number];
    bool is_root = sites_rule(sites, number)->kind == CFI_OUTERMOST ||
                   cfi_is_root(sites_table(sites, site->object), site->offset, site->is_return);
    sites->traits.items[number] |= TRAIT_ROLE_IS_KNOWN | (is_root ? TRAIT_IS_ROOT : 0);
}
