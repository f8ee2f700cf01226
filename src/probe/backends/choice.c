#include "probe/backends/choice.h"

/* The cheapest first. */
static const struct backend *const backends[] = {[PROBER_UPROBE] = &tracefs_backend,
                                                 [PROBER_BREAKPOINT] = &breakpoint_backend,
                                                 [PROBER_PTRACE] = &ptrace_backend};

struct error *backend_parse_choice(const char *name, enum prober_choice *out)
{
    for (*out = PROBER_AUTO; *out < COUNT_OF(backends); (*out)++)
        if (!strcmp(name, *out ? backends[*out]->name : "auto"))
            return NULL;
    *out = PROBER_AUTO;
    return error_usage("unknown prober '%s'; use auto, uprobe, breakpoint or ptrace", name);
}

static void add(struct backend_list *list, const struct backend *backend, enum value_needs needs)
{
    size_t at = list->count++;
    for (; at && MIN(list->items[at - 1]->gives, needs) < MIN(backend->gives, needs); at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = backend;
    list->best = 0;
    while (list->best < list->count &&
           MIN(list->items[list->best]->gives, needs) == MIN(list->items[0]->gives, needs))
        list->best++;
}

/* That of the uprobes only says to run with sudo, which the others' may spare the user. */
static struct error *explain(struct error *refusals[], const struct backend_list *list)
{
    struct error *perf = refusals[PROBER_BREAKPOINT], *tracing = refusals[PROBER_PTRACE];
    if (list->wants_consent)
        return error_new("%s; or try --prober ptrace, which briefly stops its threads",
                         perf->message);
    return error_new("%s. Nor can ptrace stand in: %s", perf->message, tracing->message);
}

struct error *backend_choose(const struct target *target, enum prober_choice choice, bool in_kernel,
                             enum value_needs needs, size_t sites, struct backend_list *out)
{
    *out = (struct backend_list){0};
    if (in_kernel && choice == PROBER_AUTO)
        choice = PROBER_UPROBE;
    struct error *refusals[COUNT_OF(backends)] = {0};
    for (enum prober_choice each = PROBER_UPROBE; each < COUNT_OF(backends); each++) {
        const struct backend *backend = backends[each];
        if ((choice && choice != each) ||
            (refusals[each] = backend->check(target_scope(target), in_kernel)))
            continue;
        out->most = MAX(out->most, backend->gives);
        if (backend != &ptrace_backend || target_may_be_traced(target))
            add(out, backend, needs);
        else
            out->wants_consent = !out->count || out->items[0]->gives < needs ||
                                 (refusals[PROBER_UPROBE] && sites > DEBUG_REGISTERS);
    }
    if (choice)
        return refusals[choice];
    struct error *error = out->count ? NULL : explain(refusals, out);
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        error_free(refusals[i]);
    return error;
}

struct error *backend_choose_for(const struct target *target, enum prober_choice choice,
                                 const struct probe *probe, struct backend_list *out)
{
    struct error *error = backend_choose(target, choice, probe->is_kernel, probe_needs(probe),
                                         probe->sites.count, out);
    if (probe->timing && out->best == 2 && out->items[0] == &breakpoint_backend) {
        /* ptrace sees a call end wherever that is. */
        out->items[0] = out->items[1];
        out->items[1] = &breakpoint_backend;
    }
    return error;
}

const char *backend_describe(const struct backend *backend, const struct probe *probe)
{
    return probe->is_kernel ? "kprobes" : backend->description;
}
