#include "cli/options/perf.h"

#define IGNORED(name, letter)                                                                      \
    {                                                                                              \
        name, letter, OPTION_IGNORED, .help = NULL                                                 \
    }
#define IGNORED_WITH(name, value)                                                                  \
    {                                                                                              \
        name, 0, OPTION_IGNORED, .argument = (value)                                               \
    }
#define ABSENT(name, letter, advice)                                                               \
    {                                                                                              \
        name, letter, OPTION_ABSENT, .help = (advice)                                              \
    }

#define NO_BRANCHES "branch records serve only as stacks, with --call-graph lbr; use perf for more"
#define NO_RECORDS "--format script prints each sample, and `perf script` the other records"
#define NO_WINDOWS "choose the time with --time, or with [ and ] in the browser"
#define NO_PARENTS "the callers under each row, or the browser's Tree view, show who calls it"
#define NO_GROUPS "one event is shown at a time: choose it with -e, or with e in the browser"
#define NO_CGROUPS "name the processes with -p, and group them with -s comm,pid"
#define NO_OPT_OUT "children are always followed; choose among them with --comms"
#define AGAINST_LOSS "against lost samples, use a lower -F or a larger -m"
#define NO_USERS "name the user's processes, as in -p \"$(pgrep -d, -u USER)\""
#define NO_DATA "data addresses and weights are not sampled; use `perf mem record`"

static struct error *check_percentage(void *field, const char *text)
{
    (void)field;
    if (!strcmp(text, "relative"))
        return NULL;
    return error_usage("--percentage can only be relative; for shares of all samples, leave out "
                       "the filters");
}

const struct option_table perf_common_table = {
    "",
    (const struct option[]){
        IGNORED("demangle-kernel", 0),
        IGNORED("modules", 'm'),
        IGNORED("skip-empty", 0),
        IGNORED_WITH("objdump", "PATH"),
        {"percentage", 0, OPTION_CUSTOM, 0, "relative", .parse = check_percentage},
        ABSENT("column-widths", 'w',
               "columns fit their values; report's -t leaves out the padding"),
        ABSENT("dump-raw-trace", 'D', NO_RECORDS),
        ABSENT("group", 0, NO_GROUPS),
        ABSENT("group-sort-idx", 0, NO_GROUPS),
        ABSENT("hierarchy", 0, "in the browser, group by object or thread, and Enter opens a row"),
        ABSENT("ignore-callees", 0,
               "the browser's trees fold recursion, and --max-stack cuts stacks"),
        ABSENT("ignore-vmlinux", 0, "name the kernel's symbols with --kallsyms FILE"),
        ABSENT("itrace", 0,
               "AUX traces are skipped; turn them into samples with `perf inject --itrace`"),
        ABSENT("percent-type", 0, "-n adds samples, and --format json has the periods"),
        ABSENT("raw-trace", 0, "tracepoints' payloads are not shown; use `perf script`"),
        ABSENT("show-on-off-events", 0, NO_WINDOWS),
        ABSENT("stitch-lbr", 0, "for deep stacks, sample with --call-graph dwarf"),
        ABSENT("switch-off", 0, NO_WINDOWS),
        ABSENT("switch-on", 0, NO_WINDOWS),
        ABSENT("verbose", 'v', "the Health view and --format json tell where names came from"),
        {0},
    }};

const struct option_table perf_report_table = {
    "", (const struct option[]){
            ABSENT("branch-history", 0, NO_BRANCHES),
            ABSENT("branch-stack", 'b', NO_BRANCHES),
            ABSENT("disable-order", 0, "records are always applied in time order; leave it out"),
            ABSENT("exclude-other", 'x', NO_PARENTS),
            ABSENT("full-source-path", 0, "--format json has each row's whole path, as \"file\""),
            ABSENT("hide-unresolved", 'U', "choose the objects that have names with --dsos"),
            ABSENT("mem-mode", 0, "data addresses are not shown; use `perf mem report`"),
            ABSENT("mmaps", 0, "-s pid,dso lists the objects that each process ran"),
            ABSENT("ns", 0, "reports have no times; `perf script --ns` prints each sample's"),
            ABSENT("parent", 'p', NO_PARENTS ", and --pid chooses processes"),
            ABSENT("pretty", 0, "-n -s tid counts the samples of each thread"),
            ABSENT("samples", 0, "-n counts the samples, and --format script prints each"),
            ABSENT("show-cpu-utilization", 0, "-s dso shows the kernel's share"),
            ABSENT("show-info", 'I', "--header prints what the recording says about itself"),
            ABSENT("show-ref-call-graph", 0, NO_GROUPS),
            ABSENT("socket-filter", 0, "list the socket's CPUs with --cpu"),
            ABSENT("stats", 0, "--format json counts each event's samples and losses"),
            ABSENT("symbol-filter", 0, "use --symbols with whole names, or / in the browser"),
            ABSENT("tasks", 0, "-s pid,tid,comm lists the threads that have samples"),
            ABSENT("threads", 'T', "-n -s tid counts the samples of each thread"),
            ABSENT("time-quantum", 0, NO_WINDOWS),
            ABSENT("total-cycles", 0, NO_BRANCHES),
            {0},
        }};

const struct option_table perf_top_table = {
    "", (const struct option[]){
            IGNORED("no-bpf-event", 0),
            IGNORED_WITH("num-thread-synthesize", "N"),
            IGNORED_WITH("proc-map-timeout", "MS"),
            ABSENT("all-cgroups", 0, NO_CGROUPS),
            ABSENT("branch-any", 'b', NO_BRANCHES),
            ABSENT("branch-filter", 'j', NO_BRANCHES),
            ABSENT("cgroup", 0, NO_CGROUPS),
            ABSENT("count-filter", 'f', "leave small rows out with --percent-limit"),
            ABSENT("delay", 0, PERF_DELAY_ADVICE),
            ABSENT("dump-symtab", 'D', "`hotline probe -x FILE -F` lists a file's functions"),
            ABSENT("entries", 'E', "leave small rows out with --percent-limit"),
            ABSENT("hide_kernel_symbols", 'K', "sample user code alone, with -e cpu-clock:u"),
            ABSENT("hide_user_symbols", 'U', "use -e cpu-clock:k, or K in the browser"),
            ABSENT("namespaces", 0, NO_CGROUPS),
            ABSENT("no-inherit", 'i', NO_OPT_OUT),
            ABSENT("overwrite", 0, AGAINST_LOSS),
            ABSENT("realtime", 'r', AGAINST_LOSS),
            ABSENT("uid", 'u', NO_USERS),
            ABSENT("zero", 'z', "old samples fade within seconds, and z in the browser drops them"),
            {0},
        }};

const struct option_table perf_record_table = {
    "",
    (const struct option[]){
        IGNORED("buildid-all", 0),
        IGNORED("buildid-mmap", 0),
        IGNORED("no-bpf-event", 0),
        IGNORED("no-buffering", 0),
        IGNORED("period", 'P'),
        IGNORED("sample-cpu", 0),
        IGNORED("timestamp", 'T'),
        IGNORED_WITH("num-thread-synthesize", "N"),
        IGNORED_WITH("proc-map-timeout", "MS"),
        ABSENT("all-cgroups", 0, NO_CGROUPS),
        ABSENT("all-kernel", 0, "add :k to the event, as in -e cpu-clock:k"),
        ABSENT("all-user", 0, "add :u to the event, as in -e cpu-clock:u"),
        ABSENT("branch-any", 'b', NO_BRANCHES),
        ABSENT("branch-filter", 'j', NO_BRANCHES),
        ABSENT("cgroup", 'G', NO_CGROUPS),
        ABSENT("clockid", 'k', "samples are always stamped with CLOCK_MONOTONIC; leave it out"),
        ABSENT("data", 'd', NO_DATA),
        ABSENT("delay", 'D', "record it all, and leave out the start with report's --time"),
        ABSENT("namespaces", 0, NO_CGROUPS),
        ABSENT("no-buildid", 'B', "build ids cost nothing here; -N keeps no copies of binaries"),
        ABSENT("no-inherit", 'i', NO_OPT_OUT),
        ABSENT("overwrite", 0, "W in the live browser saves the newest samples"),
        ABSENT("realtime", 'r', AGAINST_LOSS),
        ABSENT("stat", 's', "report's -n -s tid counts the samples of each thread"),
        ABSENT("switch-output", 0, "record in pieces, with --duration"),
        ABSENT("threads", 0, AGAINST_LOSS),
        ABSENT("uid", 'u', NO_USERS),
        ABSENT("weight", 'W', NO_DATA),
        {0},
    }};

const struct option_table perf_annotate_table = {
    "", (const struct option[]){
            IGNORED("skip-missing", 0),
            ABSENT("show-total-period", 0, "-n adds samples, and --format json has the periods"),
            {0},
        }};

const struct option_table perf_diff_table = {
    "", (const struct option[]){
            IGNORED("period", 'p'),
            ABSENT("baseline-only", 'b', "every row is shown; --symbols chooses some"),
            ABSENT("cycles-hist", 0, NO_BRANCHES),
            ABSENT("field-separator", 't', "for scripts, use --format json"),
            ABSENT("formula", 'F', "a change is the new share less the old one; leave it out"),
            ABSENT("order", 0, "the largest change always comes first; leave it out"),
            ABSENT("stream", 0, NO_BRANCHES),
            {0},
        }};
