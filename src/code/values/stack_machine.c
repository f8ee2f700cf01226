/* DWARF's stack machine. It runs on terms, since the registers at a place are not known yet, and so
 * may follow both arms of a branch. Where they are known, as in unwinding, each term folds to a
 * constant. */
#include "code/values/entry_values.h"
#include "code/values/expression.h"
#include "code/values/frame.h"
#include "code/values/storage.h"

enum { MAX_NESTING = 3 };

/* A user is told the same of them all, but expression_evaluate() tells them apart by address. */
#define CANNOT_FOLLOW "described by DWARF that a probe cannot follow"
static const char unsupported[] = CANNOT_FOLLOW, malformed[] = CANNOT_FOLLOW,
                  no_register[] = CANNOT_FOLLOW, no_memory[] = CANNOT_FOLLOW;

/* A stack entry of a base type is kept extended to 64 bits. Size 0 is DWARF's generic type. */
struct stack_entry {
    const struct term *term;
    uint8_t size;
    bool is_signed, is_float;
};

struct expression_run {
    const struct code_place *place; /* NULL if there is `known` */
    const struct expression_machine *known;
    Dwarf_Attribute *attribute;
    const Dwarf_Op *start, *end;
    unsigned nesting, steps;
    const struct term *object;
};

/* Copied at a branch. */
struct machine {
    struct expression_run *run;
    struct arena *arena;
    struct stack_entry stack[EXPRESSION_STACK_MAX];
    size_t depth;
    const char *missing;
};

static struct piece evaluate(const struct code_place *place, Dwarf_Attribute *attribute,
                             const Dwarf_Op *ops, size_t count, unsigned nesting,
                             const struct term *object);

static const struct term *constant(struct machine *machine, uint64_t number)
{
    return term_leaf(machine->arena, TERM_CONSTANT, number);
}

static const struct term *fail(struct machine *machine, const char *reason)
{
    if (!machine->missing)
        machine->missing = reason;
    return constant(machine, 0);
}

static void push_as(struct machine *machine, const struct term *term, struct stack_entry type)
{
    if (term_lack(term))
        term = fail(machine, term_lack(term));
    type.term =
        type.size ? term_with(machine->arena, type.is_signed ? TERM_SIGN_EXTEND : TERM_ZERO_EXTEND,
                              term, 8 * type.size)
                  : term;
    if (machine->depth == EXPRESSION_STACK_MAX)
        fail(machine, malformed);
    else
        machine->stack[machine->depth++] = type;
}

static void push(struct machine *machine, const struct term *term)
{
    push_as(machine, term, (struct stack_entry){0});
}

static struct stack_entry peek(struct machine *machine, uint64_t below)
{
    if (below >= machine->depth)
        return (struct stack_entry){.term = fail(machine, malformed)};
    return machine->stack[machine->depth - 1 - below];
}

static struct stack_entry pop(struct machine *machine)
{
    struct stack_entry top = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return top;
}

static const struct term *register_term(struct machine *machine, uint64_t number)
{
    const struct expression_machine *known = machine->run->known;
    uint64_t value;
    if (known)
        return number <= UINT16_MAX && known->read_register &&
                       known->read_register(known->argument, number, &value)
                   ? constant(machine, value)
                   : fail(machine, no_register);
    const struct register_set *arch = machine->run->place->reader->registers;
    if (number < arch->register_count && arch->registers[number].name)
        return term_leaf(machine->arena, TERM_REGISTER, number);
    bool is_vector = number >= arch->first_vector && number <= arch->last_vector;
    return is_vector ? term_leaf(machine->arena, TERM_VECTOR, number) : fail(machine, no_register);
}

bool frame_base_is_register(const struct code_place *place, uint64_t *number)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    return place->host && die_location(&place->host->root->die, DW_AT_frame_base, &attribute) &&
           !dwarf_getlocation(&attribute, &ops, &count) && count == 1 &&
           op_names_register(ops, number) && *number < place->reader->registers->register_count &&
           place->reader->registers->registers[*number].name;
}

static const struct term *in_frame(struct machine *machine, int64_t offset)
{
    const struct code_place *place = machine->run->place;
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    uint64_t number;
    if (frame_base_is_register(place, &number))
        return frame_slot(place, number, offset);
    if (!place->host || !die_location(&place->host->root->die, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation_addr(&attribute, place->address, &ops, &count, 1) != 1)
        return fail(machine, unsupported);
    struct piece base = evaluate(place, &attribute, ops, count, machine->run->nesting + 1, NULL);
    return base.term ? term_with(machine->arena, TERM_ADD, base.term, offset)
                     : fail(machine, base.missing ?: unsupported);
}

static bool converts(const Dwarf_Op *op)
{
    return op->atom == DW_OP_convert || op->atom == DW_OP_GNU_convert;
}

static bool reinterprets(const Dwarf_Op *op)
{
    return op->atom == DW_OP_reinterpret || op->atom == DW_OP_GNU_reinterpret;
}

static bool reads_typed_register(const Dwarf_Op *op)
{
    return op->atom == DW_OP_regval_type || op->atom == DW_OP_GNU_regval_type;
}

static enum number_form form_of(struct stack_entry entry)
{
    if (entry.is_float)
        return entry.size == sizeof(float) ? FORM_FLOAT : FORM_DOUBLE;
    return entry.is_signed ? FORM_SIGNED : FORM_UNSIGNED;
}

static struct stack_entry operand_type(struct machine *machine, const Dwarf_Op *op)
{
    Dwarf_Die type;
    if ((converts(op) || reinterprets(op)) && !op->number)
        return (struct stack_entry){0};
    uint64_t encoding = 0, size = 0;
    if (!dwarf_getlocation_die(machine->run->attribute, op, &type)) {
        encoding = die_number(&type, DW_AT_encoding, 0);
        size = die_number(&type, DW_AT_byte_size, 0);
    }
    if (!size || size > 8 || (encoding == DW_ATE_float && size != 4 && size != 8))
        fail(machine, unsupported);
    return (struct stack_entry){.size = MIN(size, 8U),
                                .is_signed =
                                    encoding == DW_ATE_signed || encoding == DW_ATE_signed_char,
                                .is_float = encoding == DW_ATE_float};
}

/* What a register held on entry is known there, and elsewhere only from the caller. */
static void push_entry_value(struct machine *machine, const Dwarf_Op *op)
{
    const struct code_place *place = machine->run->place;
    Dwarf_Attribute inner;
    Dwarf_Op *ops;
    size_t count;
    uint64_t number;
    if (!place->host || dwarf_getlocation_attr(machine->run->attribute, op, &inner) ||
        dwarf_getlocation(&inner, &ops, &count) || count != 1 ||
        (!op_names_register(ops, &number) && !reads_typed_register(ops))) {
        fail(machine, optimized_out);
        return;
    }
    struct stack_entry type = {0};
    if (reads_typed_register(ops)) {
        number = ops->number;
        type = operand_type(machine, ops);
    }
    bool is_entry = place->address == place->host->root->entry && !place_is_jumped_back_to(place);
    push_as(machine,
            is_entry ? register_term(machine, number) : entry_value_term(place, number, NULL),
            type);
}

static const struct term *image_address(struct machine *machine, uint64_t address)
{
    bool is_discarded = !address && machine->run->place->reader->object->kind != OBJECT_MODULE;
    return is_discarded ? fail(machine, optimized_out)
                        : term_leaf(machine->arena, TERM_IMAGE, address);
}

static const struct term *load(struct machine *machine, uint64_t size)
{
    const struct expression_machine *known = machine->run->known;
    const struct term *address = pop(machine).term;
    uint64_t value;
    if (machine->missing || (size != 1 && size != 2 && size != 4 && size != 8))
        return fail(machine, malformed);
    if (!known)
        return term_load(machine->arena, address, size, false);
    return address->op == TERM_CONSTANT && known->read_memory &&
                   known->read_memory(known->argument, address->number, size, &value)
               ? constant(machine, value)
               : fail(machine, no_memory);
}

/* The operations that make a term from the debug data at the place; NULL for the rest. */
static const struct term *place_term(struct machine *machine, const Dwarf_Op *op)
{
    Dwarf_Attribute indexed;
    Dwarf_Addr address;
    Dwarf_Die parameter;
    switch (op->atom) {
    case DW_OP_fbreg:
        return in_frame(machine, (int64_t)op->number);
    case DW_OP_call_frame_cfa:
        return frame_address(machine->run->place);
    case DW_OP_addr:
        return image_address(machine, op->number);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        if (dwarf_getlocation_attr(machine->run->attribute, op, &indexed) ||
            dwarf_formaddr(&indexed, &address))
            return fail(machine, unsupported);
        return image_address(machine, address);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        if (dwarf_getlocation_attr(machine->run->attribute, op, &indexed) ||
            dwarf_formudata(&indexed, &address))
            return fail(machine, unsupported);
        return constant(machine, address);
    case DW_OP_GNU_parameter_ref:
        if (dwarf_getlocation_die(machine->run->attribute, op, &parameter))
            return fail(machine, unsupported);
        return entry_value_term(machine->run->place, 0, &parameter);
    case DW_OP_GNU_uninit:
        return fail(machine, optimized_out);
    case DW_OP_push_object_address:
        return machine->run->object ?: fail(machine, unsupported);
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return thread_local_address(machine->run->place, pop(machine).term);
    default:
        return NULL;
    }
}

/* The operations that make a term from something other than the stack; NULL for the rest. */
static const struct term *source_term(struct machine *machine, const Dwarf_Op *op)
{
    const struct expression_machine *known = machine->run->known;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return constant(machine, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return constant(machine, op->number); /* libdw has extended the sign */
    case DW_OP_breg0 ... DW_OP_breg31:
        return term_with(machine->arena, TERM_ADD, register_term(machine, op->atom - DW_OP_breg0),
                         op->number);
    case DW_OP_bregx:
        return term_with(machine->arena, TERM_ADD, register_term(machine, op->number), op->number2);
    case DW_OP_deref:
    case DW_OP_deref_size:
        return load(machine, op->atom == DW_OP_deref ? 8 : op->number);
    default:
        if (!known)
            return place_term(machine, op);
        if (op->atom == DW_OP_call_frame_cfa && known->cfa)
            return constant(machine, *known->cfa);
        return op->atom == DW_OP_call_frame_cfa || op->atom == DW_OP_fbreg
                   ? fail(machine, no_register)
                   : NULL;
    }
}

static const struct term *less(struct machine *machine, struct stack_entry a, struct stack_entry b)
{
    if (a.is_float)
        return term_float(machine->arena, TERM_FLOAT_LESS, a.term, b.term, form_of(a));
    return term_binary(machine->arena, a.size && !a.is_signed ? TERM_LESS_UNSIGNED : TERM_LESS,
                       a.term, b.term);
}

static void compare(struct machine *machine, unsigned atom)
{
    struct stack_entry b = pop(machine), a = pop(machine);
    const struct term *test =
        atom == DW_OP_lt || atom == DW_OP_ge   ? less(machine, a, b)
        : atom == DW_OP_gt || atom == DW_OP_le ? less(machine, b, a)
        : a.is_float ? term_float(machine->arena, TERM_FLOAT_EQUAL, a.term, b.term, form_of(a))
                     : term_binary(machine->arena, TERM_EQUAL, a.term, b.term);
    bool is_negated = atom == DW_OP_ge || atom == DW_OP_le || atom == DW_OP_ne;
    push(machine, is_negated ? term_with(machine->arena, TERM_XOR, test, 1) : test);
}

static bool run_binary(struct machine *machine, unsigned atom)
{
    static const enum term_op ops[] = {
        [DW_OP_and] = TERM_AND,         [DW_OP_div] = TERM_DIVIDE,
        [DW_OP_minus] = TERM_SUBTRACT,  [DW_OP_mod] = TERM_MODULO_UNSIGNED,
        [DW_OP_mul] = TERM_MULTIPLY,    [DW_OP_or] = TERM_OR,
        [DW_OP_plus] = TERM_ADD,        [DW_OP_shl] = TERM_SHIFT_LEFT,
        [DW_OP_shr] = TERM_SHIFT_RIGHT, [DW_OP_shra] = TERM_SHIFT_RIGHT_SIGNED,
        [DW_OP_xor] = TERM_XOR};
    if (atom >= COUNT_OF(ops) || !ops[atom])
        return false;
    enum term_op op = ops[atom];
    struct stack_entry b = pop(machine), a = pop(machine);
    if (a.is_float && op <= TERM_DIVIDE) {
        push_as(
            machine,
            term_float(machine->arena, op - TERM_ADD + TERM_FLOAT_ADD, a.term, b.term, form_of(a)),
            a);
        return true;
    }
    if (a.size && op == TERM_DIVIDE && !a.is_signed)
        op = TERM_DIVIDE_UNSIGNED;
    else if (a.size && op == TERM_MODULO_UNSIGNED && a.is_signed)
        op = TERM_MODULO;
    else if (a.size && (op == TERM_SHIFT_RIGHT || op == TERM_SHIFT_RIGHT_SIGNED))
        a.term =
            term_with(machine->arena, op == TERM_SHIFT_RIGHT ? TERM_ZERO_EXTEND : TERM_SIGN_EXTEND,
                      a.term, 8 * a.size);
    push_as(machine, term_binary(machine->arena, op, a.term, b.term), a);
    return true;
}

static void run_unary(struct machine *machine, const Dwarf_Op *op)
{
    struct arena *arena = machine->arena;
    struct stack_entry a = pop(machine);
    const struct term *result = term_with(arena, TERM_MULTIPLY, a.term, UINT64_MAX);
    uint64_t sign = a.is_float ? UINT64_C(1) << (8 * a.size - 1) : 0;
    if (sign)
        result = op->atom == DW_OP_abs ? term_with(arena, TERM_AND, a.term, ~sign)
                                       : term_with(arena, TERM_XOR, a.term, sign);
    else if (op->atom == DW_OP_abs)
        result =
            term_choice(arena, less(machine, a, (struct stack_entry){.term = constant(machine, 0)}),
                        result, a.term);
    else if (op->atom == DW_OP_not)
        result = term_with(arena, TERM_XOR, a.term, UINT64_MAX);
    else if (op->atom == DW_OP_plus_uconst)
        result = term_with(arena, TERM_ADD, a.term, op->number);
    push_as(machine, result, a);
}

/* For a spilled bool, clang converts the address of its slot instead of what is in it. */
static bool is_stack_slot(const struct machine *machine, const Dwarf_Op *op)
{
    const struct code_place *place = machine->run->place;
    uint64_t number = place->reader->registers->stack_pointer;
    return op->atom == DW_OP_fbreg || op->atom == DW_OP_breg0 + number ||
           (frame_base_is_register(place, &number) && op->atom == DW_OP_breg0 + number);
}

static void run_typed(struct machine *machine, const Dwarf_Op *op)
{
    Dwarf_Attribute value;
    Dwarf_Block block;
    uint64_t number = 0;
    const struct term *term;
    struct stack_entry type = operand_type(machine, op);
    if (reads_typed_register(op)) {
        term = register_term(machine, op->number);
    } else if (op->atom == DW_OP_deref_type || op->atom == DW_OP_GNU_deref_type) {
        term = load(machine, op->number);
    } else if (reinterprets(op)) {
        term = pop(machine).term;
    } else if (converts(op)) {
        struct stack_entry from = pop(machine);
        term = op > machine->run->start && is_stack_slot(machine, op - 1)
                   ? fail(machine, optimized_out)
                   : term_convert(machine->arena, from.term, form_of(from), form_of(type));
    } else if (dwarf_getlocation_attr(machine->run->attribute, op, &value) ||
               dwarf_formblock(&value, &block)) {
        term = fail(machine, unsupported);
    } else {
        memcpy(&number, block.data, MIN(block.length, sizeof number));
        term = constant(machine, number);
    }
    push_as(machine, term, type);
}

/* Moves the top entry down past `count` others. */
static void sink(struct machine *machine, size_t count)
{
    struct stack_entry top = peek(machine, 0);
    peek(machine, count);
    if (machine->missing)
        return;
    struct stack_entry *slot = &machine->stack[machine->depth - 1 - count];
    memmove(slot + 1, slot, count * sizeof *slot);
    *slot = top;
}

static void run_op(struct machine *machine, const Dwarf_Op *op)
{
    const struct term *term = source_term(machine, op);
    if (term) {
        push(machine, term);
        return;
    }
    switch (op->atom) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick: {
        struct stack_entry picked =
            peek(machine, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over);
        push_as(machine, picked.term, picked);
        break;
    }
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, op->atom == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
    case DW_OP_plus_uconst:
        run_unary(machine, op);
        break;
    case DW_OP_eq ... DW_OP_ne:
        compare(machine, op->atom);
        break;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        if (machine->run->place)
            push_entry_value(machine, op);
        else
            fail(machine, unsupported);
        break;
    case DW_OP_const_type ... DW_OP_deref_type:
    case DW_OP_convert:
    case DW_OP_reinterpret:
    case DW_OP_GNU_const_type ... DW_OP_GNU_convert:
    case DW_OP_GNU_reinterpret:
        if (machine->run->place)
            run_typed(machine, op);
        else
            fail(machine, unsupported);
        break;
    default:
        if (!run_binary(machine, op->atom))
            fail(machine, unsupported);
    }
}

static const Dwarf_Op *jump_target(struct machine *machine, const Dwarf_Op *jump)
{
    enum { JUMP_SIZE = 3 };
    int64_t offset = (int64_t)(jump->offset + JUMP_SIZE + (uint64_t)(int16_t)jump->number);
    const Dwarf_Op *op = machine->run->start;
    while (op < machine->run->end && (int64_t)op->offset < offset)
        op++;
    if (op < machine->run->end && (int64_t)op->offset != offset)
        fail(machine, malformed);
    return op;
}

static struct piece run_from(struct machine machine, const Dwarf_Op *op)
{
    enum piece_kind kind = PIECE_MEMORY;
    uint64_t number;
    while (op < machine.run->end && !machine.missing) {
        if (++machine.run->steps > EXPRESSION_STEPS_MAX) {
            fail(&machine, malformed);
        } else if (op->atom == DW_OP_skip) {
            op = jump_target(&machine, op);
        } else if (op->atom == DW_OP_bra) {
            const struct term *condition = pop(&machine).term;
            const Dwarf_Op *target = jump_target(&machine, op);
            if (condition->op == TERM_CONSTANT) {
                op = condition->number ? target : op + 1;
                continue;
            }
            struct piece taken = run_from(machine, target), passed = run_from(machine, op + 1);
            if (!taken.term || !passed.term || taken.kind != passed.kind)
                return (struct piece){.missing = taken.missing ?: passed.missing ?: unsupported};
            taken.term = term_choice(machine.arena, condition, taken.term, passed.term);
            return taken;
        } else if (op->atom == DW_OP_stack_value) {
            kind = PIECE_VALUE;
            op++;
        } else if (op + 1 == machine.run->end && op_names_register(op, &number)) {
            kind = PIECE_VALUE;
            push(&machine, register_term(&machine, number));
            op++;
        } else {
            run_op(&machine, op++);
        }
    }
    const struct term *result = pop(&machine).term;
    return machine.missing ? (struct piece){.missing = machine.missing}
                           : (struct piece){.kind = kind, .term = result};
}

static struct piece evaluate(const struct code_place *place, Dwarf_Attribute *attribute,
                             const Dwarf_Op *ops, size_t count, unsigned nesting,
                             const struct term *object)
{
    if (!count || nesting > MAX_NESTING)
        return (struct piece){.missing = count ? unsupported : optimized_out};
    struct expression_run run = {place, NULL, attribute, ops, ops + count, nesting, 0, object};
    struct piece piece = {.kind = PIECE_POINTER, .target_offset = ops->number2};
    Dwarf_Block block;
    if (ops->atom == DW_OP_implicit_value &&
        !dwarf_getlocation_implicit_value(attribute, ops, &block))
        return (struct piece){.kind = PIECE_BYTES, .bytes = {block.data, block.length}};
    if ((ops->atom == DW_OP_implicit_pointer || ops->atom == DW_OP_GNU_implicit_pointer) &&
        !dwarf_getlocation_die(attribute, ops, &piece.target))
        return piece;
    return run_from((struct machine){.run = &run, .arena = &place->reader->arena}, ops);
}

struct piece piece_evaluate(const struct code_place *place, Dwarf_Attribute *attribute,
                            const Dwarf_Op *ops, size_t count, const struct term *object)
{
    return evaluate(place, attribute, ops, count, 0, object);
}

enum expression_outcome expression_evaluate(const Dwarf_Op *ops, size_t count,
                                            const struct expression_machine *machine,
                                            uint64_t *result)
{
    struct term room[32]; /* enough for the rules of unwinding to need no malloc() */
    struct arena arena = {.next = (char *)room, .left = sizeof room};
    struct expression_run run = {.known = machine, .start = ops, .end = ops + count};
    struct piece piece = run_from((struct machine){.run = &run, .arena = &arena}, ops);
    bool is_number = piece.term && piece.term->op == TERM_CONSTANT; /* not after dividing by 0 */
    if (is_number)
        *result = piece.term->number;
    arena_free(&arena);
    if (is_number)
        return piece.kind == PIECE_VALUE ? EXPRESSION_VALUE : EXPRESSION_ADDRESS;
    return piece.missing == no_register   ? EXPRESSION_NO_REGISTER
           : piece.missing == no_memory   ? EXPRESSION_NO_MEMORY
           : piece.missing == unsupported ? EXPRESSION_UNSUPPORTED
                                          : EXPRESSION_MALFORMED;
}
