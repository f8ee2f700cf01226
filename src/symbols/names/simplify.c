/* The Itanium ABI's grammar, only so far as to find where each part of a name ends. */
#include "symbols/names/simplify.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { NESTING_MAX = 256 };

#define DIGITS "0123456789"

struct mangled_text {
    const char *at; /* at a NUL once it has failed */
    bool failed;
    unsigned depth;
    const char *copied_until;
    struct buf *out; /* NULL within a part that is left out */
};

static void skip_name(struct mangled_text *text);
static void skip_item(struct mangled_text *text);
static void skip_expression(struct mangled_text *text);

static void fail(struct mangled_text *text)
{
    text->failed = true;
    text->at = "";
}

static bool take(struct mangled_text *text, const char *word)
{
    bool is_there = text_starts_with(text->at, word);
    text->at += is_there ? strlen(word) : 0;
    return is_there;
}

static bool take_any(struct mangled_text *text, const char *letters)
{
    bool is_there = *text->at && strchr(letters, *text->at);
    text->at += is_there;
    return is_there;
}

static void skip_bytes(struct mangled_text *text, size_t count)
{
    if (strnlen(text->at, count) < count)
        fail(text);
    else
        text->at += count;
}

static void skip_past(struct mangled_text *text, const char *letter)
{
    skip_bytes(text, strcspn(text->at, letter) + 1);
}

static void skip_nested(struct mangled_text *text, void (*skip)(struct mangled_text *))
{
    if (!*text->at || ++text->depth > NESTING_MAX)
        fail(text);
    else
        skip(text);
    text->depth--;
}

static void skip_until(struct mangled_text *text, void (*skip)(struct mangled_text *),
                       const char *end)
{
    while (!text->failed && !take(text, end))
        skip_nested(text, skip);
}

static void copy_so_far(struct mangled_text *text)
{
    buf_add(text->out, text->copied_until, (size_t)(text->at - text->copied_until));
    text->copied_until = text->at;
}

/* Passes a list up to and with its E, and writes `stand_in` in its place. */
static void replace_list(struct mangled_text *text, const char *stand_in)
{
    struct buf *out = text->failed ? NULL : text->out;
    if (out) {
        copy_so_far(text);
        buf_puts(out, stand_in);
    }
    text->out = NULL;
    skip_until(text, skip_item, "E");
    if ((text->out = out))
        text->copied_until = text->at;
}

static bool skip_arguments(struct mangled_text *text)
{
    bool has_some = take(text, "I");
    if (has_some)
        replace_list(text, "3...E");
    return has_some;
}

static void skip_identifier(struct mangled_text *text)
{
    char *end;
    size_t length = isdigit((uint8_t)*text->at) ? strtoul(text->at, &end, 10) : 0;
    text->at = length ? end : "";
    skip_bytes(text, length ?: 1);
}

/* One step of a qualified name. */
static void skip_step(struct mangled_text *text)
{
    if (*text->at == 'F' && text->out) { /* the mark of a constrained friend */
        copy_so_far(text);
        text->copied_until++;
    }
    take_any(text, "FLM"); /* or of internal linkage, or of a member's initialiser */
    if (take(text, "St") || take(text, "B") || take(text, "W") || take(text, "li")) {
        skip_nested(text, skip_step);
    } else if (isdigit((uint8_t)*text->at)) {
        skip_identifier(text);
    } else if (take(text, "Ul")) {
        replace_list(text, "zE");
        skip_past(text, "_");
    } else if (take(text, "Dt") || take(text, "DT")) {
        skip_until(text, skip_expression, "E");
    } else if (take(text, "cv") || take(text, "CI1") || take(text, "CI2")) {
        skip_nested(text, skip_item);
    } else if (take(text, "TL")) {
        skip_past(text, "_");
        skip_past(text, "_");
    } else if (take_any(text, "TU") || (*text->at == 'S' && !islower((uint8_t)text->at[1]))) {
        skip_past(text, "_");
    } else if (!skip_arguments(text)) {
        skip_bytes(text, 2); /* an operator, a constructor, or a name of the standard library */
    }
    while (take(text, "B"))
        skip_identifier(text);
}

static void skip_name(struct mangled_text *text)
{
    if (take(text, "N")) {
        text->at += strspn(text->at, "rVKROH");
        skip_until(text, skip_step, "E");
    } else if (take(text, "Z")) {
        skip_nested(text, skip_name);
        bool is_template = text->out && text->at - text->copied_until <= 1;
        replace_list(text, is_template ? "vzE" : "zE");
        if (*text->at == 'd')
            skip_past(text, "_");
        if (!take(text, "s"))
            skip_nested(text, skip_name);
        if (take(text, "__"))
            skip_past(text, "_");
        else if (*text->at == '_' && isdigit((uint8_t)text->at[1]))
            skip_bytes(text, 2);
    } else {
        skip_step(text);
        skip_arguments(text);
    }
}

static void skip_literal(struct mangled_text *text)
{
    if (take(text, "_Z")) {
        skip_nested(text, skip_name);
        skip_until(text, skip_item, "E");
    } else {
        skip_nested(text, skip_item);
        skip_past(text, "E");
    }
}

/* A grammar lists CODE=WHAT, and the first code that fits counts. What follows a code is an item
 * (i), an expression (e), a name (n), a literal (l), bytes up to an underscore (_), an operator
 * (2), or a list of items (I) or of expressions (E) up to an E. */
static bool skip_by_grammar(struct mangled_text *text, const char *grammar)
{
    const char *rule = grammar;
    while (*rule && strncmp(rule, text->at, strcspn(rule, "=")))
        rule += strcspn(rule, " ") + 1;
    if (!*rule)
        return false;
    text->at += strcspn(rule, "=");
    for (rule += strcspn(rule, "=") + 1; *rule != ' '; rule++) {
        if (*rule == '_')
            skip_past(text, "_");
        else if (*rule == '2')
            skip_bytes(text, 2);
        else if (isupper((uint8_t)*rule))
            skip_until(text, *rule == 'I' ? skip_item : skip_expression, "E");
        else
            skip_nested(text, *rule == 'i'   ? skip_item
                              : *rule == 'e' ? skip_expression
                              : *rule == 'l' ? skip_literal
                                             : skip_name);
    }
    return true;
}

/* A type, a template argument, or the declaration or constraint of a template parameter. */
static void skip_item(struct mangled_text *text)
{
    static const char grammar[] =
        "K=i V=i r=i P=i R=i O=i C=i G=i Y= M=ii F=I J=I X=E L=l Q=e u=n "
        "Ty= Tk=n Tn=i Tt=I Tp=i Ts=n Tu=n Te=n Dp=i Do=i Dx=i DO=Ei Dw=Ii Dk=n DK=n "
        "Dv_=e_i Dv=_i DF16b= DF=_ DB=_ DU=_ Da= Dc= Dd= De= Df= Dh= Di= Dn= Ds= Du= ";
    if (*text->at == 'A') {
        text->at += 1 + strspn(text->at + 1, DIGITS);
        skip_until(text, skip_expression, "_");
        skip_nested(text, skip_item);
    } else if (*text->at == 'U' && isdigit((uint8_t)text->at[1])) {
        text->at++;
        skip_name(text);
    } else if (text_starts_with(text->at, "RE") || text_starts_with(text->at, "OE")) {
        text->at++; /* the qualifier that ends a function's type */
    } else if (!skip_by_grammar(text, grammar) && !take_any(text, "abcdefghijlmnostvwxyz")) {
        skip_name(text);
    }
}

static void skip_requirement(struct mangled_text *text)
{
    if (!skip_by_grammar(text, "X=e N= R=n T=i Q=e "))
        fail(text);
}

static void skip_expression(struct mangled_text *text)
{
    static const char grammar[] =
        "L=l gs=e pp_=e mm_=e pp=e mm=e ps=e ng=e ad=e de=e co=e nt=e dl=e da=e te=e sz=e az=e "
        "nx=e sp=e tw=e aw=e sZ=e tr= qu=eee cl=E cp=E il=E tl=iE dc=ie sc=ie cc=ie rc=ie ti=i "
        "st=i at=i sP=I di=ne dx=ee dX=eee fl=2e fr=2e fpT= fp=_ fR=2ee on=n dn=i u=nI ";
    if (take(text, "rQ")) {
        skip_until(text, skip_item, "_");
        skip_until(text, skip_requirement, "E");
    } else if (take(text, "rq")) {
        skip_until(text, skip_requirement, "E");
    } else if (take(text, "nw") || take(text, "na")) {
        skip_until(text, skip_expression, "_");
        skip_nested(text, skip_item);
        if (!skip_by_grammar(text, "pi=E E= "))
            skip_nested(text, skip_expression);
    } else if (take(text, "cv")) {
        skip_nested(text, skip_item);
        if (!skip_by_grammar(text, "_=E "))
            skip_nested(text, skip_expression);
    } else if (take(text, "sr")) {
        if (isdigit((uint8_t)*text->at))
            skip_until(text, skip_step, "E");
        else
            skip_nested(text, skip_item);
        skip_nested(text, skip_expression);
    } else if (text_starts_with(text->at, "fL")) {
        skip_by_grammar(text, isdigit((uint8_t)text->at[2]) ? "fL=_ " : "fL=2ee ");
    } else if (!skip_by_grammar(text, grammar)) {
        if (islower((uint8_t)*text->at))
            skip_by_grammar(text, "=2ee ");
        else
            skip_name(text);
    }
}

bool name_simplify(const char *mangled, struct buf *out)
{
    struct mangled_text text = {.at = mangled, .copied_until = mangled, .out = out};
    if (!take(&text, "_Z"))
        return false;
    skip_name(&text);
    if (!text.failed)
        copy_so_far(&text);
    return !text.failed;
}
