#include "code/accesses/accesses.h"

#include "base/intern.h"
#include "base/text.h"
#include "code/accesses/naming.h"
#include "symbols/elf/dynamic.h"

enum {
    FUNCTION_NODES_MAX = 100000, /* in a longer one, values are not followed */
    OPTIONAL_NODES_MAX = 30000,
    INSTRUCTION_BYTES_MAX = 15,
    X86_CANARY_OFFSET = 0x28,
};

struct found_access {
    uint64_t address;
    uint32_t size;
    uint32_t previous; /* an index, or NO_INDEX after a call or a return */
    struct memory_access access;
};

typedef VEC(struct found_access) found_vec;

struct known_part {
    struct elf_range range;
    size_t function;
};

struct access_finder {
    struct object *object;
    struct shapes shapes;
    struct globals globals;
    VEC(found_vec) functions;
    VEC(struct known_part) parts; /* by address */
    struct index_map starts;      /* of the functions, which may overlap in a damaged file */
    size_t node_count;
};

static struct effect decode_effect(enum arch arch, struct bytes code, uint64_t address)
{
    return arch == ARCH_AARCH64 ? aarch64_effect(code, address) : x86_effect(arch, code, address);
}

static enum access_kind kind_of(const struct effect *effect)
{
    return !effect_touches_memory(effect)      ? ACCESS_NONE
           : effect->memory.is_stack_operation ? ACCESS_STACK
                                               : ACCESS_DATA;
}

static struct effect *decode_effects(struct object *object, const struct flow_graph *graph)
{
    enum arch arch = object_arch(object);
    struct effect *effects = xcalloc(graph->nodes.count, sizeof *effects);
    struct bytes code = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct flow_node *node = &graph->nodes.items[i];
        if (node->part == i) {
            const struct flow_node *last = node;
            while (last < &vec_last(&graph->nodes) && last[1].part == i)
                last++;
            code = object_code(object,
                               (struct elf_range){{node->address}, {last->address + last->size}});
        }
        size_t size = MIN(code.size, node->size);
        effects[i] = decode_effect(arch, (struct bytes){code.data, size}, node->address);
        code = (struct bytes){size ? code.data + size : NULL, code.size - size};
    }
    return effects;
}

static struct memory_access without_name(const struct symbolic_run *run, uint32_t node,
                                         enum access_kind kind)
{
    const struct symbolic_sum *address = &run->inputs[node].address;
    struct object_section section;
    struct symbol symbol;
    elf_addr at;
    if (!symbolic_address(run, address->base.atom, address->base.offset, &at.v) ||
        !object_section_at(run->reader->object, at, &section))
        return (struct memory_access){.kind = kind};
    bool has_symbol = object_symbol_at(run->reader->object, at, &symbol);
    if (text_starts_with(section.name, ".got"))
        return (struct memory_access){ACCESS_CONSTANT,
                                      .expression = has_symbol ? symbol.name : NULL};
    return (struct memory_access){
        .kind = text_starts_with(section.name, ".rodata") && !has_symbol ? ACCESS_CONSTANT : kind};
}

static struct memory_access name_access(struct naming *naming, uint32_t node)
{
    const struct symbolic_sum *address = &naming->run->inputs[node].address;
    struct memory_access access = {
        operand_is_on_stack(naming->run, node) ? ACCESS_STACK : ACCESS_DATA, .offset = 0};
    struct data_path path;
    if (symbolic_equal(address->base, (struct symbolic){ATOM_THREAD, X86_CANARY_OFFSET}) &&
        naming->run->reader->arch == ARCH_X86_64)
        return (struct memory_access){.kind = ACCESS_CANARY};
    if (!name_operand(naming, node, &path))
        return without_name(naming->run, node, access.kind);
    struct type_shape *type = path.record ?: path.shape;
    access.member_offset = path.member_offset;
    access.offset = path.member_offset + path.index_offset;
    access.expression = path_text(&path.expression) ? intern(path.expression.text) : NULL;
    access.field = path_text(&path.field) ? intern(path.field.text) : NULL;
    access.type = type ? shape_name(naming->holdings->shapes, type) : NULL;
    return access;
}

static void name_accesses(struct access_finder *finder, struct host_function *host,
                          const struct flow_graph *graph, const struct effect *effects,
                          found_vec *found)
{
    struct code_reader *reader = finder->shapes.reader;
    bool is_go = host && die_language(&host->root->die) == DIE_GO;
    struct symbolic_run run = {
        .reader = reader,
        .graph = graph,
        .effects = effects,
        .is_fixed = dynamic_is_fixed(reader->object),
        .follows_slots = host && host->is_optimized,
        .preserved = is_go ? 1u << reader->registers->frame_pointer : reader->registers->preserved,
    };
    symbolic_run(&run);
    struct holdings holdings = holdings_find(&run, &finder->shapes, host);
    struct naming naming = {.run = &run, .holdings = &holdings, .globals = &finder->globals};
    for (uint32_t node = 0; node < found->count; node++)
        if (found->items[node].access.kind == ACCESS_DATA)
            found->items[node].access = name_access(&naming, node);
    holdings_free(&holdings);
    symbolic_run_free(&run);
}

/* The processor runs a comparison and its branch as one. Of several ways to an instruction, the
 * likeliest is the one from within its loop. */
static uint32_t find_previous(const struct flow_graph *graph, const struct effect *effects,
                              const struct flow_node *node)
{
    uint32_t found = NO_INDEX;
    vec_each (source, &node->sources)
        if (found == NO_INDEX || (graph->nodes.items[*source].loop == node->loop &&
                                  graph->nodes.items[found].loop != node->loop))
            found = *source;
    if (found == NO_INDEX)
        return NO_INDEX;
    const struct flow_node *from = &graph->nodes.items[found];
    const struct effect *before = from->part < found ? &effects[found - 1] : NULL;
    bool is_fused = from->flow == FLOW_BRANCH && before && from[-1].goes_on &&
                    !before->memory.writes && !before->clobbered &&
                    before->target == OPERAND_NONE && before->memory.loaded[0] == OPERAND_NONE;
    return from->flow == FLOW_CALL ? NO_INDEX : found - is_fused;
}

/* The return addresses of the calls that are declared never to return. */
static void find_dead_ends(const struct host_function *host, u64_vec *out)
{
    vec_each (scope, &host->scopes) {
        die_each_child (child, &(*scope)->die) {
            bool is_standard = dwarf_tag(&child) == DW_TAG_call_site;
            Dwarf_Attribute attribute;
            Dwarf_Die callee;
            Dwarf_Addr end;
            if ((is_standard || dwarf_tag(&child) == DW_TAG_GNU_call_site) &&
                die_reference(&child, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin,
                              &callee) &&
                die_flag(&callee, DW_AT_noreturn) &&
                !dwarf_formaddr(dwarf_attr(&child,
                                           is_standard ? DW_AT_call_return_pc : DW_AT_low_pc,
                                           &attribute),
                                &end))
                vec_push(out, end);
        }
    }
}

static found_vec analyse(struct access_finder *finder, struct host_function *host,
                         const elf_range_vec *ranges, uint64_t entry)
{
    found_vec found = {0};
    AUTO_FREE u64_vec dead_ends = {0};
    if (host)
        find_dead_ends(host, &dead_ends);
    struct flow_graph graph = flow_graph_read_bare(finder->object, ranges, entry, &dead_ends);
    AUTO_FREE struct effect *effects = decode_effects(finder->object, &graph);
    vec_reserve(&found, graph.nodes.count);
    vec_each (node, &graph.nodes) {
        enum access_kind kind = kind_of(&effects[found.count]);
        vec_push(&found, (struct found_access){node->address,
                                               node->size,
                                               find_previous(&graph, effects, node),
                                               {.kind = kind}});
    }
    if (finder->shapes.reader->registers && found.count && found.count <= FUNCTION_NODES_MAX)
        name_accesses(finder, host, &graph, effects, &found);
    flow_graph_free(&graph);
    return found;
}

/* NULL unless the function at an address has been analysed. */
static const found_vec *function_known(const struct access_finder *finder, elf_addr address)
{
    size_t count = vec_bisect(part, &finder->parts, part->range.start.v <= address.v);
    const struct known_part *part = count ? &finder->parts.items[count - 1] : NULL;
    return part && address.v < part->range.end.v ? &finder->functions.items[part->function] : NULL;
}

static void add_part(struct access_finder *finder, struct known_part new)
{
    size_t at = vec_bisect(part, &finder->parts, part->range.start.v <= new.range.start.v);
    vec_push(&finder->parts, new);
    memmove(finder->parts.items + at + 1, finder->parts.items + at,
            (finder->parts.count - 1 - at) * sizeof new);
    finder->parts.items[at] = new;
}

static void add_function(struct access_finder *finder, elf_addr address)
{
    struct host_function *host = reader_host_at(finder->shapes.reader, address.v);
    AUTO_FREE elf_range_vec ranges = {0};
    struct symbol symbol;
    if (host)
        ranges_merge(&host->root->ranges, &ranges);
    else if (object_symbol_at(finder->object, address, &symbol))
        vec_push(&ranges, symbol.range);
    else
        function_ranges(object_host_at(finder->object, address, DEPTH_SYMBOLS), &ranges);
    /* gcc leaves empty cold parts, at the start of another function's. */
    vec_keep_if(range, &ranges, range->start.v < range->end.v);
    if (!ranges.count || !set_add(&finder->starts, ranges.items[0].start.v))
        return;
    vec_each (range, &ranges)
        add_part(finder, (struct known_part){*range, finder->functions.count});
    vec_push(&finder->functions,
             analyse(finder, host, &ranges, host ? host->root->entry : ranges.items[0].start.v));
    finder->node_count += vec_last(&finder->functions).count;
}

static bool look_up_in(const found_vec *function, struct access_lookup *lookup)
{
    size_t count = function ? vec_bisect(each, function, each->address <= lookup->address.v) : 0;
    const struct found_access *found = count ? &function->items[count - 1] : NULL;
    if (!found || lookup->address.v - found->address >= found->size)
        return false;
    lookup->own = found->access;
    lookup->previous = found->previous == NO_INDEX ? (struct memory_access){.kind = ACCESS_NONE}
                                                   : function->items[found->previous].access;
    return true;
}

static void look_up_alone(struct object *object, struct access_lookup *lookup)
{
    struct bytes code = object_code(
        object, (struct elf_range){lookup->address, {lookup->address.v + INSTRUCTION_BYTES_MAX}});
    lookup->own = lookup->previous = (struct memory_access){.kind = ACCESS_UNREAD};
    if (!code.size || object_arch(object) == ARCH_OTHER)
        return;
    struct effect effect = decode_effect(object_arch(object), code, lookup->address.v);
    lookup->own.kind = kind_of(&effect);
}

void access_finder_look_up(struct access_finder *finder, struct access_lookup *lookups,
                           size_t count)
{
    struct code_reader reader;
    reader_open(&reader, finder->object);
    finder->shapes.reader = &reader;
    for (size_t i = 0; i < count; i++)
        if (!lookups[i].is_optional && !function_known(finder, lookups[i].address))
            add_function(finder, lookups[i].address);
    for (struct access_lookup *lookup = lookups; lookup < lookups + count; lookup++) {
        if (!function_known(finder, lookup->address) && finder->node_count < OPTIONAL_NODES_MAX)
            add_function(finder, lookup->address);
        if (!look_up_in(function_known(finder, lookup->address), lookup))
            look_up_alone(finder->object, lookup);
    }
    finder->shapes.reader = NULL;
    reader_close(&reader);
}

struct access_finder *access_finder_new(struct object *object)
{
    struct access_finder *finder = NEW(struct access_finder, .object = object);
    finder->globals.shapes = &finder->shapes;
    return finder;
}

void access_finder_free(struct access_finder *finder)
{
    if (!finder)
        return;
    vec_each (function, &finder->functions)
        vec_free(function);
    vec_free(&finder->functions);
    vec_free(&finder->parts);
    index_map_free(&finder->starts);
    globals_free(&finder->globals);
    shapes_free(&finder->shapes);
    free(finder);
}
