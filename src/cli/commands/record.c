#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "callchain/feed.h"
#include "cli/command.h"
#include "cli/options/perf.h"
#include "cli/options/target.h"

enum { COMPRESSION_MAX = 22, COMMAND_LINE_BYTES_MAX = 1 << 20, NOTED_CUT_PERCENT = 5 };

struct record_settings {
    struct target_settings target;
    struct sampling_options sampling;
    struct writer_options writing;
    const char *path;
    bool quiet, no_cache;
};

struct recorder {
    const struct record_settings *settings;
    int stop_fd;
    struct target *target;
    struct source *source;
    struct writer *writer;
    struct feed *feed;
    bool timed_out;
    uint64_t lost, outgrown; /* samples; the latter have a stack that was larger than its copy */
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
    {"output", 'o', OPTION_STRING, SETTING(path), "FILE",
     .help = "where to write (default perf.data); - is stdout"},
    {"compression-level", 'z', OPTION_CUSTOM, SETTING(writing.compression), "LEVEL",
     .help = "compress with zstd (level 1 unless given)", .parse = parse_compression,
     .accepts = is_level},
    {"raw-stacks", 0, OPTION_FLAG, SETTING(writing.raw_stacks),
     .help = "keep the copies of stacks instead of unwinding them"},
    {"no-buildid-cache", 'N', OPTION_FLAG, SETTING(no_cache),
     .help = "keep no copies of the sampled binaries in ~/.debug"},
    {"quiet", 'q', OPTION_FLAG, SETTING(quiet), .help = "print nothing but errors"},
    {0},
};

static const struct option_table record_option_table = {"Output", record_options};

static bool writes_to_stdout(const struct record_settings *settings)
{
    return !strcmp(settings->path, "-");
}

static struct error *open_writer(struct recorder *recorder)
{
    struct buf text = {0};
    error_free(file_read("/proc/self/cmdline", COMMAND_LINE_BYTES_MAX, &text));
    VEC(char *) words = {0};
    for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
        vec_push(&words, text.data + at);
    vec_push(&words, NULL);
    struct writer_options options = recorder->settings->writing;
    options.command_line = words.items;
    /* Opening a FIFO waits for its reader, and Ctrl-C must be able to end that. */
    const char *path = recorder->settings->path;
    bool may_wait = !writes_to_stdout(recorder->settings) && file_is_stream(path);
    if (may_wait)
        cli_release_stop_signals();
    struct error *error =
        feed_open_writer(path, &recorder->source->info, &options, &recorder->writer);
    if (may_wait)
        cli_catch_stop_signals();
    vec_free(&words);
    buf_free(&text);
    return error;
}

static void take_batches(struct recorder *recorder)
{
    for (struct batch *batch; (batch = feed_take(recorder->feed)); batch_free(batch)) {
        vec_each (sample, &batch->samples)
            recorder->outgrown += sample->cut == CUT_STACK_COPY;
        vec_each (loss, &batch->losses)
            recorder->lost += loss->samples;
        vec_each (note, &batch->notes)
            vec_push(&recorder->notes, *note);
    }
}

/* Returns when the target ends, the duration is over, a signal comes or the feed gives up. */
static void sample_until_stopped(struct recorder *recorder)
{
    uint64_t duration = recorder->settings->target.duration;
    uint64_t deadline = duration ? clock_now() + duration : UINT64_MAX;
    struct pollfd fds[] = {
        {.fd = recorder->stop_fd, .events = POLLIN},
        {.fd = target_exit_fd(recorder->target), .events = POLLIN},
        {.fd = feed_fd(recorder->feed), .events = POLLIN},
    };
    int status;
    while (!fds[0].revents && !feed_has_ended(recorder->feed) &&
           !target_has_ended(recorder->target, &status)) {
        recorder->timed_out = clock_now() >= deadline;
        if (recorder->timed_out)
            return;
        poll(fds, COUNT_OF(fds), clock_ms_until(MIN(deadline, clock_now() + TICK_NS)));
        take_batches(recorder);
    }
}

static void drain(struct recorder *recorder)
{
    recorder->source->ops->stop(recorder->source);
    while (!feed_has_ended(recorder->feed)) {
        poll(&(struct pollfd){.fd = feed_fd(recorder->feed), .events = POLLIN}, 1, -1);
        take_batches(recorder);
    }
}

/* The command's own status, which the signals that we end it with are not. */
static int end_target(struct recorder *recorder)
{
    int status = 0;
    bool had_ended = target_has_ended(recorder->target, &status);
    if (!had_ended) {
        target_terminate(recorder->target);
        target_has_ended(recorder->target, &status);
    }
    bool is_ours = !had_ended && (status == 128 + SIGTERM || status == 128 + SIGKILL);
    return recorder->timed_out || is_ours ? 0 : status;
}

static void print_summary(const struct recorder *recorder, const struct writer_totals *totals)
{
    const struct record_settings *settings = recorder->settings;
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
    struct buf text = {0};
    text_add_grouped(&text, totals->samples);
    buf_printf(&text, " sample%s to %s", totals->samples == 1 ? "" : "s",
               writes_to_stdout(settings) ? "standard output" : settings->path);
    bool is_large = totals->bytes >= 1000000;
    cli_warn("wrote %s (%.1f %s)", buf_text(&text), (double)totals->bytes / (is_large ? 1e6 : 1e3),
             is_large ? "MB" : "kB");
    buf_free(&text);
}

static void keep_binaries(struct recorder *recorder)
{
    if (recorder->settings->no_cache || writes_to_stdout(recorder->settings))
        return;
    struct error *error = feed_keep_binaries(recorder->feed);
    if (error)
        notes_add(&recorder->notes, "not-cached", NULL,
                  "its names will be lost if it is rebuilt (-N does not try)", "%s",
                  error->message);
    error_free(error);
}

static struct error *finish(struct recorder *recorder, int *status)
{
    struct writer_totals totals;
    struct error *error = writer_close(recorder->writer, &totals);
    if (!error) {
        error = recorder->source->error;
        recorder->source->error = NULL;
    }
    *status = end_target(recorder);
    if (error)
        return error;
    keep_binaries(recorder);
    if (!recorder->settings->quiet)
        print_summary(recorder, &totals);
    return NULL;
}

static struct error *record(struct recorder *recorder, int *status)
{
    /* The reader thread must not wait for a download. */
    struct symbol_options symbols = {.download_in_background = true};
    struct object_store *objects = object_store_new(&symbols);
    struct feed_options options = {.writer = recorder->writer,
                                   .raw_stacks = recorder->settings->writing.raw_stacks};
    recorder->feed = feed_start(recorder->source, objects, &options);
    struct error *error = target_release(recorder->target);
    if (!error)
        sample_until_stopped(recorder);
    drain(recorder);
    if (error)
        writer_discard(recorder->writer);
    else
        error = finish(recorder, status);
    feed_free(recorder->feed);
    object_store_cancel(objects);
    object_store_free(objects);
    return error;
}

static struct error *run_record(void *untyped, const struct operands *operands, int *status)
{
    struct record_settings *settings = untyped;
    struct target_spec *spec = &settings->target.spec;
    spec->command = operands->command;
    settings->path = settings->path ?: "perf.data";
    if (!spec->command && !spec->pids && !spec->tids && !spec->cpus && !spec->all_cpus)
        return error_usage("nothing to record; name a target: hotline record -- COMMAND, "
                           "-p PID or -a");
    if (writes_to_stdout(settings) && isatty(STDOUT_FILENO))
        return error_usage("a recording is not for a terminal; pipe it, or name a file with -o");
    /* The few bytes that mend a chain are no copy to unwind from. */
    if (settings->sampling.call_graph == CALL_GRAPH_FP)
        settings->writing.raw_stacks = false;
    spec->output = writes_to_stdout(settings) ? OUTPUT_TO_STDERR : OUTPUT_INHERITED;

    struct recorder recorder = {.settings = settings, .stop_fd = cli_catch_stop_signals()};
    struct error *error = target_open(spec, &recorder.target);
    if (error)
        return error;
    error = live_open(recorder.target, &settings->sampling, &recorder.source);
    if (!error) {
        error = open_writer(&recorder) ?: record(&recorder, status);
        recorder.source->ops->close(recorder.source);
    }
    target_close(recorder.target);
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
            {&record_option_table, 0},
            {&perf_record_table, 0},
            {0},
        },
    .settings_size = sizeof(struct record_settings),
    .runs_command = true,
    .run = run_record,
};
