/* hotline probe --watch: arms probes on a target, and prints their hits. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/ending.h"
#include "cli/commands/probe/probe.h"
#include "cli/display.h"
#include "export/output.h"
#include "export/probes/hits.h"
#include "probe/watch/search.h"
#include "probe/watch/startup_hold.h"
#include "session/watches.h"

struct watch_command {
    const struct probe_settings *settings;
    struct session *session;
    object_vec objects; /* where definitions are looked for */
    bool objects_are_named;
    bool is_held;     /* see startup_hold() */
    string_vec names; /* "GROUP/EVENT" of the probes */
    probe_vec probes; /* until the session takes them */
    struct output output;
    const struct theme *colours;
    uint64_t printed;
    bool said_sampled;
};

/* Runs the command up to its entry point, if it has not started and the system allows that. */
static struct error *hold_command(struct watch_command *command)
{
    if (!target_is_waiting(command->session->target))
        return NULL;
    struct error *error = startup_hold(command->session->target);
    command->is_held = !error;
    if (error && target_is_waiting(command->session->target)) {
        error_free(error);
        return NULL;
    }
    if (!error && !command->objects_are_named)
        search_list_objects(target_scope(command->session->target), command->session->objects,
                            &command->objects);
    return error;
}

static struct error *choose_objects(struct watch_command *command)
{
    const struct probe_settings *settings = command->settings;
    const struct scope *scope = target_scope(command->session->target);
    command->objects_are_named =
        settings->executable || settings->vmlinux || settings->module || settings->kernel;
    struct object *object = NULL;
    struct error *error = NULL;
    if (command->objects_are_named)
        error = probe_open_object(settings, command->session->objects, &object);
    else if (scope_is_system_wide(scope))
        return error_usage("there is no one program to look in; name it with -x, or give --kernel");
    else if (!target_is_waiting(command->session->target))
        search_list_objects(scope, command->session->objects, &command->objects);
    else /* a script is no ELF file, but its interpreter will be */
        error_free(object_store_open(command->session->objects,
                                     target_executable(command->session->target), &object));
    if (object)
        vec_push(&command->objects, object);
    if (!error && !command->objects.count)
        error = hold_command(command);
    if (!error && !command->objects.count)
        error = error_new("cannot read the target's files; run with sudo, or name one with -x");
    return error;
}

static struct error *resolve(struct watch_command *command, const char *definition)
{
    struct probe_options options = {.number_sites = command->settings->number_sites,
                                    .taken = &command->names,
                                    .source = &command->settings->source};
    struct probe *probe;
    struct error *error = search_resolve(&command->objects, definition, &options, &probe);
    bool may_be_elsewhere = error && error->code == ENOENT && !command->objects_are_named;
    if (may_be_elsewhere && target_is_waiting(command->session->target)) {
        error_free(error);
        error = hold_command(command)
                    ?: search_resolve(&command->objects, definition, &options, &probe);
    }
    if (error && error->code == ENOENT && may_be_elsewhere)
        cli_warn("looked in the target's executable and libraries; name one that is loaded later "
                 "with -x, or the kernel with --kernel");
    if (error)
        return error;

    probe_add_events(probe, &command->names);
    vec_push(&command->probes, probe);
    vec_each (warning, &probe->warnings)
        cli_warn("%s", *warning);
    return NULL;
}

/* Each probe has a budget of its own, so that a hot one does not cost a rare one its hits. */
static struct error *add_watches(struct watch_command *command, const struct backend_list *backends)
{
    const char *test = command->settings->condition;
    vec_each (probe, &command->probes) {
        probe_vec alone = {0};
        struct condition *condition = NULL;
        if (test) /* it has been parsed once already */
            error_free(condition_parse(test, &command->probes, &condition));
        vec_push(&alone, *probe);
        session_add_watch(command->session, alone, condition, *backends++,
                          command->settings->all_hits);
    }
    vec_free(&command->probes);
    return session_arm(command->session, command->session->watches);
}

static struct error *choose_backends(struct watch_command *command, struct backend_list *out)
{
    const struct session *session = command->session;
    vec_each (probe, &command->probes) {
        struct error *error =
            backend_choose_for(session->target, session->options.prober, *probe, out);
        if (!error && out->items[0]->follow)
            error = hold_command(command);
        if (error)
            return error;
        if (out++->wants_consent)
            cli_warn(
                "--prober ptrace would get more of %s, but it briefly stops the target's threads",
                (*probe)->name);
    }
    return NULL;
}

static void announce(const struct watch *watch)
{
    const struct probe *probe = watch->probes.items[0];
    cli_warn("watching %s at %zu site%s in %s, with %s", probe->name, probe->sites.count,
             probe->sites.count == 1 ? "" : "s", probe->object->name,
             backend_describe(watch->status.backend, probe));
}

static struct error *arm(struct watch_command *command)
{
    const struct probe_settings *settings = command->settings;
    struct session *session = command->session;
    AUTO_FREE struct backend_list *backends = xcalloc(settings->watches.count, sizeof *backends);
    struct condition *condition = NULL;
    struct error *error = choose_objects(command);
    vec_each (definition, &settings->watches)
        error = error ?: resolve(command, *definition);
    if (!error && settings->condition)
        error = condition_parse(settings->condition, &command->probes, &condition);
    condition_free(condition);
    error = error ?: choose_backends(command, backends) ?: session_sample(session, NULL, NULL) ?: add_watches(command, backends);
    /* A target that runs already must not depend on stderr for its traps to go on time. */
    bool is_running = !target_scope(session->target)->is_command;
    if (!error && is_running)
        error = session_release(session);
    if (error)
        return error;

    vec_each (watch, &session->watches)
        announce(*watch);
    if (vec_any(watch, &session->watches, (*watch)->status.takes_turns))
        cli_warn("there are more sites than the %d debug registers, so they take turns and their "
                 "hits are sampled",
                 DEBUG_REGISTERS);
    if (command->is_held)
        startup_resume(session->target);
    command->is_held = false;
    return is_running ? NULL : session_release(session);
}

static bool has_enough(const struct watch_command *command)
{
    return command->settings->count && command->printed >= command->settings->count;
}

static void print_news(struct watch_command *command)
{
    struct session *session = command->session;
    hit_vec hits = session_take_hits(session);
    for (const char *warning; (warning = session_take_warning(session));)
        cli_warn("%s", warning);
    if (!command->said_sampled && vec_any(watch, &session->watches, (*watch)->status.bursts)) {
        command->said_sampled = true;
        cli_warn("the hits come too fast to take them all without slowing the target, so they are "
                 "sampled%s; their shares are shares of time, and --all-hits takes every one",
                 command->settings->condition ? ", and the condition can miss a rare value" : "");
    }
    uint64_t armed_at = session->watches.items[0]->armed_at;
    for (size_t i = 0; i < hits.count && !has_enough(command); i++) {
        if (command->settings->json)
            hit_write_json(&command->output.text, hits.items[i], armed_at);
        else
            hit_write_text(&command->output.text, hits.items[i], armed_at, command->colours);
        command->printed++;
        if (has_enough(command))
            session_stop(session);
        output_flush(&command->output);
    }
    output_sync(&command->output);
    hits_free(&hits);
}

static void print_summary(const struct watch_command *command)
{
    if (has_enough(command) || command->output.failure)
        return;
    vec_each (watch, &command->session->watches) {
        struct watch_status status = (*watch)->status;
        AUTO_FREE struct buf text = {0};
        buf_printf(&text, "%" PRIu64 " hit%s", status.hits, status.hits == 1 ? "" : "s");
        if (status.bursts)
            buf_printf(&text, ", sampled in %" PRIu64 " burst%s with %s", status.bursts,
                       status.bursts == 1 ? "" : "s",
                       backend_describe(status.backend, (*watch)->probes.items[0]));
        if (status.bursts > 1 && status.is_sampled &&
            1 / sqrt((double)status.bursts) > MARGIN_SHOWN)
            buf_printf(&text, " (shares of time, to within %.0f points)",
                       100 / sqrt((double)status.bursts));
        if ((*watch)->condition)
            buf_printf(&text, ", of which %" PRIu64 " passed the condition", status.passed);
        cli_warn("%s: %s", (*watch)->probes.items[0]->name, text.data);
    }
}

static void follow(struct watch_command *command)
{
    struct session *session = command->session;
    while (!session->has_ended) {
        session_wait(session, NULL, NULL, 0, UINT64_MAX);
        session_pump(session);
        print_news(command);
        if (command->output.failure)
            session_stop(session);
    }
    print_summary(command);
    if (session_count_lost_hits(session))
        cli_warn("lost %" PRIu64 " hits, which came faster than they were read; %s%s",
                 session_count_lost_hits(session),
                 command->output.draft_path ? "" : "write to a file with -o, or ",
                 command->settings->all_hits ? "leave out --all-hits" : "add a condition");
}

static void finish(struct watch_command *command)
{
    if (command->is_held) /* it has not begun, and must not */
        kill(target_scope(command->session->target)->pids.items[0], SIGKILL);
    probes_free(&command->probes);
    vec_free(&command->names);
    vec_free(&command->objects);
    session_close(command->session);
}

static const struct theme *choose_colours(const struct output *output)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool is_able = isatty(output->fd) && terminal && strcmp(terminal, "dumb") != 0;
    return is_able && !(refusal && *refusal) ? &cli_config()->theme : NULL;
}

struct error *probe_run_watch(const struct probe_settings *settings)
{
    struct watch_command command = {.settings = settings};
    struct target_spec spec = settings->target.spec;
    if (!target_spec_is_given(&spec))
        return error_usage("--watch needs a target: -- COMMAND, -p PID, -t TID or --all-cpus");
    struct error *error = output_open(&command.output, settings->output);
    if (error)
        return error;
    command.colours = choose_colours(&command.output);
    spec.output = command.output.path ? OUTPUT_INHERITED : OUTPUT_TO_STDERR;

    ending_catch();
    struct session_options options = {.symbols = settings->symbols,
                                      .duration = settings->target.duration,
                                      .prober = settings->target.prober,
                                      .all_hits = settings->all_hits,
                                      .wants_first_hits = settings->count};
    error = session_open_target(&spec, &options, &command.session) ?: arm(&command);
    if (!error)
        follow(&command);
    finish(&command);
    return display_end_output(&command.output, error);
}
