/* Parsing one argument: [NAME=]EXPRESSION[:TYPE]. */
#include <ctype.h>
#include <errno.h>

#include "base/nearest.h"
#include "base/text.h"
#include "probe/grammar/parser.h"

enum { MAX_STEPS = 32 };

const char *const probe_argument_types[] = {"string", "ustring", "s8",  "s16", "s32", "s64",
                                            "u8",     "u16",     "u32", "u64", "x8",  "x16",
                                            "x32",    "x64",     "s",   "u",   "x",   NULL};

/* Source languages allow more in a name than tracefs does. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
           (unsigned char)text[length] >= 0x80)
        length++;
    return length;
}

static size_t variable_length(const char *text)
{
    size_t length = isdigit((unsigned char)*text) ? 0 : word_length(text);
    while (text_starts_with(text + length, "::") && word_length(text + length + 2))
        length += 2 + word_length(text + length + 2);
    return length;
}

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

static struct error *parse_step(struct definition_parser *parser, const char *end,
                                struct access_step *step)
{
    const char *start = parser->at;
    if (*start == '[') {
        char *close;
        errno = 0;
        *step = (struct access_step){.kind = STEP_INDEX, .index = strtoll(start + 1, &close, 0)};
        if (close == start + 1 || close >= end || *close != ']' || errno)
            return parser_refuse(parser, start, end, "an index must be a number, as in [3]");
        parser->at = close + 1;
        step->span = parser_span(parser, start, parser->at);
        return NULL;
    }
    if (*start != '.' && !text_starts_with(start, "->"))
        return parser_refuse(parser, start, start + 1,
                             "only ->FIELD, .FIELD, [INDEX] or :TYPE may follow a variable");
    const char *name = start + (*start == '.' ? 1 : 2);
    parser->at = name + word_length(name);
    if (parser->at == name)
        return parser_refuse(parser, name, name, "the member's name is missing");
    *step = (struct access_step){.kind = *start == '.' ? STEP_DOT : STEP_ARROW,
                                 .member = arena_strndup(parser->arena, name, parser->at - name),
                                 .span = parser_span(parser, name, parser->at)};
    return NULL;
}

static struct error *parse_steps(struct definition_parser *parser, const char *end,
                                 struct probe_argument *out)
{
    struct access_step steps[MAX_STEPS];
    while (parser->at < end) {
        if (out->step_count == MAX_STEPS)
            return parser_refuse(parser, parser->at, end, "more than %d members and indexes",
                                 MAX_STEPS);
        struct error *error = parse_step(parser, end, &steps[out->step_count++]);
        if (error)
            return error;
    }
    out->steps = arena_copy(parser->arena, steps, out->step_count * sizeof *steps);
    return NULL;
}

static enum argument_kind kind_of(const char *expression, size_t length)
{
    static const char *const words[] = {
        [ARGUMENT_RETVAL] = "$retval", [ARGUMENT_VARS] = "$vars", [ARGUMENT_PARAMS] = "$params"};
    for (size_t kind = ARGUMENT_RETVAL; kind < COUNT_OF(words); kind++)
        if (length == strlen(words[kind]) && text_starts_with(expression, words[kind]))
            return kind;
    return strchr("%@$+-\\", *expression) ? ARGUMENT_RAW : ARGUMENT_VARIABLE;
}

static struct error *parse_expression(struct definition_parser *parser, const char *end,
                                      struct probe_argument *out)
{
    const char *start = parser->at;
    if (start == end)
        return parser_refuse(parser, start, start, "the variable's name is missing");
    size_t length = variable_length(start);
    out->kind = kind_of(start, length);
    if (out->kind == ARGUMENT_RAW)
        length = end - start; /* its words depend on the architecture, so resolving checks it */
    if (!length)
        return parser_refuse(parser, start, end,
                             "this is no variable; write NAME, NAME->FIELD, "
                             "NAME[0], %%REG, @SYMBOL or $retval");
    out->expression = arena_strndup(parser->arena, start, end - start);
    out->variable = arena_strndup(parser->arena, start, length);
    parser->at += length;
    out->variable_span = parser_span(parser, start, parser->at);
    if ((out->kind == ARGUMENT_VARS || out->kind == ARGUMENT_PARAMS) &&
        (out->name || out->type || parser->at < end))
        return parser_refuse(parser, start, end, "%s takes no name, member or type", out->variable);
    return parse_steps(parser, end, out);
}

/* The colon before the type: the last one, unless it is half of a "::". */
static const char *find_type(const char *start, const char *end)
{
    const char *colon = memrchr(start, ':', end - start);
    return colon && (colon == start || colon[-1] != ':') ? colon : NULL;
}

struct error *argument_parse(struct definition_parser *parser, struct probe_argument *out)
{
    const char *start = parser->at, *end = start + strcspn(start, BLANKS);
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
        error = parse_expression(parser, colon ? colon : end, out);
    parser->at = end;
    return error;
}
