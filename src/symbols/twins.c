#include "symbols/twins.h"

#include "base/text.h"
#include "symbols/dwarf/index.h"
#include "symbols/dwarf/names.h"
#include "symbols/find/live_file.h"
#include "symbols/function_table.h"
#include "symbols/names/demangle.h"

static bool is_defined_in(struct dw_data *data, const char *name)
{
    return vec_any(entry, dw_index_of(data), !strcmp(entry->name, name));
}

/* An alias is one function under a second name. Nothing in a symbol tells it from a twin, but C's
 * libraries mark theirs by underscores or weakness, and an alias has no debug data of its own. */
static bool may_be_twin(struct object *object, const struct symbol_entry *entry)
{
    if (!entry->is_code || !entry->is_sized || entry->is_ifunc || entry->is_old_version)
        return false;
    if (name_is_mangled(entry->name))
        return !text_starts_with(entry->name, "_ZT") && !text_starts_with(entry->name, "_ZG");
    return entry->name[0] != '_' && !entry->is_weak && !path_is_packaged(object->path);
}

static bool is_same(const struct function *a, const struct function *b)
{
    return a->name == b->name &&
           (a->full_name == b->full_name || a->full_name == a->name || b->full_name == b->name);
}

bool object_twins_at(struct object *object, elf_addr address, struct twins *out)
{
    struct symbol_table *table = object->kind == OBJECT_FILE ? object_symbols(object) : NULL;
    const struct symbol_entry *first = table ? symbol_table_at(table, address.v) : NULL,
                              *end = first;
    size_t candidates = 0;
    for (; end && end <= &vec_last(&table->entries) && end->start == first->start &&
           end->end == first->end;
         end++)
        candidates += may_be_twin(object, end);
    if (candidates < 2)
        return false;
    *out = (struct twins){.shown = object_host_at(object, address, DEPTH_DEBUG),
                          .symbols = first,
                          .symbol_count = (size_t)(end - first)};
    struct dw_data *data = out->shown->file ? object_dwarf(object) : NULL;
    bool has_own_symbol = false;
    for (const struct symbol_entry *entry = first; entry < end && !(out->other && has_own_symbol);
         entry++) {
        if (!may_be_twin(object, entry))
            continue;
        const struct function *function = function_of_symbol(object, table, entry);
        if (is_same(function, out->shown))
            has_own_symbol = true;
        else if (!out->other &&
                 (!data || name_is_mangled(entry->name) || is_defined_in(data, function->name)))
            out->other = function;
    }
    return out->other && has_own_symbol;
}

bool function_is_hidden_twin(const struct function *function)
{
    const struct function_record *record = (const struct function_record *)function;
    struct twins twins;
    return record->has_address &&
           object_twins_at(function->object, (elf_addr){record->address}, &twins) &&
           !is_same(function, twins.shown);
}

/* gcc gives no linkage name for a C++ function that is private to its unit. */
static bool is_named(const struct function *function, const struct dw_identity *callee)
{
    if (callee->linkage_name)
        return !strcmp(function->linkage_name, callee->linkage_name);
    const char *last = strrchr(function->name, ':');
    return callee->name && !strcmp(last ? last + 1 : function->name, callee->name);
}

static const char *after_template_arguments(const char *at)
{
    for (int depth = 0; *at == '<' || (depth && *at); at++)
        depth += (*at == '<') - (*at == '>');
    return at;
}

static bool are_of_one_template(const char *a, const char *b)
{
    while (*(a = after_template_arguments(a)) == *(b = after_template_arguments(b)) && *a) {
        a++;
        b++;
    }
    return *a == *b;
}

const struct frames *twins_frames_under(const struct twins *twins, const struct frames *frames,
                                        struct object *caller, file_off return_offset)
{
    struct dw_data *data = object_dwarf_at_hand(caller);
    elf_addr address;
    if (!data || !object_offset_to_elf(caller, (file_off){return_offset.v - 1}, &address))
        return NULL;
    struct dw_unit *unit = dw_unit_at(data, address.v);
    struct dw_identity callee =
        dw_identify(unit ? dw_callee_at(unit, address.v + 1) : (struct dw_ref){0});
    struct object *object = twins->shown->object;
    const struct function *called = NULL;
    for (size_t i = 0; i < twins->symbol_count; i++) {
        const struct symbol_entry *entry = &twins->symbols[i];
        if (callee.linkage_name ? !text_starts_with(entry->name, callee.linkage_name)
                                : !callee.name || !strstr(entry->name, callee.name))
            continue;
        const struct function *function = function_of_symbol(object, object_symbols(object), entry);
        if (!is_named(function, &callee))
            continue;
        if (called && !is_same(called, function))
            return NULL;
        called = function;
    }
    if (!called || is_same(called, twins->shown))
        return called ? frames : NULL;
    return frames_with_host(frames, called,
                            called->name != twins->shown->name &&
                                are_of_one_template(called->name, twins->shown->name));
}

const char *twins_advice(const struct twins *twins)
{
    const char *name = twins->other->linkage_name;
    return text_starts_with(name, "_R") || strstr(name, "17h")
               ? "build with rustc -Z merge-functions=disabled, under RUSTC_BOOTSTRAP=1"
               : "link without --icf; for gcc, also compile with -fno-ipa-icf";
}

void twins_add_note(const struct twins *twins, note_vec *notes)
{
    notes_add(notes, "folded-code", twins->shown->object->name, twins_advice(twins),
              "time in %s may be that of %s or another function with the same code, since only one "
              "copy was kept",
              twins->shown->name,
              twins->other->name == twins->shown->name ? twins->other->full_name
                                                       : twins->other->name);
}
