#include "session/growth.h"

#include <errno.h>

#include "capture/refusal.h"

struct growth_job {
    struct session *session;
    struct scope scope;
    struct added_event event;
    struct error *error;
    void (*done)(struct error *error, void *argument);
    void *argument;
};

uint32_t session_growth_event(const struct session *session)
{
    return session->growth.is_sampled ? session->growth.event : NO_EVENT;
}

static void add_event(void *argument)
{
    struct growth_job *job = argument;
    struct source *source = job->session->source;
    job->error = source->ops->add_event(source, &job->event);
}

static void conclude(void *argument)
{
    struct growth_job *job = argument;
    struct session *session = job->session;
    session->growth.is_starting = false;
    session->growth.is_sampled = !job->error;
    if (session->is_draining)
        error_free(job->error);
    else
        job->done(job->error, job->argument);
    scope_free(&job->scope);
    free(job);
}

void session_sample_growth(struct session *session,
                           void (*done)(struct error *error, void *argument), void *argument)
{
    const struct scope *scope = target_scope(session->target);
    if (strcmp(session->source->info.sampler, "perf")) {
        done(perf_is_allowed() ? error_new("ptrace does not see them; leave out --sampler")
                               : perf_explain(errno, scope, false),
             argument);
        return;
    }
    if (session->growth.is_starting)
        return;
    session->growth.is_starting = true;
    session->growth.event =
        session->growth.event ?: profile_add_unlisted_event(session->profile, "page-faults");
    struct growth_job *job =
        NEW(struct growth_job, .session = session, .done = done, .argument = argument,
            .scope = scope_with_descendants(scope, session_start_since_boot(session)));
    job->event =
        (struct added_event){PERF_COUNT_SW_PAGE_FAULTS, session->growth.event, &job->scope};
    jobs_submit(session->jobs, add_event, conclude, job);
}
