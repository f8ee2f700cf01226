#include "cli/options/source.h"

#include <strings.h>

#include "base/text.h"

static struct error *parse_strip(void *field, const char *text)
{
    if (!text_to_u64(text, field))
        return error_usage("'%s' is not a number of folders; give one such as 2", text);
    return NULL;
}

static struct error *parse_syntax(void *field, const char *text)
{
    enum asm_syntax *syntax = field;
    if (!strcasecmp(text, "intel"))
        *syntax = SYNTAX_INTEL;
    else if (!strcasecmp(text, "att"))
        *syntax = SYNTAX_ATT;
    else
        return error_usage("'%s' is not an assembly syntax; give att or intel", text);
    return NULL;
}

#define SOURCE_FIELD(field) offsetof(struct source_options, field)

static const struct option source_options[] = {
    {"source-dir", 0, OPTION_STRINGS, SOURCE_FIELD(directories), "DIR",
     .help = "look for source files under DIR too; may be repeated"},
    {"prefix", 0, OPTION_STRING, SOURCE_FIELD(prefix), "DIR",
     .help = "put DIR before the source paths in the debug data"},
    {"prefix-strip", 0, OPTION_CUSTOM, SOURCE_FIELD(prefix_strip), "N",
     .help = "first take N leading folders off those paths", .parse = parse_strip},
    {0},
};

const struct option_table source_option_table = {"Source files", source_options};

#define FIELD(field) offsetof(struct annotate_options, field)

static const struct option assembly_options[] = {
    {"disassembler-style", 'M', OPTION_CUSTOM, FIELD(syntax), "att|intel",
     .help = "x86 assembly syntax (default att)", .parse = parse_syntax},
    {"source", 0, OPTION_NEGATED, FIELD(hide_source),
     .help = "show source with the assembly (default); --no-source hides it"},
    {"asm", 0, OPTION_NEGATED, FIELD(hide_assembly),
     .help = "show assembly (default); --no-asm gives source alone"},
    {"asm-raw", 0, OPTION_FLAG, FIELD(show_bytes), .help = "show each instruction's bytes"},
    {"offsets", 0, OPTION_FLAG, FIELD(show_offsets),
     .help = "show offsets into the symbol instead of addresses"},
    {0},
};

const struct option_table assembly_option_table = {"Annotation", assembly_options};
