#include "code/values/expression.h"

#include <dwarf.h>

struct evaluation {
    const struct expression_machine *machine;
    uint64_t stack[EXPRESSION_STACK_MAX];
    size_t depth;
    enum expression_outcome outcome; /* EXPRESSION_ADDRESS for as long as it goes on */
};

static void finish(struct evaluation *state, enum expression_outcome outcome)
{
    if (state->outcome == EXPRESSION_ADDRESS)
        state->outcome = outcome;
}

static void push(struct evaluation *state, uint64_t value)
{
    if (state->depth == EXPRESSION_STACK_MAX)
        finish(state, EXPRESSION_MALFORMED);
    else
        state->stack[state->depth++] = value;
}

static uint64_t peek(struct evaluation *state, uint64_t from_top)
{
    if (from_top < state->depth)
        return state->stack[state->depth - 1 - from_top];
    finish(state, EXPRESSION_MALFORMED);
    return 0;
}

static uint64_t pop(struct evaluation *state)
{
    uint64_t value = peek(state, 0);
    state->depth -= state->depth > 0;
    return value;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
    const struct expression_machine *machine = state->machine;
    uint64_t value = 0;
    if (number > UINT16_MAX || !machine->read_register ||
        !machine->read_register(machine->argument, (unsigned)number, &value))
        finish(state, EXPRESSION_NO_REGISTER);
    push(state, value + offset);
}

static void push_base(struct evaluation *state, const uint64_t *base, uint64_t offset)
{
    if (base)
        push(state, *base + offset);
    else
        finish(state, EXPRESSION_NO_REGISTER);
}

static void dereference(struct evaluation *state, uint64_t size)
{
    const struct expression_machine *machine = state->machine;
    uint64_t address = pop(state), value = 0;
    if (size < 1 || size > 8 || state->outcome != EXPRESSION_ADDRESS)
        finish(state, EXPRESSION_MALFORMED);
    else if (!machine->read_memory ||
             !machine->read_memory(machine->argument, address, (unsigned)size, &value))
        finish(state, EXPRESSION_NO_MEMORY);
    push(state, value);
}

/* Each of the three apply functions returns whether the operation was one of its kind. */
static bool apply_operand(struct evaluation *state, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        push(state, op->atom - DW_OP_lit0);
    } else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
        push(state, op->number); /* libdw has extended the sign */
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        push_register(state, op->atom - DW_OP_breg0, op->number);
    } else if (op->atom == DW_OP_bregx) {
        push_register(state, op->number, op->number2);
    } else if (op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)) {
        push_register(state, op->atom == DW_OP_regx ? op->number : op->atom - (unsigned)DW_OP_reg0,
                      0);
        finish(state, EXPRESSION_VALUE);
    } else if (op->atom == DW_OP_addr) {
        push(state, op->number + state->machine->load_bias);
    } else if (op->atom == DW_OP_fbreg) {
        push_base(state, state->machine->frame_base, op->number);
    } else if (op->atom == DW_OP_call_frame_cfa) {
        push_base(state, state->machine->cfa, 0);
    } else {
        return false;
    }
    return true;
}

/* Moves the top of the stack down, below the next `count` - 1 entries. */
static void rotate(struct evaluation *state, size_t count)
{
    peek(state, count - 1);
    if (state->depth < count)
        return;
    uint64_t *entries = state->stack + state->depth - count, top = entries[count - 1];
    for (size_t i = count - 1; i > 0; i--)
        entries[i] = entries[i - 1];
    entries[0] = top;
}

static bool apply_unary(struct evaluation *state, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_nop:
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(state, peek(state, op->atom == DW_OP_over));
        break;
    case DW_OP_pick:
        push(state, peek(state, op->number));
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(state, op->atom == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(state, op->atom == DW_OP_deref ? 8 : op->number);
        break;
    case DW_OP_abs:
        if ((int64_t)peek(state, 0) < 0)
            push(state, -pop(state));
        break;
    case DW_OP_neg:
        push(state, -pop(state));
        break;
    case DW_OP_not:
        push(state, ~pop(state));
        break;
    case DW_OP_plus_uconst:
        push(state, pop(state) + op->number);
        break;
    case DW_OP_stack_value:
        peek(state, 0);
        finish(state, EXPRESSION_VALUE);
        break;
    default:
        return false;
    }
    return true;
}

static uint64_t combine(uint8_t atom, uint64_t a, uint64_t b)
{
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    switch (atom) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod:
        return a % b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    default:
        return signed_a >= signed_b;
    }
}

/* The unary operations whose codes lie among these have been taken already. */
static bool apply_binary(struct evaluation *state, const Dwarf_Op *op)
{
    if (op->atom < DW_OP_and || op->atom > DW_OP_ne)
        return false;
    uint64_t b = pop(state), a = pop(state);
    if (b == 0 && (op->atom == DW_OP_div || op->atom == DW_OP_mod))
        finish(state, EXPRESSION_MALFORMED);
    else
        push(state, combine(op->atom, a, b));
    return true;
}

/* The index of the operation that a branch leads to; `count` for the end. */
static size_t branch_target(struct evaluation *state, const Dwarf_Op *ops, size_t count,
                            const Dwarf_Op *branch)
{
    enum { BRANCH_BYTES = 3 };
    int64_t target = (int64_t)(branch->offset + BRANCH_BYTES + (uint64_t)(int16_t)branch->number);
    bool is_past_all = true;
    for (size_t i = 0; i < count && target >= 0; i++) {
        if ((int64_t)ops[i].offset == target)
            return i;
        is_past_all &= (int64_t)ops[i].offset < target;
    }
    if (target < 0 || !is_past_all)
        finish(state, EXPRESSION_MALFORMED);
    return count;
}

enum expression_outcome expression_evaluate(const Dwarf_Op *ops, size_t count,
                                            const struct expression_machine *machine,
                                            uint64_t *result)
{
    struct evaluation state = {.machine = machine, .outcome = EXPRESSION_ADDRESS};
    size_t next = 0;
    for (size_t steps = 0; next < count && state.outcome == EXPRESSION_ADDRESS; steps++) {
        const Dwarf_Op *op = &ops[next++];
        if (steps == EXPRESSION_STEPS_MAX)
            return EXPRESSION_MALFORMED;
        if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
            if (op->atom == DW_OP_skip || pop(&state))
                next = branch_target(&state, ops, count, op);
        } else if (!apply_operand(&state, op) && !apply_unary(&state, op) &&
                   !apply_binary(&state, op)) {
            return EXPRESSION_UNSUPPORTED;
        }
    }
    if (state.outcome == EXPRESSION_VALUE && next < count)
        return EXPRESSION_UNSUPPORTED;
    *result = peek(&state, 0);
    return state.outcome;
}
