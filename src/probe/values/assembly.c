/* The operands of USDT markers, as compilers write them for x86-64 and aarch64. */
#include <ctype.h>

#include "base/text.h"
#include "probe/values/numbered.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

enum { SUMMANDS_MAX = 4 };

static const char unknown_form[] = "in a form that cannot be read";

struct operand_scan {
    const struct code_place *place;
    struct arena *arena;
    const char *at;
};

static bool take(struct operand_scan *scan, const char *text)
{
    bool is_there = text_starts_with(scan->at, text);
    scan->at += is_there ? strlen(text) : 0;
    return is_there;
}

static char *take_word(struct operand_scan *scan)
{
    size_t length = strspn(scan->at, NAME_CHARACTERS);
    scan->at += length;
    return arena_strndup(scan->arena, scan->at - length, length);
}

static const struct term *add(struct operand_scan *scan, const struct term *left,
                              const struct term *right)
{
    return left->op == TERM_CONSTANT ? term_with(scan->arena, TERM_ADD, right, left->number)
                                     : term_binary(scan->arena, TERM_ADD, left, right);
}

/* Numbers and symbols with signs between them, such as 40+stats or -8. None at all is 0. */
static const struct term *take_sum(struct operand_scan *scan)
{
    const struct term *sum = term_leaf(scan->arena, TERM_CONSTANT, 0);
    for (int i = 0; i < SUMMANDS_MAX && !strchr("(,)]", *scan->at); i++) {
        bool is_negative = !take(scan, "+") && take(scan, "-");
        const char *word = take_word(scan);
        uint64_t number;
        if (text_to_u64(word, &number))
            sum = term_with(scan->arena, TERM_ADD, sum, is_negative ? -number : number);
        else if (is_negative || !*word)
            return term_missing(scan->arena, unknown_form);
        else
            sum = add(scan, sum,
                      symbol_address(scan->place, word)
                          ?: term_missing(scan->arena, "at a symbol that the file does not list"));
    }
    return sum;
}

/* A part of a register, such as eax, sil or r8d, stands for the whole, and the size cuts it. */
static const struct term *take_x86_register(struct operand_scan *scan)
{
    const struct register_set *arch = scan->place->reader->registers;
    char *name = take_word(scan);
    uint64_t vector;
    if (text_starts_with(name, "xmm") && text_to_u64(name + strlen("xmm"), &vector) && vector < 16)
        return term_leaf(scan->arena, TERM_VECTOR, arch->first_vector + vector);
    bool is_byte = strlen(name) == 2 && strchr("lh", name[1]), is_high = is_byte && name[1] == 'h';
    if (is_byte)
        name[1] = 'x';
    else if (*name == 'r' && isdigit((unsigned char)name[1]))
        name[1 + strspn(name + 1, "0123456789")] = '\0';
    else if (strlen(name) == 3 && name[2] == 'l')
        name[2] = '\0';
    unsigned number;
    if (!register_find(arch, name + (*name == 'e'), &number) || number == arch->program_counter)
        return term_missing(scan->arena, unknown_form);
    const struct term *whole = term_leaf(scan->arena, TERM_REGISTER, number);
    return is_high ? term_with(scan->arena, TERM_SHIFT_RIGHT, whole, 8) : whole;
}

/* $5, %eax, or memory as in name+4(%rip) and -8(%rbp,%rax,4). */
static const struct term *take_x86_operand(struct operand_scan *scan, unsigned size)
{
    if (take(scan, "$"))
        return take_sum(scan);
    if (take(scan, "%"))
        return take_x86_register(scan);
    const struct term *address = take_sum(scan);
    if (take(scan, "(%rip)") && address->op == TERM_CONSTANT)
        return term_missing(scan->arena, unknown_form);
    if (take(scan, "(")) {
        if (take(scan, "%"))
            address = add(scan, address, take_x86_register(scan));
        if (take(scan, ",%")) {
            const struct term *index = take_x86_register(scan);
            if (take(scan, ","))
                index = term_binary(scan->arena, TERM_MULTIPLY, index, take_sum(scan));
            address = add(scan, address, index);
        }
        if (!take(scan, ")"))
            return term_missing(scan->arena, unknown_form);
    }
    return term_load(scan->arena, address, size, false);
}

static const struct term *take_aarch64_value(struct operand_scan *scan)
{
    const struct register_set *arch = scan->place->reader->registers;
    scan->at += strspn(scan->at, " #");
    if (!isalpha((unsigned char)*scan->at))
        return take_sum(scan);
    const char *name = take_word(scan);
    uint64_t number;
    if (!strcmp(name, "sp"))
        return term_leaf(scan->arena, TERM_REGISTER, arch->stack_pointer);
    if (!strcmp(name + 1, "zr"))
        return term_leaf(scan->arena, TERM_CONSTANT, 0);
    if (!strchr("xw", *name) || !text_to_u64(name + 1, &number) || number >= arch->stack_pointer)
        return term_missing(scan->arena, unknown_form);
    return term_leaf(scan->arena, TERM_REGISTER, number);
}

/* 5, x0, or memory as in [sp, 12] and [x0, x1]. */
static const struct term *take_aarch64_operand(struct operand_scan *scan, unsigned size)
{
    if (!take(scan, "["))
        return take_aarch64_value(scan);
    const struct term *address = take_aarch64_value(scan);
    if (take(scan, ","))
        address = add(scan, take_aarch64_value(scan), address);
    return take(scan, "]") ? term_load(scan->arena, address, size, false)
                           : term_missing(scan->arena, unknown_form);
}

const struct term *assembly_operand(const struct code_place *place, const char *text, unsigned size)
{
    struct operand_scan scan = {place, &place->reader->arena, text};
    const struct term *value = place->reader->arch == ARCH_X86_64
                                   ? take_x86_operand(&scan, size)
                                   : take_aarch64_operand(&scan, size);
    return *scan.at || !*text ? term_missing(scan.arena, unknown_form) : value;
}
