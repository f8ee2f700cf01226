/* From a name, a signature or a glob to the functions that it stands for. Private to src/probe. */
#pragma once

#include "probe/probe.h"
#include "probe/sites/finder.h"

struct matches {
    function_vec functions; /* of the debug data */
    symbol_vec symbols;     /* entries by the symbol tables; some repeat `functions` */
    u64_vec left_out;       /* the entries of older versions */
    bool is_glob;
};

/* Fails, with the code ENOENT and the nearest names, if nothing matches. */
MUST_CHECK struct error *matches_find(struct finder *finder, const struct probe_point *point,
                                      struct matches *out);
void matches_free(struct matches *matches);

bool name_is_glob(const char *name);
/* Whether `wanted` is the name, or its last parts. */
bool name_ends_in(const char *name, const char *wanted, bool is_glob);

/* The part of a function that the compiler moved out of the way. It is jumped to, not called. */
bool symbol_is_cold(const char *name);
