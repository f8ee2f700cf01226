#include "symbols/dwarf/lines.h"

#include "base/buf.h"

/* Of a typical program, so that its table seldom has to move as it grows. */
enum { BYTES_PER_ROW = 12, BYTES_PER_WHOLE_ROW = 4 };

typedef VEC(struct dw_source) source_vec;

struct line_header {
    struct dw_format format;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    bool starts_as_statement;
    const uint8_t *operand_counts;
    struct cursor names, program;
};

struct line_table {
    VEC(struct dw_line) rows;
    debug_row_vec *whole_rows; /* if not NULL, it takes them instead */
    u32_vec sequence_starts;   /* and then the end of the last */
    range_index sequences;
};

static bool read_header(const struct dw_unit *unit, struct line_header *out)
{
    const struct dw_file *file = unit->file;
    struct cursor section =
        cursor_into(file->sections[SECTION_LINE], unit->lines_offset, file->elf->swap);
    *out = (struct line_header){.format = unit->format};
    struct cursor cursor = read_block(&section, &out->format.offset_size);
    uint16_t version = cursor_u16(&cursor);
    out->format.version = version;
    if (version >= 5)
        cursor_take(&cursor, 2, 1); /* the sizes of addresses and segments */
    uint64_t length = read_sized(&cursor, out->format.offset_size);
    out->program = cursor;
    cursor_take(&out->program, length, 1);
    out->instruction_size = cursor_u8(&cursor);
    cursor_take(&cursor, version >= 4, 1); /* operations per instruction */
    out->starts_as_statement = cursor_u8(&cursor);
    out->line_base = (int8_t)cursor_u8(&cursor);
    out->line_range = cursor_u8(&cursor);
    out->opcode_base = cursor_u8(&cursor);
    out->operand_counts = cursor_take(&cursor, out->opcode_base - 1U, 1);
    out->names = cursor;
    bool is_sound = !cursor.failed && !out->program.failed && version >= 2 && version <= 5 &&
                    out->line_range && cursor.at <= out->program.at;
    if (is_sound)
        out->names.size = out->program.at;
    else
        file->data->is_damaged = true;
    return is_sound;
}

static const char *folder_number(const source_vec *folders, uint64_t number)
{
    return number && number < folders->count ? folders->items[number].name : NULL;
}

/* Before DWARF 5, both lists count from 1. */
static void read_old_names(struct cursor *names, source_vec *folders, source_vec *files)
{
    vec_resize(folders, 1);
    vec_resize(files, 1);
    for (const char *name; (name = read_string(names)) && *name;)
        vec_push(folders, (struct dw_source){.name = name});
    for (const char *name; (name = read_string(names)) && *name;) {
        const char *folder = folder_number(folders, read_uleb(names));
        read_uleb(names); /* time */
        read_uleb(names); /* size */
        vec_push(files, (struct dw_source){.folder = folder, .name = name});
    }
}

static void read_entries(const struct dw_unit *unit, struct line_header *header,
                         const source_vec *folders, source_vec *out)
{
    struct cursor *names = &header->names;
    struct {
        uint16_t content, form;
    } fields[UINT8_MAX];
    uint8_t field_count = cursor_u8(names);
    for (size_t i = 0; i < field_count; i++) {
        fields[i].content = read_uleb(names);
        fields[i].form = read_uleb(names);
    }
    uint64_t count = read_uleb(names);
    for (count = MIN(count, cursor_left(names)); count && !names->failed; count--) {
        struct dw_source source = {0};
        for (size_t i = 0; i < field_count; i++) {
            const uint8_t *at = names->base + names->at;
            struct dw_value value = dw_read_value(names, fields[i].form, header->format);
            if (fields[i].content == DW_LNCT_path)
                source.name = dw_value_string(unit, value, SECTION_LINE);
            else if (fields[i].content == DW_LNCT_directory_index)
                source.folder = folder_number(folders, value.number);
            else if (fields[i].content == DW_LNCT_MD5 && fields[i].form == DW_FORM_data16)
                source.md5 = at;
        }
        if (!names->failed)
            vec_push(out, source);
    }
}

static void *read_sources(void *argument)
{
    const struct dw_unit *unit = argument;
    source_vec *files = xcalloc(1, sizeof *files), folders = {0};
    struct line_header header;
    if (!unit->has_lines || !read_header(unit, &header))
        return files;
    if (header.format.version < 5) {
        read_old_names(&header.names, &folders, files);
    } else {
        read_entries(unit, &header, &(source_vec){0}, &folders);
        read_entries(unit, &header, &folders, files);
    }
    const char *compile_dir = unit->compile_dir ?: folders.count ? folders.items[0].name : NULL;
    vec_each (file, files)
        file->compile_dir = compile_dir;
    vec_free(&folders);
    return files;
}

static void free_sources(source_vec *files)
{
    if (files)
        vec_free(files);
    free(files);
}

struct dw_source *dw_source_number(struct dw_unit *unit, uint64_t number)
{
    unit = unit->skeleton ?: unit;
    source_vec *files = lazy_get(&unit->files, read_sources, unit);
    return number < files->count && files->items[number].name ? &files->items[number] : NULL;
}

bool dw_any_source(struct dw_unit *unit, bool (*wanted)(const struct dw_source *, const void *),
                   const void *context)
{
    source_vec *files = read_sources(unit);
    bool found = false;
    for (size_t i = 0; i < files->count && !found; i++)
        found = files->items[i].name && wanted(&files->items[i], context);
    free_sources(files);
    return found;
}

char *dw_source_path(const struct dw_source *source)
{
    const char *steps[] = {source->compile_dir, source->folder, source->name};
    struct buf path = {0};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i] && steps[i][0] == '/')
            buf_truncate(&path, 0);
        if (steps[i])
            buf_printf(&path, "%s%.*s", path.length ? "/" : "", PATH_MAX, steps[i]);
    }
    buf_puts(&path, "");
    return buf_take(&path);
}

static inline void add_row(struct line_table *table, struct debug_row *state)
{
    struct dw_line row = {state->address, state->file, state->line};
    if (table->whole_rows) {
        state->order = table->whole_rows->count;
        vec_push(table->whole_rows, *state);
        state->ends_prologue = false;
        return;
    }
    /* Of the rows for one address the last counts, and one that changes nothing is not needed. */
    size_t first = vec_last(&table->sequence_starts);
    if (table->rows.count > first && vec_last(&table->rows).address == row.address)
        table->rows.count--;
    if (table->rows.count == first || vec_last(&table->rows).line != row.line ||
        vec_last(&table->rows).file != row.file)
        vec_push(&table->rows, row);
}

static void end_sequence(struct line_table *table, const struct dw_data *data, uint64_t end)
{
    size_t number = table->sequence_starts.count - 1, first = vec_last(&table->sequence_starts);
    debug_row_vec *whole = table->whole_rows;
    size_t *count = whole ? &whole->count : &table->rows.count;
    if (*count == first)
        return;
    uint64_t start = whole ? whole->items[first].address : table->rows.items[first].address;
    if (!dw_is_code(data, start)) {
        *count = first;
        return;
    }
    range_index_add(&table->sequences, start, end, number);
    vec_push(&table->sequence_starts, *count);
}

static struct debug_row first_row(const struct line_header *header)
{
    return (struct debug_row){.file = 1, .line = 1, .is_statement = header->starts_as_statement};
}

static void run_extended(struct line_header *header, struct debug_row *row,
                         struct line_table *table, const struct dw_data *data)
{
    struct cursor *program = &header->program;
    uint64_t length = read_uleb(program);
    struct cursor operands = *program;
    cursor_take(program, length, 1);
    uint8_t opcode = length && !program->failed ? cursor_u8(&operands) : 0;
    if (opcode == DW_LNE_set_address) {
        row->address = read_sized(&operands, length - 1);
    } else if (opcode == DW_LNE_end_sequence) {
        end_sequence(table, data, row->address);
        *row = first_row(header);
    }
}

static void run_program(struct line_header *header, struct line_table *table, struct dw_data *data)
{
    struct cursor *program = &header->program;
    struct debug_row row = first_row(header);
    uint64_t step = header->instruction_size;
    struct {
        uint16_t address;
        int16_t line;
    } advances[UINT8_MAX + 1];
    for (int i = 0; i + header->opcode_base <= UINT8_MAX; i++) {
        advances[i + header->opcode_base].address = step * (i / header->line_range);
        advances[i + header->opcode_base].line = header->line_base + i % header->line_range;
    }
    while (!program->failed && cursor_left(program)) {
        uint8_t opcode = program->base[program->at++];
        if (opcode >= header->opcode_base) {
            row.address += advances[opcode].address;
            row.line += advances[opcode].line;
            add_row(table, &row);
            continue;
        }
        switch (opcode) {
        case 0:
            run_extended(header, &row, table, data);
            break;
        case DW_LNS_copy:
            add_row(table, &row);
            break;
        case DW_LNS_advance_pc:
            row.address += step * read_uleb(program);
            break;
        case DW_LNS_advance_line:
            row.line += read_sleb(program);
            break;
        case DW_LNS_set_file:
            row.file = read_uleb(program);
            break;
        case DW_LNS_set_column:
            row.column = read_uleb(program);
            break;
        case DW_LNS_negate_stmt:
            row.is_statement = !row.is_statement;
            break;
        case DW_LNS_set_prologue_end:
            row.ends_prologue = true;
            break;
        case DW_LNS_const_add_pc:
            row.address += advances[UINT8_MAX].address;
            break;
        case DW_LNS_fixed_advance_pc:
            row.address += cursor_u16(program);
            break;
        default:
            for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
                read_uleb(program);
        }
    }
    if (program->failed)
        data->is_damaged = true;
}

static void *read_lines(void *argument)
{
    struct dw_unit *unit = argument;
    struct line_table *table = xcalloc(1, sizeof *table);
    struct line_header header;
    vec_push(&table->sequence_starts, 0);
    if (unit->has_lines && read_header(unit, &header)) {
        vec_reserve(&table->rows, cursor_left(&header.program) / BYTES_PER_ROW);
        run_program(&header, table, unit->file->data);
    }
    range_index_finish(&table->sequences);
    return table;
}

const struct dw_line *dw_line_at(struct dw_unit *unit, uint64_t address)
{
    unit = unit->skeleton ?: unit;
    const struct line_table *table = lazy_get(&unit->lines, read_lines, unit);
    const struct indexed_range *sequence = range_index_find(&table->sequences, address);
    if (!sequence)
        return NULL;
    const uint32_t *bounds = &table->sequence_starts.items[sequence->value];
    VEC(const struct dw_line) rows = {.items = table->rows.items + bounds[0],
                                      .count = bounds[1] - bounds[0]};
    size_t after = vec_bisect(row, &rows, row->address <= address);
    return &rows.items[after ? after - 1 : 0];
}

struct sequence {
    struct debug_row first;
    size_t end;
};

static int by_address_then_order(const void *left, const void *right)
{
    const struct debug_row *a = left, *b = right;
    return COMPARE(a->address, b->address) ?: COMPARE(a->order, b->order);
}

void dw_all_rows(struct dw_unit *unit, debug_row_vec *out)
{
    AUTO_FREE debug_row_vec rows = {0};
    struct line_table table = {.whole_rows = &rows};
    struct line_header header;
    vec_push(&table.sequence_starts, 0);
    if (unit->has_lines && read_header(unit, &header)) {
        vec_reserve(&rows, cursor_left(&header.program) / BYTES_PER_WHOLE_ROW);
        run_program(&header, &table, unit->file->data);
    }
    /* Sequences seldom overlap, so it is mostly enough to put them in order. */
    AUTO_FREE VEC(struct sequence) sequences = {0};
    for (size_t i = 0; i + 1 < table.sequence_starts.count; i++)
        vec_push(&sequences, (struct sequence){rows.items[table.sequence_starts.items[i]],
                                               table.sequence_starts.items[i + 1]});
    vec_sort(&sequences, by_address_then_order);
    bool is_sorted = true;
    vec_reserve(out, rows.count);
    vec_each (sequence, &sequences) {
        for (size_t i = sequence->first.order; i < sequence->end; i++) {
            is_sorted &= !out->count || vec_last(out).address <= rows.items[i].address;
            vec_push(out, rows.items[i]);
        }
    }
    if (!is_sorted)
        vec_sort(out, by_address_then_order);
    vec_free(&table.sequence_starts);
    vec_free(&table.sequences);
}

void dw_lines_free(struct dw_unit *unit)
{
    free_sources(unit->files.value);
    struct line_table *table = unit->lines.value;
    if (!table)
        return;
    vec_free(&table->rows);
    vec_free(&table->sequence_starts);
    vec_free(&table->sequences);
    free(table);
}
