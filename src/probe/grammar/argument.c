/* Parsing one argument: [NAME=]EXPRESSION[:TYPE]. */
#include <ctype.h>
#include <errno.h>

#include "base/nearest.h"
#include "base/text.h"
#include "probe/grammar/parser.h"

const char *const probe_argument_types[] = {"string", "ustring", "s8",  "s16", "s32", "s64",
                                            "u8",     "u16",     "u32", "u64", "x8",  "x16",
                                            "x32",    "x64",     "s",   "u",   "x",   NULL};

static struct error *parse_type(struct definition_parser *parser, const char *start,
                                const char *end, struct probe_argument *out)
{
    out->type = arena_strndup(parser->arena, start, end - start);
    struct nearest nearest = {.wanted = out->type};
    for (const char *const *type = probe_argument_types; *type; type++) {
        if (!strcmp(*type, out->type))
            return NULL;
        if (strlen(*type) > strlen("u64"))
            nearest_offer(&nearest, *type);
    }
    struct error *error = nearest_advise(&nearest, error_usage("unknown type '%s'", out->type),
                                         "use u8 to u64, s8 to s64, x8 to x64, string or ustring");
    return probe_error_at(error, parser->text, parser_span(parser, start, end));
}

/* A register or a word is raw by itself, but may also start an expression. */
static bool is_raw(const char *text)
{
    if (*text == '-') {
        const char *number = text + 1 + (text[1] == 'u');
        return isdigit((unsigned char)*number) && number[source_word_length(number)] == '(';
    }
    if (*text != '%' && *text != '$')
        return strchr("@+\\", *text);
    return !text[1 + source_word_length(text + 1)] ||
           !strchr("+-*/%[.", text[1 + source_word_length(text + 1)]);
}

static enum argument_kind kind_of(const char *expression)
{
    static const char *const words[] = {[ARGUMENT_RETVAL] = "$retval",
                                        [ARGUMENT_VARS] = "$vars",
                                        [ARGUMENT_PARAMS] = "$params",
                                        [ARGUMENT_DURATION] = "$duration"};
    for (size_t kind = ARGUMENT_RETVAL; kind < COUNT_OF(words); kind++)
        if (source_word_length(expression) == strlen(words[kind]) &&
            text_starts_with(expression, words[kind]))
            return kind == ARGUMENT_RETVAL && expression[strlen(words[kind])] ? ARGUMENT_EXPRESSION
                                                                              : kind;
    return is_raw(expression) ? ARGUMENT_RAW : ARGUMENT_EXPRESSION;
}

static struct error *parse_expression(struct definition_parser *parser, const char *end,
                                      struct probe_argument *out)
{
    const char *start = parser->at;
    if (start == end)
        return parser_refuse(parser, start, start, "the variable's name is missing");
    out->expression = arena_strndup(parser->arena, start, end - start);
    out->expression_span = parser_span(parser, start, end);
    out->kind = kind_of(out->expression);
    int word = (int)source_word_length(out->expression);
    if (out->kind == ARGUMENT_VARS || out->kind == ARGUMENT_PARAMS)
        return out->name || out->type || start + word < end
                   ? parser_refuse(parser, start, end, "%.*s takes no name, member or type", word,
                                   start)
                   : NULL;
    if (out->kind == ARGUMENT_DURATION)
        return out->type || start + word < end
                   ? parser_refuse(parser, start, end,
                                   "$duration takes no type or arithmetic; it is in nanoseconds")
                   : NULL;
    /* The words of raw syntax depend on the architecture, so resolving checks it. */
    return out->kind == ARGUMENT_RAW ? NULL : expression_parse(parser, end, &out->root);
}

static struct error *parse_at_entry(struct definition_parser *parser, const char *end,
                                    struct probe_argument *out)
{
    const char *start = parser->at;
    if (start[strlen("$entry")] != '(' || end[-1] != ')')
        return parser_refuse(parser, start, end,
                             "write it as $entry(ARG), with all of ARG in the parentheses");
    out->at_entry = arena_strndup(parser->arena, start, end - start);
    parser->at += strlen("$entry(");
    struct error *error = parse_expression(parser, end - 1, out);
    if (!error && out->kind != ARGUMENT_EXPRESSION && out->kind != ARGUMENT_RAW)
        return parser_refuse(
            parser, start, end,
            "$entry() takes one variable or expression that the function has as it begins");
    return error;
}

/* At the first blank that is not within brackets, unless those are never closed. */
static const char *find_end(const char *start)
{
    const char *at = start;
    size_t depth = 0;
    for (; *at && (depth || !is_word_end(*at)); at++)
        depth += *at == '(' || *at == '[' ? 1 : depth && (*at == ')' || *at == ']') ? -1 : 0;
    return depth ? start + strcspn(start, BLANKS) : at;
}

/* The colon before the type: the last one, unless it is half of a "::". */
static const char *find_type(const char *start, const char *end)
{
    const char *colon = memrchr(start, ':', end - start);
    return colon && (colon == start || colon[-1] != ':') ? colon : NULL;
}

struct error *argument_parse(struct definition_parser *parser, struct probe_argument *out)
{
    const char *start = parser->at, *end = find_end(start);
    *out = (struct probe_argument){.span = parser_span(parser, start, end)};
    const char *equals = memchr(start, '=', end - start);
    if (equals) {
        if (equals == start || start + identifier_length(start) != equals)
            return parser_refuse(parser, start, equals,
                                 "an argument's name must be letters, digits and _, with no digit "
                                 "first");
        out->name = arena_strndup(parser->arena, start, equals - start);
        parser->at = equals + 1;
    }
    const char *colon = find_type(parser->at, end);
    struct error *error = colon ? parse_type(parser, colon + 1, end, out) : NULL;
    if (!error)
        error = (text_starts_with(parser->at, "$entry") ? parse_at_entry : parse_expression)(
            parser, colon ? colon : end, out);
    parser->at = end;
    return error;
}

struct error *probe_argument_parse(const char *text, struct arena *arena,
                                   struct probe_argument *out)
{
    struct definition_parser parser = {text, text, arena};
    struct error *error = argument_parse(&parser, out);
    if (!error && *parser.at)
        error = parser_refuse(
            &parser, parser.at, parser.at + strlen(parser.at),
            "only one value may be named here; put an expression with spaces in parentheses");
    return error;
}
