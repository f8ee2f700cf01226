#include "probe/grammar/words.h"

#include <string.h>

#include "base/text.h"

size_t identifier_length(const char *text)
{
    size_t length = 0;
    if (!isdigit((unsigned char)*text))
        while (isalnum((unsigned char)text[length]) || text[length] == '_')
            length++;
    return length;
}

size_t source_word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
           (unsigned char)text[length] >= 0x80)
        length++;
    return length;
}

/* The length of a C++ operator's name, whose signs would otherwise end the function's. */
static size_t operator_length(const char *start, const char *at)
{
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "->*", "()", "[]", "->", "++", "--",   "<<",      ">>",
        "<=",  ">=",  "==",  "!=",  "&&", "||", "+=", "-=", "*=",   "/=",      "%=",
        "^=",  "&=",  "|=",  "+",   "%",  "<",  ">",  "=",  " new", " delete", " bool"};
    if (!text_starts_with(at, "operator") || (at > start && at[-1] != ':'))
        return 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts_with(at + strlen("operator"), signs[i]))
            return strlen("operator") + strlen(signs[i]);
    return 0;
}

size_t joined_length(const char *start, const char *at)
{
    if (text_starts_with(at, "::") || text_starts_with(at, "->"))
        return 2;
    if (*at == '+' && at[strcspn(at, "/:;@" BLANKS)] == '/')
        return 1; /* as in include/c++/12 */
    if (at > start && at[-1] == ')' && text_starts_with(at, " const") &&
        identifier_length(at + 1) == strlen("const"))
        return strlen(" const");
    return operator_length(start, at);
}

const char *scan_name(const char *start, struct buf *name)
{
    const char *at = start;
    size_t depth = 0;
    while (*at) {
        size_t joined = joined_length(start, at);
        if (joined) {
            buf_add(name, at, joined);
            at += joined;
        } else if (*at == '\\' && at[1]) {
            buf_putc(name, at[1]);
            at += 2;
        } else if (!depth && (*at == '"' || *at == '\'')) {
            const char *close = strchr(at + 1, *at);
            if (!close)
                return NULL;
            buf_add(name, at + 1, close - at - 1);
            at = close + 1;
        } else if (!depth && strchr("@:+%;" BLANKS, *at)) {
            break;
        } else {
            depth += strchr("(<[{", *at) != NULL;
            depth -= depth && strchr(")>]}", *at);
            buf_putc(name, *at++);
        }
    }
    return depth ? NULL : at;
}

bool looks_like_file(const char *name)
{
    static const char *const endings[] = {"c",   "h",  "cc",  "cpp", "cxx", "C",   "hh",  "hpp",
                                          "hxx", "H",  "tcc", "inc", "inl", "ipp", "def", "rs",
                                          "go",  "s",  "S",   "asm", "zig", "d",   "f",   "f90",
                                          "m",   "mm", "y",   "l",   "cu",  "pyx", "adb", "nim"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
        if (!strcmp(dot + 1, endings[i]))
            return true;
    return name[0] == '/' || text_starts_with(name, "./");
}

bool names_operator_before(const char *start, const char *equals)
{
    const char *word = strstr(start, "operator");
    return word && word < equals && (word == start || memmem(start, word - start, "::", 2)) &&
           operator_length(start, word);
}
