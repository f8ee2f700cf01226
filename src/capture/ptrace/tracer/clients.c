/* The tracer's side of the protocol. It never waits for hotline, which may be stopped or stuck. */
#include <errno.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/ptrace/tracer/tracer.h"

#define FLUSH_NS (50 * NS_PER_MS)
/* A hold ends after the first of these if hotline is stopped, and else after the second. */
#define HOLD_LOOK_NS (10 * NS_PER_MS)
#define HOLD_MAX_NS NS_PER_SECOND

enum { FLUSH_BYTES = 128 << 10, UNSENT_BYTES_MAX = 64 << 20 };

void clients_write(struct tracer *tracer, enum tracer_client number)
{
    struct traced_client *client = &tracer->clients[number];
    struct buf *unsent = &client->unsent;
    if (!unsent->length)
        return;
    ssize_t sent = send(client->fd, unsent->data + client->sent, unsent->length - client->sent,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    client->sent = sent >= 0         ? client->sent + (size_t)sent
                   : errno == EAGAIN ? client->sent
                                     : unsent->length;
    size_t left = unsent->length - client->sent;
    if (left < client->sent) {
        memmove(unsent->data, unsent->data + client->sent, left);
        buf_truncate(unsent, left);
        client->sent = 0;
    }
    client->is_flushing = left;
}

static void put(struct tracer *tracer, enum tracer_client number, struct tracer_report report,
                const struct bytes parts[PART_COUNT])
{
    struct traced_client *client = &tracer->clients[number];
    bool is_needed = report.kind != REPORT_RECORD && report.kind != REPORT_TIME;
    if (!is_needed && client->unsent.length - client->sent > UNSENT_BYTES_MAX)
        return;
    for (size_t i = 0; parts && i < PART_COUNT; i++)
        report.sizes[i] = (uint32_t)parts[i].size;
    buf_add(&client->unsent, &report, sizeof report);
    for (size_t i = 0; parts && i < PART_COUNT; i++) {
        if (parts[i].size)
            buf_add(&client->unsent, parts[i].data, parts[i].size);
        buf_repeat(&client->unsent, 0, -parts[i].size % 8);
    }
    tracer->has_reported |= report.kind == REPORT_RECORD;
    if (is_needed || (!client->is_flushing && client->unsent.length >= FLUSH_BYTES))
        clients_write(tracer, number);
}

static struct bytes bytes_of_text(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text) + 1};
}

static void put_record(struct tracer *tracer, enum tracer_client client,
                       struct tracer_report report, struct bytes thread)
{
    const struct record *record = &report.record;
    const struct sample_record *sample = &record->sample;
    struct bytes parts[PART_COUNT] = {[PART_THREAD] = thread};
    if (record->kind == RECORD_MMAP || record->kind == RECORD_COMM)
        parts[PART_TEXT] =
            bytes_of_text(record->kind == RECORD_MMAP ? record->mmap.path : record->comm.name);
    if (record->kind == RECORD_COMMAND_LINE)
        parts[PART_TEXT] = bytes_of_text(record->command_line);
    if (record->kind == RECORD_SAMPLE) {
        parts[PART_CHAIN] = (struct bytes){sample->chain.data, 8 * sample->chain.count};
        parts[PART_REGISTERS] = (struct bytes){sample->regs.data, 8 * sample->regs.count};
        parts[PART_STACK] = sample->stack;
    }
    report.kind = REPORT_RECORD;
    report.record.time = tracer->now;
    report.record.cpumode = PERF_RECORD_MISC_USER;
    put(tracer, client, report, parts);
}

void clients_report(struct tracer *tracer, enum tracer_client client, struct tracer_report report,
                    struct bytes thread)
{
    if (tracer->clients[client].has_joined)
        put_record(tracer, client, report, thread);
}

void clients_tell(struct tracer *tracer, struct record record)
{
    record.cpu = -1;
    for (enum tracer_client client = 0; client < CLIENT_COUNT; client++)
        clients_report(tracer, client, (struct tracer_report){.record = record}, (struct bytes){0});
}

void clients_warn(struct tracer *tracer, const char *format, ...)
{
    AUTO_FREE struct buf text = {0};
    buf_add_arguments(&text, format);
    put(tracer, CLIENT_PROBER, (struct tracer_report){.kind = REPORT_WARNING},
        (struct bytes[PART_COUNT]){[PART_TEXT] = bytes_of_text(text.data)});
}

bool clients_can_hold(const struct tracer *tracer, enum tracer_client client)
{
    return tracer->clients[client].has_joined && !tracer->clients[client].is_away;
}

void clients_hold(struct tracer *tracer, enum tracer_client client, pid_t tid,
                  struct traced_thread *thread)
{
    thread->hold = ++tracer->hold_count;
    vec_push(&tracer->holds, {thread->hold, tracer->now, client, tid});
    put(tracer, client, (struct tracer_report){REPORT_HELD, .hold = thread->hold}, NULL);
    /* Or else we would hear of this stop again and again. */
    waitid(P_PID, (id_t)tid, &(siginfo_t){0}, WSTOPPED | WNOHANG);
}

/* Ends a client's holds up to `last`. */
static void end_holds(struct tracer *tracer, enum tracer_client client, uint64_t last)
{
    for (size_t i = 0; i < tracer->holds.count && tracer->holds.items[i].number <= last; i++) {
        struct thread_hold hold = tracer->holds.items[i];
        if (hold.client != client)
            continue;
        vec_remove(&tracer->holds, i);
        i--;
        struct traced_thread *thread = traced_threads_find(&tracer->threads, hold.tid);
        if (thread && thread->hold == hold.number)
            threads_resume(tracer, hold.tid, thread, 0);
    }
}

static void give_up_holds(struct tracer *tracer, enum tracer_client client)
{
    tracer->birth.page->given_up[client] = tracer->hold_count;
    end_holds(tracer, client, UINT64_MAX);
}

static void answer(struct tracer *tracer, enum tracer_client client, int code, pid_t tid)
{
    put(tracer, client,
        (struct tracer_report){REPORT_ANSWER, .answer = ++tracer->clients[client].answers,
                               .code = code, .tid = tid},
        NULL);
}

static void describe_target(struct tracer *tracer, enum tracer_client client)
{
    struct scope traced = {0};
    struct snapshot snapshot = {0};
    map_each (slot, &tracer->threads)
        if (!pids_contain(&traced.pids, slot->value.pid)) {
            vec_push(&traced.pids, slot->value.pid);
            threads_read_mappings(tracer, slot->value.pid, slot->key);
        }
    if (traced.pids.count)
        snapshot_add_scope(&snapshot, &traced);
    for (struct record record; snapshot_next(&snapshot, &record);)
        put_record(tracer, client, (struct tracer_report){.record = record}, (struct bytes){0});
    scope_free(&traced);
}

static void join(struct tracer *tracer, enum tracer_client number, struct tracer_join request)
{
    struct traced_client *client = &tracer->clients[number];
    pid_t tid = tracer->command;
    int code =
        tracer->command_has_ended || tracer->is_ending ? ESRCH : threads_attach(tracer, &tid);
    vec_free(&tracer->adopted);
    tracer->before_exec = request.before_exec;
    if (!code && !request.before_exec)
        describe_target(tracer, number);
    client->has_joined = !code;
    client->join = request;
    answer(tracer, number, code, tid);
}

static void leave(struct tracer *tracer, enum tracer_client client)
{
    tracer->clients[client].has_joined = false;
    if (client == CLIENT_PROBER)
        breakpoints_remove_all(tracer);
    give_up_holds(tracer, client);
    put(tracer, client, (struct tracer_report){.kind = REPORT_END}, NULL);
}

void clients_dismiss(struct tracer *tracer)
{
    for (enum tracer_client client = 0; client < CLIENT_COUNT; client++)
        leave(tracer, client);
}

static void obey(struct tracer *tracer, enum tracer_client client,
                 const struct tracer_request *request)
{
    switch (request->kind) {
    case TRACER_ADOPT:
        vec_push(&tracer->adopted, request->pid);
        break;
    case TRACER_JOIN:
        join(tracer, client, request->join);
        break;
    case TRACER_LEAVE:
        leave(tracer, client);
        break;
    case TRACER_SITE:
        if (tracer->clients[client].has_joined)
            breakpoints_add(tracer, request->site);
        break;
    case TRACER_MODE:
        breakpoints_set_mode(tracer, request->trap, request->mode);
        break;
    case TRACER_REGISTERS:
        tracer->registers = request->registers;
        break;
    case TRACER_SYNC:
        answer(tracer, client, 0, 0);
        break;
    case TRACER_QUEUED:
        tracer->reports_queued = true;
        break;
    case TRACER_INSPECT:
        sampling_ask_for_inspection(tracer, request->pid);
        break;
    case TRACER_RETURN:
        timing_watch_return(tracer, request->watcher, request->watch);
        break;
    case TRACER_RESUME:
        end_holds(tracer, client, request->hold);
        break;
    }
}

/* Each request is sent whole, so it is never read in part. */
void clients_read(struct tracer *tracer, enum tracer_client number)
{
    struct traced_client *client = &tracer->clients[number];
    struct tracer_request requests[32];
    ssize_t got = recv(client->fd, requests, sizeof requests, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        close(client->fd);
        client->fd = -1;
        leave(tracer, number);
    }
    if (client->is_away)
        breakpoints_report_losses(tracer);
    client->is_away = false;
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *requests; i++)
        obey(tracer, number, &requests[i]);
}

static bool is_stopped(pid_t pid)
{
    struct task_status status;
    return procfs_status(pid, pid, &status) && strchr("Tt", status.state);
}

static uint64_t tend_holds(struct tracer *tracer)
{
    if (!tracer->holds.count)
        return UINT64_MAX;
    struct thread_hold oldest = tracer->holds.items[0];
    uint64_t waited = tracer->now - oldest.since;
    if (waited >= HOLD_MAX_NS || (waited >= HOLD_LOOK_NS && is_stopped(tracer->birth.hotline))) {
        tracer->clients[oldest.client].is_away = true;
        give_up_holds(tracer, oldest.client);
    }
    return tracer->now + HOLD_LOOK_NS;
}

uint64_t clients_tend(struct tracer *tracer)
{
    uint64_t due = tend_holds(tracer);
    if (tracer->has_reported && tracer->now >= tracer->next_flush) {
        uint64_t interval = tracer->interval;
        struct tracer_report report = {
            REPORT_TIME, .time = tracer->now,
            .frequency = interval ? MAX((NS_PER_SECOND + interval / 2) / interval, 1) : 0};
        if (tracer->clients[CLIENT_SAMPLER].has_joined)
            put(tracer, CLIENT_SAMPLER, report, NULL);
        for (enum tracer_client client = 0; client < CLIENT_COUNT; client++)
            clients_write(tracer, client);
        tracer->has_reported = false;
        tracer->next_flush = tracer->now + FLUSH_NS;
    }
    return tracer->has_reported ? MIN(due, tracer->next_flush) : due;
}
