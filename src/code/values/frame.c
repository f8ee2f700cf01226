#include "code/values/frame.h"

#include "code/values/storage.h"
#include "symbols/elf/thread_locals.h"

const struct term *frame_address(const struct code_place *place)
{
    Dwarf_Frame *frame;
    Dwarf_Op *ops;
    size_t count;
    if (!reader_frame_rule(place->reader, place->address, &frame, &ops, &count))
        return term_missing(&place->reader->arena, "in a frame that has no unwind data");
    bool is_circular = false;
    for (size_t i = 0; i < count; i++)
        is_circular |= ops[i].atom == DW_OP_call_frame_cfa || ops[i].atom == DW_OP_fbreg;
    struct piece piece = piece_evaluate(place, NULL, ops, is_circular ? 0 : count, NULL);
    free(frame);
    return piece.term ?: term_missing(&place->reader->arena, piece.missing ?: optimized_out);
}

/* How far the frame's address is above a register; false if the CFI counts from another. */
static bool distance_at(struct code_reader *reader, uint64_t address, unsigned number, int64_t *out)
{
    Dwarf_Frame *frame;
    Dwarf_Op *rule;
    size_t count;
    if (!reader_frame_rule(reader, address, &frame, &rule, &count))
        return false;
    bool is_known = count == 1 && rule->atom == DW_OP_bregx && rule->number == number;
    *out = (int64_t)rule->number2;
    free(frame);
    return is_known;
}

/* The same, once the frame is set up. One that is set up only on some paths is not there at the end
 * of the prologue, but it is at the first call. */
static bool full_distance(const struct code_place *place, unsigned number, int64_t *out)
{
    int64_t at_entry = place->reader->registers->entry_frame_size, at_call;
    bool is_known = distance_at(place->reader, place->host->body, number, out), has_calls = false;
    if (is_known && *out != at_entry)
        return true;
    vec_each (node, &host_graph(place->host)->nodes) {
        /* Arguments that were pushed for a call make the frame larger. */
        if (node->flow != FLOW_CALL || !distance_at(place->reader, node->address, number, &at_call))
            continue;
        *out = has_calls ? MIN(*out, at_call) : at_call;
        is_known = has_calls = true;
    }
    return is_known;
}

bool frame_slot_is_argument(const struct code_place *place, unsigned number, int64_t offset)
{
    int64_t full;
    return full_distance(place, number, &full) && offset >= full;
}

/* clang names a register as the frame base, but that holds only between prologue and epilogue, and
 * not while arguments are pushed. Those that it was given itself stay where they are. */
const struct term *frame_slot(const struct code_place *place, unsigned number, int64_t offset)
{
    struct arena *arena = &place->reader->arena;
    int64_t full, here;
    bool is_known = full_distance(place, number, &full);
    bool is_prologue =
        place->address < place->host->body && place->address >= place->host->root->entry;
    bool is_counted = is_known && distance_at(place->reader, place->address, number, &here);
    if (!is_prologue && (!is_known || (is_counted && here == full)))
        return term_with(arena, TERM_ADD, term_leaf(arena, TERM_REGISTER, number), offset);
    if (is_known && offset >= full && (!is_counted || here <= full))
        return term_with(arena, TERM_ADD, frame_address(place), (uint64_t)offset - full);
    return term_missing(arena, "in a frame that is being set up or taken down");
}

/* glibc keeps a table of blocks for each thread, with its length before it. It fills an entry when
 * the thread first uses the block. */
static const struct term *module_block(const struct code_place *place, const struct term *module)
{
    enum { ENTRY_BYTES = 16, X86_TABLE_OFFSET = 8 };
    static const char unused[] = "not yet used by this thread";
    struct arena *arena = &place->reader->arena;
    const struct term *table =
        term_load(arena,
                  term_with(arena, TERM_ADD, term_leaf(arena, TERM_THREAD_POINTER, 0),
                            place->reader->arch == ARCH_X86_64 ? X86_TABLE_OFFSET : 0),
                  8, false);
    const struct term *length =
        term_load(arena, term_with(arena, TERM_SUBTRACT, table, ENTRY_BYTES), 8, false);
    const struct term *block = term_load(
        arena,
        term_binary(arena, TERM_ADD, table, term_with(arena, TERM_MULTIPLY, module, ENTRY_BYTES)),
        8, false);
    block =
        term_guard(arena, term_binary(arena, TERM_LESS, term_leaf(arena, TERM_CONSTANT, 0), block),
                   block, unused);
    return term_choice(arena, term_binary(arena, TERM_LESS_UNSIGNED, length, module),
                       term_missing(arena, unused), block);
}

const struct term *thread_local_address(const struct code_place *place, const struct term *offset)
{
    struct arena *arena = &place->reader->arena;
    struct thread_block block = object_thread_block(place->reader->object);
    const struct term *slot =
        term_load(arena, term_leaf(arena, TERM_IMAGE, block.slot.v), 8, false);
    const struct term *start =
        term_with(arena, TERM_ADD, term_leaf(arena, TERM_THREAD_POINTER, 0), block.offset);
    if (block.kind == BLOCK_UNKNOWN)
        start = term_missing(arena, "in thread-local storage that cannot be found");
    else if (block.kind == BLOCK_BY_OFFSET)
        start = term_binary(arena, TERM_ADD, start, slot);
    else if (block.kind == BLOCK_BY_MODULE)
        start = module_block(place, slot);
    return term_binary(arena, TERM_ADD, start, offset);
}
