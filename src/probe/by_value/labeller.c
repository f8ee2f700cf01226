#include "probe/by_value/labeller.h"

#include "base/clock.h"
#include "base/thread.h"
#include "capture/samplers.h"
#include "probe/by_value/books.h"

#define END_PATIENCE (2 * NS_PER_SECOND)

label_value labeller_name(struct labeller *labeller, const struct finding *finding)
{
    doubts_add(&labeller->doubts, finding);
    return finding->kind == FOUND_VALUE
               ? admission_label(&labeller->admission, finding->text, 1) ?: value_mark(MARK_OTHER)
               : value_mark(finding->kind == FOUND_OUTSIDE ? MARK_OUTSIDE : MARK_UNREADABLE);
}

static void push_sample(struct labeller *labeller, struct record record, label_value value)
{
    const struct sample_details details = {
        .labels.of = {[LABEL_STATE] = label_of_state(STATE_RUNNING),
                      [LABEL_WAKER] = label_of_waker(WAKER_NONE),
                      [LABEL_VALUE] = value}};
    record.sample.details = &details;
    record.event = labeller->options.event;
    record.time++; /* so that it follows the mappings that were found at the same stop */
    record_queue_push(labeller->queue, &record, &labeller->options.attr);
}

static void read_thread(struct labeller *labeller, const struct tracer_report *report)
{
    const struct record *record = &report->record;
    const struct held_thread *held = (const void *)tracer_report_part(report, PART_THREAD).data;
    struct sample_record sample = record->sample;
    sample.regs_abi = sample.regs_abi ?: PERF_SAMPLE_REGS_ABI_64;
    sample.regs = (struct words){(const uint8_t *)held->registers,
                                 (size_t)__builtin_popcountll(SAMPLED_REGISTERS)};
    const struct still_thread thread = {record->pid,       record->tid,         &sample,
                                        SAMPLED_REGISTERS, held->stack_pointer, held};
    struct finding finding = frame_reader_read(labeller->reader, labeller->subject, &thread);
    uint64_t sleeps =
        sample.period ? 0 : procfs_status_field(record->tid, "voluntary_ctxt_switches");
    if (!tracer_channel_is_held(labeller->channel, report))
        finding = (struct finding){FOUND_NOTHING, .why = "gone before hotline gets to read it"};
    tracer_channel_send(labeller->channel,
                        (struct tracer_request){TRACER_RESUME, .hold = report->hold});
    label_value value = sleepers_answer(labeller, &thread, &finding, sleeps);
    if (sample.period)
        push_sample(labeller, *record, value);
}

/* Returns false once the tracer has nothing more to tell. */
static bool take_reports(struct labeller *labeller)
{
    tracer_channel_receive(labeller->channel);
    for (const struct tracer_report *report; (report = tracer_channel_next(labeller->channel));) {
        if (report->kind == REPORT_END)
            return false;
        if (report->kind != REPORT_RECORD)
            continue;
        pthread_mutex_lock(&labeller->lock);
        if (report->record.kind == RECORD_SAMPLE)
            read_thread(labeller, report);
        else
            frame_reader_follow(labeller->reader, &report->record);
        if (report->record.kind == RECORD_EXIT)
            sleepers_forget(labeller, report->record.tid);
        pthread_mutex_unlock(&labeller->lock);
    }
    return tracer_channel_fd(labeller->channel) >= 0;
}

static void *advise(void *argument)
{
    struct labeller *labeller = argument;
    AUTO_FREE note_vec notes = {0};
    pthread_mutex_lock(&labeller->lock);
    struct doubts doubts = labeller->doubts;
    pthread_mutex_unlock(&labeller->lock);
    const char *proposal = doubts_explain(&doubts, labeller->subject, &notes);
    pthread_mutex_lock(&labeller->lock);
    labeller->proposal = proposal;
    vec_push(&labeller->notes, *notes.items);
    pthread_mutex_unlock(&labeller->lock);
    return NULL;
}

static bool has_grave_doubts(struct labeller *labeller, bool is_final)
{
    pthread_mutex_lock(&labeller->lock);
    bool are_grave = doubts_are_grave(&labeller->doubts, is_final);
    pthread_mutex_unlock(&labeller->lock);
    return are_grave;
}

static void *run(void *argument)
{
    struct labeller *labeller = argument;
    pthread_t adviser;
    bool has_adviser = false;
    thread_hurry();
    for (uint64_t deadline = UINT64_MAX; take_reports(labeller) && clock_now() < deadline;) {
        record_queue_advance(labeller->queue, clock_now());
        if (labeller->should_stop && deadline == UINT64_MAX) {
            tracer_channel_send(labeller->channel, (struct tracer_request){.kind = TRACER_LEAVE});
            deadline = clock_now() + END_PATIENCE;
        }
        if (!has_adviser && (has_adviser = has_grave_doubts(labeller, false)))
            adviser = thread_start("adviser", advise, labeller);
        struct pollfd fds[] = {{tracer_channel_fd(labeller->channel), POLLIN, 0},
                               {record_queue_fd(labeller->queue), POLLIN, 0}};
        poll_until(fds, COUNT_OF(fds), MIN(deadline, clock_now() + TICK_NS));
        if (fds[1].revents)
            wakeup_clear(fds[1].fd);
    }
    record_queue_advance(labeller->queue, UINT64_MAX);
    if (has_adviser)
        pthread_join(adviser, NULL);
    else if (has_grave_doubts(labeller, true))
        advise(labeller);
    return NULL;
}

/* `control` is held. */
static void stop(struct labeller *labeller)
{
    if (!labeller->is_running)
        return;
    labeller->should_stop = true;
    wakeup_signal(record_queue_fd(labeller->queue));
    pthread_join(labeller->thread, NULL);
    labeller->is_running = false;
}

static void replace_subject(struct labeller *labeller, struct subject *subject)
{
    pthread_mutex_lock(&labeller->lock);
    subject_free(labeller->subject);
    labeller->subject = subject;
    labeller->doubts = (struct doubts){0};
    labeller->proposal = NULL;
    labeller->notes.count = 0;
    admission_free(&labeller->admission);
    sleepers_free(labeller);
    if (labeller->reader)
        frame_reader_free(labeller->reader);
    labeller->reader = subject ? frame_reader_new(labeller->options.objects) : NULL;
    pthread_mutex_unlock(&labeller->lock);
}

static void announce(struct labeller *labeller)
{
    const char *title = labeller->subject ? labeller->subject->title : NULL;
    record_queue_push(
        labeller->queue,
        &(struct record){.kind = RECORD_SUBJECT, .time = clock_now(), .subject = title}, NULL);
}

static struct error *start(struct labeller *labeller)
{
    const struct labeller_options *options = &labeller->options;
    struct error *error = tracer_channel_join(
        labeller->channel,
        (struct tracer_join){options->attr, options->interval, target_is_waiting(options->target)});
    if (error)
        return error;
    labeller->should_stop = false;
    labeller->is_running = true;
    take_reports(labeller);
    labeller->thread = thread_start("labeller", run, labeller);
    if (options->observer)
        observer_label_waits(options->observer, sleepers_label, labeller);
    return NULL;
}

struct error *labeller_set(struct labeller *labeller, struct subject *subject)
{
    struct error *error = NULL;
    pthread_mutex_lock(&labeller->control);
    if (labeller->has_finished) {
        error = subject ? error_new("the target is no longer being sampled") : NULL;
        subject_free(subject);
    } else {
        stop(labeller);
        replace_subject(labeller, subject);
        announce(labeller);
        if (subject && (error = start(labeller))) {
            replace_subject(labeller, NULL);
            announce(labeller);
        }
    }
    pthread_mutex_unlock(&labeller->control);
    return error;
}

struct labelling labeller_describe(struct labeller *labeller)
{
    struct labelling labelling = {0};
    if (!labeller)
        return labelling;
    pthread_mutex_lock(&labeller->lock);
    const struct subject *subject = labeller->subject;
    if (subject)
        labelling = (struct labelling){subject->text, labeller->proposal, subject->object,
                                       subject->is_number};
    pthread_mutex_unlock(&labeller->lock);
    return labelling;
}

static void finish(void *context)
{
    struct labeller *labeller = context;
    pthread_mutex_lock(&labeller->control);
    labeller->has_finished = true;
    stop(labeller);
    pthread_mutex_unlock(&labeller->control);
}

static void add_notes(void *context, note_vec *notes)
{
    struct labeller *labeller = context;
    pthread_mutex_lock(&labeller->lock);
    vec_each (note, &labeller->notes)
        vec_push(notes, *note);
    labeller->notes.count = 0;
    pthread_mutex_unlock(&labeller->lock);
}

struct labeller *labeller_new(const struct labeller_options *options)
{
    return NEW(struct labeller, .options = *options, .queue = record_queue_new(),
               .channel = tracer_link_channel(target_tracer(options->target), CLIENT_LABELLER),
               .control = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER);
}

void labeller_connect(struct labeller *labeller, struct feed_options *feed)
{
    feed->queues[PRODUCER_LABELLER] = labeller->queue;
    feed->labeller = (struct feed_labeller){labeller, .finish = finish, .add_notes = add_notes};
}

void labeller_free(struct labeller *labeller)
{
    if (!labeller)
        return;
    finish(labeller);
    replace_subject(labeller, NULL);
    record_queue_free(labeller->queue);
    vec_free(&labeller->notes);
    free(labeller);
}
