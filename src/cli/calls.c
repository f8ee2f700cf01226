#include "cli/calls.h"

#include "base/text.h"
#include "cli/command.h"
#include "export/probes/calls.h"
#include "profile/selection.h"
#include "session/by_value.h"
#include "session/watches.h"

#define WAITS_TOLD_FROM (50.0 * NS_PER_MS)
#define WAITS_TOLD_BELOW 0.7

static struct error *parse_time(void *field, const char *text)
{
    return text_to_time(text, field)
               ? NULL
               : error_usage("'%s' is not a time; give a number with ns, us, ms or s, such as 5ms",
                             text);
}

#define WITHIN(field) offsetof(struct within_settings, field)

const struct option_table within_option_table = {
    "Only what some calls do",
    (const struct option[]){
        {"within", 0, OPTION_STRING, WITHIN(function), "FUNC",
         .help = "keep only the samples taken during its calls"},
        {"slower-than", 0, OPTION_CUSTOM, WITHIN(slower_than), "TIME",
         .help = "and only of calls that take this long, such as 5ms", .parse = parse_time},
        {"all-hits", 0, OPTION_FLAG, WITHIN(all_hits),
         .help = "time every call, however much that slows the target"},
        {0},
    }};

struct error *within_apply(const struct within_settings *within, struct session_options *options)
{
    if (!within->function && (within->slower_than || within->all_hits))
        return error_usage("--slower-than and --all-hits need --within FUNC");
    options->within =
        (struct call_gate_options){within->slower_than, within->function && !options->interactive};
    struct probe_definition definition = {0};
    struct error *error =
        within->function ? probe_definition_parse(within->function, &definition) : NULL;
    if (!error)
        probe_definition_free(&definition);
    return error;
}

struct error *within_begin(const struct within_settings *within, struct session *session,
                           const struct sampling_options *sampling,
                           const struct recording *recording)
{
    const char *function = within->function;
    struct arming arming = {session,
                            {.times_calls = true},
                            .all_hits = within->all_hits,
                            .marks_samples = true,
                            .is_quiet = true};
    struct error *error =
        function ? arming_prepare(&arming, NULL, &(string_vec){&function, 1, 1}) : NULL;
    error = error ?: session_sample_by_value(session, sampling, recording) ?: arming_release(&arming);
    arming_end(&arming);
    return error;
}

static void tell_of_slow_calls(const struct session *session, const struct watch *watch,
                               const struct call_summary *summary)
{
    const char *function = watch->probes.items[0]->timed_function;
    AUTO_FREE struct buf slowest = {0};
    text_add_time(&slowest, summary->all.max);
    if (!summary->all.calls && !summary->unfinished)
        cli_warn("no call of %s was seen to begin; one that was already under way cannot be timed",
                 function);
    else if (summary->all.calls && summary->all.max < session->options.within.slower_than)
        cli_warn("the slowest timed call of %s took %s; lower --slower-than", function,
                 slowest.data);
}

/* A profile of CPU time may explain little of a slow call. */
static void tell_of_waits(const struct session *session, const struct watch *watch)
{
    const struct profile *profile = session->profile;
    if (!profile->listed_events || profile_elapsed_event(profile) != NO_EVENT ||
        profile->events.items[0].unit != UNIT_NANOSECONDS || !profile->events.items[0].samples)
        return;
    double total = (double)call_tally_total_from(watch->tally, session->options.within.slower_than);
    double sampled = profile_sum(session->profile, &(struct filter){0}).period;
    if (total > WAITS_TOLD_FROM && sampled < WAITS_TOLD_BELOW * total)
        cli_warn("these samples stand for only %.0f%% of the calls' time; -e wall-clock shows "
                 "where they wait too",
                 100 * sampled / total);
}

void calls_warn_of_limits(struct session *session)
{
    const struct watch *watch = session->watches.count ? session->watches.items[0] : NULL;
    if (!watch)
        return;
    struct call_summary summary = {0};
    AUTO_FREE string_vec limits = {0};
    hit_vec unwanted = session_take_hits(session); /* which brings the status up to date */
    hits_free(&unwanted);
    call_tally_read(watch->tally, &summary);
    for (const char *warning; (warning = session_take_warning(session));)
        cli_warn("%s", warning);
    tell_of_slow_calls(session, watch, &summary);
    if (watch->marks_samples)
        tell_of_waits(session, watch);
    calls_list_limits(&summary, session_count_lost_hits(session), "--all-hits", &limits);
    vec_each (limit, &limits)
        cli_warn("%s", *limit);
    call_summary_free(&summary);
}
