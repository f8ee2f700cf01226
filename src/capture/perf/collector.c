#include "capture/perf/collector.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/perf/counter.h"
#include "capture/perf/mapping_alert.h"
#include "capture/refusal.h"

/* With these in every event, and ID and STREAM_ID in none, a record's id and time are at fixed
 * places: words 1 and 4 of a sample, and the last and third last of anything else. */
#define COMMON_FIELDS                                                                              \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
enum { RECORD_WORDS_MIN = 5, ALL_RINGS_MAX = 256 << 20 };

/* The oldest record of a ring. */
struct front {
    struct ring *ring;
    struct bytes raw;
    uint64_t time, id;
};

MAP_DEFINE(counter_map, uint64_t, struct counter *);

struct collector {
    const struct scope *scope;
    ring_vec rings;
    pollfd_vec polled; /* the rings, the alert's, then the caller's */
    struct mapping_alert alert;
    VEC(struct counter *) counters;
    struct counter_map by_id;
    VEC(struct front) fronts; /* a heap, oldest first */
    bool is_lending;          /* the first front is in the caller's hands */
    bool allows_swaps;
    uint64_t round_end, last_time;
};

size_t collector_ring_limit(void)
{
    return ALL_RINGS_MAX / (size_t)get_nprocs();
}

/* A user has perf_event_mlock_kb for each CPU, and then RLIMIT_MEMLOCK. We take half of the latter,
 * which leaves room for a second collector. */
static size_t ring_allowance(size_t cpus)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    size_t most = collector_ring_limit();
    if (geteuid() == 0 || locked.rlim_cur == RLIM_INFINITY)
        return most;
    size_t granted = (size_t)file_read_number("/proc/sys/kernel/perf_event_mlock_kb", 516) << 10;
    return MIN(most, granted + locked.rlim_cur / 2 / cpus);
}

static void close_rings(struct collector *collector)
{
    vec_each (ring, &collector->rings)
        ring_close(ring);
    vec_free(&collector->rings);
}

static int open_rings(struct collector *collector, const u32_vec *cpus, size_t size)
{
    for (size_t i = 0; i < cpus->count; i++) {
        struct ring ring;
        int code = ring_open(&ring, cpus->items[i], size, size / 4);
        if (code) {
            close_rings(collector);
            return code;
        }
        vec_push(&collector->rings, ring);
    }
    return 0;
}

struct error *collector_open(const struct scope *scope, size_t ring_bytes, size_t least_bytes,
                             struct collector **out)
{
    u32_vec cpus = {0};
    cpus_list_online(&cpus);
    size_t size = (size_t)getpagesize(), allowance = ring_allowance(cpus.count);
    while (size < least_bytes || (size < ring_bytes && 2 * size <= allowance))
        size *= 2;

    struct collector *collector = xcalloc(1, sizeof *collector);
    collector->scope = scope;
    int code;
    while ((code = open_rings(collector, &cpus, size)) == ENOMEM &&
           size / 2 >= MAX(least_bytes, (size_t)getpagesize()))
        size /= 2;
    vec_free(&cpus);
    if (code) {
        collector_close(collector);
        return perf_explain_ring(code, scope);
    }
    collector_list_rings(collector, &collector->polled);
    vec_push(&collector->polled, (struct pollfd){.events = POLLIN});
    *out = collector;
    return NULL;
}

void collector_close(struct collector *collector)
{
    while (collector->counters.count)
        collector_remove(collector, vec_last(&collector->counters));
    mapping_alert_close(&collector->alert);
    close_rings(collector);
    vec_free(&collector->polled);
    vec_free(&collector->counters);
    vec_free(&collector->fronts);
    counter_map_free(&collector->by_id);
    free(collector);
}

void collector_wake_on_mappings(struct collector *collector)
{
    mapping_alert_open(&collector->alert, collector->scope, &collector->rings);
    vec_each (ring, &collector->alert.rings) {
        vec_last(&collector->polled).fd = ring->fd;
        vec_push(&collector->polled, (struct pollfd){.events = POLLIN});
    }
}

void collector_allow_swaps(struct collector *collector)
{
    collector->allows_swaps = true;
}

size_t collector_ring_bytes(const struct collector *collector)
{
    return collector->rings.items[0].size;
}

bool collector_may_have_overflowed(const struct collector *collector)
{
    vec_each (ring, &collector->rings)
        if (ring->was_nearly_full)
            return true;
    return false;
}

struct error *collector_add(struct collector *collector, struct perf_event_attr *attr, uint32_t tag,
                            struct counter **out)
{
    return collector_add_variants(collector, attr, &(struct event_variants){0}, tag, out);
}

struct error *collector_add_variants(struct collector *collector, struct perf_event_attr *attr,
                                     const struct event_variants *variants, uint32_t tag,
                                     struct counter **out)
{
    return collector_add_to_thread(collector, attr, variants, tag, 0, out);
}

static struct error *add_counter(struct collector *collector, const struct scope *scope,
                                 struct perf_event_attr *attr,
                                 const struct event_variants *variants, uint32_t tag, pid_t tid,
                                 struct counter **out)
{
    attr->size = sizeof *attr;
    attr->sample_type |= COMMON_FIELDS;
    attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_READ);
    attr->sample_id_all = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->mmap;

    struct counter *counter = xcalloc(1, sizeof *counter);
    *counter =
        (struct counter){.attr = *attr, .variants = *variants, .tag = tag, .only_thread = tid};
    counter->needs_anchors = attr->type == PERF_TYPE_TRACEPOINT && !collector->allows_swaps;
    vec_push(&collector->counters, counter);
    int code = counter_open(counter, scope, &collector->rings);
    if (code) {
        collector_remove(collector, counter);
        return perf_explain(code, scope, !attr->exclude_kernel);
    }
    vec_each (descriptor, &counter->descriptors)
        *counter_map_insert(&collector->by_id, descriptor->id, NULL) = counter;
    *out = counter;
    return NULL;
}

struct error *collector_add_to_thread(struct collector *collector, struct perf_event_attr *attr,
                                      const struct event_variants *variants, uint32_t tag,
                                      pid_t tid, struct counter **out)
{
    return add_counter(collector, collector->scope, attr, variants, tag, tid, out);
}

struct error *collector_add_within(struct collector *collector, const struct scope *scope,
                                   struct perf_event_attr *attr, uint32_t tag, struct counter **out)
{
    return add_counter(collector, scope, attr, &(struct event_variants){0}, tag, 0, out);
}

void collector_remove(struct collector *collector, struct counter *counter)
{
    for (size_t i = collector->counters.count; i-- > 0;)
        if (collector->counters.items[i] == counter)
            vec_remove(&collector->counters, i);
    vec_each (descriptor, &counter->descriptors)
        counter_map_remove(&collector->by_id, descriptor->id);
    counter_close(counter);
    free(counter);
}

/* Reads the ring's oldest record into `front`. False if it has none for this round. */
static bool load_front(struct front *front, uint64_t round_end)
{
    while ((front->raw = ring_peek(front->ring)).size) {
        size_t words = front->raw.size / 8;
        if (words >= RECORD_WORDS_MIN) {
            struct perf_event_header header;
            memcpy(&header, front->raw.data, sizeof header);
            bool is_sample = header.type == PERF_RECORD_SAMPLE;
            front->id = word_at(front->raw.data, is_sample ? 1 : words - 1);
            front->time = word_at(front->raw.data, is_sample ? 4 : words - 3);
            /* A time namespace shifts our clock but not the records', so none waits twice. */
            return front->time <= round_end || front->ring->tail < front->ring->earlier_head;
        }
        ring_consume(front->ring, front->raw.size);
    }
    return false;
}

static void sift_down(struct collector *collector, size_t at)
{
    struct front *heap = collector->fronts.items;
    for (size_t child; (child = 2 * at + 1) < collector->fronts.count; at = child) {
        if (child + 1 < collector->fronts.count && heap[child + 1].time < heap[child].time)
            child++;
        if (heap[at].time <= heap[child].time)
            return;
        struct front moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static void take_back(struct collector *collector)
{
    if (!collector->is_lending)
        return;
    collector->is_lending = false;
    struct front *first = collector->fronts.items;
    ring_consume(first->ring, first->raw.size);
    if (!load_front(first, collector->round_end))
        *first = collector->fronts.items[--collector->fronts.count];
    sift_down(collector, 0);
}

void collector_sleep(struct collector *collector, int wake_fd, int timeout_ms)
{
    vec_last(&collector->polled).fd = wake_fd;
    poll(collector->polled.items, collector->polled.count, timeout_ms);
    mapping_alert_clear(&collector->alert);
}

void collector_list_rings(const struct collector *collector, pollfd_vec *out)
{
    vec_each (ring, &collector->rings)
        vec_push(out, (struct pollfd){.fd = ring->fd, .events = POLLIN});
}

uint64_t collector_round_end(const struct collector *collector)
{
    return collector->round_end;
}

void collector_start_round(struct collector *collector)
{
    take_back(collector);
    /* The clock is read before the rings. Whatever caused a record of this round, such as the mmap
     * before a sample on another CPU, was therefore written in time to be seen too. */
    collector->round_end = clock_now();
    collector->fronts.count = 0;
    vec_each (ring, &collector->rings) {
        ring_refresh(ring);
        struct front front = {.ring = ring};
        if (load_front(&front, collector->round_end))
            vec_push(&collector->fronts, front);
    }
    for (size_t i = collector->fronts.count / 2; i-- > 0;)
        sift_down(collector, i);
}

static bool is_repeat(struct counter *counter, const struct front *front, pid_t tid)
{
    if (!counter->may_repeat)
        return false;
    bool is_new;
    uint64_t *id =
        seat_map_insert(&counter->believed, (struct seat){tid, front->ring->cpu}, &is_new);
    if (is_new)
        *id = front->id;
    return *id != front->id;
}

static void forget_thread(struct collector *collector, pid_t tid)
{
    vec_each (counter, &collector->counters)
        for (size_t i = 0; (*counter)->believed.count && i < collector->rings.count; i++)
            seat_map_remove(&(*counter)->believed,
                            (struct seat){tid, collector->rings.items[i].cpu});
}

/* Another CPU has written it, and unwinding would miss the cache once for each frame in turn. */
__attribute__((always_inline)) static inline void prefetch_stack(const struct sample_record *sample)
{
    enum { LINE_BYTES = 64, USUAL_BYTES = 6 << 10 };
    for (size_t at = 0; at < MIN(sample->stack.size, USUAL_BYTES); at += LINE_BYTES)
        __builtin_prefetch(sample->stack.data + at, 0, 2);
}

bool collector_next(struct collector *collector, struct record *out)
{
    for (take_back(collector); collector->fronts.count; take_back(collector)) {
        collector->is_lending = true;
        const struct front *front = collector->fronts.items;
        struct counter **counter = counter_map_find(&collector->by_id, front->id);
        if (!counter || decoder_decode((*counter)->decoder, front->raw, out) != DECODED_RECORD)
            continue;
        if (out->kind == RECORD_SAMPLE && is_repeat(*counter, front, out->tid))
            continue;
        if (out->kind == RECORD_EXIT)
            forget_thread(collector, out->tid);
        if (out->kind == RECORD_SAMPLE)
            prefetch_stack(&out->sample);
        out->event = (*counter)->tag;
        /* An interrupt can slip its record in ahead of one that was stamped just before. */
        out->time = collector->last_time = MAX(collector->last_time, front->time);
        return true;
    }
    return false;
}
