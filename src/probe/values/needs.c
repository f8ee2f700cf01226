/* What a source must give for a probe's values to be read. */

#include "code/registers.h"
#include "probe/backends/tracefs/payload.h"
#include "probe/values/source.h"

static bool is_on_stack(enum arch arch, const struct fetch_read *read)
{
    return read->base == BASE_REGISTER &&
           (!read->depth ||
            (read->depth == 1 && read->dwarf_register == register_set_of(arch)->stack_pointer &&
             (uint64_t)read->offsets[0] <= (uint64_t)STACK_COPY_BYTES - read->size));
}

enum value_needs fetch_needs(const struct fetch *fetch, enum arch arch)
{
    if (fetch->missing)
        return NEEDS_STACK;
    if (fetch->unfixed)
        return NEEDS_STOP;
    for (size_t i = 0; i < fetch->read_count; i++)
        if (!is_on_stack(arch, &fetch->reads[i]))
            return NEEDS_FETCHES;
    return NEEDS_STACK;
}

static bool kernel_fetches_all(const struct probe *probe, size_t index)
{
    struct payload_plan plan;
    payload_plan_make(&plan, probe, index);
    bool fetches_all = true;
    for (size_t i = 0; i < probe->values.count; i++)
        fetches_all &= !plan.values[i].refusal && (probe->sites.items[index].fetches[i].missing ||
                                                   !plan.site->fetches[i].missing);
    payload_plan_free(&plan);
    return fetches_all;
}

enum value_needs probe_needs(const struct probe *probe)
{
    enum value_needs needs = probe_has_semaphores(probe) ? NEEDS_FETCHES : NEEDS_STACK;
    vec_each (site, &probe->sites)
        for (size_t i = 0; i < probe->values.count; i++)
            needs = MAX(needs, fetch_needs(&site->fetches[i], probe->arch));
    for (size_t i = 0; needs == NEEDS_FETCHES && i < probe->sites.count; i++)
        if (!kernel_fetches_all(probe, i))
            needs = NEEDS_STOP;
    return probe->is_kernel ? NEEDS_FETCHES : needs;
}
