/* capstone words an instruction, except for the newer ones that compilers now emit everywhere:
 * atomics, pointer authentication and branch targets. Flow is read from the encoding itself. */
#include <stdio.h>

#include "base/bits.h"
#include "code/disassembly/decoders.h"

enum { WORD = 4, ZERO_REGISTER = 31 };
#define NOP 0xd503201f

static const struct branch_form {
    uint32_t mask, value;
    enum flow flow;
    unsigned offset_low, offset_bits; /* no bits: the target is in a register */
} branch_forms[] = {
    {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},   /* b */
    {0xfc000000, 0x94000000, FLOW_CALL, 0, 26},   /* bl */
    {0xff000010, 0x54000000, FLOW_BRANCH, 5, 19}, /* b.cond */
    {0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14}, /* tbz, tbnz */
    {0xfefff000, 0xd61f0000, FLOW_JUMP, 0, 0},    /* br, braa */
    {0xfefff000, 0xd63f0000, FLOW_CALL, 0, 0},    /* blr, blraa */
    {0xfffff000, 0xd65f0000, FLOW_RETURN, 0, 0},  /* ret, retaa */
    {0xfffff000, 0xd69f0000, FLOW_RETURN, 0, 0},  /* eret */
    {0xffe0001f, 0xd4200000, FLOW_TRAP, 0, 0},    /* brk */
    {0xffff0000, 0x00000000, FLOW_TRAP, 0, 0},    /* udf */
};

static void find_flow(uint32_t word, struct instruction *out)
{
    for (size_t i = 0; i < COUNT_OF(branch_forms); i++) {
        const struct branch_form *form = &branch_forms[i];
        if ((word & form->mask) != form->value)
            continue;
        out->flow = form->flow;
        out->has_target = form->offset_bits > 0;
        if (out->has_target)
            out->target.v =
                out->address.v + WORD * bits_extend(bits(word, form->offset_low, form->offset_bits),
                                                    form->offset_bits, true);
        return;
    }
}

/* An address takes two instructions: `adrp` for its page, then an add, a load or a store. */
static void find_data(struct disassembler *disassembler, uint32_t word, struct instruction *out)
{
    uint32_t destination = bits(word, 0, 5), base = bits(word, 5, 5);
    uint64_t relative = bits_extend(bits(word, 5, 19) << 2 | bits(word, 29, 2), 21, true);
    if (out->address.v != disassembler->expected.v || out->flow != FLOW_NEXT)
        disassembler->has_page = 0;
    disassembler->expected.v = out->address.v + WORD;

    bool paged = disassembler->has_page >> base & 1;
    out->has_data = true;
    if ((word & 0x9f000000) == 0x10000000) /* adr */
        out->data.v = out->address.v + relative;
    else if ((word & 0x3b000000) == 0x18000000) /* ldr, literal */
        out->data.v = out->address.v + WORD * bits_extend(bits(word, 5, 19), 19, true);
    else if (paged && (word & 0xffc00000) == 0x91000000) /* add, immediate */
        out->data.v = disassembler->pages[base] + bits(word, 10, 12);
    else if (paged && (word & 0x3b000000) == 0x39000000) { /* load or store, unsigned offset */
        unsigned scale = (word & 0x04800000) == 0x04800000 ? 4 : bits(word, 30, 2);
        out->data.v = disassembler->pages[base] + (bits(word, 10, 12) << scale);
    } else
        out->has_data = false;

    disassembler->has_page &= ~(1u << destination);
    if ((word & 0x3a000000) == 0x28000000) /* a pair of registers */
        disassembler->has_page &= ~(1u << bits(word, 10, 5));
    if ((word & 0x9f000000) == 0x90000000 && destination != ZERO_REGISTER) { /* adrp */
        disassembler->pages[destination] = (out->address.v & ~UINT64_C(0xfff)) + (relative << 12);
        disassembler->has_page |= 1u << destination;
    }
}

static const struct {
    uint32_t word;
    const char *text;
} fixed_words[] = {
    {0xd503241f, "bti"},       {0xd503245f, "bti c"},   {0xd503249f, "bti j"},
    {0xd50324df, "bti jc"},    {0xd503233f, "paciasp"}, {0xd503237f, "pacibsp"},
    {0xd50323bf, "autiasp"},   {0xd50323ff, "autibsp"}, {0xd503211f, "pacia1716"},
    {0xd503219f, "autia1716"}, {0xd50320ff, "xpaclri"}, {0xd503229f, "csdb"},
    {0xd65f0bff, "retaa"},     {0xd65f0fff, "retab"},   {0xd50330ff, "sb"},
};

struct register_name {
    char text[8];
};

static struct register_name register_name(uint32_t number, bool wide, const char *last)
{
    struct register_name name;
    if (number == ZERO_REGISTER && last)
        snprintf(name.text, sizeof name.text, "%s", last);
    else if (number == ZERO_REGISTER)
        snprintf(name.text, sizeof name.text, "%czr", wide ? 'x' : 'w');
    else
        snprintf(name.text, sizeof name.text, "%c%u", wide ? 'x' : 'w', number % 32);
    return name;
}

static bool word_atomic(uint32_t word, char *text, size_t size)
{
    static const char *const operations[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                             "ldsmin", "ldumax", "ldumin", "swp"};
    uint32_t width = bits(word, 30, 2), from = bits(word, 16, 5), to = bits(word, 0, 5);
    bool is_pair = (word & 0xbfa07c00) == 0x08207c00, wide = width == (is_pair ? 1 : 3);
    const char *suffix = width == 0 ? "b" : width == 1 ? "h" : "";
    struct register_name source = register_name(from, wide, NULL);
    struct register_name result = register_name(to, wide, NULL);
    struct register_name base = register_name(bits(word, 5, 5), true, "sp");
    const char *acquire = bits(word, 22, 1) ? "a" : "", *release = bits(word, 15, 1) ? "l" : "";

    if (is_pair && from % 2 == 0 && to % 2 == 0)
        snprintf(text, size, "casp%s%s %s, %s, %s, %s, [%s]", acquire, release, source.text,
                 register_name(from + 1, wide, NULL).text, result.text,
                 register_name(to + 1, wide, NULL).text, base.text);
    else if ((word & 0x3fa07c00) == 0x08a07c00)
        snprintf(text, size, "cas%s%s%s %s, %s, [%s]", acquire, release, suffix, source.text,
                 result.text, base.text);
    else if ((word & 0x3ffffc00) == 0x38bfc000)
        snprintf(text, size, "ldapr%s %s, [%s]", suffix, result.text, base.text);
    else if ((word & 0x3f200c00) == 0x38200000 && bits(word, 12, 4) < COUNT_OF(operations))
        snprintf(text, size, "%s%s%s%s %s, %s, [%s]", operations[bits(word, 12, 4)],
                 bits(word, 23, 1) ? "a" : "", bits(word, 22, 1) ? "l" : "", suffix, source.text,
                 result.text, base.text);
    else
        return false;
    return true;
}

static bool word_newer(uint32_t word, struct instruction *out)
{
    for (size_t i = 0; i < COUNT_OF(fixed_words); i++)
        if (fixed_words[i].word == word)
            return snprintf(out->text, sizeof out->text, "%s", fixed_words[i].text) > 0;
    if (word >> 16 == 0)
        return snprintf(out->text, sizeof out->text, "udf #%u", word) > 0;
    return bits(word, 27, 1) && word_atomic(word, out->text, sizeof out->text);
}

uint32_t aarch64_describe(struct bytes code, struct instruction *out)
{
    /* Code is little-endian even where data is not. */
    struct cursor cursor = cursor_over(code.data, WORD, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    uint32_t word = cursor_u32(&cursor);
    out->size = WORD;
    out->is_padding = word == NOP || !word;
    find_flow(word, out);
    return word;
}

void aarch64_decode(struct disassembler *disassembler, struct bytes code, struct instruction *out)
{
    if (code.size < WORD) {
        out->size = 1;
        out->flow = FLOW_INVALID;
        snprintf(out->text, sizeof out->text, ".byte 0x%02x", code.data[0]);
        return;
    }
    uint32_t word = aarch64_describe(code, out);
    find_data(disassembler, word, out);
    if (word_newer(word, out) || decode_with_capstone(disassembler, code, out)) {
        out->vector = aarch64_vector_use(out->text);
        return;
    }
    snprintf(out->text, sizeof out->text, ".inst 0x%08x", word);
    if (out->flow == FLOW_NEXT)
        out->flow = FLOW_INVALID;
}
