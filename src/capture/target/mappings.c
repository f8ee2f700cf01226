#include "capture/target/mappings.h"

#include "base/clock.h"

#define STALE_NS (50 * NS_PER_MS)

enum { REST_PER_WORK = 50 };

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct known_mapping *mapping = item;
    return address < mapping->start ? -1 : address - mapping->start >= mapping->length;
}

static const struct known_mapping *find(const struct known_mappings *known, uint64_t address)
{
    return known->all.count ? bsearch(&address, known->all.items, known->all.count,
                                      sizeof *known->all.items, compare_address)
                            : NULL;
}

bool mappings_cover(const struct known_mappings *known, uint64_t address)
{
    return find(known, address) != NULL;
}

bool mappings_are_due(const struct known_mappings *known, uint64_t mapped_bytes, uint64_t now)
{
    uint64_t age = now - known->read_at;
    return age >= MIN(known->read_cost * REST_PER_WORK, TICK_NS) &&
           (mapped_bytes != known->mapped_bytes || age >= STALE_NS);
}

bool mappings_refresh(struct known_mappings *known, pid_t pid, pid_t tid, uint64_t mapped_bytes,
                      struct snapshot *out)
{
    struct known_mappings fresh = {.mapped_bytes = mapped_bytes, .read_at = clock_now()};
    struct snapshot found = {0};
    AUTO_FREE struct buf maps = {0};
    if (!procfs_read(&maps, "/proc/%d/maps", tid) || !maps.length)
        return false; /* the thread has ended, though its process may not have */
    snapshot_add_mappings(&found, pid, maps.data);
    for (struct record record; snapshot_next(&found, &record);) {
        const struct mmap_record *map = &record.mmap;
        struct known_mapping mapping = {map->start.v, map->length, map->offset, map->device,
                                        map->inode};
        const struct known_mapping *old = find(known, mapping.start);
        if (!old || memcmp(old, &mapping, sizeof mapping))
            snapshot_add(out, record);
        vec_push(&fresh.all, mapping);
    }
    bool has_changed = out->records.count || fresh.all.count != known->all.count;
    mappings_forget(known);
    *known = fresh;
    known->read_cost = clock_now() - fresh.read_at;
    return has_changed;
}

void mappings_forget(struct known_mappings *known)
{
    vec_free(&known->all);
    *known = (struct known_mappings){0};
}
