/* How the user wants annotations made. */
#pragma once

#include "code/disassembly/disassembler.h"
#include "code/source/source_file.h"

/* Zero gives the defaults. */
struct annotate_options {
    struct source_options source;
    enum asm_syntax syntax;
    bool hide_source;   /* assembly alone */
    bool hide_assembly; /* source alone, where there is source */
    bool show_bytes;
    bool show_offsets; /* from the start of the symbol, instead of addresses */
    bool print_lines;  /* FILE:LINE beside each instruction that has samples */
    bool full_paths;
};
