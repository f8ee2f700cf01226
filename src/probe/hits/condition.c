#include "probe/hits/condition.h"

#include <ctype.h>
#include <math.h>

#include "base/nearest.h"
#include "base/text.h"

enum { TERMS_MAX = 200 };

/* So that "and" is the lesser, "or" the greater, and "not" the mirror image. */
enum truth { NO, UNKNOWN, YES };
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

struct condition_operand {
    const char *key;  /* of a watched value; NULL for a literal */
    const char *text; /* of a string, or the name of a variant */
    size_t length;
    long double number;
    const struct value_type *type; /* of a watched value, at some site that has it */
    const struct shape *shape;     /* likewise */
};

struct test {
    enum { TEST_AND, TEST_OR, TEST_NOT, TEST_COMPARE } kind;
    const struct test *left, *right;
    struct condition_operand operands[2];
    unsigned outcomes; /* the orders that make the comparison true */
};

struct condition {
    struct arena arena;
    VEC(struct test *) tests; /* apart from the arena, which does not align a long double */
    const struct test *test;
};

struct condition_parser {
    const char *text, *at;
    const probe_vec *probes;
    struct condition *condition;
    size_t terms;
    struct error *error;
};

static void fail(struct condition_parser *parser, size_t length, struct error *error)
{
    if (parser->error) {
        error_free(error);
        return;
    }
    struct text_span span = {(uint32_t)(parser->at - parser->text), (uint32_t)MAX(length, 1)};
    parser->error = probe_error_at(error, parser->text, span);
}

static void skip_spaces(struct condition_parser *parser)
{
    parser->at += strspn(parser->at, " \t");
}

static bool take(struct condition_parser *parser, const char *token)
{
    skip_spaces(parser);
    if (parser->error || !text_starts_with(parser->at, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (text[length] && (!strchr(" \t<>=!&|()", text[length]) ||
                            (length && text[length] == '>' && text[length - 1] == '-')))
        length++;
    return length;
}

static const struct shape *known_shape(const struct probe *probe, size_t value)
{
    vec_each (site, &probe->sites)
        if (!site->fetches[value].missing)
            return site->fetches[value].shape;
    return NULL;
}

/* Keys may hold brackets and signs, so the longest that fits is taken. */
static bool take_key(struct condition_parser *parser, struct condition_operand *out)
{
    size_t longest = 0;
    vec_each (probe, parser->probes) {
        for (size_t i = 0; i < (*probe)->values.count; i++) {
            const char *key = (*probe)->values.items[i].key;
            size_t length = strlen(key);
            if (length <= longest || !text_starts_with(parser->at, key) ||
                word_length(parser->at + length))
                continue;
            longest = length;
            *out = (struct condition_operand){.key = arena_strdup(&parser->condition->arena, key),
                                              .shape = known_shape(*probe, i)};
            out->type = out->shape ? &out->shape->type : NULL;
        }
    }
    parser->at += longest;
    return longest;
}

static char take_escaped(const char **at)
{
    static const char letters[] = "nrt0", meanings[] = "\n\r\t";
    char byte = *(*at)++;
    if (byte != '\\' || !**at)
        return byte;
    byte = *(*at)++;
    if (byte == 'x' && isxdigit((unsigned char)(*at)[0]) && isxdigit((unsigned char)(*at)[1])) {
        char digits[] = {(*at)[0], (*at)[1], '\0'};
        *at += 2;
        return (char)strtoul(digits, NULL, 16);
    }
    const char *letter = strchr(letters, byte);
    return *(letter ? &meanings[letter - letters] : &byte);
}

/* Single quotes make a character, unless what it is compared with is a string. */
static void parse_quoted(struct condition_parser *parser, const struct condition_operand *other,
                         struct condition_operand *out)
{
    char quote = *parser->at;
    const char *at = parser->at + 1;
    AUTO_FREE struct buf text = {0};
    while (*at && *at != quote)
        buf_putc(&text, take_escaped(&at));
    bool wants_string = other->type && other->type->kind == VALUE_STRING;
    if (!*at)
        fail(parser, 1, error_usage("this quote is never closed"));
    else if (quote == '\'' && text.length == 1 && !wants_string)
        out->number = other->type && other->type->is_signed ? (signed char)text.data[0]
                                                            : (unsigned char)text.data[0];
    else
        *out = (struct condition_operand){
            .text = arena_copy(&parser->condition->arena, buf_text(&text), text.length + 1),
            .length = text.length};
    parser->at = at + (*at != '\0');
}

static bool find_constant(const char *word, const struct value_type *type, struct nearest *nearest,
                          long double *out)
{
    for (size_t i = 0; type && i < type->enumerator_count; i++) {
        nearest_offer(nearest, type->enumerators[i].name);
        if (!strcmp(word, type->enumerators[i].name)) {
            *out = value_number(&(struct value){.type = type, .bits = type->enumerators[i].value});
            return true;
        }
    }
    *out = !strcmp(word, "true");
    if (*out || !strcmp(word, "false") || !strcmp(word, "NULL"))
        return true;
    uint64_t time;
    if (text_to_time(word, &time)) {
        *out = time;
        return true;
    }
    char *end;
    *out = strtold(word, &end);
    return *word && !*end;
}

static bool find_variant(const char *word, const struct shape *choice, struct nearest *nearest)
{
    for (size_t i = 0; choice && choice->is_choice && i < choice->part_count; i++) {
        const struct shape *part = &choice->parts[i];
        if (part->type.kind != VALUE_VARIANT || !part->type.name)
            continue;
        nearest_offer(nearest, part->type.name);
        if (!strcmp(word, part->type.name))
            return true;
    }
    return false;
}

static void parse_operand(struct condition_parser *parser, const struct condition_operand *other,
                          struct condition_operand *out)
{
    skip_spaces(parser);
    if (take_key(parser, out))
        return;
    if (*parser->at == '"' || *parser->at == '\'') {
        parse_quoted(parser, other, out);
        return;
    }
    size_t length = word_length(parser->at);
    const char *word = arena_strndup(&parser->condition->arena, parser->at, length);
    struct nearest nearest = {.wanted = word};
    if (!length) {
        fail(parser, 1, error_usage("a value is missing here; write a test such as n > 100"));
    } else if (find_variant(word, other->shape, &nearest)) {
        *out = (struct condition_operand){.text = word, .length = length};
    } else if (find_constant(word, other->type, &nearest, &out->number)) {
        /* It is a number. */
    } else if (isdigit((unsigned char)*word)) {
        fail(parser, length,
             error_usage("'%s' is no number or time; write it like 12, 0x1f, 2.5, or 5ms with ns, "
                         "us, ms or s",
                         word));
    } else {
        vec_each (probe, parser->probes)
            vec_each (value, &(*probe)->values)
                nearest_offer(&nearest, value->key);
        fail(parser, length,
             nearest_advise(&nearest, error_usage("'%s' is not a watched value", word),
                            "add it to the definition, or put a string in quotes"));
    }
    parser->at += length;
}

static unsigned parse_comparator(struct condition_parser *parser)
{
    static const struct {
        const char *token;
        unsigned outcomes;
    } comparators[] = {
        {"==", EQUAL},        {"!=", LESS | GREATER | UNORDERED},
        {"<=", LESS | EQUAL}, {">=", GREATER | EQUAL},
        {"<", LESS},          {">", GREATER},
        {"=", EQUAL},
    };
    for (size_t i = 0; i < COUNT_OF(comparators); i++)
        if (take(parser, comparators[i].token))
            return comparators[i].outcomes;
    return 0;
}

/* A value that no site can read has no known type, and may be either. A variant compares as its
 * name.
 */
static bool may_be(const struct condition_operand *operand, bool string)
{
    if (operand->key)
        return !operand->type ||
               (string ? operand->type->kind == VALUE_STRING || operand->shape->is_choice
                       : operand->type->kind < VALUE_STRING);
    return (operand->text != NULL) == string;
}

static bool has_parts(const struct condition_operand *operand)
{
    return operand->type && operand->type->kind > VALUE_STRING;
}

static struct test parse_comparison(struct condition_parser *parser)
{
    struct test test = {.kind = TEST_COMPARE};
    struct condition_operand *left = &test.operands[0], *right = &test.operands[1];
    skip_spaces(parser);
    const char *start = parser->at;
    parse_operand(parser, right, left);
    if ((test.outcomes = parse_comparator(parser)))
        parse_operand(parser, left, right);
    else
        test.outcomes = LESS | GREATER | UNORDERED; /* a bare value is compared with zero */

    bool is_alike = (may_be(left, true) && may_be(right, true)) ||
                    (may_be(left, false) && may_be(right, false));
    size_t length = parser->at - start;
    if (!is_alike || (!left->key && !right->key)) {
        parser->at = start;
        fail(parser, length,
             error_usage(
                 "%s", is_alike ? "this compares no watched value"
                       : has_parts(left) || has_parts(right)
                           ? "this compares a value that has parts; watch one of them, or its len()"
                           : "this compares a string with a number; put a string in "
                             "double quotes, or watch the pointer as NAME:x64"));
    }
    return test;
}

static const struct test *keep(struct condition_parser *parser, struct test test)
{
    struct test *kept = *vec_push(&parser->condition->tests, xmalloc(sizeof test));
    *kept = test;
    return kept;
}

/* A key may start with a parenthesis of its own. */
static bool starts_with_key(const struct condition_parser *parser)
{
    struct condition_parser ahead = *parser;
    return take_key(&ahead, &(struct condition_operand){0});
}

static const struct test *parse_or(struct condition_parser *parser);

static const struct test *parse_factor(struct condition_parser *parser)
{
    if (++parser->terms > TERMS_MAX)
        fail(parser, 1, error_usage("a condition can have at most %d parts", TERMS_MAX));
    if (take(parser, "!"))
        return keep(parser, (struct test){.kind = TEST_NOT, .left = parse_factor(parser)});
    if (starts_with_key(parser) || !take(parser, "("))
        return keep(parser, parse_comparison(parser));
    const struct test *test = parse_or(parser);
    if (!take(parser, ")"))
        fail(parser, 1, error_usage("a ')' is missing here"));
    return test;
}

static const struct test *parse_and(struct condition_parser *parser)
{
    const struct test *test = parse_factor(parser);
    while (take(parser, "&&"))
        test = keep(parser,
                    (struct test){.kind = TEST_AND, .left = test, .right = parse_factor(parser)});
    return test;
}

static const struct test *parse_or(struct condition_parser *parser)
{
    const struct test *test = parse_and(parser);
    while (take(parser, "||"))
        test =
            keep(parser, (struct test){.kind = TEST_OR, .left = test, .right = parse_and(parser)});
    return test;
}

struct error *condition_parse(const char *text, const probe_vec *probes, struct condition **out)
{
    struct condition *condition = xcalloc(1, sizeof *condition);
    struct condition_parser parser = {
        .text = text, .at = text, .probes = probes, .condition = condition};
    condition->test = parse_or(&parser);
    if (*parser.at)
        fail(&parser, 1,
             error_usage("cannot read the condition from here; join tests with && or ||"));
    if (parser.error)
        condition_free(condition);
    else
        *out = condition;
    return parser.error;
}

void condition_free(struct condition *condition)
{
    if (!condition)
        return;
    vec_each (test, &condition->tests)
        free(*test);
    vec_free(&condition->tests);
    arena_free(&condition->arena);
    free(condition);
}

/* What an operand is in one hit. */
struct actual {
    const char *text;
    size_t length;
    long double number;
    bool has_parts, is_cut;
    size_t float_size; /* 0 unless it is a watched float or double */
};

static bool look_up(const struct condition_operand *operand, const struct hit *hit,
                    struct actual *out)
{
    *out = (struct actual){
        .text = operand->text, .length = operand->length, .number = operand->number};
    for (size_t i = 0; operand->key && i < hit->probe->values.count; i++) {
        const struct value *value = &hit->values[i];
        if (value->missing || strcmp(hit->probe->values.items[i].key, operand->key) != 0)
            continue;
        const struct value_type *type = value->type;
        *out = (struct actual){value->text,         value->text_length,
                               value_number(value), type->kind > VALUE_STRING,
                               value->is_cut,       type->kind == VALUE_FLOAT ? type->size : 0};
        if (type->kind == VALUE_VARIANT)
            *out = (struct actual){type->name, strlen(type->name), .has_parts = true};
        return true;
    }
    return !operand->key;
}

/* So that a float equals the digits that it is shown as. */
static long double rounded(const struct condition_operand *operand, long double number,
                           size_t float_size)
{
    if (operand->key || !float_size || float_size > sizeof(double))
        return number;
    return float_size == sizeof(float) ? (float)number : (double)number;
}

static enum truth compare(const struct test *test, const struct hit *hit)
{
    struct actual a, b;
    if (!look_up(&test->operands[0], hit, &a) || !look_up(&test->operands[1], hit, &b))
        return UNKNOWN;
    /* An optional that is empty differs from every number, and one that is not, from nullopt. */
    if (!a.text != !b.text)
        return test->outcomes & UNORDERED ? YES : NO;
    int order;
    if (a.text) {
        order = memcmp(a.text, b.text, MIN(a.length, b.length));
        if (!order && ((a.is_cut && a.length <= b.length) || (b.is_cut && b.length <= a.length)))
            return UNKNOWN;
        order = order ?: COMPARE(a.length, b.length);
    } else if (a.has_parts || b.has_parts) {
        return UNKNOWN;
    } else if (isnan(a.number) || isnan(b.number)) {
        return test->outcomes & UNORDERED ? YES : NO;
    } else {
        order = COMPARE(rounded(&test->operands[0], a.number, b.float_size),
                        rounded(&test->operands[1], b.number, a.float_size));
    }
    return test->outcomes & (order < 0 ? LESS : order > 0 ? GREATER : EQUAL) ? YES : NO;
}

static enum truth evaluate(const struct test *test, const struct hit *hit)
{
    if (test->kind == TEST_COMPARE)
        return compare(test, hit);
    enum truth left = evaluate(test->left, hit);
    if (test->kind == TEST_NOT)
        return YES - left;
    enum truth right = evaluate(test->right, hit);
    return test->kind == TEST_AND ? MIN(left, right) : MAX(left, right);
}

bool condition_passes(const struct condition *condition, const struct hit *hit)
{
    return evaluate(condition->test, hit) == YES;
}
