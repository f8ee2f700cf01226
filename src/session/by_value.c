#include "session/by_value.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/samplers.h"
#include "capture/waits/event_plan.h"
#include "probe/watch/startup_hold.h"

#define INTERVAL_MIN (200 * NS_PER_US)

enum { LABELLED_FREQUENCY = 113 }; /* in a virtual machine a stop can take 300 microseconds */

static struct error *check_scope(const struct scope *scope)
{
    return scope_is_system_wide(scope)
               ? error_usage("a profile by a value stops the threads that it reads, so it cannot "
                             "cover whole CPUs; name a command, -p or -t")
               : NULL;
}

void by_value_prepare(struct session *session, const struct sampling_options *sampling,
                      const struct source_info *info, struct feed_options *feed)
{
    uint32_t event = source_time_event(info);
    if (scope_is_system_wide(target_scope(session->target)) || event == info->events.count ||
        sampling->call_graph == CALL_GRAPH_LBR)
        return;
    const struct perf_event_attr *attr = &info->events.items[event].attr;
    uint64_t interval = sampling->period && event_is_clock(attr)
                            ? sampling->period
                            : NS_PER_SECOND / (sampling->frequency ?: LABELLED_FREQUENCY);
    session->labeller = labeller_new(&(struct labeller_options){session->target, session->objects,
                                                                session->observer, event, *attr,
                                                                MAX(interval, INTERVAL_MIN)});
    labeller_connect(session->labeller, feed);
    feed->labeller.is_awaited = sampling->subject;
}

struct error *session_check_labelling(const struct session *session)
{
    if (!session->target || session->has_ended || session->is_draining)
        return error_new("values can be read only while a program runs; record them with --by");
    return session->labeller
               ? NULL
               : check_scope(target_scope(session->target))
                     ?: error_usage("a profile by a value needs samples of time, and no LBR; leave "
                                    "out -e and --call-graph");
}

static struct error *resolve_in_target(const struct session *session, const char *text,
                                       struct object *first, struct subject **out)
{
    AUTO_FREE object_vec objects = {0};
    if (first)
        vec_push(&objects, first);
    search_list_objects(target_scope(session->target), session->objects, &objects);
    return objects.count ? subject_resolve(&objects, text, out)
                         : error_new("cannot read the target's files; run with sudo");
}

static struct error *resolve_in_file(const struct session *session, const char *text,
                                     const char *path, struct subject **out)
{
    struct object *object;
    AUTO_FREE char *whole = realpath(path, NULL);
    return object_store_open(session->objects, whole ?: path, &object)
               ?: subject_resolve(&(object_vec){&object, 1, 1}, text, out);
}

struct error *session_label_by(const struct session *session, const char *text,
                               struct object *object)
{
    struct subject *subject = NULL;
    object = object ?: labeller_describe(session->labeller).object;
    return (text ? resolve_in_target(session, text, object, &subject) : NULL)
               ?: labeller_set(session->labeller, subject);
}

/* A command's libraries are known only once it has been run up to its entry point. */
static struct error *resolve_at_start(struct session *session, const char *text,
                                      struct subject **out, bool *is_held)
{
    struct target *target = session->target;
    if (!target_is_waiting(target))
        return resolve_in_target(session, text, NULL, out);
    struct object *program = NULL; /* a script is no ELF file, but its interpreter will be */
    error_free(object_store_open(session->objects, target_executable(target), &program));
    struct error *error =
        program ? subject_resolve(&(object_vec){&program, 1, 1}, text, out) : NULL;
    if (program && (!error || error->code != ENOENT))
        return error;
    error_free(error);
    error = startup_hold(target);
    *is_held = !error;
    return error ?: resolve_in_target(session, text, NULL, out);
}

static struct error *resolve_request(struct session *session,
                                     const struct sampling_options *sampling, struct subject **out,
                                     bool *is_held)
{
    if (sampling->subject_file)
        return resolve_in_file(session, sampling->subject, sampling->subject_file, out);
    struct error *error = resolve_at_start(session, sampling->subject, out, is_held);
    if (!error || error->code != ENOENT)
        return error;
    int first_line = (int)strcspn(error->message, "\n"); /* the caret follows it */
    struct error *advised = error_new("%.*s (name a program or library that comes later with -x)%s",
                                      first_line, error->message, error->message + first_line);
    error_free(error);
    return advised;
}

static struct error *check_request(const struct session *session, const char *text,
                                   const struct sampling_options *sampling)
{
    AUTO_FREE string_vec others = {0};
    elapsed_request_split(&sampling->events, false, &others);
    vec_each (event, &others)
        if (strcmp(*event, "cpu-clock") && strcmp(*event, "cpu-clock:u"))
            return error_usage("--by labels CPU time and elapsed time; leave out -e %s", *event);
    struct error *error = subject_check(text) ?: check_scope(target_scope(session->target));
    if (!error && !target_may_be_traced(session->target) && sampling->sampler != SAMPLER_PTRACE)
        return error_new("--by briefly stops the threads of a running process at each sample; "
                         "agree to that with --sampler ptrace");
    return error;
}

struct error *session_sample_by_value(struct session *session,
                                      const struct sampling_options *sampling,
                                      const struct recording *recording)
{
    const char *text = sampling->subject;
    if (!text && sampling->subject_file)
        return error_usage("-x names the file that has the function of --by; add --by 'FUNC EXPR'");
    if (!text)
        return session_sample(session, sampling, recording);
    /* Samples from perf events would only be thrown away. */
    struct sampling_options stopping = *sampling;
    stopping.sampler = sampling->sampler == SAMPLER_AUTO ? SAMPLER_PTRACE : sampling->sampler;
    if (!stopping.period && !stopping.frequency)
        stopping.frequency = LABELLED_FREQUENCY;
    struct subject *subject = NULL;
    bool is_held = false;
    struct error *error = check_request(session, text, sampling)
                              ?: resolve_request(session, sampling, &subject, &is_held)
                              ?: session_sample(session, &stopping, recording)
                              ?: session_check_labelling(session);
    if (error)
        subject_free(subject);
    else
        error = labeller_set(session->labeller, subject);
    if (is_held && error)
        startup_abandon(session->target);
    else if (is_held)
        startup_resume(session->target);
    return error;
}
