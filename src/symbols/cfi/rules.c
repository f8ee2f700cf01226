#include "symbols/cfi/rules.h"

#include <dwarf.h>

enum { EXPRESSION_OPS_MAX = 1000 }; /* a longer one would not be run to its end */

const struct cfi_rule cfi_unknown_rule = {.kind = CFI_UNKNOWN};
const struct cfi_rule cfi_dead_end_rule = {.kind = CFI_DEAD_END};
const struct cfi_rule cfi_outermost_rule = {.kind = CFI_OUTERMOST};
const struct cfi_rule cfi_other_stack_rule = {.kind = CFI_UNKNOWN, .switches_stack = true};

enum column { COLUMN_RECIPE, COLUMN_UNCHANGED, COLUMN_UNDEFINED, COLUMN_DAMAGED };

static bool has_frame_pointer(const struct cfi_arch *arch, const struct cfi_rule *rule)
{
    if (rule->is_signal_return)
        return true; /* the chain of frame pointers runs on into the interrupted code */
    if (!rule->fp || rule->return_address.kind != CFI_SAVED)
        return false;
    /* A realigned frame keeps a copy of its return address where the frame pointer leads. */
    if (rule->fp->kind == CFI_EXPRESSION)
        return true;
    bool is_pair = rule->fp->kind == CFI_SAVED &&
                   (uint64_t)rule->return_address.offset - (uint64_t)rule->fp->offset == 8;
    /* On aarch64 the CFA usually goes on counting from the stack pointer, and so may a guess. */
    return is_pair && (arch->link != arch->pc || rule->is_guess ||
                       (rule->cfa.kind == CFI_REGISTER && rule->cfa.base == arch->fp));
}

struct cfi_rule *cfi_rule_of_draft(struct arena *arena, const struct cfi_arch *arch,
                                   const struct cfi_draft *draft)
{
    struct cfi_rule *rule =
        arena_alloc(arena, sizeof *rule + draft->saved_count * sizeof *rule->saved);
    rule->kind = CFI_STEP;
    rule->is_signal_return = draft->is_signal_return;
    rule->is_guess = draft->is_guess;
    rule->cfa = draft->cfa;
    rule->return_address = draft->return_address;
    rule->saved_count = draft->saved_count;
    for (size_t i = 0; i < draft->saved_count; i++) {
        rule->saved[i] = draft->saved[i];
        if (draft->saved[i].target == arch->sp)
            rule->sp = &rule->saved[i];
        if (draft->saved[i].target == arch->fp)
            rule->fp = &rule->saved[i];
    }
    rule->has_frame_pointer = has_frame_pointer(arch, rule);
    return rule;
}

struct cfi_recipe cfi_in_register(uint64_t number, int64_t offset)
{
    return (struct cfi_recipe){
        .kind = CFI_REGISTER, .base = number < UINT8_MAX ? number : UINT8_MAX, .offset = offset};
}

struct cfi_recipe cfi_saved_at(int64_t offset)
{
    return (struct cfi_recipe){.kind = CFI_SAVED, .offset = offset};
}

struct cfi_recipe cfi_by_expression(const Dwarf_Op *ops, size_t count)
{
    return (struct cfi_recipe){.kind = CFI_EXPRESSION, .op_count = (uint32_t)count, .ops = ops};
}

static enum column read_column(struct arena *arena, const struct cfi_arch *arch, Dwarf_Frame *frame,
                               int number, struct cfi_recipe *out)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count))
        return COLUMN_DAMAGED;
    if (count == 0)
        return ops ? COLUMN_UNDEFINED : COLUMN_UNCHANGED;
    bool from_cfa = ops[0].atom == DW_OP_call_frame_cfa;
    if (from_cfa && count == 1)
        *out = cfi_saved_at(0);
    else if (from_cfa && count == 2 && ops[1].atom == DW_OP_plus_uconst)
        *out = cfi_saved_at((int64_t)ops[1].number);
    else if (from_cfa && count == 2 && ops[1].atom == DW_OP_stack_value && number == arch->sp)
        return COLUMN_UNCHANGED;
    else if (count == 1 && ops[0].atom == DW_OP_regx)
        *out = cfi_in_register(ops[0].number, 0);
    else
        *out = cfi_by_expression(ops == room ? arena_copy(arena, room, count * sizeof *room) : ops,
                                 count);
    out->target = (uint8_t)number;
    return COLUMN_RECIPE;
}

const struct cfi_rule *cfi_rule_from_frame(struct arena *arena, const struct cfi_arch *arch,
                                           Dwarf_Frame *frame)
{
    struct cfi_draft draft = {0};
    int return_column = dwarf_frame_info(frame, NULL, NULL, &draft.is_signal_return);
    if (return_column < 0 || return_column > UINT8_MAX)
        return &cfi_unknown_rule;
    enum column column = read_column(arena, arch, frame, return_column, &draft.return_address);
    if (column == COLUMN_UNDEFINED)
        return &cfi_outermost_rule;
    if (column == COLUMN_UNCHANGED)
        draft.return_address = cfi_in_register((uint64_t)return_column, 0);
    Dwarf_Op *ops;
    size_t count;
    if (column == COLUMN_DAMAGED || dwarf_frame_cfa(frame, &ops, &count) || count == 0 ||
        count > EXPRESSION_OPS_MAX)
        return &cfi_unknown_rule;
    /* Unlike a register's, this expression lasts only as long as the frame. */
    if (count == 1 && ops[0].atom == DW_OP_bregx)
        draft.cfa = cfi_in_register(ops[0].number, (int64_t)ops[0].number2);
    else
        draft.cfa = cfi_by_expression(arena_copy(arena, ops, count * sizeof *ops), count);
    /* libdw calls some registers undefined that the ABI preserves, so those count as unchanged. */
    for (int number = 0; number < arch->pc; number++)
        if (read_column(arena, arch, frame, number, &draft.saved[draft.saved_count]) ==
            COLUMN_RECIPE)
            draft.saved_count++;
    return cfi_rule_of_draft(arena, arch, &draft);
}

struct cfi_rule *cfi_rule_for_stub(struct arena *arena, const struct cfi_arch *arch,
                                   unsigned pushed_bytes)
{
    bool call_pushes = arch->link == arch->pc;
    struct cfi_draft draft = {
        .cfa = cfi_in_register(arch->sp, pushed_bytes + (call_pushes ? 8 : 0)),
        .return_address = call_pushes ? cfi_saved_at(-8) : cfi_in_register(arch->link, 0),
    };
    return cfi_rule_of_draft(arena, arch, &draft);
}

const struct cfi_rule *cfi_rule_for_go_frame(struct arena *arena, const struct cfi_arch *arch,
                                             uint32_t frame_bytes)
{
    struct cfi_draft draft = {
        .cfa = cfi_in_register(arch->sp, (int64_t)frame_bytes + 8),
        .return_address = cfi_saved_at(-8),
        .saved = {cfi_saved_at(-16)},
        .saved_count = frame_bytes > 0,
    };
    draft.saved[0].target = arch->fp;
    struct cfi_rule *rule = cfi_rule_of_draft(arena, arch, &draft);
    rule->has_frame_pointer = frame_bytes > 0;
    return rule;
}

const struct cfi_rule *cfi_rule_for_sigreturn(struct arena *arena, const struct cfi_arch *arch)
{
    struct cfi_draft draft = {
        .cfa = cfi_in_register(arch->sp, arch->sigreturn_base),
        .return_address = cfi_saved_at(8 * arch->sigreturn_words[arch->pc]),
        .saved_count = arch->pc,
        .is_signal_return = true,
    };
    for (uint8_t number = 0; number < draft.saved_count; number++) {
        draft.saved[number] = cfi_saved_at(8 * arch->sigreturn_words[number]);
        draft.saved[number].target = number;
    }
    return cfi_rule_of_draft(arena, arch, &draft);
}
