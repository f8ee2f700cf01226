/* What follows a call that never returns is other code, often the start of an earlier block. To go
 * on there would make paths and loops that do not exist. */
#include "base/map.h"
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
static bool has_no_way_out(struct disassembler *disassembler, struct object *object,
                           struct elf_range range)
{
    if (!disassembler || range.end.v - range.start.v > SEARCHED_BYTES_MAX)
        return false;
    struct bytes code = object_code(object, range);
    struct instruction last = {.flow = FLOW_NEXT};
    for (elf_addr at = range.start; disassembler_next(disassembler, &code, &at, &last);) {
        bool stays =
            last.has_target && last.target.v >= range.start.v && last.target.v < range.end.v;
        if (last.flow == FLOW_RETURN || (flow_jumps(last.flow) && !stays))
            return false;
    }
    return last.flow == FLOW_CALL || last.flow == FLOW_TRAP || last.flow == FLOW_JUMP;
}

void flow_graph_mark_calls(struct flow_graph *graph, struct object *object)
{
    struct disassembler *disassembler = NULL;
    error_free(disassembler_new(object_arch(object), SYNTAX_NONE, &disassembler));
    AUTO_FREE struct index_map callees = {0};
    vec_each (node, &graph->nodes) {
        if (node->flow != FLOW_CALL || !node->has_target)
            continue;
        bool is_new;
        uint32_t *known = index_map_insert(&callees, node->target, &is_new);
        struct symbol callee;
        if (is_new && object_symbol_at(object, (elf_addr){node->target}, &callee) &&
            callee.range.start.v == node->target)
            *known = is_named_so(callee.name) || has_no_way_out(disassembler, object, callee.range);
        node->never_returns |= *known;
    }
    disassembler_free(disassembler);
}
