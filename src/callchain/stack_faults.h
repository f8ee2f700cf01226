/* Counts what kept stacks from being right, and words it as notes. Zero is the empty count. */
#pragma once

#include "base/map.h"
#include "symbols/object.h"

enum stack_fault {
    FAULT_NO_FRAME_POINTERS,
    FAULT_NO_CFI,
    FAULT_NO_FILE,
    FAULT_GENERATED,
    FAULT_KINDS
};

/* What was wrong with one stack. */
struct stack_verdict {
    uint32_t last; /* if it is blamed, the location at which it ended early */
    uint8_t fault; /* enum stack_fault */
    uint8_t frameless_leaves;
    bool is_blamed, is_foreign;
};

struct fault_counts {
    uint64_t samples[FAULT_KINDS];
};

MAP_DEFINE(fault_map, struct object *, struct fault_counts);

struct stack_faults {
    uint64_t samples;
    uint64_t frameless_leaves; /* frame-pointer chains that skip the leaf's caller */
    uint64_t foreign_stacks;   /* copies from an architecture that cannot be unwound */
    struct fault_map by_object;
};

/* So many more stacks have ended early in `object`. */
void stack_faults_blame(struct stack_faults *faults, struct object *object, enum stack_fault fault,
                        uint32_t samples);
/* Notes each fault that touches enough of the samples. See unwinder_add_notes(). */
void stack_faults_add_notes(const struct stack_faults *faults, bool is_final, note_vec *notes);
void stack_faults_free(struct stack_faults *faults);
