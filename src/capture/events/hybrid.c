#include "capture/events/hybrid.h"

#include "base/intern.h"
#include "base/text.h"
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

/* "/cycles/u" of "cpu_core/cycles/u"; NULL unless that names the PMU of a kind of core. */
static const char *after_core_pmu(const char *name)
{
    bool is_core = text_starts_with(name, "cpu_") || text_starts_with(name, "armv") ||
                   text_starts_with(name, "apple_");
    const char *slash = is_core ? strchr(name, '/') : NULL;
    return slash && slash != strrchr(name, '/') ? slash : NULL;
}

/* Some versions of perf give both kinds one name, and only the config tells them apart. */
static bool differ_in_pmu(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return event_is_generic_hardware(a->type) && a->type == b->type && a->config != b->config &&
           (uint32_t)a->config == (uint32_t)b->config && a->config >> 32 && b->config >> 32 &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel;
}

const char *hybrid_common_name(const struct source_info *info, size_t event)
{
    const struct source_event *own = &info->events.items[event];
    const char *rest = after_core_pmu(own->name), *name = NULL;
    if (rest && vec_any(other, &info->events,
                        other != own && !strcmp(after_core_pmu(other->name) ?: "", rest))) {
        const char *modifiers = strrchr(rest, '/') + 1;
        name = intern_printf("%.*s%s%s", (int)(modifiers - rest - 2), rest + 1,
                             *modifiers ? ":" : "", modifiers);
    } else if (vec_any(other, &info->events, differ_in_pmu(&own->attr, &other->attr))) {
        const char *generic = generic_event_name(own->attr.type, (uint32_t)own->attr.config);
        name = generic ? intern_printf("%s%s", generic,
                                       own->attr.exclude_kernel ? ":u"
                                       : own->attr.exclude_user ? ":k"
                                                                : "")
                       : NULL;
    }
    return name && vec_any(other, &info->events, other->name == name)
               ? intern_printf("%s (all cores)", name)
               : name;
}
