#include "symbols/names/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#include "base/buf.h"
#include "base/intern.h"
#include "base/text.h"
#include "symbols/names/simplify.h"

/* Keeps out libiberty's general header, whose xmalloc() and kin clash with ours. */
#define LIBIBERTY_H
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else /* as Red Hat installs them */
#include <ansidecl.h>
#include <demangle.h>
#endif

/* The demangler's stack grows with the length of its input. */
enum { MANGLED_LENGTH_MAX = 8192 };
/* Each may double the text, and D's demangler cannot be stopped. */
enum { D_TYPE_REFERENCES_MAX = 24 };

static bool is_of_d(const char *name)
{
    return text_starts_with(name, "_D") && (isdigit((uint8_t)name[2]) || !strcmp(name, "_Dmain"));
}

bool name_is_mangled(const char *name)
{
    return name[0] == '_' &&
           (name[1] == 'Z' || (name[1] == 'R' && isupper((uint8_t)name[2])) || is_of_d(name));
}

size_t name_length_without_suffix(const char *name)
{
    static const char *const suffixes[] = {"cold",     "part",        "isra",  "constprop",
                                           "lto_priv", "localalias",  "clone", "llvm",
                                           "__uniq",   "specialized", "abi0"};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        size_t length = strcspn(dot + 1, ".");
        for (size_t i = 0; dot > name && i < COUNT_OF(suffixes); i++)
            if (strlen(suffixes[i]) == length && !strncmp(dot + 1, suffixes[i], length))
                return dot - name;
    }
    return strlen(name);
}

const char *name_intern(const char *name, size_t length)
{
    return length <= NAME_LENGTH_MAX ? intern_n(name, length)
                                     : intern_printf("%.*s...", NAME_LENGTH_MAX - 3, name);
}

struct demangling {
    struct buf text;
    jmp_buf too_long;
};

/* Back references let a short name spell gigabytes, and the only way to stop is to jump out. The
 * callback forms of the demanglers keep their state on the stack. */
static void add_piece(const char *piece, size_t length, void *context)
{
    struct demangling *output = context;
    buf_add(&output->text, piece, length);
    if (output->text.length > NAME_LENGTH_MAX)
        longjmp(output->too_long, 1);
}

/* A reference is a Q, and a distance back in base 26 whose last digit is in lower case. One that
 * leads to a number repeats only an identifier. */
static size_t count_d_type_references(const char *mangled)
{
    size_t count = 0;
    for (const char *at = strchr(mangled, 'Q'); at; at = strchr(at + 1, 'Q')) {
        const char *digit = at + 1;
        size_t distance = 0;
        for (; isupper((uint8_t)*digit); digit++)
            distance = 26 * (distance + (size_t)(*digit - 'A'));
        distance += (size_t)(*digit - 'a');
        count += islower((uint8_t)*digit) && distance <= (size_t)(at - mangled) &&
                 !isdigit((uint8_t) * (at - distance));
    }
    return count;
}

/* D spells the parameters of every function in a qualified name, and template arguments as !(...).
 */
static void add_without_d_parameters(struct buf *out, const char *name)
{
    unsigned depth = 0;
    bool is_kept = true;
    for (const char *at = name; *at; at++) {
        if (*at == '(' && !depth++ && (at == name || at[-1] != '!'))
            is_kept = false;
        depth -= *at == ')' && depth;
        is_kept |= *at == '.' && !depth;
        if (is_kept)
            buf_putc(out, *at);
    }
}

static bool demangle_d(const char *mangled, bool with_parameters, struct buf *out)
{
    if (count_d_type_references(mangled) > D_TYPE_REFERENCES_MAX)
        return false;
    AUTO_FREE char *name = dlang_demangle(mangled, 0);
    if (name)
        (with_parameters ? buf_puts : add_without_d_parameters)(out, name);
    return name != NULL;
}

static bool run_demanglers(const char *mangled, bool with_parameters, struct demangling *output)
{
    if (is_of_d(mangled))
        return demangle_d(mangled, with_parameters, &output->text);
    if (setjmp(output->too_long))
        return true;
    /* Rust's legacy names are valid C++ too, so Rust goes first. */
    if (rust_demangle_callback(mangled, 0, add_piece, output))
        return true;
    buf_truncate(&output->text, 0);
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS : 0);
    return cplus_demangle_v3_callback(mangled, options | DMGL_RET_DROP, add_piece, output);
}

const char *demangle(const char *name, size_t length, bool with_parameters)
{
    if (!name_is_mangled(name) || length > MANGLED_LENGTH_MAX || memchr(name, '@', length))
        return NULL;
    AUTO_FREE char *mangled = xstrndup(name, length);
    struct demangling output = {0};
    const char *result = NULL;
    if (run_demanglers(mangled, with_parameters, &output) && output.text.length) {
        buf_puts(&output.text, name + length);
        result = name_intern(output.text.data, output.text.length);
    }
    buf_free(&output.text);
    return result;
}

static const char *demangle_roughly(const char *name, size_t length)
{
    AUTO_FREE char *mangled = xstrndup(name, length);
    AUTO_FREE struct buf simple = {0};
    if (!name_simplify(mangled, &simple))
        return NULL;
    size_t simple_length = simple.length;
    buf_puts(&simple, name + length);
    return demangle(simple.data, simple_length, false);
}

const char *demangle_symbol(const char *name)
{
    size_t length = name_length_without_suffix(name), to_stub = strcspn(name, "@");
    length = to_stub < length ? to_stub : length;
    return demangle(name, length, false)
               ?: demangle_roughly(name, length) ?: name_intern(name, strlen(name));
}
