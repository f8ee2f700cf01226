/* An x86 instruction with all that Zydis knows of it, for those who need its operands. */
#pragma once

#include <Zydis/Zydis.h>

#include "base/address.h"
#include "base/cursor.h"

#ifndef ZYDIS_MAX_OPERAND_COUNT_VISIBLE
#error "hotline needs Zydis 4.0 or later"
#endif

struct x86_instruction {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* False unless `code` starts with an instruction. */
bool x86_decode_operands(enum arch arch, struct bytes code, struct x86_instruction *out);
