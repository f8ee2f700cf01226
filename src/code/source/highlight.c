#include "code/source/highlight.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Each word has a space on both sides. */
#define C_WORDS                                                                                    \
    " _Alignas _Alignof _Atomic _Bool _Generic _Noreturn _Static_assert _Thread_local asm auto "   \
    "bool break case char const continue default do double else enum extern false float for goto " \
    "if inline int long register restrict return short signed sizeof static struct switch true "   \
    "typedef typeof union unsigned void volatile while NULL #define #elif #else #endif #error "    \
    "#if #ifdef #ifndef #include #pragma #undef "

static const char *const keywords[] = {
    [LANGUAGE_C] = C_WORDS,
    [LANGUAGE_CPP] = C_WORDS
    "alignas alignof catch class co_await co_return co_yield concept const_cast consteval "
    "constexpr decltype delete dynamic_cast explicit final friend mutable namespace new noexcept "
    "nullptr operator override private protected public reinterpret_cast requires static_assert "
    "static_cast template this thread_local throw try typeid typename using virtual ",
    [LANGUAGE_RUST] =
        " as async await break const continue crate dyn else enum extern false fn for if impl in "
        "let loop match mod move mut pub ref return self Self static struct super trait true type "
        "unsafe use where while bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 "
        "u128 usize ",
};

static bool is_listed(const char *list, const char *word, size_t length)
{
    char padded[24];
    if (length + 3 > sizeof padded)
        return false;
    snprintf(padded, sizeof padded, " %.*s ", (int)length, word);
    return strstr(list, padded);
}

enum language language_of_path(const char *path)
{
    const char *dot = strrchr(path_base_name(path), '.');
    if (!dot) /* as the standard library's headers are named */
        return strstr(path, "/c++/") ? LANGUAGE_CPP : LANGUAGE_OTHER;
    if (!strcmp(dot, ".rs"))
        return LANGUAGE_RUST;
    if (!strcmp(dot, ".c"))
        return LANGUAGE_C;
    bool is_cpp = is_listed(" .C .c++ .cc .cpp .cxx .h .h++ .hh .hpp .hxx .inc .inl .ipp .tcc ",
                            dot, strlen(dot));
    return is_cpp ? LANGUAGE_CPP : LANGUAGE_OTHER;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

static const char *end_of_quoted(const char *text)
{
    const char *at = text + 1;
    while (*at && *at != *text)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

/* In Rust a quote may start a lifetime instead. */
static bool starts_character(const char *text)
{
    const char *at = text + 1;
    if (*at == '\\')
        return true;
    if (*at)
        text_decode(&at);
    return *at == '\'';
}

static const char *end_of_number(const char *at)
{
    while (is_word(*at) || ((*at == '.' || *at == '\'') && is_digit(at[1])))
        at++;
    return at;
}

static const char *scan(struct highlighter *highlighter, enum token_kind *kind)
{
    const char *at = highlighter->rest;
    *kind = TOKEN_COMMENT;
    if (highlighter->in_comment || text_starts_with(at, "/*")) {
        const char *end = strstr(highlighter->in_comment ? at : at + 2, "*/");
        highlighter->in_comment = !end;
        return end ? end + 2 : at + strlen(at);
    }
    if (text_starts_with(at, "//"))
        return at + strlen(at);
    *kind = TOKEN_LITERAL;
    if (*at == '"' || (*at == '\'' && starts_character(at)))
        return end_of_quoted(at);
    if (is_digit(*at))
        return end_of_number(at);

    const char *end = at + 1;
    bool is_name = is_word(*at) || *at == '#';
    while (is_name ? is_word(*end) : *end && !is_word(*end) && !strchr("/\"'#", *end))
        end++;
    bool is_keyword = is_name && is_listed(keywords[highlighter->language], at, (size_t)(end - at));
    *kind = is_keyword ? TOKEN_KEYWORD : TOKEN_PLAIN;
    return end;
}

bool highlighter_next(struct highlighter *highlighter, struct token *out)
{
    const char *start = highlighter->rest;
    if (!*start)
        return false;
    out->kind = TOKEN_PLAIN;
    highlighter->rest = highlighter->language == LANGUAGE_OTHER ? start + strlen(start)
                                                                : scan(highlighter, &out->kind);
    out->text = start;
    out->length = (size_t)(highlighter->rest - start);
    return true;
}

void highlighter_skip_line(struct highlighter *highlighter)
{
    struct token token;
    if (strstr(highlighter->rest, "/*") || strstr(highlighter->rest, "*/"))
        while (highlighter_next(highlighter, &token))
            continue;
}

void highlighter_strip(struct highlighter *highlighter, const char *line, struct buf *out)
{
    buf_truncate(out, 0);
    highlighter->rest = line;
    for (struct token token; highlighter_next(highlighter, &token);) {
        if (token.kind == TOKEN_COMMENT || token.kind == TOKEN_LITERAL)
            buf_putc(out, ' ');
        else
            buf_add(out, token.text, token.length);
    }
}
