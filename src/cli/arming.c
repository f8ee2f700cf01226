#include "cli/arming.h"

#include <errno.h>

#include "cli/command.h"
#include "probe/watch/startup_hold.h"
#include "session/watches.h"

/* Runs the command up to its entry point, if it has not started and the system allows that. */
static struct error *hold_command(struct arming *arming)
{
    if (!target_is_waiting(arming->session->target))
        return NULL;
    struct error *error = startup_hold(arming->session->target);
    arming->is_held = !error;
    if (error && target_is_waiting(arming->session->target)) {
        error_free(error);
        return NULL;
    }
    if (!error && !arming->objects_are_named)
        search_list_objects(target_scope(arming->session->target), arming->session->objects,
                            &arming->objects);
    return error;
}

static struct error *choose_objects(struct arming *arming, struct object *object)
{
    const struct scope *scope = target_scope(arming->session->target);
    arming->objects_are_named = object;
    if (!object && scope_is_system_wide(scope))
        return error_usage("there is no one program to look in; %s",
                           arming->has_object_options ? "name it with -x, or give --kernel"
                                                      : "name one with -p PID or -- COMMAND");
    if (!object && !target_is_waiting(arming->session->target))
        search_list_objects(scope, arming->session->objects, &arming->objects);
    else if (!object) /* a script is no ELF file, but its interpreter will be */
        error_free(object_store_open(arming->session->objects,
                                     target_executable(arming->session->target), &object));
    if (object)
        vec_push(&arming->objects, object);
    struct error *error = arming->objects.count ? NULL : hold_command(arming);
    if (!error && !arming->objects.count)
        error = error_new("cannot read the target's files; run with sudo%s",
                          arming->has_object_options ? ", or name one with -x" : "");
    return error;
}

static struct error *resolve(struct arming *arming, const char *definition)
{
    struct probe_options options = arming->options;
    options.taken = &arming->names;
    struct probe *probe;
    struct error *error = search_resolve(&arming->objects, definition, &options, &probe);
    bool may_be_elsewhere = error && error->code == ENOENT && !arming->objects_are_named;
    if (may_be_elsewhere && target_is_waiting(arming->session->target)) {
        error_free(error);
        error =
            hold_command(arming) ?: search_resolve(&arming->objects, definition, &options, &probe);
    }
    if (error && error->code == ENOENT && may_be_elsewhere && arming->has_object_options)
        cli_warn("looked in the target's executable and libraries; name one that is loaded later "
                 "with -x, or the kernel with --kernel");
    if (error)
        return error;

    probe_add_events(probe, &arming->names);
    vec_push(&arming->probes, probe);
    vec_each (warning, &probe->warnings)
        cli_warn("%s", *warning);
    return NULL;
}

/* Each probe has a budget of its own, so that a hot one does not cost a rare one its hits. */
static struct error *add_watches(struct arming *arming)
{
    const char *test = arming->condition;
    const struct backend_list *backends = arming->backends.items;
    vec_each (probe, &arming->probes) {
        probe_vec alone = {0};
        struct condition *condition = NULL;
        if (test) /* it has been parsed once already */
            error_free(condition_parse(test, &arming->probes, &condition));
        vec_push(&alone, *probe);
        session_add_watch(arming->session, alone, condition, *backends++, arming->all_hits)
            ->marks_samples = arming->marks_samples;
    }
    vec_free(&arming->probes);
    return session_arm(arming->session, arming->session->watches);
}

static struct error *choose_backends(struct arming *arming)
{
    struct session *session = arming->session;
    vec_each (probe, &arming->probes) {
        struct backend_list *out = vec_push(&arming->backends, (struct backend_list){0});
        session->times_calls |= (*probe)->timing;
        struct error *error =
            backend_choose_for(session->target, session->options.prober, *probe, out);
        if (!error && out->items[0]->follow)
            error = hold_command(arming);
        if (error)
            return error;
        if (out->wants_consent)
            cli_warn(
                "--prober ptrace would get more of %s, but it briefly stops the target's threads",
                (*probe)->name);
    }
    return NULL;
}

void arming_add_title(struct buf *out, const struct probe *probe)
{
    size_t length = strcspn(probe->text, " \t");
    if (strcspn(probe->text, "*?") < length &&
        vec_any(site, &probe->sites, strcmp(site->event, probe->name) != 0))
        buf_add(out, probe->text, length);
    else
        buf_puts(out, probe->name);
}

/* A server's work is mostly in the children that it has already. */
static void warn_of_children(const struct target *target)
{
    uint32_t count = target_left_out(target).own;
    if (count)
        cli_warn(count == 1 ? "%u child process already ran, and is not watched; add --tree"
                            : "%u child processes already ran, and are not watched; add --tree",
                 count);
}

static void announce(const struct watch *watch)
{
    const struct probe *probe = watch->probes.items[0];
    AUTO_FREE struct buf title = {0};
    arming_add_title(&title, probe);
    if (probe->timing == TIMING_CALLS)
        cli_warn("timing the calls of %s in %s, with %s", probe->timed_function,
                 probe->object->name, backend_describe(watch->status.backend, probe));
    else
        cli_warn("watching %s at %zu site%s in %s, with %s", title.data, probe->sites.count,
                 probe->sites.count == 1 ? "" : "s", probe->object->name,
                 backend_describe(watch->status.backend, probe));
}

struct error *arming_prepare(struct arming *arming, struct object *object,
                             const string_vec *definitions)
{
    struct condition *condition = NULL;
    struct error *error = choose_objects(arming, object);
    vec_each (definition, definitions)
        error = error ?: resolve(arming, *definition);
    if (!error && arming->condition)
        error = condition_parse(arming->condition, &arming->probes, &condition);
    condition_free(condition);
    if (!error && arming->marks_samples)
        error = probe_check_marking(arming->probes.items[0]);
    return error ?: choose_backends(arming);
}

struct error *arming_release(struct arming *arming)
{
    struct session *session = arming->session;
    struct error *error = arming->probes.count ? add_watches(arming) : NULL;
    /* A target that runs already must not depend on stderr for its traps to go on time. */
    bool is_running = !target_scope(session->target)->is_command;
    if (!error && is_running)
        error = session_release(session);
    if (error)
        return error;

    vec_each (watch, &session->watches)
        if (!arming->is_quiet)
            announce(*watch);
    if (session->only_hits) /* else Health says so */
        warn_of_children(session->target);
    if (vec_any(watch, &session->watches, (*watch)->status.takes_turns))
        cli_warn("there are more sites than the %d debug registers, so they take turns and their "
                 "hits are sampled",
                 DEBUG_REGISTERS);
    if (arming->is_held)
        startup_resume(session->target);
    arming->is_held = false;
    return is_running ? NULL : session_release(session);
}

void arming_end(struct arming *arming)
{
    if (arming->is_held)
        startup_abandon(arming->session->target);
    probes_free(&arming->probes);
    vec_free(&arming->names);
    vec_free(&arming->objects);
    vec_free(&arming->backends);
}
