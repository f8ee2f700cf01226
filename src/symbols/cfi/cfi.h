/* Call frame information: how to get from a frame to its caller's, as one small rule an address.
 * A table has its own libelf and libdw handles, so it never waits for whoever reads debug data.
 * One thread at a time. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/object.h"

enum { CFI_REGISTERS = 33 };

/* What unwinding must know of an architecture. Registers go by their DWARF numbers. */
struct cfi_arch {
    enum arch id;
    uint8_t register_count;
    uint8_t sp, fp, pc;
    uint8_t link;                    /* where a call leaves its return address, or else `pc` */
    uint8_t result, second_argument; /* of a system call */
    uint32_t preserved; /* a bit for each register that a callee must restore, but for `sp` */
    uint8_t sample_bits[CFI_REGISTERS]; /* each register's bit in sample_regs_user */
    bool signs_returns;                 /* a return address may carry a signature in its top bits */
    /* The code that ends a signal handler, and where above its stack pointer the kernel has put
     * each register of the interrupted code. */
    struct bytes sigreturn_code;
    uint16_t sigreturn_base;
    uint8_t sigreturn_words[CFI_REGISTERS];
};

/* NULL if its stacks cannot be unwound. */
const struct cfi_arch *cfi_arch_of(enum arch arch);

enum cfi_recipe_kind {
    CFI_SAVED,      /* in memory, at the CFA plus `offset` */
    CFI_REGISTER,   /* register `base` plus `offset` */
    CFI_EXPRESSION, /* `ops`, which may use the CFA */
};

/* How to work out one value of the caller's frame from those of the callee's. */
struct cfi_recipe {
    uint8_t kind; /* enum cfi_recipe_kind */
    uint8_t target, base;
    uint32_t op_count;
    union {
        int64_t offset;
        const Dwarf_Op *ops;
    };
};

enum cfi_rule_kind {
    CFI_UNKNOWN,   /* nothing describes this code, so its frame pointer is all there is */
    CFI_DEAD_END,  /* nor has it set up a frame pointer */
    CFI_OUTERMOST, /* it has no caller */
    CFI_STEP,
};

struct cfi_rule {
    uint8_t kind;        /* enum cfi_rule_kind */
    bool switches_stack; /* for CFI_UNKNOWN: the frame pointer may lead to another stack */
    /* The rest is for CFI_STEP. */
    bool is_guess;          /* it was read from the instructions, not from a table */
    bool is_signal_return;  /* the "caller" was interrupted, so its address is exact */
    bool has_frame_pointer; /* here the frame pointer leads to this frame's return address */
    uint8_t saved_count;
    struct cfi_recipe cfa, return_address;
    /* The registers that have changed. The stack pointer becomes the CFA unless it is among them.
     */
    const struct cfi_recipe *sp, *fp; /* in `saved`, or NULL */
    struct cfi_recipe saved[];
};

struct cfi;

/* Never NULL: a table for an object without a usable file knows nothing. */
struct cfi *cfi_open(struct object *object, enum arch arch);
void cfi_close(struct cfi *cfi);

/* Never NULL, and valid until cfi_close(). Each call decodes afresh: keep the answer. */
const struct cfi_rule *cfi_rule_at(struct cfi *cfi, file_off offset, bool is_return);

/* Whether the code is `main`, or the part of a run-time library that calls `main` or a thread's
 * start routine, so that a stack which holds it is whole. */
bool cfi_is_root(struct cfi *cfi, file_off offset, bool is_return);

/* The address of code whose instructions can be read for unwinding; false for any other. Go's is
 * left to its own table, since its run-time library makes frames that no call has made. */
bool cfi_plain_code_at(struct cfi *cfi, file_off offset, bool is_return, elf_addr *out);

/* Whether the object's file was found, and is still the one that ran. */
bool cfi_has_file(const struct cfi *cfi);
