/* From an object and a displacement to the member or element that lies there. */
#pragma once

#include "code/accesses/shapes.h"
#include "code/accesses/symbolic.h"

enum { INDEXES_MAX = 5, EXPRESSION_MAX = 120 };

/* Some multiple of `scale` bytes. */
struct index_term {
    atom atom; /* ATOM_OTHER if it is equal to no other */
    int64_t scale;
    const char *name; /* of the factor; NULL if not known */
    bool is_choice;   /* it may only choose between places that have nothing in common */
};

struct displacement {
    int64_t offset;
    unsigned count;
    struct index_term terms[INDEXES_MAX];
};

/* What is done there. */
struct touch {
    int64_t size;
    uint64_t mask; /* the bits that matter; 0 if not known */
    enum memory_use use;
    bool is_store;
};

struct path_text {
    unsigned length; /* EXPRESSION_MAX if there is none, or it grew too long */
    char text[EXPRESSION_MAX];
};

/* An object, by its expression and by its place within the outermost record. */
struct data_path {
    struct path_text expression, field;
    struct type_shape *shape; /* NULL if it is one of several */
    struct type_shape *record;
    int64_t member_offset; /* in `record`, with each index taken as 0 */
    int64_t index_offset;  /* what constant indexes add to that */
    bool is_bit_field;
    bool is_element;
    bool is_beyond; /* it is not what the pointer leads to, and nothing says that it is an array */
    bool awaits_dereference; /* the expression is that of a pointer to it */
};

static inline const char *path_text(const struct path_text *text)
{
    return text->length && text->length < EXPRESSION_MAX ? text->text : NULL;
}

/* `name` may be NULL. */
struct data_path path_of_variable(const char *name, struct type_shape *shape);

/* Gives a pointer that has no expression that of the same pointer under another type. */
void path_cast(struct shapes *shapes, struct data_path *path, const char *expression);

/* These two move `path` to what is touched, or return false and leave it spoilt. */
bool path_within(struct shapes *shapes, struct data_path *path, struct displacement at,
                 const struct touch *touch);
/* The path is that of a pointer. */
bool path_through(struct shapes *shapes, struct data_path *path, struct displacement at,
                  const struct touch *touch);
