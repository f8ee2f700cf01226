/* hotline probe --watch and --calls: arms probes on a target, and prints their hits or its calls.
 */
#include <inttypes.h>
#include <unistd.h>

#include "base/ending.h"
#include "cli/arming.h"
#include "cli/calls.h"
#include "cli/commands/probe/probe.h"
#include "cli/display.h"
#include "export/output.h"
#include "export/probes/calls.h"
#include "export/probes/hits.h"
#include "session/watches.h"

struct watch_command {
    const struct probe_settings *settings;
    struct session *session;
    struct output output;
    const struct theme *colours;
    uint64_t printed;
    bool said_sampled;
};

static struct error *arm(struct watch_command *command)
{
    const struct probe_settings *settings = command->settings;
    struct session *session = command->session;
    struct arming arming = {session,
                            {.times_calls = settings->calls,
                             .number_sites = settings->number_sites,
                             .source = &settings->source},
                            settings->condition,
                            settings->all_hits,
                            .has_object_options = true};
    const char *calls = settings->calls;
    struct object *object = NULL;
    struct error *error = NULL;
    if (settings->executable || settings->vmlinux || settings->module || settings->kernel)
        error = probe_open_object(settings, session->objects, &object);
    if (!error)
        error = arming_prepare(&arming, object,
                               calls ? &(string_vec){&calls, 1, 1} : &settings->watches);
    error = error ?: session_sample(session, NULL, NULL) ?: arming_release(&arming);
    arming_end(&arming);
    return error;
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
        arming_add_title(&text, (*watch)->probes.items[0]);
        buf_printf(&text, ": %" PRIu64 " hit%s", status.hits, status.hits == 1 ? "" : "s");
        if (status.bursts)
            buf_printf(&text, ", sampled in %" PRIu64 " burst%s with %s", status.bursts,
                       status.bursts == 1 ? "" : "s",
                       backend_describe(status.backend, (*watch)->probes.items[0]));
        else if (status.takes_turns)
            buf_puts(&text, ", sampled in turns with other sites");
        if (status.bursts > 1 && status.is_sampled &&
            1 / sqrt((double)status.bursts) > MARGIN_SHOWN)
            buf_printf(&text, " (shares of time, to within %.0f points)",
                       100 / sqrt((double)status.bursts));
        if ((*watch)->condition)
            buf_printf(&text, ", of which %" PRIu64 " passed the condition", status.passed);
        cli_warn("%s", text.data);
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

static void print_calls(struct watch_command *command)
{
    struct session *session = command->session;
    const struct watch *watch = session->watches.items[0];
    struct call_summary summary = {0};
    hit_vec slowest = {0};
    while (!session->has_ended) {
        session_wait(session, NULL, NULL, 0, UINT64_MAX);
        session_pump(session);
        AUTO_FREE hit_vec hits = session_take_hits(session);
        vec_each (hit, &hits)
            slowest_calls_add(&slowest, *hit);
    }
    session_finish(session);
    call_tally_read(watch->tally, &summary);
    struct call_report report = {watch->probes.items[0], &summary, &slowest,
                                 session->profile->locations, watch->armed_at};
    (command->settings->json ? calls_write_json : calls_write_text)(&command->output.text, &report);
    calls_warn_of_limits(session);
    call_summary_free(&summary);
    hits_free(&slowest);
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
        return error_usage("%s needs a target: -- COMMAND, -p PID, -t TID or --all-cpus",
                           settings->calls ? "--calls" : "--watch");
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
        (settings->calls ? print_calls : follow)(&command);
    session_close(command.session);
    return display_end_output(&command.output, error);
}
