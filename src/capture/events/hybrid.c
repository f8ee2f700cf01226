#include "capture/events/hybrid.h"

#include "capture/events/generic_events.h"
#include "capture/events/pmu.h"

void hybrid_list_pmus(string_vec *out)
{
    size_t before = out->count;
    pmu_list_cores(out);
    if (out->count - before == 1)
        out->count = before;
}

void variants_add(struct event_variants *variants, const char *pmu,
                  const struct perf_event_attr *attr)
{
    uint32_t type;
    if (variants->count == CORE_KINDS_MAX || !pmu_read_type(pmu, &type))
        return;
    struct event_variant variant = {
        .type = type, .config = attr->config, .config1 = attr->config1, .config2 = attr->config2};
    if (event_is_generic_hardware(attr->type)) {
        variant.type = attr->type;
        variant.config |= (uint64_t)type << 32;
    }
    AUTO_FREE u32_vec cpus = {0};
    pmu_list_cpus(pmu, &cpus);
    vec_each (cpu, &cpus)
        CPU_SET(*cpu, &variant.cpus);
    variants->of_kind[variants->count++] = variant;
}

bool variants_select(const struct event_variants *variants, uint32_t cpu,
                     struct perf_event_attr *attr)
{
    for (size_t kind = 0; kind < variants->count; kind++) {
        const struct event_variant *variant = &variants->of_kind[kind];
        if (!CPU_ISSET(cpu, &variant->cpus))
            continue;
        attr->type = variant->type;
        attr->config = variant->config;
        attr->config1 = variant->config1;
        attr->config2 = variant->config2;
        return true;
    }
    return !variants->count;
}

bool variants_unname_pmus(struct event_variants *variants)
{
    bool has_changed = false;
    for (size_t kind = 0; kind < variants->count; kind++) {
        struct event_variant *variant = &variants->of_kind[kind];
        if (event_is_generic_hardware(variant->type) && variant->config > UINT32_MAX) {
            variant->config &= UINT32_MAX;
            has_changed = true;
        }
    }
    return has_changed;
}
