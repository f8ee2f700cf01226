/* Compilers also use vector registers for single numbers, to zero and to copy, so the registers
 * alone say little. */
#include "base/text.h"
#include "code/disassembly/decoders.h"

/* `stems` has a space after each. */
static bool starts_with_any(const char *name, const char *stems)
{
    for (const char *end; (end = strchr(stems, ' ')); stems = end + 1)
        if (*name == *stems && !strncmp(name, stems, end - stems))
            return true;
    return false;
}

static enum vector_work x86_work(const char *name, bool has_one_source)
{
    name += *name == 'v';
    if (*name == 'p' && !has_one_source && !text_ends_with(name, "ldq") &&
        starts_with_any(name, "padd psub pmul pmadd pmin pmax pavg pabs psad psll psrl psra pcmp "
                              "pdp popcnt prol pror "))
        return VECTOR_ARITHMETIC;
    if (starts_with_any(name, "pand por pxor pternlog andp andnp orp xorp "))
        return has_one_source ? VECTOR_NONE : VECTOR_LOGIC;
    bool is_packed = text_ends_with(name, "ps") || text_ends_with(name, "pd");
    if (!starts_with_any(name,
                         "add sub mul div sqrt rsqrt rcp min max fm fnm round rnd cmp comi ucomi "
                         "dp cvt "))
        return VECTOR_NONE;
    if (text_starts_with(name, "cvt"))
        return strstr(name, "ss") || strstr(name, "sd") ? VECTOR_SCALAR : VECTOR_LOGIC;
    return is_packed ? VECTOR_ARITHMETIC : VECTOR_SCALAR;
}

struct vector_use x86_vector_use(const struct x86_instruction *decoded)
{
    struct vector_use use = {0};
    ZydisRegister sources[2] = {0};
    const ZydisDecodedOperand *end = decoded->operands + decoded->instruction.operand_count_visible;
    for (const ZydisDecodedOperand *operand = decoded->operands; operand < end; operand++) {
        ZydisRegister name = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : 0;
        if (name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31) {
            use.bytes = MAX(use.bytes, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8);
            use.lane_bytes = use.lane_bytes ?: operand->element_size / 8;
        }
        if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            sources[0] = sources[1];
            sources[1] = name;
        }
        bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        bool is_spill_or_constant =
            is_memory && !operand->mem.index &&
            (!operand->mem.base || operand->mem.base == ZYDIS_REGISTER_RIP ||
             operand->mem.base == ZYDIS_REGISTER_RSP);
        use.moves_data |= is_memory && operand->size >= 128 && !is_spill_or_constant;
    }
    if (!use.bytes)
        return (struct vector_use){0};
    const char *name = ZydisMnemonicGetString(decoded->instruction.mnemonic);
    bool is_idiom = sources[0] && sources[0] == sources[1] && !strstr(name, "padd");
    use.work = x86_work(name, is_idiom);
    return use;
}

struct vector_use aarch64_vector_use(const char *text)
{
    const char *operands = text + strcspn(text, " ");
    const char *dot = operands[0] && operands[1] == 'v' ? strchr(operands, '.') : NULL;
    char *letter = NULL;
    long lanes = dot ? strtol(dot + 1, &letter, 10) : 0;
    if (starts_with_any(text, "ld st ") && starts_with_any(operands + !!*operands, "q { "))
        return (struct vector_use){.bytes = 16,
                                   .moves_data = !strstr(text, "[sp") && !strstr(text, "}[")};
    if (lanes < 2 || lanes > 16)
        return (struct vector_use){
            .work = *text == 'f' && !text_starts_with(text, "fmov") ? VECTOR_SCALAR : VECTOR_NONE};
    uint8_t lane_bytes = *letter == 'b' ? 1 : *letter == 'h' ? 2 : *letter == 's' ? 4 : 8;
    const char *stem = text + (strchr("fsu", *text) && !starts_with_any(text, "sub shl "));
    enum vector_work work =
        starts_with_any(
            stem, "add sub mul ml div sqrt max min cm shl shr abs abd neg dot adal qadd qsub ")
            ? VECTOR_ARITHMETIC
        : starts_with_any(text, "and orr eor bic ") ? VECTOR_LOGIC
                                                    : VECTOR_NONE;
    return (struct vector_use){work, lanes * lane_bytes, lane_bytes, false};
}
