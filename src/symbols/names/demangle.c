#include "symbols/names/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#include "base/buf.h"
#include "base/intern.h"
#include "base/text.h"

/* Keeps out libiberty's general header, whose xmalloc() and kin clash with ours. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

/* The demangler's stack grows with the length of its input. */
enum { MANGLED_LENGTH_MAX = 8192 };

bool name_is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || (name[1] == 'R' && isupper((uint8_t)name[2])));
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

static bool run_demanglers(const char *mangled, bool with_parameters, struct demangling *output)
{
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

const char *demangle_symbol(const char *name)
{
    size_t length = name_length_without_suffix(name), to_stub = strcspn(name, "@");
    return demangle(name, to_stub < length ? to_stub : length, false)
               ?: name_intern(name, strlen(name));
}
