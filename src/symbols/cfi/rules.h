/* Making rules: from a row of libdw's table, or for code whose frame is known without one. A rule
 * lives in the arena, and may borrow expressions from libdw's handle. */
#pragma once

#include "base/arena.h"
#include "symbols/cfi/cfi.h"

extern const struct cfi_rule cfi_unknown_rule, cfi_outermost_rule, cfi_other_stack_rule,
    cfi_dead_end_rule;

/* As in struct cfi_rule. */
struct cfi_draft {
    struct cfi_recipe cfa, return_address;
    struct cfi_recipe saved[CFI_REGISTERS];
    uint8_t saved_count;
    bool is_signal_return, is_guess;
};

struct cfi_recipe cfi_in_register(uint64_t number, int64_t offset);
struct cfi_recipe cfi_saved_at(int64_t offset);
struct cfi_recipe cfi_by_expression(const Dwarf_Op *ops, size_t count);
struct cfi_rule *cfi_rule_of_draft(struct arena *arena, const struct cfi_arch *arch,
                                   const struct cfi_draft *draft);

const struct cfi_rule *cfi_rule_from_frame(struct arena *arena, const struct cfi_arch *arch,
                                           Dwarf_Frame *frame);
/* For code that has pushed `pushed_bytes` since it was called, and has changed no register. */
struct cfi_rule *cfi_rule_for_stub(struct arena *arena, const struct cfi_arch *arch,
                                   unsigned pushed_bytes);
/* For Go on x86-64, where a function that has a frame at all keeps a frame pointer at its top. */
const struct cfi_rule *cfi_rule_for_go_frame(struct arena *arena, const struct cfi_arch *arch,
                                             uint32_t frame_bytes);
const struct cfi_rule *cfi_rule_for_sigreturn(struct arena *arena, const struct cfi_arch *arch);
