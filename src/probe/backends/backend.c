#include "probe/backends/backend.h"

#include <errno.h>

#include "base/intern.h"
#include "capture/samplers.h"
#include "code/registers.h"

void trap_host_warn(struct trap_host *host, struct error *error)
{
    const char *warning = error && error->code != ESRCH ? intern(error->message) : NULL;
    error_free(error);
    if (warning && !vec_has(&host->warnings, warning))
        vec_push(&host->warnings, warning);
}

/* Descendants are listed once, and then followed by their forks: a burst has no time to search. */
struct scope trap_host_list_scope(const struct trap_host *host)
{
    return scope_with_descendants(target_scope(host->target), host->children_since);
}

struct processes *trap_host_new_processes(const struct trap_host *host)
{
    static const struct source_info info = {.arch = ARCH_HOST, .is_live = true};
    return processes_new(&info, host->objects);
}

bool sampled_register(struct words registers, unsigned number, uint64_t *out)
{
    const struct register_set *arch = register_set_of(ARCH_HOST);
    if (number >= arch->register_count || !arch->registers[number].name)
        return false;
    uint64_t bit = UINT64_C(1) << arch->registers[number].perf_index;
    size_t index = __builtin_popcountll(SAMPLED_REGISTERS & (bit - 1));
    if (!(SAMPLED_REGISTERS & bit) || index >= registers.count)
        return false;
    *out = word_at(registers.data, index);
    return true;
}
