#include "symbols/jit/dump_file.h"

#include <unistd.h>

#include "base/intern.h"
#include "symbols/dwarf/encoding.h"
#include "symbols/names/demangle.h"

#define MAGIC UINT32_C(0x4a695444)
#define PADDING_OF_V8 UINT32_C(0xdeadbeef)

enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };
enum { HEADER_SIZE = 40, PREFIX_SIZE = 16, LOAD_SIZE = 56, MOVE_SIZE = 64 };
/* What V8 and LLVM add to the address of each line, for the ELF header that perf puts before it. */
enum { LINE_SHIFT = 64 };

static size_t read_file_at(const struct dump_file *file, uint64_t at, char *room, size_t size)
{
    ssize_t got = pread(file->fd, room, size, (off_t)at);
    return (size_t)MAX(got, 0);
}

/* The writer may flush its buffer between the two reads. */
static struct cursor read_at(const struct dump_file *file, uint64_t at, void *room, size_t size)
{
    size_t got = read_file_at(file, at, room, size);
    for (size_t before = SIZE_MAX; file->unflushed && got < size && got != before;) {
        before = got;
        got += unflushed_read(file->unflushed, at + got, (char *)room + got, size - got);
        got += read_file_at(file, at + got, (char *)room + got, size - got);
    }
    return cursor_over(room, got, file->swap);
}

static void read_header(struct dump_file *file)
{
    uint8_t room[HEADER_SIZE];
    struct cursor header = read_at(file, 0, room, sizeof room);
    uint32_t magic = cursor_u32(&header);
    header.swap = file->swap = magic == __builtin_bswap32(MAGIC);
    cursor_u32(&header); /* the version */
    file->read_until = cursor_u32(&header);
    file->machine = (uint16_t)cursor_u32(&header);
    file->is_from_v8 = cursor_u32(&header) == PADDING_OF_V8;
    cursor_take(&header, 4 + 8, 1); /* the process and the time */
    file->counts_cycles = cursor_u64(&header) & 1;
    file->is_lost = file->is_damaged =
        header.failed || (magic != MAGIC && !file->swap) || file->read_until < HEADER_SIZE;
}

/* `record` is past its prefix. Padding may follow the code, so that is found from the name. */
static bool read_load(struct dump_file *file, struct cursor *record, uint64_t at, uint32_t size,
                      struct dump_load *out)
{
    cursor_take(record, 4 + 4 + 8, 1); /* the process, the thread and a second address */
    out->first_start = out->start = cursor_u64(record);
    out->size = cursor_u64(record);
    uint64_t index = cursor_u64(record);
    if (record->failed || size <= LOAD_SIZE || out->size >= size - LOAD_SIZE)
        return false;
    size_t room = size - LOAD_SIZE - out->size;
    char name[NAME_LENGTH_MAX];
    size_t got = read_at(file, at + LOAD_SIZE, name, MIN(room, sizeof name)).size;
    size_t length = strnlen(name, got);
    if (length == got && got < sizeof name)
        return false;
    out->name = arena_strndup(&file->storage, name, length);
    out->code_at = at + LOAD_SIZE + (length < got ? length + 1 : room);
    const uint64_t *lines = dump_offsets_find(&file->coming_lines, out->start);
    out->lines_at = lines ? *lines : 0;
    dump_offsets_remove(&file->coming_lines, out->start);
    *dump_loads_insert(&file->by_index, index, NULL) = *out;
    return true;
}

static bool read_move(struct dump_file *file, struct cursor *record, struct dump_load *out)
{
    cursor_take(record, 4 + 4 + 8 + 8, 1); /* as in a load, and the old address */
    uint64_t time = out->time, start = cursor_u64(record);
    cursor_u64(record);
    const struct dump_load *moved = dump_loads_find(&file->by_index, cursor_u64(record));
    if (!moved || record->failed)
        return false;
    *out = *moved;
    out->time = time;
    out->start = start;
    return true;
}

bool dump_file_next(struct dump_file *file, uint64_t size, struct dump_load *out)
{
    if (!file->read_until && !file->is_lost && size >= HEADER_SIZE)
        read_header(file);
    while (file->read_until && !file->is_lost && file->read_until + PREFIX_SIZE <= size) {
        uint8_t room[MOVE_SIZE];
        uint64_t at = file->read_until;
        struct cursor record = read_at(file, at, room, sizeof room);
        uint32_t type = cursor_u32(&record), length = cursor_u32(&record);
        *out = (struct dump_load){.time = cursor_u64(&record)};
        /* A runtime that writes through a mapping has zeros where it has not come yet. */
        if (!length && !type && !out->time)
            break;
        if (length < PREFIX_SIZE || length > DUMP_RECORD_MAX)
            file->is_lost = file->is_damaged = true;
        if (file->is_lost || record.failed || at + length > size)
            break;
        file->read_until += length;
        record.size = MIN(record.size, length);
        if (type == RECORD_LINES)
            *dump_offsets_insert(&file->coming_lines, cursor_u64(&record), NULL) = at;
        if (type != RECORD_LOAD && type != RECORD_MOVE)
            continue;
        if (type == RECORD_LOAD ? read_load(file, &record, at, length, out)
                                : read_move(file, &record, out))
            return true;
        file->is_damaged = true;
    }
    return false;
}

static int compare_lines(const void *left, const void *right)
{
    return COMPARE(((const struct dump_line *)left)->offset,
                   ((const struct dump_line *)right)->offset);
}

/* V8 often writes a script's name from memory that it has freed. The length is right, but there are
 * NULs within, so a name ends where the next entry's address or the record's padding begins. */
static const char *read_name_of_v8(struct cursor *record, const struct dump_load *load,
                                   const char *named_file, bool is_last)
{
    size_t start = record->at;
    const char *text = read_string(record);
    size_t first_end = record->at;
    for (; text; text = read_string(record)) {
        struct cursor next = *record;
        uint64_t offset = cursor_u64(&next) - load->first_start;
        bool is_named = named_file && record->at - start == strlen(named_file) + 1;
        if (is_last ? !next.failed : next.failed || offset > load->size + LINE_SHIFT)
            continue;
        if (record->at == first_end)
            return text;
        if (is_named || !is_last)
            return is_named ? named_file : "";
    }
    return NULL;
}

void dump_file_read_lines(struct dump_file *file, const struct dump_load *load,
                          const char *named_file, dump_line_vec *out)
{
    if (!load->lines_at)
        return;
    uint8_t room[sizeof(uint32_t)];
    struct cursor record = read_at(file, load->lines_at + sizeof(uint32_t), room, sizeof room);
    uint32_t size = cursor_u32(&record);
    if (size > DUMP_RECORD_MAX)
        return;
    AUTO_FREE char *bytes = xmalloc(size);
    record = read_at(file, load->lines_at, bytes, size);
    cursor_take(&record, PREFIX_SIZE + 8, 1);
    const char *path = NULL;
    for (uint64_t count = cursor_u64(&record); count; count--) {
        struct dump_line line = {.offset = cursor_u64(&record) - load->first_start};
        line.line = cursor_u32(&record);
        cursor_u32(&record); /* the column */
        const char *text = file->is_from_v8 ? read_name_of_v8(&record, load, named_file, count == 1)
                                            : read_string(&record);
        if (!text || record.failed)
            break;
        if (strcmp(text, "\xff")) /* which stands for the one before */
            path = *text ? name_intern(text, strlen(text)) : NULL;
        line.file = path;
        vec_push(out, line);
    }
    vec_sort(out, compare_lines);
    uint64_t first = out->count ? out->items[0].offset : 0;
    vec_each (line, out)
        line->offset -=
            first == LINE_SHIFT || (first > LINE_SHIFT && file->is_from_v8) ? LINE_SHIFT : 0;
}

struct bytes dump_file_read_code(struct dump_file *file, const struct dump_load *load)
{
    struct cursor code =
        read_at(file, load->code_at, arena_alloc(&file->storage, load->size), load->size);
    return (struct bytes){code.base, code.size == load->size ? code.size : 0};
}

void dump_file_close(struct dump_file *file)
{
    unflushed_free(file->unflushed);
    if (file->fd >= 0)
        close(file->fd);
    dump_offsets_free(&file->coming_lines);
    dump_loads_free(&file->by_index);
    arena_free(&file->storage);
}
