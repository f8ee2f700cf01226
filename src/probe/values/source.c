#include "probe/values/source.h"

#include "code/registers.h"

static const char *read_base(const struct probe_site *site, const struct value_source *source,
                             const struct fetch_read *read, uint64_t *out)
{
    *out = read->address + (read->base == BASE_IMAGE ? source->load_bias : 0);
    if (read->base == BASE_SPECIAL)
        return source->lacking;
    if (read->base != BASE_REGISTER)
        return NULL;
    *out = site->address.v + source->load_bias;
    return read->dwarf_register == register_set_of(ARCH_HOST)->program_counter
               ? NULL
               : source->read_register(source->context, read->dwarf_register, out);
}

/* A number goes to `result`, and a string to `value`. Returns why not, or NULL. */
static const char *read_value(const struct probe_site *site, const struct value_source *source,
                              const struct fetch_read *read, uint64_t *result, struct value *value)
{
    const char *missing = read_base(site, source, read, result);
    for (unsigned i = 0; !missing && i < read->depth; i++) {
        bool is_last = i + 1 == read->depth, is_string = is_last && read->is_string;
        char bytes[STRING_BYTES_MAX] = {0};
        size_t wanted = is_string ? sizeof bytes : is_last ? read->size : 8, size = wanted;
        if (!*result)
            return "null pointer";
        missing = source->read_memory(source->context, *result + read->offsets[i], bytes, &size);
        if (!missing && is_string)
            value_set_string(value, bytes, size);
        else if (!missing && size < wanted)
            missing = "fault";
        memcpy(result, bytes, sizeof *result);
    }
    return missing;
}

struct hit *hit_read(const struct probe *probe, const struct probe_site *site,
                     const struct value_source *source)
{
    struct hit *hit = hit_new(probe, site);
    for (size_t i = 0; i < probe->values.count; i++) {
        const struct fetch *fetch = &site->fetches[i];
        struct value *value = &hit->values[i];
        uint64_t results[FETCH_MAX_READS] = {0};
        for (size_t j = 0; !value->missing && j < fetch->read_count; j++)
            value->missing = read_value(site, source, &fetch->reads[j], &results[j], value);
        if (!value->missing && fetch->type.kind != VALUE_STRING)
            value_set_number(value, fetch, results);
    }
    return hit;
}

static bool is_on_stack(const struct probe *probe, const struct fetch_read *read)
{
    return read->base == BASE_REGISTER &&
           (!read->depth || (read->depth == 1 &&
                             read->dwarf_register == register_set_of(probe->arch)->stack_pointer &&
                             (uint64_t)read->offsets[0] < STACK_COPY_BYTES - STRING_BYTES_MAX));
}

enum value_needs probe_needs(const struct probe *probe)
{
    vec_each (site, &probe->sites)
        for (size_t i = 0; i < probe->values.count; i++)
            for (size_t j = 0; !site->fetches[i].missing && j < site->fetches[i].read_count; j++)
                if (!is_on_stack(probe, &site->fetches[i].reads[j]))
                    return NEEDS_FETCHES;
    return NEEDS_STACK;
}
