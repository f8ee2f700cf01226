#include "cli/options/target.h"

#include <ctype.h>
#include <stddef.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define DURATION_MAX_SECONDS 1e9
#define RING_BYTES_MAX (UINT64_C(1) << 30)

enum { STACK_BYTES_MAX = 65528 }; /* a record's size has 16 bits */

static struct error *parse_duration(void *field, const char *text)
{
    double seconds;
    if (!text_to_double(text, &seconds) || !(seconds > 0) || seconds > DURATION_MAX_SECONDS)
        return error_usage("'%s' is not a duration; give seconds above 0, such as 10 or 0.5", text);
    *(uint64_t *)field = MAX((uint64_t)(seconds * NS_PER_SECOND), 1);
    return NULL;
}

static struct error *parse_frequency(void *field, const char *text)
{
    uint64_t *frequency = field;
    if (!strcmp(text, "max"))
        *frequency = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 10000);
    else if (!text_to_u64(text, frequency) || !*frequency || *frequency > NS_PER_SECOND)
        return error_usage("'%s' is not a rate; give samples a second, such as 999, or max", text);
    return NULL;
}

static struct error *parse_period(void *field, const char *text)
{
    uint64_t *period = field;
    if (!text_to_u64(text, period) || !*period || *period > INT64_MAX)
        return error_usage("'%s' is not a period; give a whole number above 0", text);
    return NULL;
}

static struct error *parse_best_stacks(void *field, const char *text)
{
    (void)text;
    /* Whatever --call-graph chose stays, unless that was nothing at all. */
    enum call_graph *call_graph = field;
    if (*call_graph == CALL_GRAPH_NONE)
        *call_graph = CALL_GRAPH_BEST;
    return NULL;
}

static struct error *parse_call_graph(void *field, const char *text)
{
    struct sampling_options *options = field;
    const char *size = text_starts_with(text, "dwarf,") ? text + strlen("dwarf,") : NULL;
    uint64_t bytes = 0;
    if (size && (!text_to_u64(size, &bytes) || !bytes || bytes > STACK_BYTES_MAX))
        return error_usage("'%s' is not a stack size; give 8 to %d bytes", size, STACK_BYTES_MAX);
    options->stack_bytes = (uint32_t)roundup(bytes, 8);
    if (size || !strcmp(text, "dwarf"))
        options->call_graph = CALL_GRAPH_DWARF;
    else if (!strcmp(text, "fp"))
        options->call_graph = CALL_GRAPH_FP;
    else if (!strcmp(text, "lbr"))
        options->call_graph = CALL_GRAPH_LBR;
    else if (!strcmp(text, "none"))
        options->call_graph = CALL_GRAPH_NONE;
    else
        return error_usage("unknown call graph '%s'; use fp, dwarf[,BYTES], lbr or none", text);
    return NULL;
}

static struct error *parse_ring_size(void *field, const char *text)
{
    static const char units[] = "BKMG";
    char *end = NULL;
    uint64_t count = isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
    const char *unit = count && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    uint64_t scale = unit ? UINT64_C(1) << 10 * (unit - units) : (uint64_t)getpagesize();
    if (!count || end[unit != NULL] || count > RING_BYTES_MAX / scale)
        return error_usage("'%s' is not a buffer size; give pages, or a size up to 1G such as 8M",
                           text);
    *(uint64_t *)field = count * scale;
    return NULL;
}

static struct error *parse_sampler(void *field, const char *text)
{
    static const char *const names[] = {
        [SAMPLER_AUTO] = "auto", [SAMPLER_PERF] = "perf", [SAMPLER_PTRACE] = "ptrace"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!strcmp(text, names[i])) {
            *(enum sampler *)field = (enum sampler)i;
            return NULL;
        }
    }
    return error_usage("unknown sampler '%s'; use auto, perf or ptrace", text);
}

static struct error *parse_prober(void *field, const char *text)
{
    return backend_parse_choice(text, field);
}

#define TARGET(field) offsetof(struct target_settings, field)

static const struct option target_options[] = {
    {"pid", 'p', OPTION_STRING, TARGET(spec.pids), .argument = "PID|NAME",
     .help = "attach to running processes, listed with commas"},
    {"tree", 0, OPTION_FLAG, TARGET(spec.tree),
     .help = "also the processes that already descend from those of -p"},
    {"tid", 't', OPTION_STRING, TARGET(spec.tids), .argument = "TID",
     .help = "attach to single threads, listed with commas"},
    {"all-cpus", 'a', OPTION_FLAG, TARGET(spec.all_cpus), .help = "every process on every CPU"},
    {"cpu", 'C', OPTION_STRING, TARGET(spec.cpus), .argument = "CPUS",
     .help = "whatever runs on these CPUs, such as 0,2-3"},
    {"duration", 0, OPTION_CUSTOM, TARGET(duration), .argument = "SECONDS",
     .help = "stop after this long", .parse = parse_duration},
    {"prober", 0, OPTION_CUSTOM, TARGET(prober), .argument = "auto|uprobe|breakpoint|ptrace",
     .help = "how to watch values; ptrace needs no root", .parse = parse_prober},
    {0},
};

const struct option_table target_option_table = {"Target", target_options};

#define SAMPLING(field) offsetof(struct sampling_options, field)

static const struct option sampling_options[] = {
    {"event", 'e', OPTION_STRINGS, SAMPLING(events), .argument = "EVENT",
     .help = "what to sample (default cycles, else cpu-clock); wall-clock is elapsed time"},
    {"off-cpu", 0, OPTION_FLAG, SAMPLING(adds_off_cpu),
     .help = "add the event off-cpu: the time in which threads do not run"},
    {"by", 0, OPTION_STRING, SAMPLING(subject), .argument = "'FUNC EXPR'",
     .help = "label each sample with the value of EXPR in FUNC; EXPR:log2 groups numbers"},
    {"exec", 'x', OPTION_STRING, SAMPLING(subject_file), .argument = "ELF",
     .help = "the program or library that has that function, if it is started or loaded later"},
    {"freq", 'F', OPTION_CUSTOM, SAMPLING(frequency), .argument = "HZ",
     .help = "samples a second of CPU time (default 999)", .parse = parse_frequency},
    {"count", 'c', OPTION_CUSTOM, SAMPLING(period), .argument = "PERIOD",
     .help = "one sample in this many events, instead of -F", .parse = parse_period},
    {"stacks", 'g', OPTION_CUSTOM, SAMPLING(call_graph),
     .help = "take the best stacks to be had (the default)", .parse = parse_best_stacks},
    {"call-graph", 0, OPTION_CUSTOM, 0, .argument = "fp|dwarf[,BYTES]|lbr|none",
     .help = "how to take stacks", .parse = parse_call_graph},
    {"mmap-pages", 'm', OPTION_CUSTOM, SAMPLING(ring_bytes), .argument = "SIZE",
     .help = "each CPU's buffer, in pages or with K, M or G", .parse = parse_ring_size},
    {"max-rate", 0, OPTION_COUNT, SAMPLING(max_rate), .argument = "N",
     .help = "lower the rate past N samples a second in all"},
    {"sampler", 0, OPTION_CUSTOM, SAMPLING(sampler), .argument = "auto|perf|ptrace",
     .help = "ptrace works where perf events are refused", .parse = parse_sampler},
    {0},
};

const struct option_table sampling_option_table = {"Sampling", sampling_options};
