/* What follows a call that never returns is other code, often the start of an earlier block. To go
 * on there would make paths and loops that do not exist. */
#include "base/text.h"
#include "code/flow/steps.h"

/* A function that only reports a failure is short. */
enum { SEARCHED_BYTES_MAX = 512 };

/* Those of the run-time libraries, whose code is long or in another object. */
static bool is_named_so(const char *callee)
{
    static const char *const names[] = {
        "abort",          "exit",          "_exit",           "__assert_fail",
        "longjmp",        "__longjmp_chk", "pthread_exit",    "__stack_chk_fail",
        "_Unwind_Resume", "__cxa_throw",   "__cxa_rethrow",   "std::terminate",
        "__chk_fail",     "__libc_fatal",  "malloc_printerr", "panic",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(callee, names[i]) && strchr("@", callee[strlen(names[i])]))
            return true;
    return text_starts_with(callee, "std::__throw_") || text_starts_with(callee, "core::panicking");
}

/* Whether nothing in it returns, jumps out of it, or runs past its end. */
static bool has_no_way_out(struct disassembler *disassembler, struct bytes code,
                           struct elf_range range)
{
    struct instruction last = {.flow = FLOW_NEXT};
    for (elf_addr at = range.start; disassembler_next(disassembler, &code, &at, &last);) {
        bool stays =
            last.has_target && last.target.v >= range.start.v && last.target.v < range.end.v;
        if (last.flow == FLOW_RETURN || (flow_jumps(last.flow) && !stays))
            return false;
    }
    return last.flow == FLOW_CALL || last.flow == FLOW_TRAP || last.flow == FLOW_JUMP;
}

static bool never_returns(struct callees *callees, elf_addr address)
{
    struct object *object = callees->object;
    struct symbol symbol;
    if (!object_symbol_at(object, address, &symbol) || symbol.range.start.v != address.v)
        return false;
    if (!callees->disassembler)
        error_free(disassembler_new(object_arch(object), SYNTAX_NONE, &callees->disassembler));
    return is_named_so(symbol.name) ||
           (callees->disassembler && symbol.range.end.v - address.v <= SEARCHED_BYTES_MAX &&
            has_no_way_out(callees->disassembler, object_code(object, symbol.range), symbol.range));
}

bool call_never_returns(struct callees *callees, const struct flow_node *node)
{
    if (node->flow != FLOW_CALL || !node->has_target)
        return false;
    bool is_new;
    uint32_t *known = index_map_insert(&callees->never_returns, node->target, &is_new);
    if (is_new)
        *known = never_returns(callees, (elf_addr){node->target});
    return *known;
}

void callees_free(struct callees *callees)
{
    disassembler_free(callees->disassembler);
    index_map_free(&callees->never_returns);
}
