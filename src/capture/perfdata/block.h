/* The memory that raw records lie in: a mapped file, or a buffer of piped or decompressed bytes.
 * A block lasts while someone holds it. One thread at a time. */
#pragma once

#include <sys/param.h>

#include "base/file.h"
#include "base/file_map.h"

struct block {
    uint8_t *data;
    size_t size;
    size_t holders;
    size_t *tally; /* of a buffer: the bytes in all buffers of its recording */

    struct file_map map;
    size_t resident_limit;
    /* So much more stays behind the oldest record in use, and then all after that stays too, unless
     * it is far too much. It spares mapping pages a second and third time. May be set at any time.
     */
    size_t kept_behind;
    size_t touched, touched_start, touched_end; /* since pages were last dropped */
};

/* Both return a block that is held once. */
struct block *block_new_buffer(size_t size, size_t *tally);
/* About `resident_limit` bytes of the file stay in memory, as long as users call block_touch(). */
MUST_CHECK struct error *block_map_file(int fd, size_t size, size_t resident_limit,
                                        struct block **out);

static inline struct block *block_hold(struct block *block)
{
    block->holders++;
    return block;
}

/* Accepts NULL. */
void block_release(struct block *block);

/* Pages that are dropped stay valid: they are read in again if they are needed. */
void block_drop_pages(struct block *block);

/* Says that `bytes`, which lie in the block, are being read. */
static inline void block_touch(struct block *block, struct bytes bytes)
{
    if (!block->resident_limit)
        return;
    if (block->touched >= block->resident_limit)
        block_drop_pages(block);
    size_t start = (size_t)(bytes.data - block->data);
    block->touched += bytes.size;
    block->touched_start = MIN(block->touched_start, start);
    block->touched_end = MAX(block->touched_end, start + bytes.size);
}
