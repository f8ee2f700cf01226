#include "annotate/lookup.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/text.h"
#include "symbols/dwarf/source_file.h"

enum { CANDIDATES_SHOWN = 20 };

struct wanted_function {
    const char *name, *file; /* interned; `file` may be NULL */
    uint64_t line, address;  /* or 0 */
};

static struct wanted_function parse(const char *symbol)
{
    const char *at = strchr(symbol, '@');
    if (at && text_starts_with(at, "@plt") && (!at[4] || at[4] == '@'))
        at = strchr(at + 1, '@');
    if (!at || at == symbol)
        return (struct wanted_function){.name = intern(symbol)};
    struct wanted_function wanted = {.name = intern_n(symbol, (size_t)(at++ - symbol))};
    if (text_starts_with(at, "0x") && text_to_u64(at, &wanted.address))
        return wanted;
    const char *colon = strrchr(at, ':');
    bool has_line = colon && text_to_u64(colon + 1, &wanted.line);
    wanted.file = has_line ? intern_n(at, (size_t)(colon - at)) : intern(at);
    return wanted;
}

static uint64_t first_address(const struct function *function)
{
    AUTO_FREE elf_range_vec ranges = {0};
    function_ranges(function, &ranges);
    uint64_t address = ranges.count ? ranges.items[0].start.v : 0;
    return address;
}

static bool is_in_place(const struct function *function, const struct wanted_function *wanted)
{
    if (wanted->file && !(function->file && path_has_tail(function->file, wanted->file)))
        return false;
    return (!wanted->line || function->line == wanted->line) &&
           (!wanted->address || first_address(function) == wanted->address);
}

static bool has_name(const struct function *function, const char *name)
{
    return function->name == name || function->full_name == name || function->linkage_name == name;
}

static bool ends_in_name(const struct function *function, const char *name)
{
    size_t length = strlen(function->name), tail = strlen(name);
    return length > tail && text_ends_with(function->name, name) &&
           strchr(":.", function->name[length - tail - 1]);
}

static void add_candidate(function_vec *found, const struct function *function)
{
    if (!vec_has(found, function))
        vec_push(found, function);
}

static void add_matching(function_vec *found, const function_vec *functions,
                         const struct wanted_function *wanted,
                         bool (*matches)(const struct function *, const char *))
{
    for (size_t i = 0; i < functions->count; i++) {
        const struct function *function = functions->items[i];
        if ((!matches || matches(function, wanted->name)) && is_in_place(function, wanted))
            add_candidate(found, function);
    }
}

/* Those that the symbol names best: as it is typed, then by its parts, then by the end of a name.
 */
static void add_named(function_vec *found, const function_vec *functions, const char *symbol)
{
    struct wanted_function wanted = parse(symbol), whole = {.name = intern(symbol)};
    add_matching(found, functions, &whole, has_name);
    if (!found->count)
        add_matching(found, functions, &wanted, has_name);
    if (!found->count)
        add_matching(found, functions, &wanted, ends_in_name);
}

const struct function *lookup_among(const function_vec *functions, const char *symbol)
{
    AUTO_FREE function_vec found = {0};
    add_named(&found, functions, symbol);
    const struct function *first = found.count ? found.items[0] : NULL;
    return first;
}

/* A line that gives a word which names only this candidate, and describes it. */
static void describe(struct buf *out, const function_vec *found, const struct function *function)
{
    bool name_tells = true, place_tells = function->file;
    for (size_t i = 0; i < found->count; i++) {
        const struct function *other = found->items[i];
        if (other == function || other->object != function->object)
            continue;
        name_tells &= !has_name(other, function->full_name);
        place_tells &= !(other->full_name == function->full_name && other->file && function->file &&
                         other->line == function->line &&
                         !strcmp(path_base_name(other->file), path_base_name(function->file)));
    }
    AUTO_FREE struct buf word = {0};
    buf_puts(&word, function->full_name);
    if (!name_tells && place_tells)
        buf_printf(&word, "@%s:%u", path_base_name(function->file), function->line);
    else if (!name_tells)
        buf_printf(&word, "@0x%" PRIx64, first_address(function));

    buf_puts(out, "\n  ");
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i]->object != function->object) {
            buf_puts(out, "-d ");
            text_add_shell_word(out, function->object->name);
            buf_putc(out, ' ');
            break;
        }
    text_add_shell_word(out, buf_text(&word));
    if (function->file)
        buf_printf(out, "   (%s:%u)", function->file, function->line);
}

/* `found` is not empty. */
static struct error *choose(const function_vec *found, const char *symbol,
                            const struct function **out)
{
    *out = found->items[0];
    if (found->count == 1)
        return NULL;
    AUTO_FREE struct buf list = {0};
    for (size_t i = 0; i < MIN(found->count, CANDIDATES_SHOWN); i++)
        describe(&list, found, found->items[i]);
    if (found->count > CANDIDATES_SHOWN)
        buf_printf(&list, "\n  and %zu more", found->count - CANDIDATES_SHOWN);
    struct error *error = error_new("'%s' is ambiguous; name one of these %zu functions:%s", symbol,
                                    found->count, buf_text(&list));
    return error;
}

static struct error *add_from_object(function_vec *found, struct object *object,
                                     const struct wanted_function *wanted)
{
    AUTO_FREE function_vec named = {0};
    struct error *error = object_find_functions(object, wanted->name, &named);
    add_matching(found, &named, wanted, NULL);
    return error;
}

struct error *lookup_in_object(struct object *object, const char *symbol,
                               const struct function **out)
{
    elf_addr address;
    if (text_starts_with(symbol, "0x") && text_to_u64(symbol, &address.v)) {
        *out = object_host_at(object, address, DEPTH_DEBUG);
        return (*out)->name[0] == '['
                   ? error_new("%s has no function at %s; give an address as objdump prints it",
                               object->name, symbol)
                   : NULL;
    }
    struct wanted_function wanted = parse(symbol);
    AUTO_FREE function_vec found = {0};
    struct error *error = add_from_object(&found, object, &wanted);
    if (!error && !found.count)
        error = error_new("no '%s' is at that place; leave out the '@' part to see where they are",
                          wanted.name);
    if (!error)
        error = choose(&found, symbol, out);
    return error;
}

static bool is_allowed(const struct object *object, string_vec dsos)
{
    vec_each (dso, &dsos)
        if (!strcmp(*dso, object->name) || !strcmp(*dso, object->path))
            return true;
    return !dsos.count;
}

typedef VEC(struct object *) object_vec;

static void gather_sampled(const struct selection *selection, string_vec dsos,
                           function_vec *functions, object_vec *objects)
{
    AUTO_FREE struct index_map seen = {0};
    AUTO_FREE bool *is_done = xcalloc(selection->location_count + 1, sizeof *is_done);
    for (size_t node = 0; node < selection->nodes.count; node++) {
        location_id location = selection->nodes.items[node].location;
        const struct frames *frames = selection->frames[location];
        for (uint32_t i = 0; !is_done[location] && i < frames->count; i++) {
            const struct function *function = frames->items[i].function;
            if (!set_add(&seen, (uintptr_t)function) || !is_allowed(function->object, dsos))
                continue;
            vec_push(functions, function);
            if (set_add(&seen, (uintptr_t)function->object))
                vec_push(objects, function->object);
        }
        is_done[location] = true;
    }
}

static struct error *explain_unknown(const function_vec *sampled, const char *symbol,
                                     const struct wanted_function *wanted, bool has_dsos)
{
    struct nearest nearest = {.wanted = wanted->name};
    for (size_t i = 0; i < sampled->count; i++)
        nearest_offer(&nearest, sampled->items[i]->name);
    struct error *error = error_new("no function '%s' is in the sampled objects%s", symbol,
                                    has_dsos ? " that were named" : "");
    return nearest_advise(&nearest, error, "`hotline report --stdio` lists the functions");
}

struct error *lookup_in_profile(const struct selection *selection, string_vec dsos,
                                const char *symbol, const struct function **out)
{
    struct wanted_function wanted = parse(symbol);
    AUTO_FREE function_vec sampled = {0}, found = {0};
    AUTO_FREE object_vec objects = {0};
    gather_sampled(selection, dsos, &sampled, &objects);

    add_named(&found, &sampled, symbol);
    if (!found.count) {
        /* An alias of a sampled function, or a function that has no samples. */
        AUTO_FREE function_vec any = {0};
        vec_each (object, &objects)
            error_free(add_from_object(&any, *object, &wanted));
        vec_each (function, &any)
            if (vec_has(&sampled, *function))
                add_candidate(&found, *function);
        if (!found.count)
            add_matching(&found, &any, &wanted, NULL);
    }
    return found.count ? choose(&found, symbol, out)
                       : explain_unknown(&sampled, symbol, &wanted, dsos.count);
}
