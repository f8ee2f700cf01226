#include "annotate/listing.h"

#include <inttypes.h>

#include "annotate/listing_steps.h"
#include "base/intern.h"
#include "base/map.h"
#include "symbols/jit/generated.h"
#include "symbols/jit/jit_dump.h"
#include "symbols/jit/runtime.h"
#include "symbols/twins.h"

MAP_DEFINE(name_map, uint64_t, const char *);

struct listing_builder {
    struct listing *listing;
    struct object *object;
    struct disassembler *disassembler;
    struct name_map names; /* by address, since the same few are called again and again */
};

static void find_ranges(struct listing *listing)
{
    const struct function *function = listing->function;
    function_ranges(function, &listing->ranges);
    if (!listing->ranges.count || function->file)
        return;
    const struct frames *frames =
        object_frames_at_elf(function->object, listing->ranges.items[0].start, DEPTH_DEBUG);
    const struct function *better = frames_host(frames);
    listing->is_twin = function_is_hidden_twin(function);
    if (listing->is_twin)
        notes_add(&listing->notes, "folded-code", function->object->name,
                  "link without --icf to see its own",
                  "%s has the same code as %s, whose lines are shown", function->name,
                  better->name);
    if (listing->is_twin || frames_include(frames, function) || !better->file)
        return;
    listing->function = better;
    listing->ranges.count = 0;
    function_ranges(better, &listing->ranges);
}

static const char *look_up_name(struct listing_builder *builder, elf_addr address, bool is_code)
{
    struct symbol symbol;
    if (object_symbol_at(builder->object, address, &symbol))
        return symbol.range.start.v == address.v
                   ? symbol.name
                   : intern_printf("%s+0x%" PRIx64, symbol.name, address.v - symbol.range.start.v);
    if (!is_code)
        return NULL;
    const struct frames *frames =
        object_jit_dump(builder->object)
            ? object_frames_at(builder->object, jit_dump_offset_at_any_time(address), DEPTH_SYMBOLS)
            : object_frames_at_elf(builder->object, address, DEPTH_SYMBOLS);
    const char *name = frames_host(frames)->name;
    return name[0] == '[' ? NULL : name;
}

static const char *name_of(struct listing_builder *builder, elf_addr address, bool is_code)
{
    bool is_new;
    const char **name = name_map_insert(&builder->names, address.v, &is_new);
    if (is_new)
        *name = look_up_name(builder, address, is_code);
    return *name;
}

static const char *describe_data(struct listing_builder *builder, elf_addr address)
{
    const char *name = name_of(builder, address, false);
    if (name)
        return name;
    struct object_section section;
    if (object_section_at(builder->object, address, &section))
        return intern_printf("%" PRIx64 " in %s", address.v, section.name);
    return intern_printf("%" PRIx64, address.v);
}

/* Merged ranges may run from one symbol into the next, as from a function into its clone. */
static void note_part(struct listing_builder *builder, elf_addr address,
                      const struct frames *frames, bool starts_range, elf_addr *symbol_end)
{
    struct listing *listing = builder->listing;
    if (!starts_range && address.v < symbol_end->v)
        return;
    struct listing_part part = {.first = (uint32_t)listing->instructions.count,
                                .name = frames_host(frames)->name,
                                .base = address};
    struct symbol symbol;
    bool has_symbol = object_symbol_at(builder->object, address, &symbol);
    if (has_symbol) {
        part.name = symbol.name;
        part.base = symbol.range.start;
    }
    symbol_end->v = has_symbol ? symbol.range.end.v : UINT64_MAX;
    if (has_symbol || starts_range)
        vec_push(&listing->parts, part);
}

/* Returns how many of the range's bytes were decoded. */
static uint64_t decode_range(struct listing_builder *builder, struct elf_range range)
{
    struct listing *listing = builder->listing;
    struct bytes code = object_code(builder->object, range);
    elf_addr address = range.start, symbol_end = {0};
    struct instruction decoded;
    size_t expected =
        MIN(listing->instructions.count + code.size / 4, (size_t)LISTING_INSTRUCTIONS_MAX);
    vec_reserve(&listing->instructions, expected);
    vec_reserve(&listing->graph.nodes, expected);
    while (listing->instructions.count < LISTING_INSTRUCTIONS_MAX &&
           disassembler_next(builder->disassembler, &code, &address, &decoded)) {
        const struct frames *frames =
            object_frames_at_elf(builder->object, decoded.address, DEPTH_DEBUG);
        note_part(builder, decoded.address, frames, decoded.address.v == range.start.v,
                  &symbol_end);
        struct listing_instruction instruction = {
            .address = decoded.address,
            .bytes = code.data - decoded.size,
            .text = arena_strdup(&listing->arena, decoded.text),
            .frames = frames,
            .size = decoded.size,
            .has_target = decoded.has_target,
            .flow = decoded.flow,
            .target = decoded.target,
            .data_name = decoded.has_data ? describe_data(builder, decoded.data) : NULL,
            .part = (uint32_t)listing->parts.count - 1,
        };
        flow_graph_add(&listing->graph, &decoded,
                       vec_last(&listing->parts).first == listing->instructions.count);
        vec_push(&listing->instructions, instruction);
        vec_last(&listing->parts).end = (uint32_t)listing->instructions.count;
    }
    return address.v - range.start.v;
}

static void link_instructions(struct listing_builder *builder)
{
    struct listing *listing = builder->listing;
    const struct listing_part *parts = listing->parts.items;
    struct listing_instruction *all = listing->instructions.items;
    flow_graph_link(&listing->graph, builder->object);
    for (size_t i = 0; i < listing->instructions.count; i++) {
        uint32_t jump = all[i].jump = listing->graph.nodes.items[i].jump;
        all[i].loop = listing->graph.nodes.items[i].loop;
        if (all[i].has_target &&
            (jump == NO_INDEX || parts[all[jump].part].base.v != parts[all[i].part].base.v))
            all[i].target_name = name_of(builder, all[i].target, true);
    }
}

/* The object knows best why its file could not be used. */
static struct error *explain_no_code(const struct function *function, bool has_ranges)
{
    struct object *object = function->object;
    if (object->kind == OBJECT_JIT)
        return error_advise(
            error_new("%s is JIT code, of which only the name is known", function->name), "%s",
            runtime_advice_on_code(object));
    struct error *error =
        has_ranges
            ? error_new("the code of %s cannot be read from %s", function->name, object->name)
            : error_new("%s has no known code to annotate", function->name);
    AUTO_FREE note_vec notes = {0};
    object_health(object, &notes);
    if (object_is_kernel(object) && has_ranges)
        error_advise(error, "give the kernel's image with -k, or run as root where there is "
                            "a /proc/kcore");
    else if (notes.count)
        error_advise(error, "%s; %s", notes.items[0].cause, notes.items[0].advice);
    else
        error_advise(error, "a profile's own binaries are needed; see --symfs");
    return error;
}

/* For generated code whose name says where its source is. */
static void make_outline(struct listing *listing)
{
    const struct function *function = listing->function;
    struct frames *frames = arena_alloc(&listing->arena, sizeof *frames + sizeof *frames->items);
    frames->count = 1;
    frames->items[0] = (struct frame){function, function->file, function->line, false};
    listing->is_outline = true;
    vec_push(&listing->parts, (struct listing_part){.end = 1, .name = function->name});
    vec_push(&listing->instructions, (struct listing_instruction){.bytes = (const uint8_t *)"",
                                                                  .text = "(unknown)",
                                                                  .frames = frames,
                                                                  .flow = FLOW_RETURN,
                                                                  .jump = NO_INDEX,
                                                                  .loop = NO_INDEX});
    flow_graph_add(&listing->graph, &(struct instruction){.size = 1, .flow = FLOW_RETURN}, true);
    flow_graph_link(&listing->graph, function->object);
    notes_add(&listing->notes, "no-jit-code", function->object->name,
              runtime_advice_on_code(function->object),
              "all of the function's time is shown on its first line, since its code is not known");
}

static struct error *decode(struct listing *listing, enum asm_syntax syntax)
{
    struct listing_builder builder = {.listing = listing, .object = listing->function->object};
    bool has_code = false;
    vec_each (range, &listing->ranges)
        has_code = has_code || object_code(builder.object, *range).size;
    if (!has_code && builder.object->kind == OBJECT_JIT && listing->function->file) {
        make_outline(listing);
        return NULL;
    }
    if (!has_code)
        return explain_no_code(listing->function, listing->ranges.count);
    listing->arch = object_arch(builder.object);
    struct error *error = disassembler_new(listing->arch, syntax, &builder.disassembler);
    if (error)
        return error_wrap(error, "cannot annotate code from %s", builder.object->name);

    uint64_t unread = 0;
    vec_each (range, &listing->ranges)
        unread += range->end.v - range->start.v - decode_range(&builder, *range);
    link_instructions(&builder);
    disassembler_free(builder.disassembler);
    name_map_free(&builder.names);

    if (listing->instructions.count == LISTING_INSTRUCTIONS_MAX && unread)
        notes_add(&listing->notes, "code-cut", builder.object->name,
                  "the Lines view covers all of the function",
                  "only the first %d instructions are listed", LISTING_INSTRUCTIONS_MAX);
    else if (unread)
        notes_add(&listing->notes, "code-unread", builder.object->name,
                  "check that the file is whole and matches its debug data",
                  "%" PRIu64 " bytes of the function cannot be read", unread);
    return listing->instructions.count ? NULL : explain_no_code(listing->function, true);
}

struct error *listing_build(const struct function *function, const struct annotate_options *options,
                            struct listing **out)
{
    struct listing *listing = xcalloc(1, sizeof *listing);
    listing->function = function;
    find_ranges(listing);
    struct error *error = decode(listing, options->syntax);
    if (error) {
        listing_free(listing);
        return error;
    }
    listing_link_source(listing, &options->source);
    listing_draw_arrows(listing);
    *out = listing;
    return NULL;
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    vec_each (file, &listing->files)
        source_file_free(file->source);
    vec_free(&listing->ranges);
    vec_free(&listing->instructions);
    vec_free(&listing->parts);
    vec_free(&listing->files);
    vec_free(&listing->lines);
    vec_free(&listing->origins);
    vec_free(&listing->runs);
    flow_graph_free(&listing->graph);
    vec_free(&listing->hosts);
    vec_free(&listing->notes);
    arena_free(&listing->arena);
    free(listing);
}

uint32_t listing_find(const struct listing *listing, elf_addr address)
{
    const struct flow_node *node = flow_graph_at(&listing->graph, address.v);
    return node ? node - listing->graph.nodes.items : NO_INDEX;
}
