#include "symbols/elf/go_table.h"

#include "symbols/dwarf/encoding.h"
#include "symbols/elf/tables.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

/* Offsets in a function's record, to which Go 1.20 added a word before the flags. */
enum { NAME_AT = 4, FRAME_SIZES_AT = 16, FLAGS_AT = 37 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { TEXT_IN_MODULE = 22 }; /* in words */
enum { FRAME_SIZE_STEPS_MAX = 1 << 16 };

/* Some linkers leave a pointer 0 in the file, and give its value only in a relocation. */
static uint64_t read_pointer(struct elf_section *section, unsigned index, unsigned word)
{
    if (!section)
        return 0;
    const struct elf_file *file = section->file;
    struct cursor field = cursor_into(elf_section_contents(section), index * word, file->swap);
    uint64_t value = read_sized(&field, word);
    struct elf_relocation relocation;
    vec_each (table, &file->sections)
        for (size_t i = 0; !value && elf_read_relocation(table, i, &relocation); i++)
            if (relocation.offset == section->address + index * word)
                value = relocation.addend;
    return value;
}

struct go_table go_table_of(const struct elf_file *file)
{
    /* The second name is that in a position-independent program. */
    struct elf_section *table =
        elf_file_section(file, ".gopclntab") ?: elf_file_section(file, ".data.rel.ro.gopclntab");
    struct bytes section = elf_section_contents(table);
    struct cursor header = cursor_into(section, 0, file->swap);
    uint32_t magic = cursor_u32(&header);
    cursor_u16(&header);
    uint8_t unit = cursor_u8(&header), word = cursor_u8(&header);
    enum { COUNT, TEXT = 2, NAMES, PC_VALUES = 6, FUNCTIONS, FIELD_COUNT };
    uint64_t fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = read_sized(&header, word);
    if (header.failed || (magic != MAGIC_OF_1_18 && magic != MAGIC_OF_1_20))
        return (struct go_table){0};
    /* Since Go 1.26 only the record of the module says where the code starts. */
    uint64_t text = read_pointer(elf_file_section(file, ".go.module"), TEXT_IN_MODULE, word)
                        ?: read_pointer(table, 8 / MAX(word, 1) + TEXT, word);
    if (!range_index_find(&file->code, text))
        return (struct go_table){0};
    return (struct go_table){
        .bytes = section,
        .swap = file->swap,
        .instruction_unit = unit,
        .flags_offset = FLAGS_AT + (magic == MAGIC_OF_1_20 ? 4 : 0),
        .count = MIN(fields[COUNT], section.size / 8),
        .text = text,
        .names = fields[NAMES],
        .pc_values = fields[PC_VALUES],
        .functions = fields[FUNCTIONS],
    };
}

/* Each function has a pair of 32-bit offsets: to its code, and to its record. */
static struct cursor pair_of(const struct go_table *table, uint64_t index)
{
    return cursor_into(table->bytes, table->functions + 8 * index, table->swap);
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *out)
{
    if (index >= table->count)
        return false;
    struct cursor pair = pair_of(table, index);
    *out = (struct go_function){.start = table->text + cursor_u32(&pair)};
    struct cursor record =
        cursor_into(table->bytes, table->functions + cursor_u32(&pair), table->swap);
    out->end = table->text + cursor_u32(&pair);
    cursor_take(&record, NAME_AT, 1);
    out->name = string_at(table->bytes, table->names + cursor_u32(&record));
    cursor_take(&record, FRAME_SIZES_AT - (NAME_AT + 4), 1);
    out->frame_sizes = cursor_u32(&record);
    cursor_take(&record, table->flags_offset - (FRAME_SIZES_AT + 4), 1);
    uint8_t flags = cursor_u8(&record);
    out->is_outermost = flags & FLAG_TOP_FRAME;
    out->switches_stack = flags & FLAG_WRITES_SP;
    return !pair.failed && !record.failed;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *out)
{
    uint64_t low = 0, high = table->count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        struct cursor pair = pair_of(table, middle);
        *(table->text + cursor_u32(&pair) <= address ? &low : &high) = middle;
    }
    return go_table_function(table, low, out) && address >= out->start && address < out->end;
}

/* Pairs of a change of the value, zigzag coded, and the length of the code that it holds for. */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
                         uint64_t address, uint32_t *out)
{
    struct cursor steps =
        cursor_into(table->bytes, table->pc_values + function->frame_sizes, false);
    uint32_t size = UINT32_MAX;
    uint64_t end = function->start;
    for (size_t i = 0; function->frame_sizes && i < FRAME_SIZE_STEPS_MAX; i++) {
        uint32_t change = (uint32_t)read_uleb(&steps);
        size += change & 1 ? ~(change >> 1) : change >> 1;
        end += read_uleb(&steps) * table->instruction_unit;
        if (steps.failed || (i && !change))
            break;
        if (address < end) {
            *out = size;
            return size <= INT32_MAX;
        }
    }
    return false;
}
