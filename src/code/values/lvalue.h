/* A variable, or something that can be reached from one, with its type and its storage. */
#pragma once

#include "code/values/storage.h"
#include "code/values/types.h"
#include "code/values/variables.h"

struct lvalue {
    struct type type;
    struct storage storage;
    uint8_t bit_offset, bit_size;
    const struct term *descriptor; /* of a row of an array: the address of the whole */
};

struct lvalue lvalue_of_variable(const struct code_place *place, struct variable *variable);
/* The address of the data symbol `name`, in the copy that the program really uses; or NULL. */
const struct term *symbol_address(const struct code_place *place, const char *name);

/* The value of a number or a pointer, extended to 64 bits by its sign. */
const struct term *lvalue_number(const struct code_place *place, struct lvalue lvalue);
/* What a pointer or a reference leads to. */
struct lvalue lvalue_dereference(const struct code_place *place, struct lvalue pointer);
/* The same for a reference; anything else stays as it is. */
struct lvalue lvalue_through_reference(const struct code_place *place, struct lvalue lvalue);
/* The record that an object is, or points to. False if there is none. */
bool lvalue_record(const struct code_place *place, struct lvalue *lvalue);
struct lvalue lvalue_member(const struct code_place *place, struct lvalue record,
                            const struct member *member);
/* Which of an enum's variants it holds, as an index. See type_variants(). */
const struct term *lvalue_variant(const struct code_place *place, struct lvalue lvalue,
                                  const struct member *tag, const variant_vec *variants);

/* What is said of an object whose own members contradict each other. */
extern const char damaged_object[];
