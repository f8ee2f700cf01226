#include "code/accesses/locations.h"

#include "code/values/storage.h"

static const struct simple_location not_simple = {NO_INDEX, {ATOM_OTHER, 0}, false};

static struct symbolic value_at(const struct symbolic_run *run, unsigned cell, uint32_t node)
{
    return symbolic_change_at(run, cell, node)->value;
}

/* clang counts from a register, as it is once the frame is set up. A frame that is set up only on
 * some paths is there at each call, with the call's arguments below it. */
static struct symbolic settled_value(const struct symbolic_run *run, unsigned cell, uint32_t entry,
                                     uint32_t body)
{
    struct symbolic found = value_at(run, cell, body), at_entry = value_at(run, cell, entry);
    if (!symbolic_equal(found, at_entry))
        return found;
    bool has_calls = false;
    for (uint32_t node = 0; node < run->graph->nodes.count; node++) {
        struct symbolic value = value_at(run, cell, node);
        bool is_call = run->graph->nodes.items[node].flow == FLOW_CALL;
        bool is_deeper =
            value.atom == ATOM_FRAME && (found.atom != ATOM_FRAME || value.offset < found.offset);
        if (is_call ? !has_calls || (value.atom == found.atom && value.offset > found.offset)
                    : !has_calls && is_deeper)
            found = value;
        has_calls |= is_call;
    }
    return found;
}

static uint32_t node_at(const struct flow_graph *graph, uint64_t address)
{
    const struct flow_node *node = flow_graph_at(graph, address);
    return node ? node - graph->nodes.items : NO_INDEX;
}

struct location_reader location_reader_of(const struct symbolic_run *run,
                                          struct host_function *host)
{
    struct location_reader reader = {run, .entry = node_at(run->graph, host->root->entry)};
    uint32_t body = node_at(run->graph, host->body);
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    uint64_t number;
    if (!dwarf_attr(&host->root->die, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation(&attribute, &ops, &count) || count != 1)
        return reader;
    if (ops->atom == DW_OP_call_frame_cfa)
        reader.frame_base.atom = ATOM_FRAME;
    else if (op_names_register(ops, &number) && number < run->register_count &&
             reader.entry != NO_INDEX && body != NO_INDEX)
        reader.frame_base = settled_value(run, number, reader.entry, body);
    return reader;
}

bool location_static_address(Dwarf_Attribute *attribute, const Dwarf_Op *op, uint64_t *out)
{
    Dwarf_Attribute indexed;
    *out = op->number;
    return op->atom == DW_OP_addr ||
           ((op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index) &&
            !dwarf_getlocation_attr(attribute, op, &indexed) && !dwarf_formaddr(&indexed, out));
}

static struct symbolic entry_value(const struct location_reader *reader, Dwarf_Attribute *attribute,
                                   const Dwarf_Op *op)
{
    Dwarf_Attribute inner;
    Dwarf_Block block;
    /* Code that jumps back to the entry brings other values there. */
    if (reader->entry == NO_INDEX || block_of(&reader->run->blocks, reader->entry)->sources.count ||
        dwarf_getlocation_attr(attribute, op, &inner) || dwarf_formblock(&inner, &block) ||
        block.length != 1 || (unsigned)(block.data[0] - DW_OP_reg0) >= reader->run->register_count)
        return not_simple.value;
    return value_at(reader->run, block.data[0] - DW_OP_reg0, reader->entry);
}

static struct simple_location first_operand(const struct location_reader *reader,
                                            Dwarf_Attribute *attribute, const Dwarf_Op *op,
                                            uint32_t node)
{
    const struct symbolic_run *run = reader->run;
    struct simple_location found = {NO_INDEX, not_simple.value, true};
    unsigned base = op->atom - DW_OP_breg0;
    uint64_t address;
    if (base < run->register_count) {
        struct symbolic value = value_at(run, base, node);
        bool is_frame = value.atom == ATOM_FRAME && base == run->reader->registers->stack_pointer;
        found.cell = is_frame ? NO_INDEX : base;
        found.value =
            symbolic_plus(is_frame ? value : (struct symbolic){ATOM_ZERO, 0}, (int64_t)op->number);
    } else if (op->atom == DW_OP_fbreg) {
        found.value = symbolic_plus(reader->frame_base, (int64_t)op->number);
    } else if (op->atom == DW_OP_call_frame_cfa) {
        found.value.atom = ATOM_FRAME;
    } else if (op->atom == DW_OP_entry_value || op->atom == DW_OP_GNU_entry_value) {
        found.value = entry_value(reader, attribute, op);
    } else if (location_static_address(attribute, op, &address)) {
        found.value = symbolic_of_address(run, address);
    }
    return found;
}

static bool is_constant(const Dwarf_Op *op, int64_t *out)
{
    bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
    *out = is_literal ? op->atom - DW_OP_lit0 : (int64_t)op->number;
    return (is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)) &&
           *out == (int32_t)*out;
}

struct simple_location location_simplify(const struct location_reader *reader,
                                         Dwarf_Attribute *attribute, const Dwarf_Op *ops,
                                         size_t count, uint32_t node)
{
    uint64_t number;
    if (count == 1 && op_names_register(ops, &number) && number < reader->run->register_count)
        return (struct simple_location){number, {ATOM_ZERO, 0}, false};
    struct simple_location found = count ? first_operand(reader, attribute, ops, node) : not_simple;
    for (const Dwarf_Op *op = ops + 1; op < ops + count && found.value.atom != ATOM_OTHER; op++) {
        int64_t constant;
        uint32_t slot = found.cell == NO_INDEX && op->atom == DW_OP_deref
                            ? symbolic_slot(reader->run, found.value)
                            : NO_INDEX;
        if (slot != NO_INDEX)
            found = (struct simple_location){slot, {ATOM_ZERO, 0}, true};
        else if (op->atom == DW_OP_plus_uconst)
            found.value = symbolic_plus(found.value, (int64_t)op->number);
        else if (op + 1 < ops + count && is_constant(op, &constant) &&
                 (op[1].atom == DW_OP_plus || op[1].atom == DW_OP_minus))
            found.value =
                symbolic_plus(found.value, (++op)->atom == DW_OP_plus ? constant : -constant);
        else if (op->atom == DW_OP_stack_value)
            found.is_address = false;
        else
            return not_simple;
    }
    return found.value.atom == ATOM_OTHER ? not_simple : found;
}
