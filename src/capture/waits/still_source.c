/* The live source for a target that may be neither sampled nor traced, but whose elapsed time can
 * still be observed. It gives what is there at the start, and then only the time. */
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/thread.h"
#include "capture/samplers.h"
#include "capture/target/snapshot.h"

enum { ROUND_MS = 100 };

struct still_source {
    struct source source;
    struct snapshot snapshot;
    int stop_fd;
};

static enum source_status still_next(struct source *source, struct record *out)
{
    struct still_source *self = (struct still_source *)source;
    if (snapshot_next(&self->snapshot, out))
        return SOURCE_RECORD;
    bool is_stopped = poll(&(struct pollfd){self->stop_fd, POLLIN, 0}, 1, ROUND_MS) > 0;
    out->time = clock_now();
    return is_stopped ? SOURCE_END : SOURCE_IDLE;
}

static void still_stop(struct source *source)
{
    wakeup_signal(((struct still_source *)source)->stop_fd);
}

static struct source_progress still_progress(struct source *source)
{
    (void)source;
    return (struct source_progress){0};
}

static void still_close(struct source *source)
{
    struct still_source *self = (struct still_source *)source;
    snapshot_free(&self->snapshot);
    close(self->stop_fd);
    source_free_fields(source);
    free(self);
}

struct source *still_source_open(struct target *target)
{
    static const struct source_ops ops = {
        .next = still_next, .stop = still_stop, .progress = still_progress, .close = still_close};
    struct still_source *self =
        NEW(struct still_source, .source = {.ops = &ops, .info.sampler = intern("proc")},
            .snapshot.time = clock_now(), .stop_fd = wakeup_open());
    vec_push(&self->source.info.events,
             {intern("dummy"), {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}});
    if (!target_is_waiting(target))
        snapshot_add_scope(&self->snapshot, target_scope(target));
    return &self->source;
}
