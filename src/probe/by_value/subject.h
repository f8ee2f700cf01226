/* What samples are labelled with: an expression in a function, with the way to fetch it at each of
 * that function's instructions. So no debug data is read while a thread waits. A subject never
 * changes, and any thread may read it; it must be freed before its object's store. */
#pragma once

#include "probe/watch/search.h"

/* After an expression, it groups the numbers into powers of two. */
#define POWERS_SUFFIX ":log2"

/* Which of a caller's registers its debug data can be believed about. */
enum believed_registers { BELIEVE_ALL, BELIEVE_PRESERVED, BELIEVE_NONE };

struct subject_site {
    uint64_t start, end; /* ELF addresses; the last byte of a call is a site of its own */
    const struct fetch *fetch;
    const struct fetch *after; /* where that call returns to, to fall back on; or NULL */
    enum believed_registers believed;
};

struct subject {
    struct arena arena;
    struct object *object;
    struct probe_definition definition; /* with one argument */
    const char *title;                  /* interned: "p->zSql in sqlite3VdbeExec" */
    const char *text;                   /* interned: as it was given */
    bool in_powers, is_number;
    function_vec functions;
    VEC(struct subject_site) sites; /* by address */
};

/* Only that it is 'FUNC EXPR'. An error has a caret. */
MUST_CHECK struct error *subject_check(const char *text);
/* In the first object that has the function. If none has, the error is the first one's, and its
 * code is ENOENT. There must be an object. Blocks. */
MUST_CHECK struct error *subject_resolve(const object_vec *objects, const char *text,
                                         struct subject **out);
/* Accepts NULL. */
void subject_free(struct subject *subject);

/* NULL outside its function. For a return address, pass the byte before. */
const struct subject_site *subject_site_at(const struct subject *subject, elf_addr address);

/* The rest is for src/probe/by_value. */

struct code_place;

/* Moves a place from an inlined function out to its call. False in one that is not inlined. */
bool place_step_out(struct code_place *place);
/* Moves it out to the innermost of the subject's functions. False if there is none. */
bool subject_find_frame(const struct subject *subject, struct code_place *place);
enum believed_registers registers_believed_at(const struct code_place *place);
bool register_is_believed(enum believed_registers believed, unsigned number);
