/* hotline probe --watch: arms probes on a target, and prints their hits. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands/probe/probe.h"
#include "cli/present.h"
#include "export/output.h"
#include "export/probes/hits.h"
#include "probe/watch/search.h"
#include "probe/watch/startup_hold.h"
#include "probe/watch/watch.h"

struct watching {
    const struct probe_settings *settings;
    struct target_spec spec;
    struct target *target;
    struct object_store *store;
    object_vec objects; /* where definitions are looked for */
    bool objects_are_named;
    bool is_held;     /* see startup_hold() */
    string_vec names; /* "GROUP/EVENT" of the probes */
    struct condition *condition;
    struct watch_options options; /* its probes are ours */
    struct watch *watch;
    struct output output;
    const struct theme *colours;
    uint64_t printed;
    bool said_sampled;
};

/* Runs the command up to its entry point, if it has not started and the system allows that. */
static struct error *hold_command(struct watching *watching)
{
    if (!target_is_waiting(watching->target))
        return NULL;
    struct error *error = startup_hold(watching->target);
    watching->is_held = !error;
    if (error && target_is_waiting(watching->target)) {
        error_free(error);
        return NULL;
    }
    if (!error && !watching->objects_are_named)
        search_list_objects(target_scope(watching->target), watching->store, &watching->objects);
    return error;
}

static struct error *choose_objects(struct watching *watching)
{
    const struct probe_settings *settings = watching->settings;
    const struct scope *scope = target_scope(watching->target);
    watching->objects_are_named =
        settings->executable || settings->vmlinux || settings->module || settings->kernel;
    struct object *object = NULL;
    struct error *error = NULL;
    if (watching->objects_are_named)
        error = probe_open_object(settings, watching->store, &object);
    else if (scope_is_system_wide(scope))
        return error_usage("there is no one program to look in; name it with -x, or give --kernel");
    else if (!target_is_waiting(watching->target))
        search_list_objects(scope, watching->store, &watching->objects);
    else /* a script is no ELF file, but its interpreter will be */
        error_free(
            object_store_open(watching->store, target_executable(watching->target), &object));
    if (object)
        vec_push(&watching->objects, object);
    if (!error && !watching->objects.count)
        error = hold_command(watching);
    if (!error && !watching->objects.count)
        error = error_new("cannot read the target's files; run with sudo, or name one with -x");
    return error;
}

static struct error *resolve(struct watching *watching, const char *definition)
{
    struct probe_options options = {.number_sites = watching->settings->number_sites,
                                    .taken = &watching->names,
                                    .source = &watching->settings->source};
    struct probe *probe;
    struct error *error = search_resolve(&watching->objects, definition, &options, &probe);
    bool may_be_elsewhere = error && error->code == ENOENT && !watching->objects_are_named;
    if (may_be_elsewhere && target_is_waiting(watching->target)) {
        error_free(error);
        error = hold_command(watching)
                    ?: search_resolve(&watching->objects, definition, &options, &probe);
    }
    if (error && error->code == ENOENT && may_be_elsewhere)
        cli_warn("looked in the target's executable and libraries; name one that is loaded later "
                 "with -x, or the kernel with --kernel");
    if (error)
        return error;

    probe_add_events(probe, &watching->names);
    vec_push(&watching->options.probes, probe);
    vec_each (warning, &probe->warnings)
        cli_warn("%s", *warning);
    return NULL;
}

static struct error *arm(struct watching *watching)
{
    const struct probe_settings *settings = watching->settings;
    struct watch_options *options = &watching->options;
    bool only_breakpoints = false;
    struct error *error = choose_objects(watching);
    vec_each (definition, &settings->watches)
        error = error ?: resolve(watching, *definition);
    if (!error && settings->condition)
        error = condition_parse(settings->condition, &options->probes, &watching->condition);
    error = error ?: watch_check_rights(options->probes.items[0]->is_kernel, &only_breakpoints);
    if (!error && only_breakpoints)
        error = hold_command(watching);
    if (error)
        return error;

    options->condition = watching->condition;
    options->scope = target_scope(watching->target);
    options->objects = watching->store;
    options->before_exec = target_is_waiting(watching->target);
    options->all_hits = settings->all_hits;
    if ((error = watch_start(options, &watching->watch)))
        return error;
    vec_each (probe, &watching->options.probes)
        cli_warn("watching %s at %zu site%s in %s%s", (*probe)->name, (*probe)->sites.count,
                 (*probe)->sites.count == 1 ? "" : "s", (*probe)->object->name,
                 only_breakpoints ? ", with hardware breakpoints" : "");
    if (watching->is_held)
        startup_resume(watching->target);
    watching->is_held = false;
    return options->before_exec ? target_release(watching->target) : NULL;
}

static bool has_enough(const struct watching *watching)
{
    return watching->settings->count && watching->printed >= watching->settings->count;
}

static void print_news(struct watching *watching, const struct watch_news *news)
{
    vec_each (warning, &news->warnings)
        cli_warn("%s", *warning);
    vec_each (status, &news->probes) {
        if (!status->bursts || watching->said_sampled)
            continue;
        watching->said_sampled = true;
        cli_warn("the hits come too fast to take them all without slowing the target, so they are "
                 "sampled%s; --all-hits takes every one",
                 watching->condition ? ", and the condition can miss a rare value" : "");
    }
    for (size_t i = 0; i < news->hits.count && !has_enough(watching); i++) {
        if (watching->settings->json)
            hit_write_json(&watching->output.text, news->hits.items[i]);
        else
            hit_write_text(&watching->output.text, news->hits.items[i], watching->colours);
        watching->printed++;
        output_flush(&watching->output);
    }
    output_sync(&watching->output);
}

static void print_summary(const struct watching *watching, const struct watch_news *news)
{
    if (has_enough(watching) || watching->output.failure)
        return;
    for (size_t i = 0; i < news->probes.count; i++) {
        struct probe_status status = news->probes.items[i];
        struct buf text = {0};
        buf_printf(&text, "%" PRIu64 " hit%s", status.hits, status.hits == 1 ? "" : "s");
        if (status.bursts)
            buf_printf(&text, ", sampled in %" PRIu64 " burst%s", status.bursts,
                       status.bursts == 1 ? "" : "s");
        if (watching->condition)
            buf_printf(&text, ", of which %" PRIu64 " passed the condition", status.passed);
        cli_warn("%s: %s", watching->options.probes.items[i]->name, text.data);
        buf_free(&text);
    }
}

/* Lets a pending Ctrl-Z take effect, with the probes disarmed. */
static void suspend(const sigset_t *suspension)
{
    watches_pause();
    pthread_sigmask(SIG_UNBLOCK, suspension, NULL);
    pthread_sigmask(SIG_BLOCK, suspension, NULL);
    watches_resume();
}

static void follow(struct watching *watching, int signal_fd)
{
    uint64_t duration = watching->settings->target.duration;
    uint64_t deadline = duration ? clock_now() + duration : UINT64_MAX;
    sigset_t suspension;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspension, NULL);
    int suspension_fd = signalfd(-1, &suspension, SFD_CLOEXEC);
    struct pollfd fds[] = {{watch_fd(watching->watch), POLLIN, 0},
                           {signal_fd, POLLIN, 0},
                           {target_exit_fd(watching->target), POLLIN, 0},
                           {suspension_fd, POLLIN, 0}};
    for (bool is_stopping = false, has_ended = false; !has_ended;) {
        poll(fds, is_stopping ? 1 : COUNT_OF(fds), is_stopping ? -1 : clock_ms_until(deadline));
        if (!is_stopping && fds[3].revents)
            suspend(&suspension);
        struct watch_news news = watch_take(watching->watch);
        print_news(watching, &news);
        is_stopping = is_stopping || fds[1].revents || fds[2].revents || clock_now() >= deadline ||
                      has_enough(watching) || watching->output.failure;
        if (is_stopping)
            watch_stop(watching->watch);
        if ((has_ended = news.has_ended))
            print_summary(watching, &news);
        if (has_ended && news.lost)
            cli_warn("the kernel lost %" PRIu64 " hits, which came faster than they were read; "
                     "write to a file with -o, or leave out --all-hits",
                     news.lost);
        watch_news_free(&news);
    }
    close(suspension_fd);
    pthread_sigmask(SIG_UNBLOCK, &suspension, NULL);
}

static void finish(struct watching *watching)
{
    if (watching->watch)
        watch_free(watching->watch);
    if (watching->is_held) { /* it has not begun, and must not */
        kill(target_scope(watching->target)->pids.items[0], SIGKILL);
        startup_resume(watching->target);
    }
    if (watching->target)
        target_close(watching->target);
    condition_free(watching->condition);
    probes_free(&watching->options.probes);
    vec_free(&watching->names);
    vec_free(&watching->objects);
    object_store_free(watching->store);
}

static const struct theme *choose_colours(const struct output *output)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool is_able = isatty(output->fd) && terminal && strcmp(terminal, "dumb") != 0;
    return is_able && !(refusal && *refusal) ? &cli_config()->theme : NULL;
}

struct error *probe_run_watch(const struct probe_settings *settings)
{
    struct watching watching = {.settings = settings, .spec = settings->target.spec};
    struct target_spec *spec = &watching.spec;
    if (!spec->command && !spec->pids && !spec->tids && !spec->cpus && !spec->all_cpus)
        return error_usage("--watch needs a target: -- COMMAND, -p PID, -t TID or --all-cpus");
    struct error *error = output_open(&watching.output, settings->output);
    if (error)
        return error;
    watching.colours = choose_colours(&watching.output);
    watching.store = object_store_new(&settings->symbols);
    spec->output = watching.output.path ? OUTPUT_INHERITED : OUTPUT_TO_STDERR;

    int signal_fd = cli_catch_stop_signals();
    error = target_open(spec, &watching.target) ?: arm(&watching);
    if (!error)
        follow(&watching, signal_fd);
    finish(&watching);
    return view_end_output(&watching.output, error);
}
