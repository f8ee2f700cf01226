/* What the parts of the definition parser share. Private to src/probe. */
#pragma once

#include "probe/grammar/definition.h"
#include "probe/grammar/words.h"

struct definition_parser {
    const char *text, *at;
    struct arena *arena;
};

static inline struct text_span parser_span(const struct definition_parser *parser,
                                           const char *start, const char *end)
{
    return (struct text_span){start - parser->text, end - start};
}

/* A usage error with a caret from `start` up to `end`. */
struct error *parser_refuse(const struct definition_parser *parser, const char *start,
                            const char *end, const char *format, ...) ERROR_MAKER(4, 5);

/* Parses the word at parser->at, and steps over it. */
MUST_CHECK struct error *argument_parse(struct definition_parser *parser,
                                        struct probe_argument *out);

/* Parses all from parser->at up to `end`. */
MUST_CHECK struct error *expression_parse(struct definition_parser *parser, const char *end,
                                          const struct expression_node **out);
bool expression_has(const struct expression_node *node, enum node_kind kind);
