#include <signal.h>
#include <unistd.h>

#include "base/ending.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/calls.h"
#include "cli/command.h"
#include "cli/options/perf.h"
#include "cli/options/target.h"

enum { COMPRESSION_MAX = 22, COMMAND_LINE_BYTES_MAX = 1 << 20, NOTED_CUT_PERCENT = 5 };

struct record_settings {
    struct target_settings target;
    struct sampling_options sampling;
    struct within_settings within;
    struct recording recording;
    bool quiet, no_cache;
};

struct recorder {
    const struct record_settings *settings;
    struct session *session;
    uint64_t lost, outgrown; /* samples; the latter have a stack that was larger than its copy */
    struct coverage coverage;
    bool was_throttled;
    note_vec notes;
};

static bool is_level(const char *word)
{
    uint64_t level;
    return text_to_u64(word, &level);
}

static struct error *parse_compression(void *field, const char *text)
{
    uint64_t level = 1;
    if (text && (!text_to_u64(text, &level) || level > COMPRESSION_MAX))
        return error_usage("'%s' is not a zstd level; give 1 to %d, or 0 for none", text,
                           COMPRESSION_MAX);
    *(int *)field = (int)level;
    return NULL;
}

#define SETTING(field) offsetof(struct record_settings, field)

static const struct option record_options[] = {
    {"output", 'o', OPTION_STRING, SETTING(recording.path), "FILE",
     .help = "where to write (default perf.data); - is stdout"},
    {"compression-level", 'z', OPTION_CUSTOM, SETTING(recording.options.compression), "LEVEL",
     .help = "compress with zstd (level 1 unless given)", .parse = parse_compression,
     .accepts = is_level},
    {"raw-stacks", 0, OPTION_FLAG, SETTING(recording.options.raw_stacks),
     .help = "keep the copies of stacks instead of unwinding them"},
    {"no-buildid-cache", 'N', OPTION_FLAG, SETTING(no_cache),
     .help = "keep no copies of the sampled binaries in ~/.debug"},
    {"quiet", 'q', OPTION_FLAG, SETTING(quiet), .help = "print nothing but errors"},
    {0},
};

static const struct option_table record_option_table = {"Output", record_options};

static bool writes_to_stdout(const struct record_settings *settings)
{
    return !strcmp(settings->recording.path, "-");
}

static struct error *start_sampling(struct recorder *recorder)
{
    AUTO_FREE struct buf text = {0};
    error_free(file_read("/proc/self/cmdline", COMMAND_LINE_BYTES_MAX, &text));
    AUTO_FREE VEC(char *) words = {0};
    for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
        vec_push(&words, text.data + at);
    vec_push(&words, NULL);
    struct recording recording = recorder->settings->recording;
    recording.options.command_line = words.items;
    return within_begin(&recorder->settings->within, recorder->session,
                        &recorder->settings->sampling, &recording);
}

static void take_batches(struct recorder *recorder)
{
    for (struct batch *batch; (batch = session_next_batch(recorder->session)); batch_free(batch)) {
        vec_each (sample, &batch->samples)
            recorder->outgrown += sample->cut == CUT_STACK_COPY;
        vec_each (loss, &batch->losses)
            recorder->lost += loss->samples;
        vec_each (each, &batch->coverage)
            coverage_add(&recorder->coverage, &each->added);
        recorder->was_throttled |= batch->throttles;
        vec_each (note, &batch->notes)
            vec_push(&recorder->notes, *note);
    }
}

/* The command's own status, which the signals that we end it with are not. */
static int end_target(struct session *session)
{
    int status = 0;
    target_terminate(session->target);
    target_has_ended(session->target, &status);
    bool is_ours = target_was_terminated(session->target) &&
                   (status == 128 + SIGTERM || status == 128 + SIGKILL);
    return session->timed_out || is_ours ? 0 : status;
}

static void print_summary(const struct recorder *recorder, const struct writer_totals *totals)
{
    const struct record_settings *settings = recorder->settings;
    calls_warn_of_limits(recorder->session);
    vec_each (note, &recorder->notes)
        cli_warn_of_note(note);
    if (recorder->lost)
        cli_warn("%llu samples were lost; lower the rate with -F, or enlarge the buffers with -m",
                 (unsigned long long)recorder->lost);
    if (recorder->outgrown && 100 * recorder->outgrown >= NOTED_CUT_PERCENT * totals->samples)
        cli_warn(
            "%.0f%% of the stacks are cut short because they are larger than the copy that was "
            "taken; record with --call-graph dwarf,65528",
            100.0 * (double)recorder->outgrown / (double)totals->samples);
    AUTO_FREE struct buf text = {0};
    text_add_grouped(&text, totals->samples);
    buf_printf(&text, " sample%s to %s", totals->samples == 1 ? "" : "s",
               writes_to_stdout(settings) ? "standard output" : settings->recording.path);
    bool is_large = totals->bytes >= 1000000;
    cli_warn("wrote %s (%.1f %s)", buf_text(&text), (double)totals->bytes / (is_large ? 1e6 : 1e3),
             is_large ? "MB" : "kB");
}

static void keep_binaries(struct recorder *recorder)
{
    if (recorder->settings->no_cache || writes_to_stdout(recorder->settings))
        return;
    struct error *error = session_keep_binaries(recorder->session);
    if (error)
        notes_add(&recorder->notes, "not-cached", NULL,
                  "its names will be lost if it is rebuilt (-N does not try)", "%s",
                  error->message);
    error_free(error);
}

/* As a shell or env says of a program that it cannot find or run. */
static bool could_not_run(const struct session *session)
{
    return session->exit_status == 126 || session->exit_status == 127;
}

static struct error *record(struct recorder *recorder, int *status)
{
    struct session *session = recorder->session;
    struct writer_totals totals;
    struct error *error = start_sampling(recorder);
    if (error)
        return error;
    take_batches(recorder);
    if (could_not_run(session) && writer_can_restore(session->writer)) {
        *status = session->exit_status;
        cli_warn("the command could not run (status %d), so %s is left as it was", *status,
                 recorder->settings->recording.path);
        return NULL;
    }
    error = session_end_recording(session, &totals) ?: session_take_error(session);
    *status = end_target(session);
    if (error)
        return error;
    keep_binaries(recorder);
    coverage_judge(&recorder->coverage, recorder->was_throttled, &recorder->notes);
    if (!recorder->settings->quiet)
        print_summary(recorder, &totals);
    return NULL;
}

static struct error *run_record(void *untyped, const struct operands *operands, int *status)
{
    struct record_settings *settings = untyped;
    struct target_spec *spec = &settings->target.spec;
    spec->command = operands->command;
    settings->recording.path = settings->recording.path ?: "perf.data";
    if (!target_spec_is_given(spec))
        return error_usage("nothing to record; name a target: hotline record -- COMMAND, "
                           "-p PID or -a");
    if (writes_to_stdout(settings) && isatty(STDOUT_FILENO))
        return error_usage("a recording is not for a terminal; pipe it, or name a file with -o");
    /* The few bytes that mend a chain are no copy to unwind from. */
    if (settings->sampling.call_graph == CALL_GRAPH_FP)
        settings->recording.options.raw_stacks = false;
    spec->output = writes_to_stdout(settings) ? OUTPUT_TO_STDERR : OUTPUT_INHERITED;

    ending_catch();
    struct recorder recorder = {.settings = settings};
    /* The reader thread must not wait for a download. */
    struct session_options options = {.symbols.download_in_background = true,
                                      .duration = settings->target.duration,
                                      .prober = settings->target.prober};
    struct error *error =
        within_apply(&settings->within, &options) ?: session_open_target(spec, &options, &recorder.session) ?: record(&recorder, status);
    session_close(recorder.session);
    vec_free(&recorder.notes);
    return error;
}

const struct command record_command = {
    .name = "record",
    .summary = "write a recording that hotline and perf can read",
    .usage = "[OPTIONS] -- COMMAND [ARGS]\n"
             "[OPTIONS] -p PID|NAME | -t TID | -a | -C CPUS",
    .examples = "hotline record -- ./prog\n"
                "hotline record -z -o db.data --duration 30 -p postgres\n"
                "ssh -n host hotline record -q -o - --duration 10 -a | hotline report -i -\n",
    .groups =
        (const struct option_group[]){
            {&target_option_table, SETTING(target)},
            {&sampling_option_table, SETTING(sampling)},
            {&within_option_table, SETTING(within)},
            {&record_option_table, 0},
            {&perf_record_table, 0},
            {0},
        },
    .settings_size = sizeof(struct record_settings),
    .runs_command = true,
    .run = run_record,
};
