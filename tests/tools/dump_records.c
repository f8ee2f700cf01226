/* Shows the tests what the perf.data reader decodes, and drives the writer and the spool.
 *
 * dump_records FILE                   a line of JSON for each record
 * dump_records FILE count             only the numbers of records and samples
 * dump_records FILE write OUT LEVEL   passes the records through a writer
 * dump_records FILE spool OUT CAP     passes them through a spool, saving it while it grows */
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/crash.h"
#include "base/thread.h"
#include "capture/perfdata/reader.h"
#include "capture/perfdata/spool.h"
#include "capture/perfdata/writer.h"
#include "export/json/json.h"

static void check(struct error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        _Exit(1);
    }
}

static bool next(struct source *source, struct record *record)
{
    enum source_status status;
    while ((status = source->ops->next(source, record)) == SOURCE_IDLE)
        fflush(stdout);
    return status == SOURCE_RECORD;
}

static void add_words(struct json *json, const char *key, struct words words)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < words.count; i++)
        json_address(json, NULL, word_at(words.data, i));
    json_end_array(json);
}

static void add_hex(struct json *json, const char *key, struct bytes bytes)
{
    struct buf hex = {0};
    for (size_t i = 0; i < bytes.size; i++)
        buf_printf(&hex, "%02x", bytes.data[i]);
    json_string(json, key, buf_text(&hex));
    buf_free(&hex);
}

static void add_details(struct json *json, const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    const struct mmap_record *map = &record->mmap;
    if (record->kind == RECORD_SAMPLE) {
        json_address(json, "ip", sample->ip.v);
        json_uint(json, "period", sample->period);
        add_words(json, "chain", sample->chain);
        add_words(json, "branches", sample->branches);
        add_words(json, "regs", sample->regs);
        add_hex(json, "raw", sample->raw);
        add_hex(json, "stack", sample->stack);
        json_bool(json, "stack_is_full", sample->stack_is_full);
    } else if (record->kind == RECORD_MMAP) {
        json_string(json, "path", map->path);
        add_words(
            json, "place",
            (struct words){(uint8_t *)(uint64_t[]){map->start.v, map->length, map->offset}, 3});
        add_hex(json, "build_id", (struct bytes){map->build_id.bytes, map->build_id.size});
        json_bool(json, "executable", map->executable);
    } else if (record->kind == RECORD_COMM) {
        json_string(json, "name", record->comm.name);
        json_bool(json, "is_exec", record->comm.is_exec);
    } else if (record->kind == RECORD_LOST) {
        json_uint(json, "lost", record->lost);
    } else if (record->kind != RECORD_THROTTLE) {
        json_int(json, "parent", record->task.parent_pid);
        json_bool(json, "was_running", record->task.was_running);
    }
}

static void dump(struct source *source)
{
    static const char *const kinds[] = {"sample", "mmap", "comm",    "fork",
                                        "exit",   "lost", "throttle"};
    struct buf line = {0};
    for (struct record record; next(source, &record); buf_truncate(&line, 0)) {
        struct json json = {.out = &line};
        json_begin_object(&json, NULL);
        json_string(&json, "kind", record.kind < COUNT_OF(kinds) ? kinds[record.kind] : "other");
        json_string(&json, "event", source->info.events.items[record.event].name);
        json_uint(&json, "time", record.time);
        json_int(&json, "pid", record.pid);
        json_int(&json, "tid", record.tid);
        json_int(&json, "cpu", record.cpu);
        add_details(&json, &record);
        json_end_object(&json);
        fputs(buf_text(&line), stdout);
    }
    buf_free(&line);
}

static void count(struct source *source)
{
    uint64_t records = 0, samples = 0;
    for (struct record record; next(source, &record); records++)
        samples += record.kind == RECORD_SAMPLE;
    printf("%" PRIu64 " %" PRIu64 "\n", records, samples);
}

static void write_again(struct source *source, const char *path, int level)
{
    struct writer *writer;
    struct writer_options options = {.compression = level, .raw_stacks = true};
    check(writer_open(path, &source->info, &options, &writer));
    for (struct record record; next(source, &record) && writer_add(writer, &record);)
        continue;
    check(writer_close(writer, NULL));
}

struct saver {
    struct spool *spool;
    const char *path;
    atomic_bool is_last;
};

static void *keep_saving(void *argument)
{
    struct saver *saver = argument;
    for (bool was_last = false; !was_last;) {
        was_last = saver->is_last;
        check(spool_save(saver->spool, saver->path, NULL, &(struct shortfall){0}));
    }
    return NULL;
}

static void spool(struct source *source, const char *path, uint64_t cap)
{
    struct saver saver = {.spool = spool_new(&source->info, cap), .path = path};
    pthread_t thread = thread_start("saver", keep_saving, &saver);
    for (struct record record; next(source, &record);)
        spool_add(saver.spool, &record);
    saver.is_last = true;
    pthread_join(thread, NULL);
    spool_free(saver.spool);
}

int main(int argc, char **argv)
{
    struct source *source;
    crash_handlers_install();
    signal(SIGXFSZ, SIG_IGN);
    check(perfdata_open(argv[1], false, &source));
    if (argc == 2)
        dump(source);
    else if (!strcmp(argv[2], "count"))
        count(source);
    else if (!strcmp(argv[2], "write"))
        write_again(source, argv[3], (int)strtol(argv[4], NULL, 10));
    else
        spool(source, argv[3], strtoull(argv[4], NULL, 10));
    vec_each (note, &source->notes)
        fprintf(stderr, "%s\n", note->cause);
    source->ops->close(source);
    return 0;
}
