/* Making rules: from a row of libdw's table, or for code whose frame is known without one. Private
 * to the cfi files. A rule lives in the arena, and may borrow expressions from libdw's handle. */
#pragma once

#include "base/arena.h"
#include "symbols/cfi/cfi.h"

extern const struct cfi_rule cfi_unknown_rule, cfi_outermost_rule, cfi_other_stack_rule;

const struct cfi_rule *cfi_rule_from_frame(struct arena *arena, const struct cfi_arch *arch,
                                           Dwarf_Frame *frame);
/* For code that has pushed `pushed_bytes` since it was called, and has changed no register. */
const struct cfi_rule *cfi_rule_for_stub(struct arena *arena, const struct cfi_arch *arch,
                                         unsigned pushed_bytes);
/* For Go on x86-64, where a function that has a frame at all keeps a frame pointer at its top. */
const struct cfi_rule *cfi_rule_for_go_frame(struct arena *arena, const struct cfi_arch *arch,
                                             uint32_t frame_bytes);
const struct cfi_rule *cfi_rule_for_sigreturn(struct arena *arena, const struct cfi_arch *arch);
