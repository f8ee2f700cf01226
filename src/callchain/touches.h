/* What the instructions at a profile's locations touch in memory. It is worked out by the workers,
 * and only once it has been asked for. Threads are as in locations.h. */
#pragma once

#include "base/buf.h"
#include "base/jobs.h"
#include "code/accesses/accesses.h"

/* A type and a member of it. It has no padding, and means the same in every profile. */
struct touched {
    /* Numbers of interned strings. In place of a type there may be a reason, as "(unknown)". */
    uint32_t type, field;
    uint32_t offset;
    uint32_t is_type;
};

struct touched touched_of(const struct memory_access *access);
/* Appends "struct table +16 (size)", or just the type. That is shortened, unless `width` is 0. */
void touched_add(struct buf *out, struct touched touched, bool with_member, size_t width,
                 const char *ellipsis);

static inline struct touched touched_without_member(struct touched touched)
{
    return (struct touched){.type = touched.type, .is_type = touched.is_type};
}

/* As it is in every build: a member that has been moved is still that member. */
static inline struct touched touched_by_name(struct touched touched)
{
    touched.offset = touched.field ? 0 : touched.offset;
    return touched;
}

static inline bool touched_is_same(struct touched a, struct touched b)
{
    return a.type == b.type && a.field == b.field && (a.field || a.offset == b.offset);
}

struct locations;

/* Zero, but for `jobs`, has not been asked for. */
struct touches {
    struct jobs *jobs;
    bool is_wanted;
    VEC(struct touched)
    found; /* two for each location: its instruction's, and the previous one's */
    VEC(struct touch_work *) by_object;
    size_t busy; /* jobs */
};

/* From now on, they are worked out for every location. */
void touches_want(struct locations *locations);
/* Submits jobs for what is new. */
void touches_resolve(struct locations *locations);
bool touches_are_pending(const struct locations *locations);
void touches_free(struct touches *touches);

/* What a sample at a location is charged to. An interrupt mostly comes just after the instruction
 * that took the time, so unless the event is exact, it is what the previous one touched. */
struct touched touched_at(const struct locations *locations, uint32_t location, bool is_exact);
