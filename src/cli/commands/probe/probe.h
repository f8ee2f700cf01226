/* The settings of `hotline probe`, and the modes that arm probes. */
#pragma once

#include "cli/command.h"
#include "cli/options/target.h"
#include "code/source/source_file.h"
#include "probe/probe.h"

struct probe_settings {
    const char *executable, *vmlinux, *module; /* -x, -k, -m */
    bool kernel;                               /* --kernel */
    const char *line_range, *variables_at;     /* -L, -V */
    const char *function_glob;                 /* -F */
    const char *list_glob;                     /* -l; "*" if it has no argument */
    string_vec definitions;                    /* -D */
    string_vec adds;                           /* -a, and bare definitions */
    string_vec deletes;                        /* -d */
    string_vec watches;                        /* --watch */
    const char *calls;                         /* --calls */
    bool all_hits;
    uint64_t count;        /* 0 for no limit */
    const char *condition; /* --if */
    bool number_sites;
    bool force;   /* -f: add under a numbered name if the name is taken */
    bool externs; /* -V lists globals too */
    bool json;    /* --format json */
    const char *output;
    struct symbol_options symbols;
    struct source_options source;
    struct target_settings target; /* spec.command is set */
};

/* The object that -x, -k, -m or --kernel names. With none of them it is the running kernel, as in
 * perf. A bare name after -x is also looked for in $PATH and among the system's libraries. */
MUST_CHECK struct error *probe_open_object(const struct probe_settings *settings,
                                           struct object_store *store, struct object **out);

/* Exactly one mode was asked for. */
MUST_CHECK struct error *probe_run_watch(const struct probe_settings *settings);
MUST_CHECK struct error *probe_run_add(const struct probe_settings *settings);
MUST_CHECK struct error *probe_run_delete(const struct probe_settings *settings);
MUST_CHECK struct error *probe_run_list(const struct probe_settings *settings);
