/* A whole recording, through the reader and the tracking of processes. */
#include "capture/perfdata/reader.h"
#include "harness.h"

/* A few compressed bytes can hold millions of honest records, which would read as a hang. */
enum { RECORDS_MAX = 20000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source *source;
    if (!succeeded(perfdata_open(input_as_file(data, size), false, &source)))
        return 0;
    struct buf header = {0};
    perfdata_describe(source, &header);
    require(!strchr(buf_text(&header), '\033'), "the header cannot act on a terminal");
    buf_free(&header);

    struct object_store *objects =
        object_store_new(&(struct symbol_options){.symfs = "/nonexistent"});
    struct batcher batcher;
    batcher_init(&batcher, source, objects);
    struct record record;
    for (int left = RECORDS_MAX; left && source->ops->next(source, &record) == SOURCE_RECORD;
         left--) {
        require(record.event < source->info.events.count, "a record is of a known event");
        batcher_add(&batcher, &record, NULL);
    }
    struct batch *batch = batcher_take(&batcher, true);
    if (batch)
        batch_free(batch);
    batcher_free(&batcher);
    object_store_free(objects);
    source->ops->close(source);
    return 0;
}
