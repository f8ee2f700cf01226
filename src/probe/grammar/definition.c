#include "probe/grammar/definition.h"

#include <ctype.h>

#include "base/text.h"
#include "probe/grammar/parser.h"

static struct error *parse_name(struct definition_parser *parser, const char **name,
                                struct text_span *span)
{
    AUTO_FREE struct buf text = {0};
    const char *start = parser->at, *end = scan_name(start, &text);
    *name = text.length ? arena_strdup(parser->arena, text.data) : NULL;
    if (!end)
        return parser_refuse(parser, start, start + strlen(start),
                             "a bracket or a quote is not closed; close it, or put \\ before it");
    *span = parser_span(parser, start, end);
    parser->at = end;
    return NULL;
}

static struct error *parse_number(struct definition_parser *parser, const char *what,
                                  const char *enders, bool allows_hex, uint64_t *out)
{
    const char *start = parser->at,
               *end = start + MIN(strcspn(start, enders), strcspn(start, BLANKS));
    bool is_hex = allows_hex && text_starts_with(start, "0x") && end > start + 2;
    if (start == end)
        return parser_refuse(parser, start, end, "the %s is missing after '%c'", what, start[-1]);
    for (const char *at = start + (is_hex ? 2 : 0); at < end; at++)
        if (!(is_hex ? isxdigit : isdigit)((unsigned char)*at))
            return parser_refuse(parser, at, at + 1, "there is a non-digit in the %s; write %s",
                                 what, allows_hex ? "it like 32 or 0x20" : "it like 12");
    if (!text_to_u64(arena_strndup(parser->arena, start, end - start), out) || *out > INT32_MAX)
        return parser_refuse(parser, start, end, "the %s is too large", what);
    parser->at = end;
    return NULL;
}

static struct error *parse_line(struct definition_parser *parser, struct probe_point *point,
                                uint32_t *last)
{
    uint64_t line = 0, more = 0;
    struct error *error =
        parse_number(parser, "line number", last ? "@:+%;-" : "@:+%;", false, &line);
    const char *sign = parser->at;
    point->line = line;
    if (!error && !last && *sign == ':') {
        parser->at++;
        error = parse_number(parser, "column number", "@:+%;", false, &more);
        point->column = more;
    } else if (!error && last && (*sign == '+' || *sign == '-')) {
        parser->at++;
        error = parse_number(parser, *sign == '+' ? "line count" : "last line", "@", false, &more);
        if (!error && more < (*sign == '+' ? 1 : line))
            return parser_refuse(parser, sign, parser->at, "the range ends before it starts");
        *last = *sign == '+' ? line + more - 1 : more;
    }
    return error;
}

/* A pattern keeps its backslashes, which the matcher needs. */
static struct error *parse_pattern(struct definition_parser *parser, struct probe_point *point)
{
    const char *start = parser->at, *end = start;
    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return parser_refuse(parser, start, start + 1, "the pattern's quote is not closed");
        start++;
        parser->at = end + 1;
    } else {
        while (!is_word_end(*end))
            end += *end == '\\' && end[1] ? 2 : 1;
        parser->at = end;
    }
    if (start == end)
        return parser_refuse(parser, start, end, "the pattern is missing after ';'");
    point->pattern = arena_strndup(parser->arena, start, end - start);
    return NULL;
}

static struct error *parse_return(struct definition_parser *parser)
{
    const char *start = parser->at - 1;
    parser->at += strcspn(parser->at, "@:+%;" BLANKS);
    if (parser->at - start == strlen("%return") && text_starts_with(start, "%return"))
        return NULL;
    return parser_refuse(parser, start, parser->at, "only %%return may follow a function after %%");
}

static struct error *refuse_pair(const struct definition_parser *parser, const char *start,
                                 enum point_kind first, enum point_kind second)
{
    static const char *const names[] = {[POINT_OFFSET] = "an offset",
                                        [POINT_RETURN] = "%return",
                                        [POINT_LINE] = "a line",
                                        [POINT_PATTERN] = "a pattern"};
    if (first == second)
        return parser_refuse(parser, start, parser->at, "%s is given twice", names[first]);
    return parser_refuse(parser, start, parser->at, "%s cannot be used with %s; keep one of them",
                         names[MIN(first, second)], names[MAX(first, second)]);
}

static struct error *parse_detail(struct definition_parser *parser, struct probe_point *point,
                                  uint32_t *last)
{
    const char *start = parser->at++;
    enum point_kind kind = *start == ':'   ? POINT_LINE
                           : *start == '+' ? POINT_OFFSET
                           : *start == '%' ? POINT_RETURN
                                           : POINT_PATTERN;
    struct error *error = kind == POINT_LINE     ? parse_line(parser, point, last)
                          : kind == POINT_RETURN ? parse_return(parser)
                          : kind == POINT_OFFSET
                              ? parse_number(parser, "offset", "@:+%;", true, &point->offset)
                              : parse_pattern(parser, point);
    if (!error && point->kind != POINT_ENTRY)
        error = refuse_pair(parser, start, point->kind, kind);
    point->kind = kind;
    point->detail_span = parser_span(parser, start, parser->at);
    return error;
}

static struct error *parse_file(struct definition_parser *parser, struct probe_point *point)
{
    const char *start = parser->at;
    bool had_file = point->file;
    parser->at += text_starts_with(start, "@@") ? 2 : 1; /* NAME@@VERSION */
    struct error *error = parse_name(parser, &point->file, &point->file_span);
    if (!error && had_file)
        return parser_refuse(parser, start, parser->at,
                             "SRC@SRC names two files; write FUNC@SRC or SRC:LINE");
    if (!error && !point->file)
        return parser_refuse(parser, start, parser->at, "the file name is missing after '@'");
    return error;
}

static struct error *check_point(const struct definition_parser *parser,
                                 const struct probe_point *point, const char *start, bool is_range)
{
    const char *detail = parser->text + point->detail_span.start;
    const char *detail_end = detail + point->detail_span.length;
    if (is_range && point->kind != POINT_ENTRY && point->kind != POINT_LINE)
        return parser_refuse(parser, detail, detail_end,
                             "a range has only lines; write FUNC, FUNC:2-9 or FILE:10+5");
    if (point->function)
        return NULL;
    if (point->kind == POINT_OFFSET)
        return parser_refuse(parser, detail, detail_end,
                             "an offset needs a function; write FUNC+OFFSET");
    if (point->kind == POINT_RETURN)
        return parser_refuse(parser, detail, detail_end,
                             "%%return needs a function; write FUNC%%return");
    if (!point->file)
        return parser_refuse(parser, start, parser->at,
                             "no function or file is named; write FUNC, FUNC:N or FILE:LINE");
    if (point->kind == POINT_ENTRY && !is_range)
        return parser_refuse(parser, parser->at, parser->at,
                             "a file needs a line or a pattern; write %s:LINE", point->file);
    if (point->kind == POINT_LINE && !point->line && !is_range)
        return parser_refuse(parser, detail, detail_end, "a file's lines count from 1");
    return NULL;
}

static size_t marker_word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_*?", text[length])))
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

/* perf also takes %PROVIDER:NAME and %sdt_PROVIDER:NAME. With a number after it, sdt_f:2 is a
 * function's line. Returns false, having read nothing, if the word is no marker. */
static bool parse_marker(struct definition_parser *parser, struct probe_point *point)
{
    const char *start = parser->at, *provider = start + (*start == '%');
    size_t length = marker_word_length(provider);
    bool has_provider = length && provider[length] == ':';
    bool has_prefix = has_provider && text_starts_with(provider, "sdt_");
    const char *name = has_provider ? provider + length + 1 : provider;
    const char *end = name + marker_word_length(name);
    if (end == name || !is_word_end(*end) || (*start != '%' && !has_prefix))
        return false;
    AUTO_FREE char *glob = xasprintf("%s%.*s",
                                     has_prefix     ? ""
                                     : has_provider ? "sdt_"
                                                    : "sdt_*:",
                                     (int)(end - provider), provider);
    if (!strcmp(glob, "sdt_*:return") && !has_provider)
        return false;
    *point = (struct probe_point){POINT_MARKER, .marker = arena_strdup(parser->arena, glob),
                                  .function_span = parser_span(parser, start, end)};
    parser->at = end;
    return true;
}

/* `last` is set for a line range, and NULL for a point. */
static struct error *parse_point(struct definition_parser *parser, struct probe_point *point,
                                 uint32_t *last)
{
    const char *start = parser->at;
    if (parse_marker(parser, point))
        return last ? parser_refuse(parser, start, parser->at,
                                    "a marker has no lines; -V lists its arguments")
                    : NULL;
    struct error *error = parse_name(parser, &point->function, &point->function_span);
    if (!error && point->function && looks_like_file(point->function) &&
        !memmem(start, parser->at - start, "\\.", 2)) {
        point->file = point->function;
        point->file_span = point->function_span;
        point->function = NULL;
    }
    while (!error && !is_word_end(*parser->at)) {
        if (*parser->at == '@')
            error = parse_file(parser, point);
        else if (strchr(":+%;", *parser->at))
            error = parse_detail(parser, point, last);
        else
            error = parser_refuse(parser, parser->at, parser->at + 1, "a space is missing here");
    }
    return error ? error : check_point(parser, point, start, last);
}

static struct error *parse_label(struct definition_parser *parser, const char *end,
                                 const char *what, const char **out)
{
    const char *start = parser->at;
    size_t length = end - start;
    if (!length || identifier_length(start) != length)
        return parser_refuse(parser, start, end,
                             "the %s name must be letters, digits and _, with no digit first",
                             what);
    if (length > PROBE_MAX_NAME)
        return parser_refuse(parser, start, end,
                             "the %s name is too long; the kernel takes %d bytes", what,
                             PROBE_MAX_NAME);
    *out = arena_strndup(parser->arena, start, length);
    parser->at = end + 1;
    return NULL;
}

static struct error *parse_event_name(struct definition_parser *parser,
                                      struct probe_definition *definition)
{
    const char *start = parser->at, *equals = start + strcspn(start, "=;@+%(<\\\"'" BLANKS);
    if (*equals != '=')
        return NULL;
    if (names_operator_before(start, equals))
        return NULL;
    const char *colon = memchr(start, ':', equals - start);
    struct error *error = colon ? parse_label(parser, colon, "group", &definition->group) : NULL;
    return error ? error : parse_label(parser, equals, "event", &definition->event);
}

static struct error *parse_arguments(struct definition_parser *parser,
                                     struct probe_definition *definition)
{
    while (*(parser->at += strspn(parser->at, BLANKS))) {
        const char *start = parser->at;
        struct probe_argument argument;
        struct error *error = argument_parse(parser, &argument);
        if (error)
            return error;
        bool is_return = definition->point.kind == POINT_RETURN;
        if (definition->arguments.count == PROBE_MAX_ARGUMENTS)
            return parser_refuse(parser, start, parser->at,
                                 "too many arguments; the kernel takes %d", PROBE_MAX_ARGUMENTS);
        if (expression_has(argument.root, NODE_RETVAL) && !is_return)
            return parser_refuse(parser, start, parser->at,
                                 "$retval needs a return probe; write FUNC%%return");
        if ((argument.kind == ARGUMENT_VARS || argument.kind == ARGUMENT_PARAMS) && is_return)
            return parser_refuse(parser, start, parser->at,
                                 "a return probe cannot read local variables; use $retval, or "
                                 "probe the line that returns");
        vec_push(&definition->arguments, argument);
    }
    return NULL;
}

static struct error *begin(const char *text, struct probe_definition *out,
                           struct definition_parser *parser)
{
    *out = (struct probe_definition){0};
    out->text = arena_strdup(&out->arena, text);
    *parser = (struct definition_parser){out->text, out->text + strspn(text, BLANKS), &out->arena};
    if (!*parser->at)
        return parser_refuse(parser, parser->text, parser->text,
                             "the definition is empty; write FUNC, FUNC:N or FILE:LINE");
    if (strlen(text) > PROBE_MAX_COMMAND)
        return parser_refuse(parser, out->text + PROBE_MAX_COMMAND, out->text + strlen(text),
                             "the definition is too long; the kernel takes %d bytes",
                             PROBE_MAX_COMMAND);
    return NULL;
}

struct error *probe_definition_parse(const char *text, struct probe_definition *out)
{
    struct definition_parser parser;
    struct error *error = begin(text, out, &parser);
    if (!error)
        error = parse_event_name(&parser, out);
    if (!error)
        error = parse_point(&parser, &out->point, NULL);
    if (!error)
        error = parse_arguments(&parser, out);
    if (error)
        probe_definition_free(out);
    return error;
}

struct error *line_range_parse(const char *text, struct line_range *out)
{
    struct definition_parser parser;
    out->last = UINT32_MAX;
    struct error *error = begin(text, &out->start, &parser);
    if (!error)
        error = parse_point(&parser, &out->start.point, &out->last);
    if (!error && *(parser.at += strspn(parser.at, BLANKS)))
        error = parser_refuse(&parser, parser.at, parser.at + strlen(parser.at),
                              "a range takes no arguments");
    if (error)
        probe_definition_free(&out->start);
    return error;
}

void probe_definition_free(struct probe_definition *definition)
{
    vec_free(&definition->arguments);
    arena_free(&definition->arena);
    *definition = (struct probe_definition){0};
}
