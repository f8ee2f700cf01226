/* The half of payload.h that chooses the arguments. */
#include <stdio.h>

#include "base/intern.h"
#include "code/registers.h"
#include "probe/backends/tracefs/kernel_version.h"
#include "probe/backends/tracefs/payload.h"
#include "probe/tracefs_syntax.h"

/* The kernel's limits on one argument's text and on a record's fixed part, and room for the head.
 */
enum { ARGUMENT_TEXT_MAX = 63, FIXED_BYTES_MAX = 2000, HEAD_TEXT_MAX = 300 };

struct planner {
    struct payload_plan *plan;
    size_t bytes, text; /* used so far */
    const char *refusal;
    bool checks_reads;
};

static uint16_t add_argument(struct planner *planner, const struct fetch_read *read, unsigned depth,
                             const char *type, size_t bytes)
{
    struct payload_plan *plan = planner->plan;
    struct fetch_read part = *read;
    struct buf source = {0};
    part.depth = depth;
    tracefs_add_read(plan->probe, plan->site, &part, &source);
    struct payload_argument argument = {intern(buf_text(&source)), intern(type)};
    size_t length = source.length + 1 + strlen(type);
    buf_free(&source);

    vec_each (known, &plan->arguments)
        if (known->source == argument.source && known->type == argument.type)
            return (uint16_t)(known - plan->arguments.items);
    planner->bytes += bytes;
    planner->text += length + strlen(" a123=");
    if (length > ARGUMENT_TEXT_MAX)
        planner->refusal = "too deep for the kernel";
    else if (plan->arguments.count >= PROBE_MAX_ARGUMENTS || planner->bytes > FIXED_BYTES_MAX ||
             planner->text > PROBE_MAX_COMMAND - HEAD_TEXT_MAX)
        planner->refusal = "too many values for one probe";
    vec_push(&plan->arguments, argument);
    return (uint16_t)(plan->arguments.count - 1);
}

static uint16_t add_number(struct planner *planner, const struct fetch_read *read, unsigned depth,
                           unsigned size)
{
    char type[16];
    snprintf(type, sizeof type, "u%u", 8 * size);
    return add_argument(planner, read, depth, type, size);
}

static uint16_t add_string(struct planner *planner, const struct fetch_read *read, unsigned depth)
{
    bool is_user = depth && read->user_loads >> (depth - 1) & 1;
    return add_argument(planner, read, depth, is_user ? "ustring" : "string", sizeof(uint32_t));
}

static uint16_t add_characters(struct planner *planner, const struct fetch *fetch)
{
    size_t bytes = MIN(fetch->type.string_limit ?: STRING_BYTES_MAX, STRING_BYTES_MAX);
    size_t words = (bytes + 7) / 8;
    char type[16];
    snprintf(type, sizeof type, "x64[%zu]", words);
    return add_argument(planner, fetch->reads, fetch->reads->depth, type, 8 * words);
}

/* The program's own image and frame are always mapped. */
static bool first_load_may_fail(const struct probe *probe, const struct fetch_read *read)
{
    const struct register_set *arch = register_set_of(probe->arch);
    if (read->base != BASE_REGISTER)
        return read->base != BASE_IMAGE;
    return read->dwarf_register != arch->stack_pointer &&
           (read->dwarf_register != arch->frame_pointer || read->offsets[0] >= 0);
}

static void plan_read(struct planner *planner, const struct fetch *fetch, size_t index,
                      struct load_plan *loads)
{
    const struct fetch_read *read = &fetch->reads[index];
    bool has_base = read->base == BASE_REGISTER || read->base == BASE_SPECIAL;
    for (unsigned depth = has_base ? 0 : 1; depth <= read->depth; depth++) {
        bool is_last = depth == read->depth, is_string = is_last && read->is_string;
        if (!is_string)
            loads[depth].result =
                add_number(planner, read, depth, depth && is_last ? read->size : 8);
        else if (depth && !planner->plan->probe->is_kernel)
            loads[depth].result = add_characters(planner, fetch);
        if (depth && !planner->checks_reads)
            loads[depth].is_zero_in_doubt =
                depth > 1 || first_load_may_fail(planner->plan->probe, read);
        else if (depth || is_string)
            loads[depth].read_check = add_string(planner, read, depth);
    }
}

static void plan_value(struct planner *planner, size_t index)
{
    struct payload_plan *plan = planner->plan;
    const struct fetch *fetch = &plan->site->fetches[index];
    struct planner before = *planner;
    size_t count_before = plan->arguments.count;
    for (size_t i = 0; i < fetch->read_count; i++)
        plan_read(planner, fetch, i, plan->values[index].loads[i]);
    if (planner->refusal) {
        plan->values[index].missing = planner->refusal;
        plan->arguments.count = count_before;
        *planner = before;
    }
}

static bool reads_text(const struct fetch *fetch)
{
    return fetch->type.kind == VALUE_STRING || fetch->type.kind == VALUE_CHAR;
}

void payload_plan_make(struct payload_plan *plan, const struct probe *probe, size_t site)
{
    *plan = (struct payload_plan){.probe = probe, .site = &probe->sites.items[site]};
    plan->values = xcalloc(probe->values.count + 1, sizeof *plan->values);
    char number[24];
    snprintf(number, sizeof number, "\\%zu", site);
    vec_push(&plan->arguments, (struct payload_argument){intern(number), intern("u32")});

    /* Text goes last, because a very long string leaves no room for the read check after it. */
    struct planner planner = {.plan = plan,
                              .checks_reads = probe->is_kernel || kernel_bounds_uprobe_strings()};
    for (int text = 0; text <= 1; text++)
        for (size_t i = 0; i < probe->values.count; i++)
            if (!plan->site->fetches[i].missing && reads_text(&plan->site->fetches[i]) == text)
                plan_value(&planner, i);
}

void payload_plan_free(struct payload_plan *plan)
{
    vec_free(&plan->arguments);
    free(plan->values);
}

void payload_plan_print(const struct payload_plan *plan, struct buf *out)
{
    for (size_t i = 0; i < plan->arguments.count; i++)
        buf_printf(out, " a%zu=%s:%s", i, plan->arguments.items[i].source,
                   plan->arguments.items[i].type);
}

bool payload_plans_match(const struct payload_plan *a, const struct payload_plan *b)
{
    if (a->arguments.count != b->arguments.count)
        return false;
    for (size_t i = 0; i < a->arguments.count; i++)
        if (a->arguments.items[i].type != b->arguments.items[i].type)
            return false;
    return true;
}
