/* Which back ends a probe may have. Any thread. */
#pragma once

#include "probe/backends/backend.h"

enum prober_choice { PROBER_AUTO, PROBER_UPROBE, PROBER_BREAKPOINT, PROBER_PTRACE };
enum { BACKEND_COUNT = PROBER_PTRACE };

MUST_CHECK struct error *backend_parse_choice(const char *name, enum prober_choice *out);

struct backend_list {
    /* Those that give all the values first, the cheapest of them ahead; then the others. */
    const struct backend *items[BACKEND_COUNT];
    size_t count;
    size_t best;           /* so many of the first give as much as any */
    enum value_needs most; /* what can be had at all, if need be by tracing */
    bool wants_consent;    /* tracing would do better, and the user has yet to agree to it */
};

/* For so many sites, whose values have these needs. It fails, with the cure, if the list is empty;
 * the rest of `out` is set even then. */
MUST_CHECK struct error *backend_choose(const struct target *target, enum prober_choice choice,
                                        bool in_kernel, enum value_needs needs, size_t sites,
                                        struct backend_list *out);
MUST_CHECK struct error *backend_choose_for(const struct target *target, enum prober_choice choice,
                                            const struct probe *probe, struct backend_list *out);

/* To follow "with". */
const char *backend_describe(const struct backend *backend, const struct probe *probe);
