/* The spots of functions: their entries, offsets from those, and their returns. */
#include <inttypes.h>

#include "base/text.h"
#include "probe/sites/places.h"

static struct spot symbol_spot(struct finder *finder, const struct symbol *symbol)
{
    struct host *host = finder_host_at(finder, symbol->range.start.v);
    struct spot spot = host && host->root->entry == symbol->range.start.v
                           ? spot_at_entry(finder, host, host->root)
                           : spot_at_address(finder, symbol->range.start.v);
    spot.name = symbol->name;
    return spot;
}

static void add_candidate(struct finder *finder, const struct symbol *ifunc, elf_addr address,
                          spot_vec *out)
{
    struct object_section section;
    if (address.v == ifunc->range.start.v ||
        !object_section_at(finder->object, address, &section) || !section.is_code)
        return;
    struct symbol implementation = {.name = ifunc->name, .range.start = address};
    vec_push(out, symbol_spot(finder, &implementation));
}

/* An ifunc's symbol is a resolver that runs once. The code addresses that it can return are the
 * implementations, which calls do pass through. */
static struct error *add_implementations(struct finder *finder, const struct symbol *ifunc,
                                         spot_vec *out)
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
static bool is_rejoined_part(struct finder *finder, struct scope *scope)
{
    const struct function *function = scope_function(finder, scope);
    return scope->parent && function &&
           scope_function(finder, scope_instance(scope->parent)) == function &&
           die_number(&scope->die, DW_AT_call_line, 0) == function->line &&
           die_number(&scope->die, DW_AT_call_column, 0) ==
               die_number(&scope->die, DW_AT_decl_column, 1);
}

static void add_instance(struct finder *finder, struct function_instance *instance, spot_vec *out)
{
    struct host *host =
        unit_host_at(finder, finder_unit(finder, &instance->unit), instance->entry.v);
    if (!host)
        return;
    vec_each (scope, &host->scopes)
        if ((*scope)->die.addr == instance->die.addr && !is_rejoined_part(finder, *scope))
            instance_entry_spots(finder, host, *scope, out);
}

/* For a function that only the symbol tables know. */
static void add_without_instances(struct finder *finder, const struct function *function,
                                  spot_vec *out)
{
    symbol_vec symbols = {0};
    object_find_symbols(finder->object, function->linkage_name, &symbols);
    vec_each (symbol, &symbols)
        if (symbol->is_code && !symbol->is_ifunc && !symbol->is_old_version &&
            !text_ends_with(symbol->name, "@plt"))
            vec_push(out, symbol_spot(finder, symbol));
    vec_free(&symbols);
}

/* The debug data has an ifunc's resolver, and each version, under the function's own name. */
static bool is_left_out(const struct matches *matches, const struct function_instance *instance)
{
    vec_each (address, &matches->left_out)
        if (*address == instance->entry.v)
            return true;
    vec_each (symbol, &matches->symbols)
        if (symbol->is_ifunc && symbol->range.start.v == instance->entry.v)
            return true;
    return false;
}

struct error *entry_spots(struct finder *finder, const struct matches *matches, spot_vec *out)
{
    vec_each (symbol, &matches->symbols) {
        struct error *error = symbol->is_ifunc ? add_implementations(finder, symbol, out) : NULL;
        if (error && !matches->is_glob)
            return error;
        error_free(error);
        if (!symbol->is_ifunc)
            vec_push(out, symbol_spot(finder, symbol));
    }
    vec_each (function, &matches->functions) {
        function_instance_vec instances = {0};
        if (finder->info)
            finder_instances(finder, *function, &instances);
        vec_each (instance, &instances)
            if (!is_left_out(matches, instance))
                add_instance(finder, instance, out);
        if (!instances.count && !matches->symbols.count)
            add_without_instances(finder, *function, out);
        vec_free(&instances);
    }
    return NULL;
}

static bool is_inlined(const struct spot *spot)
{
    return spot->instance && spot->instance->parent;
}

static struct error *check_offset(struct finder *finder, const struct spot *entry, uint64_t offset)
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

static bool is_named_symbol(const struct matches *matches, const struct spot *spot)
{
    vec_each (symbol, &matches->symbols)
        if (symbol->range.start.v == spot->address)
            return true;
    return !matches->symbols.count;
}

struct error *offset_spots(struct finder *finder, const struct probe_point *point,
                           const struct matches *matches, spot_vec *spots)
{
    size_t kept = 0;
    vec_each (entry, spots) {
        if (is_inlined(entry) || !is_named_symbol(matches, entry))
            continue; /* an offset into one copy means nothing in another */
        struct error *error = check_offset(finder, entry, point->offset);
        if (error)
            return error;
        struct spot spot =
            point->offset ? spot_at_address(finder, entry->address + point->offset) : *entry;
        spot.name = entry->name;
        spots->items[kept++] = spot;
    }
    spots->count = kept;
    return kept ? NULL
                : error_new(
                      "%s is only inlined, so it has no offsets; probe a line of it, as in %s:1",
                      point->function, point->function);
}

/* A function can jump to another only once it has given up its frame. */
static bool may_have_left_frame(struct finder *finder, uint64_t address)
{
    Dwarf_Frame *frame;
    Dwarf_Op *rule;
    size_t count;
    if (!finder_frame_rule(finder, address, &frame, &rule, &count))
        return true;
    bool has_left = count == 1 && rule->atom == DW_OP_bregx &&
                    rule->number == finder->arch->stack_pointer &&
                    rule->number2 == finder->arch->entry_frame_size;
    free(frame);
    return has_left;
}

static bool is_tail_call(struct finder *finder, const struct flow_graph *graph,
                         const struct flow_node *node, const spot_vec *entries)
{
    if (!flow_jumps(node->flow))
        return false;
    if (node->has_target ? node->jump != NO_INDEX : graph->orphans.count && !node->has_data)
        return false; /* a jump within the function, or a switch */
    vec_each (entry, entries)
        if (node->has_target && entry->address == node->target)
            return false; /* to another part of the same function, which has its own returns */
    return may_have_left_frame(finder, node->address);
}

static void add_symbol_ranges(struct finder *finder, uint64_t entry, elf_range_vec *out)
{
    struct symbol symbol;
    if (!object_symbol_at(finder->object, (elf_addr){entry}, &symbol))
        return;
    vec_push(out, symbol.range);
    char *name = xasprintf("%s.cold", symbol.linkage_name);
    symbol_vec cold = {0};
    object_find_symbols(finder->object, name, &cold);
    if (cold.count == 1)
        vec_push(out, cold.items[0].range);
    vec_free(&cold);
    free(name);
}

static void add_exits(struct finder *finder, const struct spot *entry, const spot_vec *entries,
                      spot_vec *out)
{
    elf_range_vec own = {0};
    if (!entry->host)
        add_symbol_ranges(finder, entry->address, &own);
    struct flow_graph graph = flow_graph_read(
        finder->object, entry->host ? &entry->host->root->ranges : &own, entry->address);
    vec_each (node, &graph.nodes) {
        if (node->flow != FLOW_RETURN && !is_tail_call(finder, &graph, node, entries))
            continue;
        if (node->flow == FLOW_BRANCH) {
            finder_warn(finder,
                        "%s can also leave by a conditional tail call, which is not reported",
                        entry->name);
            continue;
        }
        struct spot exit = *entry;
        exit.kind = node->flow == FLOW_RETURN ? SITE_RETURN : SITE_TAIL_CALL;
        exit.address = node->address;
        exit.is_entry = exit.starts_line = false;
        vec_push(out, exit);
    }
    flow_graph_free(&graph);
    vec_free(&own);
}

static bool is_go(struct object *object)
{
    return object_debug_section(object, ".go.buildinfo").size ||
           object_debug_section(object, ".gopclntab").size;
}

struct error *return_spots(struct finder *finder, const struct probe_point *point,
                           bool at_instructions, spot_vec *spots)
{
    size_t kept = 0, count = spots->count;
    vec_each (entry, spots) {
        entry->kind = SITE_RETURN_PROBE;
        if (!is_inlined(entry))
            spots->items[kept++] = *entry;
    }
    spots->count = kept;
    if (!kept)
        return error_new(
            "%s is only inlined, so it never returns; probe the line of its return statement",
            point->function);
    if (kept < count)
        finder_warn(finder, "%s is also inlined, and %%return does not see those calls",
                    point->function);
    if (object_is_kernel(finder->object))
        return NULL;
    if (!at_instructions && is_go(finder->object))
        return error_new("a return probe would crash a Go program, whose stacks move; use --watch");
    if (!at_instructions) {
        finder_warn(finder, "a return probe rewrites the return address, which can crash a program "
                            "that switches stacks; --watch does not");
        return NULL;
    }
    spot_vec entries = *spots;
    *spots = (spot_vec){0};
    vec_each (entry, &entries)
        add_exits(finder, entry, &entries, spots);
    vec_free(&entries);
    return spots->count ? NULL : error_new("%s has no return instruction", point->function);
}
