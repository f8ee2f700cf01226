#include "base/search.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"

static bool starts_exclusion(const char *at)
{
    return at[0] == '!' && at[1] && at[1] != '=' && at[1] != ' ';
}

static bool ends_term(const struct buf *term, const char *at)
{
    if (*at == ' ')
        return starts_exclusion(at + 1);
    return *at == '|' && term->length && !strchr("| ", term->data[term->length - 1]) &&
           !text_ends_with(term->data, "operator") && !(at[1] && strchr("|= ", at[1]));
}

/* Replaces `term` with the next one, and returns whether that is excluded. */
static bool take_term(const char **search, struct buf *term)
{
    const char *at = *search;
    bool is_excluded = starts_exclusion(at);
    buf_truncate(term, 0);
    for (at += is_excluded; *at && !ends_term(term, at); at++) {
        at += *at == '\\' && at[1];
        buf_putc(term, *at);
    }
    *search = *at ? at + 1 : at;
    return is_excluded;
}

static const char *find_term(const char *text, const char *term)
{
    for (const char *at = term; *at; at++)
        if (isupper((unsigned char)*at))
            return strstr(text, term);
    return strcasestr(text, term);
}

bool search_matches(const char *text, const char *search)
{
    AUTO_FREE struct buf term = {0};
    bool wants_any = false, has_wanted = false;
    if (find_term(text, search))
        return true;
    while (*search) {
        bool is_excluded = take_term(&search, &term),
             has = term.length && find_term(text, term.data);
        if (is_excluded && has)
            return false;
        wants_any |= !is_excluded && term.length;
        has_wanted |= has;
    }
    return has_wanted || !wants_any;
}

const char *search_find(const char *text, const char *search, size_t *length)
{
    AUTO_FREE struct buf term = {0};
    const char *first = *search ? find_term(text, search) : NULL;
    *length = strlen(search);
    while (*search) {
        const char *found =
            take_term(&search, &term) || !term.length ? NULL : find_term(text, term.data);
        if (found && (!first || found < first)) {
            first = found;
            *length = term.length;
        }
    }
    return first;
}
