/* Which variables a spot can see, and how an argument's value is fetched there. Private to
 * src/probe. */
#pragma once

#include "code/values/storage.h"
#include "code/values/types.h"

struct variable {
    const char *name;
    Dwarf_Die die;
    bool is_parameter, is_global;
    const char *missing; /* why it has no value here, whatever its location says; or NULL */
};

typedef VEC(struct variable) variable_vec;

/* Appends the parameters and locals in scope, outermost first, less those that are shadowed. */
void variables_local(const struct spot *spot, variable_vec *out);
/* Appends the global and static variables that the spot's unit declares. */
void variables_global(struct finder *finder, const struct spot *spot, variable_vec *out);
/* Looks in the spot's unit, then in all of them. `name` may be qualified. */
bool variables_find_global(struct finder *finder, const struct spot *spot, const char *name,
                           struct variable *out);

/* Something that an expression names. */
struct object_at {
    struct type type;
    struct location location;
    uint8_t bit_offset, bit_size;
};

struct object_at variable_object(const struct reading *reading, struct variable *variable);
/* The address of the data symbol `name`, in the copy that the program really uses; or NULL. */
const struct term *symbol_address(const struct reading *reading, const char *name);

/* Follows an argument's variable and steps. An error has a caret in `text`; its code is ENOENT if
 * no such variable is in scope. */
MUST_CHECK struct error *access_find(const struct reading *reading, const char *text,
                                     const struct probe_argument *argument, struct object_at *out);
/* The record that an object is, or points to. False if there is none. */
bool access_record(const struct reading *reading, struct object_at *object);
struct object_at access_member(const struct reading *reading, struct object_at record,
                               const struct member *member);
MUST_CHECK struct error *access_element(const struct reading *reading, int64_t index,
                                        struct object_at *object);
/* `cast` is an argument's :TYPE, or NULL. An error means that it does not suit the object. */
MUST_CHECK struct error *access_fetch(const struct reading *reading, struct object_at object,
                                      const char *cast, struct fetch *out);
/* Makes the fetch of a number whose own type is already in `out`. */
void access_fetch_number(const struct reading *reading, const struct term *value, const char *cast,
                         struct fetch *out);
void access_fetch_string(const struct reading *reading, const struct term *address,
                         const char *cast, struct fetch *out);
/* Where an integer result is, at a return. */
const struct term *result_term(const struct reading *reading);

/* For the kernel's own syntax, and $retval without debug data. An error has a caret in `text`. */
MUST_CHECK struct error *raw_fetch(const struct reading *reading, const char *text,
                                   const struct probe_argument *argument, struct fetch *out);

/* Appends "; available on line 34" or the like, if the argument can be read on a line nearby. */
void availability_advise(struct finder *finder, const struct spot *spot,
                         const struct probe_argument *argument, struct buf *out);
