/* What the kernel is asked to record at a site, and how values come back from that. Any thread.
 *
 * The kernel does not report a failed numeric read: it leaves zero or stale bytes. It does report a
 * failed string read. So the first and last bytes of each read are also fetched as strings, read
 * checks, whose lengths alone are looked at. Strings in user space are fetched as arrays, which
 * bounds their cost.
 *
 * Nothing bounds a read check, so a kernel that could overrun its buffer is asked for none. */
#pragma once

#include "base/cursor.h"
#include "probe/hits/hit.h"

/* A tracefs argument. Argument N is named "aN", and the first holds the site's number. */
struct payload_argument {
    const char *source, *type; /* interned: "+8(%di)", "u32" */
    unsigned turn; /* they are defined in this order, as a very long string leaves no room for the
                      next */
};

/* Argument numbers; 0, which is the site's, stands for none. */
struct read_plan {
    uint16_t result, read_checks[2];
    bool is_zero_in_doubt; /* it has no read check, and may fail */
};

struct value_plan {
    const char *refusal;     /* why some of its reads could not be asked for, or NULL */
    struct read_plan *reads; /* for each of its fetch's; zero for those */
};

struct payload_plan {
    const struct probe *probe;
    const struct probe_site *site; /* where the uprobe goes */
    uint16_t last_string;          /* a string that is empty only if there was no room left */
    uint16_t program_counter;      /* the argument that holds it, in user space */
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
