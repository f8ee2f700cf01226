/* A definition resolved against one object: every site, and how to fetch each argument there.
 * Nothing here needs privileges. A probe never changes, and any thread may read it; it must be
 * freed before the object's store. */
#pragma once

#include "probe/grammar/definition.h"
#include "probe/values/fetch.h"
#include "symbols/function.h"

struct source_options;

enum site_kind {
    SITE_PLAIN,
    SITE_RETURN_PROBE, /* %return as tracefs's `r:`, placed on the function's entry */
    SITE_RETURN,       /* %return as a plain probe on one return instruction */
    SITE_TAIL_CALL,    /* %return where the function jumps away; $retval is missing there */
};

enum call_role {
    ROLE_UNTIMED,
    ROLE_ENTRY,
    ROLE_RETURN,
    ROLE_TAIL_CALL,
    ROLE_LANDING, /* follows a call of the function, and sees it return from a tail call */
    ROLE_REENTRY, /* may jump to an entry within one call */
};

/* What a site is for in a probe that times calls. */
struct call_site {
    enum call_role role;
    /* Their sum is the caller's stack pointer, which tells one call from another. */
    unsigned frame_register;
    uint64_t frame_offset;
    struct elf_range code; /* of an entry's function */
    bool is_first_instruction;
    bool is_emulated;   /* an entry's uprobe needs no single step */
    bool has_tail_call; /* the function, anywhere */
};

enum timing {
    TIMING_NONE,
    TIMING_CALLS,   /* the outermost calls are summed up, with values from their entries */
    TIMING_RETURNS, /* each return is a hit, with $duration or $entry() among its values */
};

struct probe_site {
    enum site_kind kind;
    const char *event; /* legal for tracefs; the probe's name, unless sites are numbered */
    elf_addr address;
    file_off offset;    /* in user space */
    const char *place;  /* in the kernel: "_text+N", "symbol+N" or "MODULE:symbol+N"; else NULL */
    const char *symbol; /* the code that holds it, for people: symbol+symbol_offset */
    uint64_t symbol_offset;
    const char *function; /* the innermost one, which may be inlined */
    bool is_inlined;
    const char *file; /* NULL if not known */
    uint32_t line, column;
    /* A count that the program must find raised, or it skips this marker; 0 if there is none. */
    elf_addr semaphore;
    file_off semaphore_offset;
    const struct fetch *fetches; /* one for each of the probe's values */
    /* In a watch, the copy of it that a uprobe must use, past instructions that only a debug
     * register can stop on; else NULL. */
    const struct probe_site *detour;
    struct call_site call;
};

/* When a probe that times calls has a value. */
enum value_moment { MOMENT_EXIT, MOMENT_ENTRY, MOMENT_DURATION };

/* An argument, after $vars and $params are expanded. */
struct probe_value {
    const char *key;  /* as typed, less any :TYPE, or its NAME= */
    const char *name; /* legal for tracefs, and unique in the probe */
    bool is_implied;  /* by $vars or $params */
    bool is_bare;     /* raw syntax or $retval, which tracefs names by itself */
    const char *raw;  /* the argument as typed, if it is in the kernel's own syntax; else NULL */
    struct text_span span;
    enum value_moment moment;
    bool is_hidden; /* nobody asked for it */
};

struct probe {
    struct arena arena;
    struct object *object;
    enum arch arch;
    bool is_kernel;
    enum timing timing;
    /* Its calls belong to goroutines, and its last value is the top of such a one's stack. */
    bool has_goroutines;
    bool reads_exits;             /* for more than the result */
    const char *text;             /* the definition */
    const char *timed_function;   /* as that names it; interned */
    const char *group, *name;     /* legal for tracefs */
    VEC(struct probe_site) sites; /* at least one, by address; globs give them several events */
    VEC(struct probe_value) values;
    string_vec warnings; /* for the user, such as that an ifunc stands for its implementations */
};

typedef VEC(const struct probe *) probe_vec;

/* Of those that were asked for, which come first. */
static inline size_t probe_value_count(const struct probe *probe)
{
    return probe->values.count - probe->has_goroutines;
}

struct probe_options {
    /* For a watch rather than a lasting event. In user space, %return then gives SITE_RETURN and
     * SITE_TAIL_CALL, not SITE_RETURN_PROBE; and $vars and $params leave nothing out. */
    bool return_instructions;
    bool times_calls;        /* for TIMING_CALLS; the point must be a function */
    bool number_sites;       /* NAME, NAME_1, NAME_2 */
    const string_vec *taken; /* "GROUP/EVENT" names that a generated one must avoid; or NULL */
    const struct source_options *source; /* for patterns; or NULL */
};

/* An error has a caret (see probe_error_at()). Its code is ENOENT if the object has no such
 * function or file at all, so that another object may be tried. A variable that is in scope but
 * cannot be read is no error: its fetch is `missing`. Blocks. */
MUST_CHECK struct error *probe_resolve(struct object *object,
                                       const struct probe_definition *definition,
                                       const struct probe_options *options, struct probe **out);
/* Fails if samples cannot be matched with the calls that it times. */
MUST_CHECK struct error *probe_check_marking(const struct probe *probe);
void probe_free(struct probe *probe);
/* Frees the probes, and empties the vector. */
void probes_free(probe_vec *probes);
/* Appends the interned "GROUP/EVENT" of each site, as probe_options.taken wants them. */
void probe_add_events(const struct probe *probe, string_vec *out);

static inline bool probe_has_semaphores(const struct probe *probe)
{
    return vec_any(site, &probe->sites, site->semaphore.v);
}

/* Appends a name without its template arguments and ABI tags, as a point may spell it. */
void name_add_stem(struct buf *out, const char *name);

/* Appends, in order, the lines of `file` that can be probed within `function`, or anywhere if that
 * is NULL. `file` is a path as a frame gives it. Blocks. */
void probe_lines(struct object *object, const struct function *function, const char *file,
                 u32_vec *out);
