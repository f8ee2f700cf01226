/* What an argument's expression stands for at a place. Private to src/probe. */
#pragma once

#include "code/values/elements.h"
#include "probe/grammar/definition.h"

enum operand_kind {
    OPERAND_OBJECT,
    OPERAND_NUMBER,  /* computed, or raw */
    OPERAND_ADDRESS, /* of the object, after arithmetic on a pointer */
    OPERAND_TEXT,    /* from the object on, and as long as the number */
};

struct operand {
    enum operand_kind kind;
    struct lvalue object;
    const struct term *number;
    struct value_type type; /* of the number */
    /* The counted string that the object is a member of, or NULL. */
    const struct elements *within;
    /* NULL, or a term that is missing when the whole is, as for an index that is out of range. */
    const struct term *check;
};

/* An error has a caret in `text`; its code is ENOENT if a variable is not in scope. */
MUST_CHECK struct error *operand_of(const struct code_place *place, const char *text,
                                    const struct expression_node *root, struct operand *out);

/* These two are for the above, and their errors have no caret. */
MUST_CHECK struct error *lookup_variable(const struct code_place *place,
                                         const struct expression_node *node, struct lvalue *out);
/* Steps from a record to its member. */
MUST_CHECK struct error *lookup_member(const struct code_place *place, const char *name,
                                       struct lvalue *object);

/* A value in the kernel's own syntax, or else the address of one. */
struct raw_operand {
    const struct term *term;
    bool is_address, is_user;
    struct value_type type; /* a marker's argument has one; else its size is 0 */
};

MUST_CHECK struct error *raw_parse(const struct code_place *place, const char *text,
                                   struct raw_operand *out);
const struct term *raw_value(const struct code_place *place, struct raw_operand operand,
                             unsigned size);
