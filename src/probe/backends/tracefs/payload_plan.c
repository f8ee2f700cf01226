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
enum { LAST_TURN = 2 * FETCH_MAX_DEPTH + 1 };

struct planner {
    struct payload_plan *plan;
    size_t bytes, text; /* used so far */
    const char *refusal;
    bool checks_reads;
};

static uint16_t add_argument(struct planner *planner, const struct fetch_read *read,
                             const char *type, size_t bytes)
{
    struct payload_plan *plan = planner->plan;
    struct buf source = {0};
    tracefs_add_read(plan->probe, plan->site, read, &source);
    struct payload_argument argument = {intern(buf_text(&source)), intern(type),
                                        read->depth +
                                            (read->content == READ_C_STRING ? FETCH_MAX_DEPTH : 0)};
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

static uint16_t add_bytes(struct planner *planner, const struct fetch_read *read)
{
    size_t words = (read->size + 7U) / 8;
    if (read->size <= 8 && !(read->size & (read->size - 1)))
        return add_argument(planner, read, intern_printf("u%u", 8U * read->size), read->size);
    return add_argument(planner, read, intern_printf("x64[%zu]", words), 8 * words);
}

/* The string that starts so many bytes into a read. */
static uint16_t add_string(struct planner *planner, struct fetch_read read, unsigned skipped)
{
    bool is_user = read.depth && read.user_loads >> (read.depth - 1) & 1;
    if (skipped)
        read.offsets[read.depth - 1] = (int64_t)((uint64_t)read.offsets[read.depth - 1] + skipped);
    return add_argument(planner, &read, is_user ? "ustring" : "string", sizeof(uint32_t));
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

static struct read_plan plan_read(struct planner *planner, const struct fetch_read *read)
{
    const struct probe *probe = planner->plan->probe;
    struct read_plan plan = {0};
    bool is_c_string = read->content == READ_C_STRING;
    if (is_c_string && (probe->is_kernel || !read->depth))
        return (struct read_plan){.read_checks = {add_string(planner, *read, 0)}};
    plan.result = add_bytes(planner, read);
    if (!read->depth)
        return plan;
    /* Counted text may run on for pages without a NUL, and is hardly ever all zeros. */
    if (!planner->checks_reads || (read->content == READ_COUNTED_TEXT && !probe->is_kernel)) {
        plan.is_zero_in_doubt = read->depth > 1 || first_load_may_fail(probe, read);
        return plan;
    }
    plan.read_checks[0] = add_string(planner, *read, 0);
    if (read->size > 8 && !is_c_string)
        plan.read_checks[1] = add_string(planner, *read, read->size - 1);
    return plan;
}

static void plan_value(struct planner *planner, const struct fetch *fetch, struct value_plan *out)
{
    struct payload_plan *plan = planner->plan;
    out->reads = xcalloc(fetch->read_count + 1, sizeof *out->reads);
    for (size_t i = 0; i < fetch->read_count && !out->refusal; i++) {
        struct planner before = *planner;
        size_t count_before = plan->arguments.count;
        struct read_plan read = plan_read(planner, &fetch->reads[i]);
        if ((out->refusal = planner->refusal)) {
            plan->arguments.count = count_before;
            *planner = before;
        } else {
            out->reads[i] = read;
        }
    }
}

/* Numbers get their room first, then strings, and last what has parts and may take it all. */
static int rank_of(const struct fetch *fetch)
{
    return fetch->type.kind > VALUE_STRING ? 2 : fetch->type.kind == VALUE_STRING;
}

void payload_plan_make(struct payload_plan *plan, const struct probe *probe, size_t site)
{
    const struct probe_site *own = &probe->sites.items[site];
    *plan = (struct payload_plan){.probe = probe, .site = own->detour ?: own};
    plan->values = xcalloc(probe->values.count + 1, sizeof *plan->values);
    char number[24];
    snprintf(number, sizeof number, "\\%zu", site);
    vec_push(&plan->arguments, (struct payload_argument){intern(number), intern("u32"), 0});

    struct planner planner = {.plan = plan,
                              .checks_reads = probe->is_kernel || kernel_bounds_uprobe_strings()};
    struct fetch_read counter = {.dwarf_register = register_set_of(probe->arch)->program_counter,
                                 .size = 8};
    if (!probe->is_kernel)
        plan->program_counter = add_bytes(&planner, &counter);
    if (!probe->is_kernel && planner.checks_reads) {
        plan->last_string =
            add_string(&planner, (struct fetch_read){BASE_SPECIAL, .special = "$comm"}, 0);
        vec_last(&plan->arguments).turn = LAST_TURN;
    }
    for (int rank = 0; rank <= 2; rank++)
        for (size_t i = 0; i < probe->values.count; i++)
            if (!plan->site->fetches[i].missing && rank_of(&plan->site->fetches[i]) == rank)
                plan_value(&planner, &plan->site->fetches[i], &plan->values[i]);
}

void payload_plan_free(struct payload_plan *plan)
{
    vec_free(&plan->arguments);
    for (size_t i = 0; i < plan->probe->values.count; i++)
        free(plan->values[i].reads);
    free(plan->values);
}

void payload_plan_print(const struct payload_plan *plan, struct buf *out)
{
    for (unsigned turn = 0; turn <= LAST_TURN; turn++)
        for (size_t i = 0; i < plan->arguments.count; i++)
            if (plan->arguments.items[i].turn == turn)
                buf_printf(out, " a%zu=%s:%s", i, plan->arguments.items[i].source,
                           plan->arguments.items[i].type);
}

bool payload_plans_match(const struct payload_plan *a, const struct payload_plan *b)
{
    if (a->arguments.count != b->arguments.count)
        return false;
    for (size_t i = 0; i < a->arguments.count; i++)
        if (a->arguments.items[i].type != b->arguments.items[i].type ||
            a->arguments.items[i].turn != b->arguments.items[i].turn)
            return false;
    return true;
}
