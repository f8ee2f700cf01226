#include "capture/perf/counter.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/perfdata/format.h"

enum {
    ATTACH_PASSES = 6, /* a target that never stops starting threads must not hold us for ever */
    SPARE_DESCRIPTORS = 12,
};

struct opening {
    struct counter *counter;
    const struct scope *scope;
    const ring_vec *rings;
    rlim_t descriptor_limit;
};

static struct perf_event_attr tracking_only(struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.config1 = attr.config2 = attr.sample_period = attr.branch_sample_type = 0;
    attr.freq = attr.precise_ip = attr.bp_type = 0;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    return attr;
}

static int open_one(const struct opening *opening, struct perf_event_attr attr, pid_t tid,
                    const struct ring *ring)
{
    struct counter *counter = opening->counter;
    int fd = perf_event_open(&attr, tid, (int)ring->cpu);
    if (fd < 0 && errno == EINVAL && attr.read_format) {
        attr.read_format = 0; /* before Linux 6.0 */
        fd = perf_event_open(&attr, tid, (int)ring->cpu);
        if (fd >= 0)
            counter->attr.read_format = 0;
    }
    if (fd < 0)
        return errno;
    struct descriptor *added = vec_push(&counter->descriptors, (struct descriptor){.fd = fd});
    if ((rlim_t)fd + SPARE_DESCRIPTORS >= opening->descriptor_limit)
        return EMFILE;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) || ioctl(fd, PERF_EVENT_IOC_ID, &added->id))
        return errno;
    return 0;
}

/* The kernel switches between related tasks by swapping their inherited events. A uprobe follows
 * the task that an event was made for, so one task's exit could take the trap out of another
 * process. An inherited event that samples its counts forbids the swap. Before Linux 6.12 there is
 * none, and one that is not inherited protects the thread and its own children. */
static void open_anchor(struct counter *counter, pid_t tid)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ,
                                   .inherit = 1,
                                   .disabled = 1,
                                   .exclude_kernel = 1};
    int fd = perf_event_open(&attr, tid, -1);
    attr.inherit = 0;
    if (fd >= 0 || (fd = perf_event_open(&attr, tid, -1)) >= 0)
        vec_push(&counter->anchors, fd);
}

/* Thread -1 is every thread. */
static int open_thread(const struct opening *opening, pid_t pid, pid_t tid)
{
    const struct scope *scope = opening->scope;
    bool is_wanted = scope_has_thread(scope, pid, tid);
    bool is_alone = is_wanted && scope->tids.count && !pids_contain(&scope->pids, pid);
    if (opening->counter->needs_anchors && is_wanted && tid != -1 && !is_alone)
        open_anchor(opening->counter, tid);
    for (size_t i = 0; i < opening->rings->count; i++) {
        const struct ring *ring = &opening->rings->items[i];
        struct perf_event_attr attr = opening->counter->attr;
        attr.inherit = tid != -1 && !is_alone;
        bool is_sampled = is_wanted && scope_has_cpu(scope, ring->cpu) &&
                          variants_select(&opening->counter->variants, ring->cpu, &attr);
        if (!is_sampled && !attr.mmap)
            continue;
        int code = open_one(opening, is_sampled ? attr : tracking_only(attr), tid, ring);
        if (code == ESRCH)
            break;
        if (code)
            return code;
    }
    return 0;
}

/* A thread that we have not reached yet may start another, which inherits nothing. So we look
 * again until there is no one new. */
static int open_threads(const struct opening *opening)
{
    AUTO_FREE struct index_map reached = {0};
    AUTO_FREE pid_vec pids = {0}, tids = {0};
    int code = 0;
    for (int pass = 0; !code && pass < ATTACH_PASSES; pass++) {
        size_t before = reached.count;
        pids.count = 0;
        scope_list_processes(opening->scope, &pids);
        vec_each (pid, &pids) {
            tids.count = 0;
            procfs_list_threads(*pid, &tids);
            for (size_t i = 0; !code && i < tids.count; i++) {
                bool is_new;
                index_map_insert(&reached, tids.items[i], &is_new);
                if (is_new)
                    code = open_thread(opening, *pid, tids.items[i]);
            }
        }
        if (reached.count == before)
            break;
        opening->counter->may_repeat = pass > 0;
    }
    return code;
}

int counter_open(struct counter *counter, const struct scope *scope, const ring_vec *rings)
{
    struct rlimit files = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    struct opening opening = {counter, scope, rings, files.rlim_cur};
    counter->attr.read_format = READ_FORMAT_LOST;
    pid_t thread = counter->only_thread ?: scope_is_system_wide(scope) ? -1 : 0;
    int code = thread ? open_thread(&opening, -1, thread) : open_threads(&opening);
    counter->decoder = decoder_new(false);
    decoder_add_event(counter->decoder, &counter->attr);
    return code || counter->descriptors.count ? code : ESRCH;
}

void counter_close(struct counter *counter)
{
    vec_each (descriptor, &counter->descriptors)
        close(descriptor->fd);
    vec_free(&counter->descriptors);
    vec_each (anchor, &counter->anchors)
        close(*anchor);
    vec_free(&counter->anchors);
    seat_map_free(&counter->believed);
    decoder_free(counter->decoder);
}

void counter_set_enabled(struct counter *counter, bool enabled)
{
    vec_each (descriptor, &counter->descriptors)
        ioctl(descriptor->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

size_t counter_descriptors(const struct counter *counter)
{
    return counter->descriptors.count;
}

static uint64_t sum_field(const struct counter *counter, size_t field)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < counter->descriptors.count; i++) {
        uint64_t fields[2] = {0};
        if (read(counter->descriptors.items[i].fd, fields, sizeof fields) > 0)
            sum += fields[field];
    }
    return sum;
}

uint64_t counter_total(const struct counter *counter)
{
    return sum_field(counter, 0);
}

uint64_t counter_lost(const struct counter *counter)
{
    return sum_field(counter, 1);
}
