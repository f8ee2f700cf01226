/* Names for code that only jumps elsewhere. A PLT stub is named after the GOT slot that it jumps
 * through, so the linker's choice of layout does not matter. */
#include "base/bits.h"
#include "base/text.h"
#include "symbols/dwarf/encoding.h"
#include "symbols/elf/symbols.h"
#include "symbols/elf/tables.h"

MAP_DEFINE(name_by_address, uint64_t, const char *);

struct slots {
    struct name_by_address names;
    string_vec lazily_bound; /* the names in the order of the PLT's own relocations */
    uint64_t table;          /* where i386 code keeps %ebx pointing */
};

/* What a stub says about its target. */
struct stub {
    uint64_t slot;
    size_t relocation;
};

#define NO_RELOCATION SIZE_MAX

static bool accept(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    if (code->failed || cursor_left(code) < size || memcmp(code->base + code->at, bytes, size))
        return false;
    code->at += size;
    return true;
}

static void skip_x86_prefixes(struct cursor *code)
{
    if (!accept(code, "\xf3\x0f\x1e\xfa")) /* endbr64 */
        accept(code, "\xf3\x0f\x1e\xfb");  /* endbr32 */
    if (accept(code, "\x41\xbb"))          /* mov $N, %r11d */
        cursor_u32(code);
    accept(code, "\xf2"); /* bnd */
}

static struct stub decode_x86(struct cursor code, uint64_t address, bool is_64, uint64_t table)
{
    struct stub stub = {.relocation = NO_RELOCATION};
    skip_x86_prefixes(&code);
    if (accept(&code, "\xff\x25")) { /* jmp *SLOT */
        int32_t operand = (int32_t)cursor_u32(&code);
        stub.slot = is_64 ? address + code.at + operand : (uint32_t)operand;
    } else if (accept(&code, "\xff\xa3")) { /* jmp *SLOT(%ebx) */
        stub.slot = table + (int32_t)cursor_u32(&code);
    } else if (accept(&code, "\x68")) { /* push $RELOCATION */
        stub.relocation = cursor_u32(&code) / (is_64 ? 1 : sizeof(Elf32_Rel));
    }
    return stub;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET], perhaps after bti c. */
static struct stub decode_aarch64(struct cursor code, uint64_t address)
{
    struct stub stub = {.relocation = NO_RELOCATION};
    if (accept(&code, "\x5f\x24\x03\xd5"))
        address += 4;
    uint32_t adrp = cursor_u32(&code), load = cursor_u32(&code);
    if ((adrp & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211) {
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        stub.slot = (address & ~UINT64_C(0xfff)) + (bits_extend(pages, 21, true) << 12) +
                    (uint64_t)(load >> 10 & 0xfff) * 8;
    }
    return stub;
}

static void add_with_suffix(struct symbol_table *table, struct symbol_entry entry,
                            const char *suffix)
{
    AUTO_FREE char *name = xasprintf("%s%s", entry.name, suffix);
    entry.name = name;
    symbol_table_add(table, entry, strlen(name));
}

static void find_ifuncs(const struct symbol_table *table, struct name_by_address *out)
{
    vec_each (entry, &table->entries) {
        if (!entry->is_ifunc)
            continue;
        const char **name = name_by_address_insert(out, entry->start, NULL);
        if (!*name || symbol_name_is_plainer(entry->name, *name))
            *name = entry->name;
    }
}

static void read_slots(const struct elf_section *relocations, const struct name_by_address *ifuncs,
                       struct slots *slots)
{
    const struct elf_file *file = relocations->file;
    const struct elf_section *symbols = elf_file_section_number(file, relocations->link);
    struct elf_relocation relocation;
    struct elf_symbol symbol;
    for (size_t i = 0; elf_read_relocation(relocations, i, &relocation); i++) {
        const char *const *ifunc = name_by_address_find(ifuncs, relocation.addend);
        const char *name = ifunc ? *ifunc : NULL;
        if (relocation.symbol && elf_read_symbol(symbols, relocation.symbol, &symbol))
            name = symbol.name;
        if (name && *name)
            *name_by_address_insert(&slots->names, relocation.offset, NULL) = name;
        if (text_ends_with(relocations->name, ".plt"))
            vec_push(&slots->lazily_bound, name);
    }
}

static const char *target_of(const struct elf_section *section, uint64_t offset,
                             const struct slots *slots)
{
    const struct elf_file *file = section->file;
    struct cursor code =
        cursor_over(section->stored.data + offset, section->stored.size - offset, false);
    uint64_t address = section->address + offset;
    struct stub stub = file->machine == EM_AARCH64
                           ? decode_aarch64(code, address)
                           : decode_x86(code, address, file->is_64, slots->table);
    if (stub.relocation < slots->lazily_bound.count)
        return slots->lazily_bound.items[stub.relocation];
    const char *const *name = name_by_address_find(&slots->names, stub.slot);
    return name ? *name : NULL;
}

/* Entries have 8, 16 or 24 bytes, which the section's header does not always tell. */
static void add_section_stubs(struct symbol_table *table, const struct elf_section *section,
                              const struct slots *slots)
{
    enum { STEP = 8 };
    bool is_arm = section->file->machine == EM_AARCH64;
    struct symbol_entry stub = {.is_code = true};
    for (uint64_t at = 0; at < section->stored.size; at += STEP) {
        const char *name = target_of(section, at, slots);
        if (!name || name == stub.name)
            continue;
        stub.end = MIN(stub.end, section->address + at);
        if (stub.name)
            add_with_suffix(table, stub, "@plt");
        stub.name = name;
        stub.start = section->address + at;
        stub.end = section->address + MIN(at + (is_arm ? 24 : 16), section->stored.size);
    }
    if (stub.name)
        add_with_suffix(table, stub, "@plt");
}

static void add_slots(struct symbol_table *table, const struct elf_section *section,
                      const struct slots *slots)
{
    unsigned word = section->file->is_64 ? 8 : 4;
    for (uint64_t at = 0; at < section->stored.size; at += word) {
        uint64_t slot = section->address + at;
        const char *const *name = name_by_address_find(&slots->names, slot);
        if (name)
            add_with_suffix(table, (struct symbol_entry){slot, slot + word, .name = *name}, "@got");
    }
}

void elf_add_stubs(struct symbol_table *table, const struct elf_file *file)
{
    static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    static const char *const slot_sections[] = {".got", ".got.plt"};
    if (file->type == ET_REL ||
        (file->machine != EM_X86_64 && file->machine != EM_386 && file->machine != EM_AARCH64))
        return;
    const struct elf_section *got =
        elf_file_section(file, ".got.plt") ?: elf_file_section(file, ".got");
    struct slots slots = {.table = got ? got->address : 0};
    AUTO_FREE struct name_by_address ifuncs = {0};
    find_ifuncs(table, &ifuncs);
    vec_each (section, &file->sections)
        if (section->flags & SHF_ALLOC)
            read_slots(section, &ifuncs, &slots);

    const struct elf_section *section;
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++)
        if ((section = elf_file_section(file, stub_sections[i])))
            add_section_stubs(table, section, &slots);
    for (size_t i = 0; i < COUNT_OF(slot_sections); i++)
        if ((section = elf_file_section(file, slot_sections[i])))
            add_slots(table, section, &slots);
    name_by_address_free(&slots.names);
    vec_free(&slots.lazily_bound);
}

void elf_add_jump_targets(struct symbol_table *table, const struct elf_file *file)
{
    if (file->machine != EM_X86_64)
        return;
    range_index_finish(&table->unwound);
    for (size_t i = 0, count = table->entries.count; i < count; i++) {
        struct symbol_entry entry = table->entries.items[i];
        struct cursor code = cursor_into(elf_file_bytes_at(file, entry.start), 0, false);
        skip_x86_prefixes(&code);
        if (!entry.is_code || !accept(&code, "\xe9"))
            continue;
        uint64_t target = (int32_t)cursor_u32(&code);
        target += entry.start + code.at;
        const struct indexed_range *range = range_index_find(&table->unwound, target);
        if (range && range->start == target) {
            AUTO_FREE char *name = xasprintf("%s.part", entry.name);
            entry = (struct symbol_entry){range->start, range->end, .name = name, .is_code = true};
            symbol_table_add(table, entry, strlen(name));
        }
    }
}
