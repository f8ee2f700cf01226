/* Steps outward through the copy of a user stack that a sample holds, one frame at a time. It
 * reads only the stack pointer, frame pointer and return address of each frame, and works out any
 * other register only when a rule asks for it. */
#pragma once

#include "callchain/batch.h"
#include "capture/record.h"
#include "symbols/cfi/cfi.h"

struct step_frame {
    uint64_t pc, sp, fp;
    bool sp_is_least; /* the callee's frame pointer does not tell how much higher `sp` is */
    uint64_t cfa;     /* these two are set when the frame is left */
    const struct cfi_rule *rule; /* NULL if it was left by its frame pointer */
};

struct stepper {
    const struct cfi_arch *arch;
    struct words registers;
    uint64_t register_mask;
    struct bytes stack;
    uint64_t stack_start;
    unsigned budget; /* of register look-ups within one step */
    bool
        has_read_below; /* an expression last read below the stack pointer, where no copy reaches */
    size_t depth;       /* the index of the current frame */
    struct step_frame frames[STACK_DEPTH_MAX + 1];
};

enum step_result {
    STEP_DONE,
    STEP_OFF_THE_COPY, /* what it needs was not copied */
    STEP_LOST,         /* the rule or the frame pointer leads nowhere */
};

/* The sample is borrowed until the last step. `pc` is used if the registers do not hold one. */
void stepper_start(struct stepper *stepper, const struct cfi_arch *arch,
                   const struct sample_record *sample, uint64_t register_mask, run_addr pc);

/* Starts loading the parts of another sample's copy where its frames are likely to lie: near its
 * stack pointer, and where the last sample had them. Each step would else wait for memory in turn.
 */
void stepper_prefetch(const struct stepper *stepper, const struct sample_record *sample);

/* False if the sample does not hold that register. */
bool stepper_sampled_register(const struct stepper *stepper, unsigned number, uint64_t *out);

/* A register as it is in the frame at `depth`, if the callees' tables say that none of them has
 * changed it, or where it is saved. False if that is not known. */
bool stepper_register(struct stepper *stepper, size_t depth, unsigned number, uint64_t *out);

/* Moves to the caller: by a CFI_STEP rule, or for a CFI_UNKNOWN one by the frame pointer. On
 * failure it stays. At most STACK_DEPTH_MAX times. */
enum step_result stepper_step(struct stepper *stepper, const struct cfi_rule *rule);

/* How many links the kernel followed from the sample's frame pointer before it came to the
 * current frame's. False if it never came there, the copy does not show it, or by `rule` this
 * frame has no frame pointer of its own. */
bool stepper_find_in_chain(const struct stepper *stepper, const struct cfi_rule *rule, size_t limit,
                           size_t *links);

static inline struct step_frame *stepper_frame(struct stepper *stepper)
{
    return &stepper->frames[stepper->depth];
}
