/* Parsing an argument's expression, with the precedence of C. */

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "probe/grammar/parser.h"

enum { MAX_STEPS = 32, MAX_NODES = 100 };

typedef const struct expression_node *node;

#define NO_VARIABLE                                                                                \
    "this is no variable; write NAME, NAME->FIELD, NAME[0], %REG, @SYMBOL or $retval"

struct expression_parser {
    struct definition_parser *outer;
    const char *text, *at; /* a copy that ends with the expression */
    const char *original;
    size_t nodes;
    struct error *error;
};

static node refuse(struct expression_parser *parser, const char *start, size_t length,
                   const char *message)
{
    const char *original = parser->original + (start - parser->text);
    if (!parser->error)
        parser->error = parser_refuse(parser->outer, original, original + length, "%s", message);
    return NULL;
}

static node make(struct expression_parser *parser, const char *start, const char *end,
                 struct expression_node fields)
{
    const char *original = parser->original + (start - parser->text);
    fields.span = parser_span(parser->outer, original, original + (end - start));
    return arena_copy(parser->outer->arena, &fields, sizeof fields);
}

static bool take(struct expression_parser *parser, const char *token)
{
    parser->at += strspn(parser->at, BLANKS);
    if (parser->error || !text_starts_with(parser->at, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static void expect(struct expression_parser *parser, const char *token, const char *complaint)
{
    if (!take(parser, token))
        refuse(parser, parser->at, *parser->at != '\0', complaint);
}

static node parse_sum(struct expression_parser *parser);

static node parse_number(struct expression_parser *parser)
{
    const char *start = parser->at;
    char *end;
    errno = 0;
    struct expression_node number = {NODE_INTEGER, .bits = strtoull(start, &end, 0)};
    if (*end && strchr(".eE", *end)) {
        errno = 0;
        double real = strtod(start, &end);
        number.kind = NODE_REAL;
        memcpy(&number.bits, &real, sizeof real);
    }
    if (errno || source_word_length(end))
        return refuse(parser, start, end - start + source_word_length(end),
                      errno ? "this number is too large"
                            : "this is no number; write it like 12, 0x1f or 2.5");
    parser->at = end;
    return make(parser, start, end, number);
}

static node parse_call(struct expression_parser *parser, const char *start, const char *name)
{
    bool is_str = !strcmp(name, "str");
    const char *usage = is_str ? "write it as str(POINTER, LENGTH)" : "write it as len(X)";
    if (!is_str && strcmp(name, "len") != 0)
        return refuse(parser, start, strlen(name),
                      "a probe cannot call a function; there are len(X) and str(POINTER, LENGTH)");
    struct expression_node call = {is_str ? NODE_STR : NODE_LEN, .left = parse_sum(parser)};
    if (is_str) {
        expect(parser, ",", usage);
        call.right = parse_sum(parser);
    }
    expect(parser, ")", usage);
    return make(parser, start, parser->at, call);
}

static node parse_primary(struct expression_parser *parser)
{
    if (take(parser, "(")) {
        node inner = parse_sum(parser);
        expect(parser, ")", "a ')' is missing here");
        return inner;
    }
    const char *start = parser->at;
    if (isdigit((unsigned char)*start))
        return parse_number(parser);
    size_t length = *start == '%' ? 1 + source_word_length(start + 1) : source_word_length(start);
    while (text_starts_with(start + length, "::") && source_word_length(start + length + 2))
        length += 2 + source_word_length(start + length + 2);
    if (!length)
        return refuse(parser, start, strlen(start),
                      start == parser->text ? NO_VARIABLE
                                            : "a variable or a number is missing here");
    const char *name = arena_strndup(parser->outer->arena, start, length);
    parser->at += length;
    if (take(parser, "("))
        return parse_call(parser, start, name);
    enum node_kind kind = !strcmp(name, "$retval") ? NODE_RETVAL
                          : strchr("$%", *name)    ? NODE_RAW
                                                   : NODE_VARIABLE;
    return make(parser, start, start + length, (struct expression_node){kind, .text = name});
}

static node parse_member(struct expression_parser *parser, enum node_kind kind, node record)
{
    const char *name = parser->at;
    size_t length = source_word_length(name);
    if (!length)
        return refuse(parser, name, 0, "the member's name is missing");
    parser->at += length;
    return make(parser, name, parser->at,
                (struct expression_node){kind, arena_strndup(parser->outer->arena, name, length),
                                         .left = record});
}

static node parse_steps(struct expression_parser *parser)
{
    node whole = parse_primary(parser);
    for (size_t steps = 0; !parser->error; steps++) {
        const char *start = parser->at;
        if (take(parser, ".")) {
            whole = parse_member(parser, NODE_DOT, whole);
        } else if (take(parser, "->")) {
            whole = parse_member(parser, NODE_ARROW, whole);
        } else if (take(parser, "[")) {
            node index = parse_sum(parser);
            expect(parser, "]", "a ']' is missing here");
            whole = make(parser, start, parser->at,
                         (struct expression_node){NODE_INDEX, .left = whole, .right = index});
        } else {
            break;
        }
        if (steps == MAX_STEPS)
            refuse(parser, start, strlen(start), "more than 32 members and indexes");
    }
    return whole;
}

static node parse_unary(struct expression_parser *parser)
{
    if (++parser->nodes > MAX_NODES)
        return refuse(parser, parser->at, strlen(parser->at),
                      "an expression can have at most 100 operands and signs");
    if (take(parser, "+"))
        return parse_unary(parser);
    const char *start = parser->at;
    if (!take(parser, "*") && !take(parser, "-"))
        return parse_steps(parser);
    return make(parser, start, start + 1,
                (struct expression_node){*start == '*' ? NODE_DEREFERENCE : NODE_NEGATE,
                                         .left = parse_unary(parser)});
}

static node parse_chain(struct expression_parser *parser, const char *signs,
                        node (*parse_operand)(struct expression_parser *))
{
    node left = parse_operand(parser);
    while (take(parser, "") && *parser->at && strchr(signs, *parser->at)) {
        const char *sign = parser->at++;
        left = make(parser, sign, sign + 1,
                    (struct expression_node){NODE_ARITHMETIC,
                                             arena_strndup(parser->outer->arena, sign, 1),
                                             .left = left, .right = parse_operand(parser)});
    }
    return left;
}

static node parse_product(struct expression_parser *parser)
{
    return parse_chain(parser, "*/%", parse_unary);
}

static node parse_sum(struct expression_parser *parser)
{
    return parse_chain(parser, "+-", parse_product);
}

bool expression_has(const struct expression_node *root, enum node_kind kind)
{
    return root && (root->kind == kind || expression_has(root->left, kind) ||
                    expression_has(root->right, kind));
}

struct error *expression_parse(struct definition_parser *outer, const char *end,
                               const struct expression_node **out)
{
    const char *text = arena_strndup(outer->arena, outer->at, end - outer->at);
    struct expression_parser parser = {outer, text, text, outer->at, 0, NULL};
    *out = parse_sum(&parser);
    if (*parser.at)
        refuse(&parser, parser.at, 1,
               "only ->FIELD, .FIELD, [INDEX], + - * / % or :TYPE may follow a variable");
    if (!expression_has(*out, NODE_VARIABLE) && !expression_has(*out, NODE_RETVAL) &&
        !expression_has(*out, NODE_RAW))
        refuse(&parser, text, strlen(text), NO_VARIABLE);
    return parser.error;
}
