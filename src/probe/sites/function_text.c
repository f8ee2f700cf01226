#include "probe/sites/function_text.h"

#include "base/text.h"
#include "code/source/highlight.h"
#include "probe/grammar/words.h"
#include "probe/probe.h"
#include "probe/sites/finder.h"

/* How often `word` stands by itself, rather than as a member or in another scope, before `next`. */
static size_t count_word(const char *code, const char *word, const char *next)
{
    size_t count = 0;
    for (const char *at = code; *at;) {
        size_t length = identifier_length(at);
        const char *after = at + MAX(length, 1U);
        count += length == strlen(word) && text_starts_with(at, word) &&
                 text_starts_with(after + strspn(after, " "), next) &&
                 !(at > code + 1 && (at[-1] == '.' || (at[-1] == ':' && at[-2] == ':')));
        at = after;
    }
    return count;
}

static bool starts_lambda(const char *code)
{
    return strstr(code, "](") || strstr(code, "] (") || strstr(code, "]{") || strstr(code, "] {");
}

static uint32_t last_line(struct host_function *host)
{
    uint32_t last = 0;
    vec_each (row, &host->rows)
        if ((*row)->line > last && (*row)->file == host->root->file &&
            row_function(host, *row) == host->root->function)
            last = (*row)->line;
    return last;
}

struct function_text function_text_read(struct finder *finder, struct host_function *host)
{
    struct function_text text = {0};
    const struct function *function = scope_function(host->root);
    const struct source_file *source =
        function && function->file ? finder_source(finder, host->root->file) : NULL;
    struct highlighter highlighter = {.language =
                                          source ? language_of_path(source->name) : LANGUAGE_OTHER};
    if (highlighter.language == LANGUAGE_OTHER || source->state != SOURCE_FOUND)
        return text;
    AUTO_FREE struct buf stem = {0}, line = {0};
    name_add_stem(&stem, function->name);
    const char *colon = strrchr(buf_text(&stem), ':'), *name = colon ? colon + 1 : buf_text(&stem);
    bool is_in_body = false, has_lambda = false; /* whose returns are not the function's */
    uint32_t last = MIN(last_line(host), source->lines.count);
    for (uint32_t number = MAX(function->line, 1U); number <= last; number++) {
        highlighter_strip(&highlighter, source_file_line(source, number), &line);
        const char *code = is_in_body ? buf_text(&line) : strchr(buf_text(&line), '{');
        if (!code)
            continue;
        is_in_body = true;
        has_lambda |= highlighter.language == LANGUAGE_CPP && starts_lambda(code);
        if (!has_lambda && count_word(code, "return", ""))
            vec_push(&text.returns, number);
        text.self_calls += count_word(code, name, "(");
        text.closing_line = code[strspn(code, " ")] == '}' ? number : 0;
    }
    return text;
}

static bool starts_statement(const struct source_file *source, uint32_t number)
{
    const char *own = source_file_line(source, number), *before = "";
    while (!*before && --number)
        before = source_file_line(source, number);
    own += strspn(own, " ");
    return *own != '}' && !count_word(own, "else", "") && *before &&
           strchr(";{}:/", before[strlen(before) - 1]);
}

static bool has_label(const char *text)
{
    size_t length = identifier_length(text);
    return count_word(text, "case", "") ||
           (length && text[length] == ':' && text[length + 1] != ':');
}

uint32_t source_block_end(const struct source_file *source, uint32_t line)
{
    enum language language = language_of_path(source->name);
    const char *text = source_file_line(source, line);
    if (!text || source->state != SOURCE_FOUND ||
        (language != LANGUAGE_C && language != LANGUAGE_CPP) || !starts_statement(source, line))
        return line;
    size_t indent = strspn(text, " ");
    for (; indent && (text = source_file_line(source, line + 1)); line++) {
        size_t own = strspn(text, " ");
        if (text[own] && (own < indent || (own == indent && has_label(text + own))))
            break;
    }
    return line;
}
