#include "capture/perfdata/block.h"

#include <sys/mman.h>

/* A fault maps its neighbours too. This much covers them, and is a multiple of any page size. */
enum { FAULT_REACH = 256 << 10 };
/* Samples are unwound up to this far behind the reader, which brings dropped pages back. */
enum { USE_LAG = 96 << 20, KEPT_AHEAD_MAX = 32 << 20 };

struct block *block_new_buffer(size_t size, size_t *tally)
{
    struct block *block =
        NEW(struct block, .data = xmalloc(size), .size = size, .holders = 1, .tally = tally);
    *tally += size;
    return block;
}

struct error *block_map_file(int fd, size_t size, size_t resident_limit, struct block **out)
{
    struct file_map map;
    struct error *error = file_map_open(&map, fd, size);
    if (error)
        return error;
    *out = xmalloc(sizeof **out);
    **out = (struct block){.data = map.data,
                           .size = size,
                           .holders = 1,
                           .map = map,
                           .resident_limit = resident_limit,
                           .touched_start = size};
    return NULL;
}

void block_release(struct block *block)
{
    if (!block || --block->holders)
        return;
    if (block->tally) {
        *block->tally -= block->size;
        free(block->data);
    }
    file_map_close(&block->map);
    free(block);
}

void block_drop_pages(struct block *block)
{
    size_t start = block->touched_start / FAULT_REACH * FAULT_REACH;
    size_t end = MIN(block->touched_end + FAULT_REACH, block->size);
    if (block->kept_behind && end <= start + KEPT_AHEAD_MAX)
        end = start - MIN(start, block->kept_behind);
    start -= MIN(start, USE_LAG);
    if (start < end)
        madvise(block->data + start, end - start, MADV_DONTNEED);
    block->touched = block->touched_end = 0;
    block->touched_start = block->size;
}
