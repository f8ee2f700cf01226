#include "probe/backends/breakpoints.h"

#include <linux/hw_breakpoint.h>

#include "capture/samplers.h"
#include "code/registers.h"

enum { STACK_COPY_BYTES = 4096, RED_ZONE_BYTES = 128 };

#define NEEDS_ROOT "needs root: not in a register or on the stack"

static bool reads_memory(const struct probe *probe, const struct probe_site *site)
{
    for (size_t i = 0; i < probe->values.count; i++)
        for (size_t j = 0; !site->fetches[i].missing && j < site->fetches[i].read_count; j++)
            if (site->fetches[i].reads[j].depth)
                return true;
    return false;
}

void breakpoint_request(const struct probe *probe, const struct probe_site *site, run_addr address,
                        struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_type = HW_BREAKPOINT_X;
    attr->bp_addr = address.v;
    attr->bp_len = probe->arch == ARCH_AARCH64 ? HW_BREAKPOINT_LEN_4 : sizeof(long);
    attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = 1;
    attr->sample_type |= PERF_SAMPLE_REGS_USER;
    attr->sample_regs_user = SAMPLED_REGISTERS;
    if (reads_memory(probe, site)) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = MAX(attr->sample_stack_user, STACK_COPY_BYTES);
    }
}

static bool read_register(const struct sample_record *sample, unsigned number, uint64_t *out)
{
    const struct register_set *arch = register_set_of(ARCH_HOST);
    if (number >= arch->register_count || !arch->registers[number].name)
        return false;
    uint64_t bit = UINT64_C(1) << arch->registers[number].perf_index;
    size_t index = __builtin_popcountll(SAMPLED_REGISTERS & (bit - 1));
    if (!(SAMPLED_REGISTERS & bit) || index >= sample->regs.count)
        return false;
    *out = word_at(sample->regs.data, index);
    return true;
}

/* Gives the copied stack from `pointer + offset` on, or says why fewer than `size` bytes are. */
static const char *find_on_stack(const struct sample_record *sample, uint64_t pointer,
                                 int64_t offset, size_t size, struct bytes *out)
{
    uint64_t top = 0;
    if (!pointer)
        return "null pointer";
    if (!read_register(sample, register_set_of(ARCH_HOST)->stack_pointer, &top))
        return NEEDS_ROOT;
    uint64_t at = pointer + (uint64_t)offset - top;
    if (at && -at <= RED_ZONE_BYTES)
        return "needs root: below the stack pointer";
    if (at > sample->stack.size || size > sample->stack.size - at)
        return NEEDS_ROOT;
    *out = (struct bytes){sample->stack.data + at, sample->stack.size - at};
    return NULL;
}

/* A number goes to `result`, and a string to `value`. Returns why not, or NULL. */
static const char *follow(const struct sample_record *sample, const struct fetch_read *read,
                          uint64_t *result, struct value *value)
{
    if (read->base != BASE_REGISTER || !read_register(sample, read->dwarf_register, result))
        return NEEDS_ROOT;
    for (unsigned i = 0; i < read->depth; i++) {
        bool is_last = i + 1 == read->depth, is_string = is_last && read->is_string;
        size_t size = is_string ? 1 : is_last ? MIN(read->size, sizeof *result) : sizeof *result;
        struct bytes memory;
        const char *missing = find_on_stack(sample, *result, read->offsets[i], size, &memory);
        if (missing)
            return missing;
        if (is_string)
            value_set_string(value, (const char *)memory.data, memory.size);
        *result = 0;
        memcpy(result, memory.data, size);
    }
    return NULL;
}

struct hit *breakpoint_decode(const struct probe *probe, const struct probe_site *site,
                              const struct sample_record *sample)
{
    struct hit *hit = hit_new(probe, site);
    for (size_t i = 0; i < probe->values.count; i++) {
        const struct fetch *fetch = &site->fetches[i];
        struct value *value = &hit->values[i];
        uint64_t results[FETCH_MAX_READS] = {0};
        for (size_t j = 0; !value->missing && j < fetch->read_count; j++)
            value->missing = follow(sample, &fetch->reads[j], &results[j], value);
        if (!value->missing && fetch->type.kind != VALUE_STRING)
            value_set_number(value, fetch, results);
    }
    return hit;
}
