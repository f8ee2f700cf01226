/* The USDT markers that a program's authors put in it. Threads are as in object.h. */
#pragma once

#include "symbols/object.h"

/* One site of a marker. The strings are interned. */
struct marker {
    const char *name; /* "sdt_PROVIDER:NAME" */
    elf_addr address;
    elf_addr semaphore;    /* a 16-bit count, without which the program skips the site; or 0 */
    const char *arguments; /* words of the form SIZE@OPERAND */
};

typedef VEC(struct marker) marker_vec;

/* Appends them in the file's order, up to the first damaged note. */
void markers_list(struct object *object, marker_vec *out);
