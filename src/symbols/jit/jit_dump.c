#include "symbols/jit/jit_dump.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "symbols/jit/dump_file.h"
#include "symbols/jit/generated.h"

enum {
    ADDRESS_BITS = 48,
    PAGE_BITS = 12,
    IS_SPAN = 1 << 15,
    NO_EPOCH = IS_SPAN - 1, /* the dump has no code there */
    WHOLE_RUN = 0,          /* the first span */
    LISTED_MAX = 1 << 22,   /* loads, each counted once for every page that it touches */
    OLDER_LOADS_TRIED = 1 << 14,
};

/* Java's agent tells of code a little after that has begun to run. */
#define LOGGING_DELAY NS_PER_SECOND

struct known_load {
    struct dump_load load;
    uint32_t epoch; /* the top bits of its ELF addresses */
    bool has_read_lines;
    dump_line_vec lines;
    struct bytes code;
};

struct time_span {
    uint64_t first, last;
};

/* The numbers of a page's loads, whose times and epochs never fall. */
MAP_DEFINE(page_loads, uint64_t, u32_vec);

struct jit_dump {
    struct jit_dump_options options;
    const char *path, *failure; /* where it was found, or else why not */
    _Atomic uint64_t size;
    uint64_t looked_at; /* by clock_now(); the reader thread's */
    atomic_uint generation;
    atomic_bool is_damaged, is_cut, is_too_big, lacks_clock;

    pthread_mutex_t lock; /* guards what follows */
    struct dump_file file;
    uint64_t size_read;
    size_t listed;
    VEC(struct known_load) loads;
    struct page_loads pages;
    VEC(struct time_span) spans;
    bool span_is_open;
};

bool path_is_jit_dump(const char *path)
{
    return !fnmatch("jit-[0-9]*.dump", path_base_name(path), 0);
}

static uint64_t tagged(uint64_t tag, uint64_t address)
{
    return tag << ADDRESS_BITS | jit_dump_run_address((elf_addr){address}).v;
}

run_addr jit_dump_run_address(elf_addr address)
{
    return (run_addr){address.v & ((UINT64_C(1) << ADDRESS_BITS) - 1)};
}

file_off jit_dump_offset_at_any_time(elf_addr address)
{
    return (file_off){tagged(IS_SPAN | WHOLE_RUN, address.v)};
}

/* The least epoch in which nothing on the page overlaps the load. */
static uint32_t epoch_on_page(const struct jit_dump *dump, const u32_vec *page,
                              const struct dump_load *load)
{
    uint32_t epoch = page->count ? dump->loads.items[vec_last(page)].epoch : 0;
    for (size_t i = page->count; i-- > 0 && dump->loads.items[page->items[i]].epoch == epoch;) {
        const struct dump_load *old = &dump->loads.items[page->items[i]].load;
        if (old->start < load->start + load->size && load->start < old->start + old->size)
            return epoch + 1;
    }
    return epoch;
}

static void add_load(struct jit_dump *dump, struct dump_load load)
{
    uint64_t last = load.start + load.size - 1;
    if (!load.size || (load.start | last) >> ADDRESS_BITS)
        return;
    uint64_t first_page = load.start >> PAGE_BITS, last_page = last >> PAGE_BITS;
    dump->listed += last_page - first_page + 1;
    uint32_t epoch = dump->listed > LISTED_MAX ? NO_EPOCH : 0;
    for (uint64_t page = first_page; page <= last_page && epoch < NO_EPOCH; page++) {
        uint32_t least = epoch_on_page(dump, page_loads_insert(&dump->pages, page, NULL), &load);
        epoch = MAX(epoch, least);
    }
    if (epoch == NO_EPOCH) {
        dump->is_too_big = true;
        return;
    }
    for (uint64_t page = first_page; page <= last_page; page++) {
        u32_vec *numbers = page_loads_find(&dump->pages, page);
        if (numbers->count)
            load.time = MAX(load.time, dump->loads.items[vec_last(numbers)].load.time);
        vec_push(numbers, (uint32_t)dump->loads.count);
    }
    vec_push(&dump->loads, (struct known_load){.load = load, .epoch = epoch});
    dump->span_is_open &= !epoch;
}

void jit_dump_follow_writer(struct jit_dump *dump, pid_t pid, struct object *c_library,
                            run_addr start, file_off offset)
{
    if (dump->path && dump->options.is_live && !dump->file.unflushed)
        dump->file.unflushed = unflushed_open(pid, dump->file.fd, c_library, start, offset);
}

uint32_t jit_dump_generation(struct jit_dump *dump)
{
    struct stat status;
    if (!dump->path || !dump->options.is_live || fstat(dump->file.fd, &status))
        return dump->generation;
    uint64_t size = dump->file.unflushed ? unflushed_update(dump->file.unflushed) : 0;
    size = MAX(size, (uint64_t)status.st_size);
    if (atomic_exchange(&dump->size, size) != size)
        dump->generation++;
    return dump->generation;
}

/* Takes the lock, and reads as far as the file was last seen to reach. */
static void enter(struct jit_dump *dump)
{
    pthread_mutex_lock(&dump->lock);
    uint64_t size = dump->size;
    if (size == dump->size_read)
        return;
    dump->size_read = size;
    for (struct dump_load load; !dump->is_too_big && dump_file_next(&dump->file, size, &load);)
        add_load(dump, load);
    dump->is_damaged = dump->file.is_damaged;
    dump->is_cut = !dump->file.read_until || dump->file.read_until != size;
}

static void leave(struct jit_dump *dump)
{
    pthread_mutex_unlock(&dump->lock);
}

static bool holds(const struct known_load *known, uint64_t address)
{
    return address - known->load.start < known->load.size;
}

/* The last of the first `count` loads of the page that holds the address. */
static struct known_load *last_holder(struct jit_dump *dump, const u32_vec *page, size_t count,
                                      uint64_t address)
{
    for (size_t i = count; i-- > 0 && count - i <= OLDER_LOADS_TRIED;)
        if (holds(&dump->loads.items[page->items[i]], address))
            return &dump->loads.items[page->items[i]];
    return NULL;
}

/* The epoch of the code that was at the address all through the span. False if there were several.
 */
static bool find_epoch(struct jit_dump *dump, uint64_t address, struct time_span span,
                       uint32_t *out)
{
    const u32_vec *page = page_loads_find(&dump->pages, address >> PAGE_BITS) ?: &(u32_vec){0};
    size_t before = vec_bisect(number, page, dump->loads.items[*number].load.time <= span.first);
    const struct known_load *found = last_holder(dump, page, before, address);
    for (size_t i = before; i < page->count; i++) {
        const struct known_load *later = &dump->loads.items[page->items[i]];
        if (later->load.time > span.last && (found || later->load.time - span.last > LOGGING_DELAY))
            break;
        if (holds(later, address) && found)
            return false;
        found = holds(later, address) ? later : found;
    }
    *out = found ? found->epoch : NO_EPOCH;
    return true;
}

/* Each span gives every stack new locations, so they grow longer as the run goes on. */
static uint32_t span_of(struct jit_dump *dump, uint64_t time)
{
    enum { GROWTH = 16 };
    struct time_span last = vec_last(&dump->spans);
    uint64_t age = dump->spans.count > 1 ? last.first - dump->spans.items[1].first : 0;
    bool is_full = !dump->span_is_open || time - last.first > MAX(TICK_NS, age / GROWTH);
    if (is_full && dump->spans.count < NO_EPOCH)
        vec_push(&dump->spans, (struct time_span){time, time});
    dump->span_is_open = true;
    vec_last(&dump->spans).last = MAX(vec_last(&dump->spans).last, time);
    return (uint32_t)dump->spans.count - 1;
}

file_off jit_dump_offset(struct jit_dump *dump, run_addr address, uint64_t time)
{
    if (dump->options.is_live && time >= dump->looked_at) {
        dump->looked_at = clock_now();
        jit_dump_generation(dump);
    }
    enter(dump);
    uint32_t tag = IS_SPAN | WHOLE_RUN;
    bool may_be_behind =
        dump->options.is_live && (!dump->loads.count || vec_last(&dump->loads).load.time < time);
    if (dump->options.shares_clock && !dump->file.counts_cycles) {
        if (may_be_behind)
            tag = IS_SPAN | span_of(dump, time);
        else
            find_epoch(dump, address.v, (struct time_span){time, time}, &tag);
    } else if (!find_epoch(dump, address.v, dump->spans.items[WHOLE_RUN], &(uint32_t){0})) {
        dump->lacks_clock = true;
    }
    leave(dump);
    return (file_off){tagged(tag, address.v)};
}

bool jit_dump_offset_to_elf(struct jit_dump *dump, file_off offset, elf_addr *out)
{
    uint32_t tag = (uint32_t)(offset.v >> ADDRESS_BITS);
    bool is_told = true;
    if (tag & IS_SPAN) {
        enter(dump);
        is_told = tag - IS_SPAN < dump->spans.count &&
                  find_epoch(dump, tagged(0, offset.v), dump->spans.items[tag - IS_SPAN], &tag);
        leave(dump);
    }
    out->v = tagged(tag, offset.v);
    return is_told;
}

static struct known_load *load_at(struct jit_dump *dump, elf_addr address)
{
    uint64_t epoch = address.v >> ADDRESS_BITS, plain = tagged(0, address.v);
    const u32_vec *page = page_loads_find(&dump->pages, plain >> PAGE_BITS) ?: &(u32_vec){0};
    struct known_load *found = last_holder(
        dump, page, vec_bisect(number, page, dump->loads.items[*number].epoch <= epoch), plain);
    return found && found->epoch == epoch ? found : NULL;
}

static struct frame frame_of_line(const struct dump_line *line)
{
    return line->file && line->line ? (struct frame){.file = line->file, .line = line->line}
                                    : (struct frame){0};
}

bool jit_dump_place_at(struct jit_dump *dump, elf_addr address, struct jit_place *out)
{
    enter(dump);
    struct known_load *known = load_at(dump, address);
    if (known) {
        if (!known->has_read_lines) {
            struct frame named = {0};
            generated_name_has_place(known->load.name, &named);
            dump_file_read_lines(&dump->file, &known->load, named.file, &known->lines);
        }
        known->has_read_lines = true;
        uint64_t offset = tagged(0, address.v) - known->load.start;
        size_t count = vec_bisect(line, &known->lines, line->offset <= offset);
        *out = (struct jit_place){.name = known->load.name};
        if (count)
            out->here = frame_of_line(&known->lines.items[count - 1]);
        if (known->lines.count)
            out->first = frame_of_line(known->lines.items);
    }
    leave(dump);
    return known != NULL;
}

struct bytes jit_dump_code_at(struct jit_dump *dump, elf_addr address)
{
    struct bytes code = {0};
    enter(dump);
    struct known_load *known = load_at(dump, address);
    if (known && !known->code.data)
        known->code = dump_file_read_code(&dump->file, &known->load);
    if (known && known->code.size) {
        uint64_t offset = tagged(0, address.v) - known->load.start;
        code = (struct bytes){known->code.data + offset, known->code.size - offset};
    }
    leave(dump);
    return code;
}

void jit_dump_ranges(struct jit_dump *dump, const char *name, elf_range_vec *out)
{
    enter(dump);
    vec_each (known, &dump->loads) {
        uint64_t start = tagged(known->epoch, known->load.start);
        if (!strcmp(known->load.name, name))
            vec_push(out, (struct elf_range){{start}, {start + known->load.size}});
    }
    leave(dump);
}

uint16_t jit_dump_machine(struct jit_dump *dump)
{
    enter(dump);
    uint16_t machine = dump->file.machine;
    leave(dump);
    return machine;
}

const char *jit_dump_health(struct jit_dump *dump, const char *object_name, bool has_map,
                            note_vec *notes)
{
    if (!dump->path)
        notes_add(notes, "no-jit-dump", object_name,
                  "put the dump that was written in a folder, and give that with --symfs", "%s",
                  dump->failure);
    else if (dump->is_too_big)
        notes_add(notes, "jit-dump-too-big", object_name, "profile a shorter run",
                  "%s lists too much code, so its end is not read and later names may be wrong",
                  dump->path);
    else if (dump->is_damaged || (dump->is_cut && !dump->options.is_live))
        notes_add(notes, "damaged-jit-dump", object_name,
                  "record again, and let the runtime exit normally",
                  "%s is cut short or damaged, so some code has no name, or that of older code",
                  dump->path);
    else if (dump->is_cut && !has_map)
        notes_add(notes, "jit-dump-behind", object_name,
                  "let it exit, or for names meanwhile have it write a perf map too, as with node "
                  "--perf-basic-prof",
                  "the runtime has not yet written its newest code to %s", dump->path);
    if (dump->lacks_clock)
        notes_add(
            notes, "jit-dump-clock", object_name,
            dump->options.shares_clock ? "have the runtime use CLOCK_MONOTONIC; for Java's agent, "
                                         "unset JITDUMP_USE_ARCH_TIMESTAMP"
                                       : "record with hotline, or with perf record -k mono",
            "the samples and %s have different clocks, so code at a reused address has no name",
            dump->path);
    return dump->path;
}

struct jit_dump *jit_dump_open(const struct jit_dump_options *options)
{
    struct jit_dump *dump = NEW(struct jit_dump, .options = *options, .file.fd = -1);
    vec_push(&dump->spans, (struct time_span){0, UINT64_MAX});
    const char *paths[] = {intern_printf("%s%s", options->root, options->path),
                           intern_printf("%s/%s", options->root, path_base_name(options->path)),
                           options->path};
    for (size_t i = 0; !dump->path && i < (*options->root ? COUNT_OF(paths) - options->is_live : 1);
         i++) {
        struct stat status;
        struct error *error = file_open_regular(paths[i], 0, &dump->file.fd, &status);
        dump->failure = dump->failure ?: error ? intern(error->message) : NULL;
        dump->path = error ? NULL : paths[i];
        dump->size = error ? 0 : (uint64_t)status.st_size;
        dump->is_cut = true;
        error_free(error);
    }
    return dump;
}

void jit_dump_free(struct jit_dump *dump)
{
    if (!dump)
        return;
    vec_each (known, &dump->loads)
        vec_free(&known->lines);
    map_each (page, &dump->pages)
        vec_free(&page->value);
    page_loads_free(&dump->pages);
    vec_free(&dump->loads);
    vec_free(&dump->spans);
    dump_file_close(&dump->file);
    free(dump);
}
