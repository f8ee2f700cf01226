#include "capture/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr *attr, int tid, int cpu)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr perf_dummy_attr(void)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(struct perf_event_attr),
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

int ring_open(struct ring *ring, uint32_t cpu, size_t size, size_t wakeup_bytes)
{
    struct perf_event_attr owner = perf_dummy_attr();
    owner.disabled = owner.watermark = 1;
    owner.wakeup_watermark = (uint32_t)wakeup_bytes;
    int fd = perf_event_open(&owner, getpid(), (int)cpu);
    if (fd < 0)
        return errno;
    size_t page = (size_t)getpagesize();
    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int code = errno == EPERM ? ENOMEM : errno;
        close(fd);
        return code;
    }
    *ring = (struct ring){
        .fd = fd, .cpu = cpu, .control = (void *)memory, .data = memory + page, .size = size};
    return 0;
}

void ring_close(struct ring *ring)
{
    munmap(ring->control, (size_t)getpagesize() + ring->size);
    close(ring->fd);
    buf_free(&ring->joined);
}

void ring_refresh(struct ring *ring)
{
    ring->earlier_head = ring->head;
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    ring->was_nearly_full |= ring->head - ring->refreshed_tail + UINT16_MAX >= ring->size;
    ring->refreshed_tail = ring->tail;
}

struct bytes ring_peek(struct ring *ring)
{
    uint64_t waiting = ring->head - ring->tail;
    if (!waiting)
        return (struct bytes){0};
    /* Records are aligned to 8, so a header never wraps. */
    struct perf_event_header header;
    size_t at = ring->tail & (ring->size - 1);
    memcpy(&header, ring->data + at, sizeof header);
    if (header.size < sizeof header || header.size % 8 || header.size > MIN(waiting, ring->size)) {
        ring_consume(ring, waiting);
        return (struct bytes){0};
    }
    size_t until_end = ring->size - at;
    if (header.size <= until_end)
        return (struct bytes){ring->data + at, header.size};
    buf_truncate(&ring->joined, 0);
    buf_add(&ring->joined, ring->data + at, until_end);
    buf_add(&ring->joined, ring->data, header.size - until_end);
    return (struct bytes){(const uint8_t *)ring->joined.data, header.size};
}

void ring_consume(struct ring *ring, size_t size)
{
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
