#include "symbols/cfi/cfi.h"

#include "base/text.h"
#include "symbols/cfi/roots.h"
#include "symbols/cfi/rules.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/handles.h"
#include "symbols/object_data.h"

/* How far the hand-written start-up code reaches past the entry point. */
enum { PROGRAM_ENTRY_BYTES = 32, LOADER_ENTRY_BYTES = 96 };

struct cfi {
    struct object *object;
    const struct elf_file *file; /* NULL if there is nothing to read */
    const struct cfi_arch *arch; /* NULL if its code cannot be unwound */
    struct facade eh_frame_file;
    Dwarf_CFI *eh_frame;
    struct go_table go;
    struct facade debug_frame;
    bool debug_frame_was_sought, roots_were_sought;
    elf_range_vec roots;
    struct arena rules;
};

struct cfi *cfi_open(struct object *object, enum arch arch)
{
    struct cfi *cfi = xcalloc(1, sizeof *cfi);
    cfi->object = object;
    if (object->kind != OBJECT_FILE && object->kind != OBJECT_VDSO)
        return cfi;
    cfi->file = object_file(object);
    if (cfi->file && object_arch(object) == arch && !cfi->file->swap)
        cfi->arch = cfi_arch_of(arch);
    if (cfi->arch) {
        cfi->eh_frame = facade_open_eh_frame(&cfi->eh_frame_file, cfi->file);
        cfi->go = go_table_of(cfi->file);
    }
    return cfi;
}

void cfi_close(struct cfi *cfi)
{
    dwarf_cfi_end(cfi->eh_frame);
    facade_close(&cfi->eh_frame_file);
    facade_close(&cfi->debug_frame);
    vec_free(&cfi->roots);
    arena_free(&cfi->rules);
    free(cfi);
}

/* A file that has been written over holds the tables of another build. */
bool cfi_has_file(const struct cfi *cfi)
{
    return cfi->file && !elf_file_has_changed(cfi->file);
}

static Dwarf_CFI *debug_frame(struct cfi *cfi)
{
    const char *name = ".debug_frame";
    if (!cfi->debug_frame_was_sought) {
        cfi->debug_frame_was_sought = true;
        struct bytes section = object_debug_section(cfi->object, name);
        if (section.size)
            facade_open(&cfi->debug_frame, cfi->file->machine, &name, &section, 1);
    }
    return cfi->debug_frame.dwarf ? dwarf_getcfi(cfi->debug_frame.dwarf) : NULL;
}

static const struct cfi_rule *rule_from_table(struct cfi *cfi, Dwarf_CFI *table, elf_addr address)
{
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address.v, &frame))
        return NULL;
    const struct cfi_rule *rule = cfi_rule_from_frame(&cfi->rules, cfi->arch, frame);
    free(frame);
    return rule;
}

/* Whether `offset` is at the trampoline's first instruction or, with `anywhere`, at a later one. */
static bool is_sigreturn(const struct cfi *cfi, file_off offset, bool anywhere)
{
    struct bytes code = cfi->arch->sigreturn_code;
    for (uint64_t back = 0; back < (anywhere ? code.size : 1) && back <= offset.v; back++) {
        struct cursor image = cursor_into(cfi->file->image, offset.v - back, false);
        const uint8_t *found = cursor_take(&image, code.size, 1);
        if (found && !memcmp(found, code.data, code.size))
            return true;
    }
    return false;
}

/* Some linkers describe no PLT. A lazy entry on x86-64 pushes its number and jumps to the first
 * entry, which pushes one word more. */
static const struct cfi_rule *rule_for_plt(struct cfi *cfi, elf_addr address)
{
    struct object_section section;
    if (!object_section_at(cfi->object, address, &section) ||
        !(text_starts_with(section.name, ".plt") || !strcmp(section.name, ".iplt")))
        return NULL;
    uint64_t at = address.v - section.range.start.v;
    unsigned words = 0;
    if (cfi->file->machine == EM_X86_64 && !strcmp(section.name, ".plt"))
        words = at < 16 ? 1 + (at >= 6) : at % 16 >= 9;
    return cfi_rule_for_stub(&cfi->rules, cfi->arch, 8 * words);
}

/* Go's own table outlives stripping, and says more than its .debug_frame: where stacks begin, and
 * where code moves to another stack. */
static const struct cfi_rule *rule_for_go(struct cfi *cfi, elf_addr address)
{
    struct go_function function;
    if (!go_table_find(&cfi->go, address.v, &function))
        return NULL;
    /* These two leave a goroutine for good, so its frames may already be those of later calls. */
    const char *name = function.name ?: "";
    if (function.is_outermost || !strcmp(name, "runtime.mcall") ||
        !strcmp(name, "runtime.morestack"))
        return &cfi_outermost_rule;
    if (function.switches_stack)
        return &cfi_other_stack_rule;
    uint32_t size;
    if (cfi->file->machine != EM_X86_64 ||
        !go_table_frame_size(&cfi->go, &function, address.v, &size))
        return NULL;
    return cfi_rule_for_go_frame(&cfi->rules, cfi->arch, size);
}

static bool is_entry_code(const struct cfi *cfi, elf_addr address)
{
    bool is_loader = text_starts_with(cfi->object->name, "ld-");
    return cfi->file->entry &&
           address.v - cfi->file->entry < (is_loader ? LOADER_ENTRY_BYTES : PROGRAM_ENTRY_BYTES);
}

static bool code_address(struct cfi *cfi, file_off offset, bool is_return, elf_addr *out)
{
    return cfi_has_file(cfi) &&
           object_offset_to_elf(cfi->object, (file_off){offset.v - is_return}, out);
}

const struct cfi_rule *cfi_rule_at(struct cfi *cfi, file_off offset, bool is_return)
{
    elf_addr address;
    if (!cfi->arch || !code_address(cfi, offset, is_return, &address))
        return &cfi_unknown_rule;
    /* The tables of signal trampolines are often missing or partial, but their code is fixed. */
    if (is_sigreturn(cfi, offset, !is_return))
        return cfi_rule_for_sigreturn(&cfi->rules, cfi->arch);
    const struct cfi_rule *rule = rule_from_table(cfi, cfi->eh_frame, address);
    if (!rule)
        rule = rule_for_go(cfi, address);
    if (!rule && !is_return)
        rule = rule_for_plt(cfi, address);
    if (!rule)
        rule = rule_from_table(cfi, debug_frame(cfi), address);
    if (!rule && is_entry_code(cfi, address))
        rule = &cfi_outermost_rule;
    return rule ?: &cfi_unknown_rule;
}

bool cfi_plain_code_at(struct cfi *cfi, file_off offset, bool is_return, elf_addr *out)
{
    struct go_function function;
    if (!cfi->arch || !code_address(cfi, offset, is_return, out))
        return false;
    out->v += is_return;
    return !go_table_find(&cfi->go, out->v, &function);
}

bool cfi_is_root(struct cfi *cfi, file_off offset, bool is_return)
{
    elf_addr address;
    if (!code_address(cfi, offset, is_return, &address))
        return false;
    if (!cfi->roots_were_sought)
        cfi_find_roots(cfi->object, &cfi->roots);
    cfi->roots_were_sought = true;
    vec_each (root, &cfi->roots)
        if (address.v >= root->start.v && address.v < root->end.v)
            return true;
    return false;
}
