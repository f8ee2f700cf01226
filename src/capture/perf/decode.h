/* From the bytes of perf records, as a ring or a recording holds them, to struct record.
 * A decoder belongs to one thread. `raw` is always one whole record, header included, at any
 * alignment, and nothing in it is trusted. */
#pragma once

#include "capture/record.h"

struct decoder;

/* With `swap`, records are in the other byte order. Attrs and ids are always in ours. */
struct decoder *decoder_new(bool swap);
void decoder_free(struct decoder *decoder);

/* Events are numbered from 0 in the order in which they are added. */
uint32_t decoder_add_event(struct decoder *decoder, const struct perf_event_attr *attr);
/* Records with this PERF_SAMPLE_IDENTIFIER or PERF_SAMPLE_ID are that event's. One event alone
 * needs no ids. */
void decoder_add_id(struct decoder *decoder, uint32_t event, uint64_t id);
/* Says that `count` events from `leader` on are a group, which can change their samples' layout. */
void decoder_add_group(struct decoder *decoder, uint32_t leader, uint32_t count);

/* A record's time, or 0 if it has none. Much cheaper than decoding it. */
uint64_t decoder_time(const struct decoder *decoder, struct bytes raw);

enum decoded {
    DECODED_RECORD,
    DECODED_NOTHING, /* a type that we have no use for, or counters that did not rise */
    DECODED_DAMAGED, /* cut short, or of an unknown event */
};

/* Give it records in time order. The result points into `raw` and into the decoder, until the next
 * call. A sample's stack bytes are not touched. */
enum decoded decoder_decode(struct decoder *decoder, struct bytes raw, struct record *out);

/* A sample that reads a group of counters (PERF_SAMPLE_READ) stands for one sample of each member
 * that rose. decoder_decode() gives the first, and this the rest, while `raw` is still there. */
bool decoder_next_member(struct decoder *decoder, struct record *out);

/* The user's part of earlier samples' chains, which the kernel may deliver late. */
struct deferred_chain {
    uint64_t cookie;
    pid_t tid;
    struct words chain;
};

/* For a record of type TYPE_CALLCHAIN_DEFERRED; false if it is damaged. */
bool decoder_decode_deferred(struct decoder *decoder, struct bytes raw, struct deferred_chain *out);
