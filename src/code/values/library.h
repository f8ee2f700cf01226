/* What the types of the standard libraries mean: libstdc++, libc++, Rust's and Go's. A type is
 * known by its name, and only if the debug data gives it the members that are expected. The
 * exception is std::string from clang, which leaves out its members: there the layout is the one
 * that its namespace stands for. */
#pragma once

#include "code/values/elements.h"

enum library_kind {
    LIBRARY_NONE,
    LIBRARY_TEXT,     /* elements */
    LIBRARY_SEQUENCE, /* elements */
    LIBRARY_OPTIONAL, /* inner, if has_inner */
    LIBRARY_OWNER,    /* a smart pointer: inner is what it refers to */
    LIBRARY_WRAPPER,  /* it stands for inner */
};

struct library_object {
    enum library_kind kind;
    struct elements elements; /* their count is missing where it cannot be true */
    struct lvalue inner;
    const struct term *has_inner;
};

struct library_object library_object_of(const struct code_place *place, struct lvalue object);

/* Whether a record is a program's own counted string, such as {const char *data; size_t size;}.
 * Only the names say so, and therefore it is no more than a bound on how far the text is shown. */
bool own_counted_string(const struct code_place *place, struct lvalue record, struct elements *out);

/* `count` if so many elements of this size could be in memory; else missing, as damaged. */
const struct term *possible_count(struct arena *arena, const struct term *count, uint64_t size);
