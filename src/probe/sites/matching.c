#include "probe/sites/matching.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "symbols/dwarf/source_file.h"
#include "symbols/elf/dynamic.h"

void name_add_stem(struct buf *out, const char *name)
{
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        if (!depth && text_starts_with(at, "operator") && (at == name || at[-1] == ':')) {
            size_t length = strlen("operator") + strspn(at + strlen("operator"), "<>=-");
            buf_add(out, at, length);
            at += length - 1;
        } else if ((*at == '<' && at > name) || text_starts_with(at, "[abi:")) {
            depth++;
        } else if (depth) {
            depth += *at == '[';
            depth -= (*at == '>' && at[-1] != '-') || *at == ']';
        } else {
            buf_putc(out, *at);
        }
    }
}

bool symbol_is_cold(const char *name)
{
    return text_ends_with(name, ".cold") || strstr(name, ".cold.");
}

/* A wanted name, taken apart. */
struct wanted_name {
    const char *text;
    char *qualified;        /* without parameters */
    const char *parameters; /* from their bracket on; or NULL */
    char *own;              /* the last part of `qualified`, without template arguments */
    bool is_glob;
};

static const char *find_parameters(const char *name)
{
    const char *close = strrchr(name, ')');
    if (!close || (close[1] && strcmp(close + 1, " const") != 0))
        return NULL;
    size_t depth = 0;
    for (const char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return at - name >= 8 && text_starts_with(at - 8, "operator(") ? NULL : at;
    }
    return NULL;
}

static const char *last_part(const char *name)
{
    for (const char *colons; (colons = strstr(name, "::"));)
        name = colons + 2;
    return name;
}

static struct wanted_name query_of(const char *text)
{
    struct wanted_name query = {.text = text, .parameters = find_parameters(text)};
    query.qualified =
        xstrndup(text, query.parameters ? (size_t)(query.parameters - text) : strlen(text));
    AUTO_FREE struct buf stem = {0};
    name_add_stem(&stem, query.qualified);
    query.own = xstrdup(last_part(buf_text(&stem)));
    query.is_glob = stem.length && stem.data[strcspn(stem.data, "*?[(")] &&
                    stem.data[strcspn(stem.data, "*?[(")] != '(' &&
                    !text_starts_with(query.own, "operator");
    return query;
}

bool name_is_glob(const char *name)
{
    struct wanted_name query = query_of(name);
    free(query.qualified);
    free(query.own);
    return query.is_glob;
}

static bool own_name_matches(const char *name, void *context)
{
    const struct wanted_name *query = context;
    if (query->is_glob && !strchr(name, '<'))
        return !fnmatch(query->own, name, 0);
    if (!query->is_glob) {
        size_t length = strlen(query->own);
        return !strncmp(name, query->own, length) && (!name[length] || name[length] == '<');
    }
    AUTO_FREE char *stem = xstrndup(name, strcspn(name, "<"));
    return !fnmatch(query->own, stem, 0);
}

static char *without_spaces(const char *text)
{
    char *copy = xstrdup(text), *end = copy;
    for (; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    *end = '\0';
    return copy;
}

bool name_ends_in(const char *name, const char *wanted, bool is_glob)
{
    for (const char *at = name; at; at = strstr(at, "::") ? strstr(at, "::") + 2 : NULL)
        if (is_glob ? !fnmatch(wanted, at, 0) : !strcmp(wanted, at))
            return true;
    return false;
}

/* The same, however they are spaced. */
static bool tail_matches(const char *name, const char *wanted, bool is_glob)
{
    char *own = without_spaces(name), *tail = without_spaces(wanted);
    bool matches = name_ends_in(own, tail, is_glob);
    free(own);
    free(tail);
    return matches;
}

static bool qualified_name_matches(const struct wanted_name *query, const char *name)
{
    AUTO_FREE struct buf stem = {0};
    name_add_stem(&stem, name);
    return tail_matches(buf_text(&stem), query->qualified, query->is_glob) ||
           (!query->is_glob && tail_matches(name, query->qualified, false));
}

static bool parameters_match(const struct wanted_name *query, const char *full_name)
{
    const char *own = find_parameters(full_name);
    if (!query->parameters || !own)
        return !query->parameters;
    AUTO_FREE char *wanted = xasprintf("%s const", query->parameters);
    return tail_matches(own, query->parameters, false) || tail_matches(own, wanted, false);
}

static void add_function(struct matches *out, const struct function *function)
{
    if (out->is_glob || !vec_has(&out->functions, function))
        vec_push(&out->functions, function);
}

/* Template instances, and names that are spaced or qualified differently. */
static void match_debug_names(struct finder *finder, struct wanted_name *query, struct matches *out)
{
    AUTO_FREE function_vec found = {0};
    object_match_functions(finder->object, own_name_matches, query, &found);
    vec_each (function, &found)
        if (qualified_name_matches(query, (*function)->name) &&
            parameters_match(query, (*function)->full_name))
            add_function(out, *function);
}

static bool linkage_name_may_match(const char *name, void *context)
{
    const struct wanted_name *query = context;
    if (text_starts_with(name, "_Z") || text_starts_with(name, "_R"))
        return query->is_glob || strstr(name, query->own) ||
               text_starts_with(query->own, "operator");
    return query->is_glob && !fnmatch(query->text, name, 0);
}

static void match_symbol_names(struct finder *finder, struct wanted_name *query, symbol_vec *out)
{
    AUTO_FREE symbol_vec found = {0};
    object_match_symbols(finder->object, linkage_name_may_match, query, &found);
    vec_each (symbol, &found) {
        const struct frames *frames =
            object_frames_at_elf(finder->object, symbol->range.start, DEPTH_SYMBOLS);
        if (qualified_name_matches(query, symbol->name) && !symbol_is_cold(symbol->linkage_name) &&
            parameters_match(query, frames->items[0].function->full_name))
            vec_push(out, *symbol);
    }
}

static bool has_default_at(const symbol_vec *symbols, elf_addr address)
{
    vec_each (symbol, symbols)
        if (!symbol->is_old_version && symbol->range.start.v == address.v)
            return true;
    return false;
}

/* Keeps functions, and of several versions the one that programs link to. */
static void prune_symbols(struct finder *finder, struct matches *matches)
{
    symbol_vec *symbols = &matches->symbols;
    bool has_default = false;
    vec_each (symbol, symbols)
        has_default |= symbol->is_code && !symbol->is_old_version;
    size_t kept = 0;
    vec_each (symbol, symbols) {
        if (!symbol->is_code || text_ends_with(symbol->name, "@plt"))
            continue;
        if (!symbol->is_old_version || !has_default) {
            symbols->items[kept++] = *symbol;
        } else if (!matches->is_glob && !has_default_at(symbols, symbol->range.start)) {
            vec_push(&matches->left_out, symbol->range.start.v);
            finder_warn(finder, "older versions of %s are left out; name one as %s@VERSION",
                        symbol->name, symbol->linkage_name);
        }
    }
    symbols->count = kept;
}

static bool match_version(struct finder *finder, const struct probe_point *point,
                          struct matches *out)
{
    uint64_t address;
    if (!point->file ||
        !dynamic_find_version(finder->object, point->function, point->file, &address))
        return false;
    AUTO_FREE symbol_vec found = {0};
    object_find_symbols(finder->object, point->function, &found);
    vec_each (symbol, &found)
        if (symbol->range.start.v == address && symbol->is_code)
            vec_push(&out->symbols, *symbol);
    return out->symbols.count;
}

static bool is_in_file(const char *file, const char *tail)
{
    return file && (path_has_tail(file, tail) || same_file(file, tail));
}

static struct error *keep_file(struct finder *finder, const struct probe_point *point,
                               struct matches *out)
{
    const char *tail = path_normal(point->file), *other = NULL;
    vec_each (function, &out->functions)
        other = (*function)->file ?: other;
    vec_keep_if(function, &out->functions, is_in_file((*function)->file, tail));
    vec_keep_if(
        symbol, &out->symbols,
        is_in_file(object_host_at(finder->object, symbol->range.start, DEPTH_DEBUG)->file, tail));
    if (out->functions.count || out->symbols.count)
        return NULL;
    if (!finder->code.info)
        return reader_need_info(&finder->code, "FUNC@SRC");
    struct error *error = error_new("%s is not defined in %s", point->function, point->file);
    return other
               ? error_advise(error, "did you mean %s@%s?", point->function, path_base_name(other))
               : error;
}

static bool is_mangled(const struct function *function)
{
    return strcmp(function->name, function->linkage_name) != 0 || strstr(function->name, "::");
}

static void match_loosely(struct finder *finder, struct wanted_name *query, struct matches *out)
{
    if (finder->code.info)
        match_debug_names(finder, query, out);
    match_symbol_names(finder, query, &out->symbols);
    prune_symbols(finder, out);
}

/* The error is that of the search by exact name, if that found nothing. */
static struct error *match_name(struct finder *finder, struct wanted_name *query,
                                struct matches *out)
{
    object_find_symbols(finder->object, query->text, &out->symbols);
    prune_symbols(finder, out);
    /* A name such as f.part.0 stands for that one symbol, not for all of f. */
    if (out->symbols.count && strchr(query->text, '.'))
        return NULL;
    struct error *error = object_find_functions(finder->object, query->text, &out->functions);
    bool is_plain_c = !error && out->functions.count && !is_mangled(out->functions.items[0]);
    if (is_plain_c)
        return NULL;
    match_loosely(finder, query, out);
    return error;
}

struct error *matches_find(struct finder *finder, const struct probe_point *point,
                           struct matches *out)
{
    struct wanted_name query = query_of(point->function);
    struct error *error = NULL;
    *out = (struct matches){.is_glob = query.is_glob};
    bool is_version = match_version(finder, point, out);
    if (query.is_glob)
        match_loosely(finder, &query, out);
    else if (!is_version)
        error = match_name(finder, &query, out);
    free(query.qualified);
    free(query.own);
    if (out->functions.count || out->symbols.count) {
        error_free(error);
        error = point->file && !is_version ? keep_file(finder, point, out) : NULL;
    } else if (!error) {
        error = error_new("no function of %s matches '%s'; `hotline probe -F` lists them",
                          finder->object->name, point->function);
    }
    if (error) {
        error->code = ENOENT;
        matches_free(out);
    }
    return error;
}

void matches_free(struct matches *matches)
{
    vec_free(&matches->functions);
    vec_free(&matches->symbols);
    vec_free(&matches->left_out);
}
