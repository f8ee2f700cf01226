#include "probe/backends/backend.h"

#include "base/intern.h"

void trap_host_warn(struct trap_host *host, struct error *error)
{
    const char *warning = intern(error->message);
    error_free(error);
    if (!vec_has(&host->warnings, warning))
        vec_push(&host->warnings, warning);
}

struct error *backend_choose(bool in_kernel, const struct backend **out)
{
    *out = &tracefs_backend;
    struct error *error = tracefs_backend.check(in_kernel);
    if (!error || in_kernel)
        return error;
    error_free(error);
    *out = &breakpoint_backend;
    return breakpoint_backend.check(in_kernel);
}
