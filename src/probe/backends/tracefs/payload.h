/* What the kernel is asked to record at a site, and how values come back from that. Any thread.
 *
 * The kernel does not report a failed numeric read: it leaves zero or stale bytes. It does report a
 * failed string read. So each load is also fetched as a string, a read check, whose length alone is
 * looked at. Strings in user space are fetched as arrays, which bounds their cost.
 *
 * Nothing bounds a read check, so a kernel that could overrun its buffer is asked for none. */
#pragma once

#include "base/cursor.h"
#include "probe/hits/hit.h"

/* A tracefs argument. Argument N is named "aN", and the first holds the site's number. */
struct payload_argument {
    const char *source, *type; /* interned: "+8(%di)", "u32" */
};

/* Argument numbers; 0, which is the site's, stands for none. */
struct load_plan {
    uint16_t result, read_check;
    bool is_zero_in_doubt; /* it has no read check, and may fail */
};

struct value_plan {
    const char *missing; /* why it could not be asked for, or NULL */
    /* [read][0] is the base, and [read][N] the Nth load. */
    struct load_plan loads[FETCH_MAX_READS][FETCH_MAX_DEPTH + 1];
};

struct payload_plan {
    const struct probe *probe;
    const struct probe_site *site;
    VEC(struct payload_argument) arguments;
    struct value_plan *values;
};

void payload_plan_make(struct payload_plan *plan, const struct probe *probe, size_t site);
void payload_plan_free(struct payload_plan *plan);
/* Appends " a0=SOURCE:TYPE a1=…". */
void payload_plan_print(const struct payload_plan *plan, struct buf *out);
/* Sites can share an event if their arguments have the same types. */
bool payload_plans_match(const struct payload_plan *a, const struct payload_plan *b);

struct payload_field {
    uint32_t offset, size;
};

/* Where each argument is in a record, by its number. */
typedef VEC(struct payload_field) payload_layout;

/* Reads an event's `format` file. False unless it has `count` arguments. */
bool payload_layout_parse(const char *format, size_t count, payload_layout *out);

/* The site number in a record; SIZE_MAX if it is cut short. */
size_t payload_site(const payload_layout *layout, struct bytes raw);
/* Fills in the values of a hit at the plan's site. */
void payload_decode(const struct payload_plan *plan, const payload_layout *layout, struct bytes raw,
                    struct hit *hit);
