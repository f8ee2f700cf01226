/* From an address to its frames. */
#include "symbols/dwarf/lines.h"
#include "symbols/find/download.h"
#include "symbols/function_table.h"
#include "symbols/jit/generated.h"

enum { INLINE_DEPTH_MAX = 256 };

static const struct frames *recall(struct object *object, struct frames_identity identity)
{
    struct function_table *table = object_functions(object);
    pthread_mutex_lock(&table->lock);
    const struct frames **held = frames_map_find(&table->frames, identity);
    const struct frames *frames = held ? *held : NULL;
    pthread_mutex_unlock(&table->lock);
    return frames;
}

static const struct frames *keep(struct object *object, struct frames_identity identity,
                                 const struct frame *items, uint32_t count)
{
    struct function_table *table = object_functions(object);
    pthread_mutex_lock(&table->lock);
    const struct frames **held = frames_map_insert(&table->frames, identity, NULL);
    if (!*held) {
        struct frames *made = arena_alloc(&table->arena, sizeof *made + count * sizeof *items);
        made->count = count;
        made->out_of_range = identity.out_of_range;
        memcpy(made->items, items, count * sizeof *items);
        *held = made;
    }
    const struct frames *frames = *held;
    pthread_mutex_unlock(&table->lock);
    return frames;
}

static const struct frames *single_frame(struct object *object, struct frame frame,
                                         bool out_of_range)
{
    struct frames_identity identity = {frame.function, NULL, frame.file, frame.line, out_of_range};
    return keep(object, identity, &frame, 1);
}

const struct frames *frames_with_host(const struct frames *frames, const struct function *host,
                                      bool keeps_lines)
{
    if (!keeps_lines)
        return single_frame(host->object, (struct frame){.function = host}, false);
    struct frame items[INLINE_DEPTH_MAX + 2];
    memcpy(items, frames->items, frames->count * sizeof *items);
    items[frames->count - 1].function = host;
    return keep(host->object, (struct frames_identity){.innermost = frames, .twin = host}, items,
                frames->count);
}

static const struct function *unknown_function(struct object *object)
{
    return object_named_function(object, "[unknown]");
}

static const struct function *function_from_symbols(struct object *object, uint64_t address)
{
    struct symbol_table *table = object_symbols(object);
    const struct symbol_entry *entry = symbol_table_at(table, address);
    if (entry && (entry->is_code || range_index_find(&table->unwound, address)))
        return function_of_symbol(object, table, entry);
    const struct indexed_range *unwound = range_index_find(&table->unwound, address);
    return unwound ? function_of_nameless_code(object, unwound->start) : unknown_function(object);
}

static struct dw_scope *parent_of(const struct dw_scopes *scopes, const struct dw_scope *scope)
{
    return scope->parent == DW_NO_PARENT ? NULL : &scopes->list.items[scope->parent];
}

/* `frame` has the innermost line. Past the limit, the inlined frames nearest the host are one mark.
 */
static const struct frames *frames_in_scope(struct object *object, const struct dw_scopes *scopes,
                                            struct dw_scope *scope, struct frame frame,
                                            uint64_t address)
{
    struct frames_identity identity = {scope, NULL, frame.file, frame.line, false};
    const struct frames *known = recall(object, identity);
    if (known)
        return known;
    struct frame items[INLINE_DEPTH_MAX + 2];
    uint32_t count = 0;
    for (struct dw_scope *parent; (parent = parent_of(scopes, scope)); scope = parent) {
        frame.function = function_of_scope(object, scope);
        frame.inlined = true;
        if (count == INLINE_DEPTH_MAX)
            frame = (struct frame){object_named_function(object, "[inlined]"), NULL, 0, true};
        /* A frame whose name is in a missing file is left out, and its caller stands for it. */
        if (frame.function && count <= INLINE_DEPTH_MAX)
            items[count++] = frame;
        frame.file = source_path(object, scopes->unit, scope->call_file);
        frame.line = frame.file ? scope->call_line : 0;
    }
    frame.function = function_of_scope(object, scope) ?: function_from_symbols(object, address);
    frame.inlined = false;
    items[count++] = frame;
    return keep(object, identity, items, count);
}

/* The function that the debug data has at the start of the symbol around `address`, if any. */
static const struct function *function_that_ends_early(struct object *object, struct dw_data *data,
                                                       uint64_t address)
{
    const struct symbol_entry *entry = symbol_table_at(object_symbols(object), address);
    struct dw_unit *unit = entry && entry->is_sized ? dw_unit_at(data, entry->start) : NULL;
    const struct dw_scopes *scopes = unit ? dw_scopes_of(unit) : NULL;
    struct dw_scope *scope = scopes ? dw_scope_at(scopes, entry->start) : NULL;
    while (scope && parent_of(scopes, scope))
        scope = parent_of(scopes, scope);
    return scope ? function_of_scope(object, scope) : NULL;
}

static const struct frames *frames_from_dwarf(struct object *object, struct dw_data *data,
                                              uint64_t address)
{
    struct frame frame = {0};
    struct dw_unit *unit = dw_unit_at(data, address);
    if (unit) {
        const struct dw_line *row = dw_line_at(unit, address);
        frame.file = row ? source_path(object, unit, row->file) : NULL;
        frame.line = frame.file ? row->line : 0;
        const struct dw_scopes *scopes = dw_scopes_of(unit);
        struct dw_scope *scope = dw_scope_at(scopes, address);
        if (scope)
            return frames_in_scope(object, scopes, scope, frame, address);
    }
    const struct function *overrun = function_that_ends_early(object, data, address);
    frame.function = overrun ?: function_from_symbols(object, address);
    return single_frame(object, frame, overrun != NULL);
}

const struct frames *object_frames_at_elf(struct object *object, elf_addr address,
                                          enum symbol_depth depth)
{
    if (object->kind == OBJECT_JIT) {
        struct frame frame = generated_frame_at(object, address);
        frame.function = frame.function ?: unknown_function(object);
        return single_frame(object, frame, false);
    }
    struct dw_data *data = depth == DEPTH_DEBUG ? object_dwarf(object) : NULL;
    if (data)
        return frames_from_dwarf(object, data, address.v);
    return single_frame(
        object, (struct frame){.function = function_from_symbols(object, address.v)}, false);
}

const struct frames *object_frames_at(struct object *object, file_off offset,
                                      enum symbol_depth depth)
{
    if (depth == DEPTH_DEBUG)
        download_what_is_missing(object);
    elf_addr address;
    if (object_offset_to_elf(object, offset, &address))
        return object_frames_at_elf(object, address, depth);
    return single_frame(object, (struct frame){.function = unknown_function(object)}, false);
}

const struct function *object_host_at(struct object *object, elf_addr address,
                                      enum symbol_depth depth)
{
    return frames_host(object_frames_at_elf(object, address, depth));
}
