#include "probe/sites/traps.h"

#include <inttypes.h>

#include "code/scopes/host.h"
#include "probe/sites/finder.h"
#include "probe/sites/unsafe_code.h"

/* Whether every run of the site's instruction, and no other, gets `size` bytes further. */
static bool runs_straight(struct finder *finder, const struct probe_site *site, uint64_t size)
{
    struct host_function *host = reader_host_at(&finder->code, site->address.v);
    struct flow_graph own = {0};
    struct symbol symbol;
    if (!host && object_symbol_at(finder->object, site->address, &symbol))
        own = flow_graph_read(finder->object, &(elf_range_vec){&symbol.range, 1, 1},
                              symbol.range.start.v);
    bool is_straight = flow_graph_runs_straight(host ? host_graph(host) : &own, site->address.v,
                                                site->address.v + size);
    flow_graph_free(&own);
    return is_straight;
}

static bool is_changed(const struct fetch *fetch, const struct unsafe_run *skipped)
{
    if (!fetch->missing && fetch->unfixed)
        return true;
    for (size_t i = 0; !fetch->missing && i < fetch->read_count; i++) {
        const struct fetch_read *read = &fetch->reads[i];
        if (skipped->writes_memory && (read->depth || read->base == BASE_SPECIAL))
            return true;
        if (read->base == BASE_REGISTER && read->dwarf_register < 64 &&
            skipped->registers >> read->dwarf_register & 1)
            return true;
    }
    return false;
}

static void move(struct finder *finder, const struct probe *probe, struct probe_site *site,
                 const struct unsafe_run *skipped)
{
    site->address.v += skipped->size;
    site->offset.v += skipped->size;
    site->symbol_offset += skipped->size;
    if (site->kind == SITE_RETURN_PROBE || !probe->values.count)
        return;
    struct fetch *fetches =
        arena_copy(&finder->code.arena, site->fetches, probe->values.count * sizeof *fetches);
    for (size_t i = 0; i < probe->values.count; i++)
        if (is_changed(&fetches[i], skipped))
            fetches[i] = (struct fetch){.missing = "may be overwritten",
                                        .advice = " by an instruction that cannot be probed",
                                        .type.name = fetches[i].type.name};
    site->fetches = fetches;
}

static bool make_safe(struct finder *finder, struct probe *probe, struct probe_site *site)
{
    struct unsafe_run skipped =
        (probe->arch == ARCH_X86_64 ? unsafe_run_x86_64 : unsafe_run_aarch64)(
            object_image(finder->object), site->offset.v);
    if (skipped.is_impassable || skipped.registers >> finder->code.registers->stack_pointer & 1)
        return false;
    if (!skipped.size)
        return true;
    if (!runs_straight(finder, site, skipped.size))
        return false;
    skipped.registers |= UINT64_C(1) << finder->code.registers->program_counter;
    vec_each (other, &probe->sites)
        if (other->address.v == site->address.v + skipped.size)
            return false;
    struct probe_site *moved = site;
    if (finder->is_watch)
        site->detour = moved = arena_copy(&finder->code.arena, site, sizeof *site);
    move(finder, probe, moved, &skipped);
    return true;
}

/* A call is timed from a little later, if the kernel then need not step. */
static void make_cheap(struct finder *finder, struct probe *probe, struct probe_site *site)
{
    struct unsafe_run skipped = stepped_run_x86_64(object_image(finder->object), site->offset.v);
    uint64_t frame = UINT64_C(1) << site->call.frame_register |
                     UINT64_C(1) << finder->code.registers->stack_pointer;
    site->call.is_emulated = !skipped.size && !skipped.is_impassable;
    if (!skipped.size || skipped.is_impassable || skipped.registers & frame ||
        !runs_straight(finder, site, skipped.size) ||
        vec_any(other, &probe->sites, other->address.v == site->address.v + skipped.size))
        return;
    for (size_t i = 0; i < probe->values.count; i++)
        if (is_changed(&site->fetches[i], &skipped))
            return;
    site->call.is_emulated = true;
    struct probe_site *moved = arena_copy(&finder->code.arena, site, sizeof *site);
    move(finder, probe, moved, &skipped);
    site->detour = moved;
}

struct error *traps_make_safe(struct finder *finder, struct probe *probe)
{
    if (probe->is_kernel)
        return NULL;
    for (size_t i = probe->sites.count; i-- > 0;) {
        struct probe_site *site = &probe->sites.items[i];
        if (site->call.role == ROLE_ENTRY && probe->arch == ARCH_X86_64)
            make_cheap(finder, probe, site);
        if (site->detour || make_safe(finder, probe, site))
            continue;
        if (probe->sites.count == 1 || site->call.role == ROLE_ENTRY)
            return error_new("the kernel cannot safely probe the instruction at %s+%" PRIu64
                             "; try a line nearby",
                             site->symbol, site->symbol_offset);
        finder_warn(finder,
                    "the kernel cannot safely probe the instruction at %s+%" PRIu64
                    ", so the hits there are left out",
                    site->symbol, site->symbol_offset);
        vec_remove(&probe->sites, i);
    }
    return NULL;
}
