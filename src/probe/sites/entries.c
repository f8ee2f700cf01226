/* The places of functions: their entries, offsets from those, and their returns. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "probe/sites/places.h"
#include "probe/sites/stack_check.h"

static struct code_place symbol_place(struct finder *finder, const struct symbol *symbol)
{
    struct host_function *host = reader_host_at(&finder->code, symbol->range.start.v);
    struct code_place place = host && host->root->entry == symbol->range.start.v
                                  ? place_at_entry(host, host->root)
                                  : place_at_address(&finder->code, symbol->range.start.v);
    place.name = symbol->name;
    return place;
}

static void add_candidate(struct finder *finder, const struct symbol *ifunc, elf_addr address,
                          place_vec *out)
{
    struct object_section section;
    if (address.v == ifunc->range.start.v ||
        !object_section_at(finder->object, address, &section) || !section.is_code)
        return;
    struct symbol implementation = {.name = ifunc->name, .range.start = address};
    vec_push(out, symbol_place(finder, &implementation));
}

/* An ifunc's symbol is a resolver that runs once. The code addresses that it can return are the
 * implementations, which calls do pass through. */
static struct error *add_implementations(struct finder *finder, const struct symbol *ifunc,
                                         place_vec *out)
{
    struct disassembler *disassembler;
    struct error *error = disassembler_new(object_arch(finder->object), SYNTAX_ATT, &disassembler);
    if (error)
        return error;
    size_t before = out->count;
    struct bytes code = object_code(finder->object, ifunc->range);
    struct instruction instruction;
    for (elf_addr at = ifunc->range.start;
         disassembler_next(disassembler, &code, &at, &instruction);)
        if (instruction.has_data && text_starts_with(instruction.text, "lea"))
            add_candidate(finder, ifunc, instruction.data, out);
    disassembler_free(disassembler);
    if (out->count == before)
        return error_new(
            "%s is an ifunc: its symbol is a resolver, which calls do not pass through; "
            "probe an implementation, which `hotline probe -F '*%s*'` may list",
            ifunc->name, ifunc->name);
    finder_warn(finder,
                "%s is an ifunc, so the implementations that its resolver picks from are "
                "probed; other functions may share them",
                ifunc->name);
    return NULL;
}

/* gcc may split a function and then inline the second part back, as a call from its first line. */
static bool is_rejoined_part(struct code_scope *scope)
{
    const struct function *function = scope_function(scope);
    return scope->parent && function && scope_function(scope_instance(scope->parent)) == function &&
           die_number(&scope->die, DW_AT_call_line, 0) == function->line &&
           die_number(&scope->die, DW_AT_call_column, 0) ==
               die_number(&scope->die, DW_AT_decl_column, 1);
}

static void add_instance(struct finder *finder, struct function_instance *instance, place_vec *out)
{
    struct host_function *host =
        unit_host_at(reader_unit(&finder->code, &instance->unit), instance->entry.v);
    if (!host)
        return;
    vec_each (scope, &host->scopes)
        if ((*scope)->die.addr == instance->die.addr && !is_rejoined_part(*scope))
            instance_entry_places(host, *scope, out);
}

/* For a function that only the symbol tables know. */
static void add_without_instances(struct finder *finder, const struct function *function,
                                  place_vec *out)
{
    AUTO_FREE symbol_vec symbols = {0};
    object_find_symbols(finder->object, function->linkage_name, &symbols);
    vec_each (symbol, &symbols)
        if (symbol->is_code && !symbol->is_ifunc && !symbol->is_old_version &&
            !text_ends_with(symbol->name, "@plt"))
            vec_push(out, symbol_place(finder, symbol));
}

/* The debug data has an ifunc's resolver, and each version, under the function's own name. */
static bool is_left_out(const struct matches *matches, const struct function_instance *instance)
{

    vec_each (symbol, &matches->symbols)
        if (symbol->is_ifunc && symbol->range.start.v == instance->entry.v)
            return true;
    return vec_has(&matches->left_out, instance->entry.v);
}

struct error *entry_places(struct finder *finder, const struct matches *matches, place_vec *out)
{
    vec_each (symbol, &matches->symbols) {
        struct error *error = symbol->is_ifunc ? add_implementations(finder, symbol, out) : NULL;
        if (error && !matches->is_glob)
            return error;
        error_free(error);
        if (!symbol->is_ifunc)
            vec_push(out, symbol_place(finder, symbol));
    }
    vec_each (function, &matches->functions) {
        AUTO_FREE function_instance_vec instances = {0};
        if (finder->code.info)
            reader_instances(&finder->code, *function, &instances);
        vec_each (instance, &instances)
            if (!is_left_out(matches, instance))
                add_instance(finder, instance, out);
        if (!instances.count && !matches->symbols.count)
            add_without_instances(finder, *function, out);
    }
    return NULL;
}

bool place_is_inlined(const struct code_place *place)
{
    return place->instance && place->instance->parent;
}

static struct error *check_offset(struct finder *finder, const struct code_place *entry,
                                  uint64_t offset)
{
    struct symbol symbol;
    if (!object_symbol_at(finder->object, (elf_addr){entry->address}, &symbol))
        return error_new("the size of %s is not known, so an offset cannot be checked",
                         entry->name);
    uint64_t size = symbol.range.end.v - entry->address;
    if (offset >= size)
        return error_new("offset 0x%" PRIx64 " is past the end of %s, which has 0x%" PRIx64
                         " bytes",
                         offset, entry->name, size);
    elf_range_vec ranges = {.items = &symbol.range, .count = 1};
    struct flow_graph graph = flow_graph_read(finder->object, &ranges, entry->address);
    const struct flow_node *node = flow_graph_at(&graph, entry->address + offset);
    struct error *error = NULL;
    /* The kernel checks its own probes, but a uprobe within an instruction would corrupt it. */
    if (!node && !object_is_kernel(finder->object))
        error =
            error_new("the code of %s cannot be read, so an offset cannot be checked", entry->name);
    else if (node && node->address != entry->address + offset)
        error = error_new(
            "offset 0x%" PRIx64 " is inside an instruction; use +0x%" PRIx64 " or +0x%" PRIx64,
            offset, node->address - entry->address, node->address + node->size - entry->address);
    flow_graph_free(&graph);
    return error;
}

static bool is_named_symbol(const struct matches *matches, const struct code_place *place)
{
    vec_each (symbol, &matches->symbols)
        if (symbol->range.start.v == place->address)
            return true;
    return !matches->symbols.count;
}

struct error *offset_places(struct finder *finder, const struct probe_point *point,
                            const struct matches *matches, place_vec *places)
{
    /* An offset into one copy means nothing in another. */
    vec_keep_if(entry, places, !place_is_inlined(entry) && is_named_symbol(matches, entry));
    vec_each (entry, places) {
        struct error *error = check_offset(finder, entry, point->offset);
        if (error)
            return error;
        struct code_place place =
            point->offset ? place_at_address(&finder->code, entry->address + point->offset)
                          : *entry;
        place.name = entry->name;
        *entry = place;
    }
    return places->count
               ? NULL
               : error_new(
                     "%s is only inlined, so it has no offsets; probe a line of it, as in %s:1",
                     point->function, point->function);
}

bool is_tail_call(struct finder *finder, const struct flow_graph *graph,
                  const struct flow_node *node, const place_vec *entries)
{
    if (!flow_jumps(node->flow))
        return false;
    if (node->has_target ? node->jump != NO_INDEX : graph->orphans.count && !node->has_data)
        return false; /* a jump within the function, or a switch */
    vec_each (entry, entries)
        if (node->has_target && entry->address == node->target)
            return false; /* to another part of the same function, which has its own returns */
    uint64_t size;        /* a function can jump to another only once it has given up its frame */
    return !reader_frame_size(&finder->code, node->address, &size) ||
           size == finder->code.registers->entry_frame_size;
}

static void add_symbol_ranges(struct finder *finder, uint64_t entry, elf_range_vec *out)
{
    struct symbol symbol;
    if (!object_symbol_at(finder->object, (elf_addr){entry}, &symbol))
        return;
    vec_push(out, symbol.range);
    if (object_only_symbol(finder->object, intern_printf("%s.cold", symbol.linkage_name), &symbol))
        vec_push(out, symbol.range);
}

struct flow_graph entry_graph(struct finder *finder, const struct code_place *entry)
{
    AUTO_FREE elf_range_vec own = {0};
    if (!entry->host)
        add_symbol_ranges(finder, entry->address, &own);
    return flow_graph_read(finder->object, entry->host ? &entry->host->root->ranges : &own,
                           entry->address);
}

static void add_exits(struct finder *finder, const struct code_place *entry,
                      const place_vec *entries, place_vec *out)
{
    struct flow_graph graph = entry_graph(finder, entry);
    vec_each (node, &graph.nodes) {
        if (node->flow != FLOW_RETURN && !is_tail_call(finder, &graph, node, entries))
            continue;
        if (node->flow == FLOW_BRANCH) {
            finder_warn(finder,
                        "%s can also leave by a conditional tail call, which is not reported",
                        entry->name);
            continue;
        }
        struct code_place exit = *entry;
        exit.kind = node->flow == FLOW_RETURN ? PLACE_RETURN : PLACE_TAIL_CALL;
        exit.address = node->address;
        exit.is_entry = exit.starts_line = false;
        vec_push(out, exit);
    }
    flow_graph_free(&graph);
}

struct error *return_places(struct finder *finder, const struct probe_point *point,
                            bool at_instructions, place_vec *places)
{
    size_t count = places->count;
    vec_keep_if(entry, places, !place_is_inlined(entry));
    vec_each (entry, places)
        entry->kind = PLACE_RETURNED;
    if (!places->count)
        return error_new(
            "%s is only inlined, so it never returns; probe the line of its return statement",
            point->function);
    if (places->count < count)
        finder_warn(finder, "%s is also inlined, and %%return does not see those calls",
                    point->function);
    if (object_is_kernel(finder->object))
        return NULL;
    if (!at_instructions && object_is_go(finder->object))
        return error_new("a return probe would crash a Go program, whose stacks move; use --watch");
    if (!at_instructions) {
        finder_warn(finder, "a return probe rewrites the return address, which can crash a program "
                            "that switches stacks; --watch does not");
        return NULL;
    }
    place_vec entries = *places;
    *places = (place_vec){0};
    vec_each (entry, &entries)
        add_exits(finder, entry, &entries, places);
    vec_free(&entries);
    return places->count ? NULL : error_new("%s has no return instruction", point->function);
}
