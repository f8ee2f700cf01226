/* The values of threads that wait. /proc gives their stacks, but few of their registers. Where
 * those are not enough, the thread is stopped once, and the observer gets the value at a later
 * look. */
#include "capture/waits/look.h"
#include "probe/by_value/books.h"

#define ANSWER_PATIENCE (50 * NS_PER_MS)
#define TIME_PER_SIGHT (2 * NS_PER_MS)

static bool is_same_place(struct standpoint a, struct standpoint b)
{
    return a.sp == b.sp && a.pc == b.pc;
}

static label_value name_wait(struct labeller *labeller, struct sleeper *sleeper,
                             const struct finding *finding)
{
    label_value value = labeller_name(labeller, finding);
    free(sleeper->unadmitted);
    sleeper->unadmitted = finding->kind == FOUND_VALUE && value == value_mark(MARK_OTHER)
                              ? xstrdup(finding->text)
                              : NULL;
    return value;
}

label_value sleepers_answer(struct labeller *labeller, const struct still_thread *thread,
                            const struct finding *finding, uint64_t sleeps)
{
    struct sleeper *sleeper = sleeper_map_insert(&labeller->sleepers, thread->tid, NULL);
    sleeper->stopped = (struct standpoint){thread->stack_pointer, thread->sample->ip.v};
    sleeper->sleeps = sleeps;
    sleeper->value = name_wait(labeller, sleeper, finding);
    if (sleeper->wanted_since && is_same_place(sleeper->wanted, sleeper->stopped))
        sleeper->answer = sleeper->value;
    return sleeper->value;
}

static bool has_stood_still(struct observed_thread *thread)
{
    struct thread_times times;
    return !thread_files_times(&thread->files, &times) && times.turns == thread->times.turns;
}

/* A thread that is stopped already is mostly so for one of our samples, which brings the answer. */
static void ask_for_stop(struct labeller *labeller, struct sleeper *sleeper,
                         const struct observed_thread *thread, struct standpoint place)
{
    if (sleeper->wanted_since && is_same_place(sleeper->wanted, place) &&
        thread->looked_at - sleeper->wanted_since < ANSWER_PATIENCE)
        return;
    sleeper->wanted = place;
    sleeper->wanted_since = thread->looked_at;
    if (thread->reading.state != STATE_STOPPED)
        tracer_channel_send(labeller->channel,
                            (struct tracer_request){TRACER_INSPECT, .pid = thread->files.tid});
}

/* 0 if it is yet to come. */
static label_value label_wait(struct labeller *labeller, struct sleeper *sleeper,
                              struct observed_thread *thread, const struct sample_record *sample)
{
    struct standpoint place = {thread->call.sp, thread->call.pc};
    /* A stop makes it take up its wait again, which looks like the next one. */
    if (is_same_place(sleeper->stopped, place) &&
        (thread->reading.state == STATE_STOPPED ||
         (sleeper->sleeps && thread->standing.sleeps == sleeper->sleeps + 1)))
        return sleeper->value;
    struct sample_record known = *sample;
    known.regs.count = (size_t)__builtin_popcountll(look_attr()->sample_regs_user);
    struct finding finding =
        frame_reader_read(labeller->reader, labeller->subject,
                          &(struct still_thread){thread->files.pid, thread->files.tid, &known,
                                                 look_attr()->sample_regs_user, place.sp, NULL});
    if (finding.wants_registers) {
        ask_for_stop(labeller, sleeper, thread, place);
        return 0;
    }
    if (finding.kind == FOUND_VALUE && !has_stood_still(thread))
        finding = (struct finding){FOUND_NOTHING, .why = "in waits that end before it is read"};
    return name_wait(labeller, sleeper, &finding);
}

static void label_reading(struct labeller *labeller, struct observed_thread *thread,
                          const struct sample_record *sample)
{
    struct thread_reading *reading = &thread->reading;
    struct sleeper *sleeper = sleeper_map_insert(&labeller->sleepers, thread->files.tid, NULL);
    if (sleeper->answer) {
        reading->late = (struct late_value){sleeper->answer, sleeper->wanted_since};
        sleeper->answer = 0;
        sleeper->wanted_since = 0;
    }
    if (sample->ip.v) {
        reading->value = label_wait(labeller, sleeper, thread, sample);
    } else if (reading->kind == READING_SAME_WAIT && sleeper->unadmitted) {
        uint64_t sights = (thread->looked_at - thread->reported_at) / TIME_PER_SIGHT;
        reading->value = admission_label(&labeller->admission, sleeper->unadmitted,
                                         (uint32_t)MIN(sights, UINT32_MAX));
    }
}

void sleepers_label(void *context, struct observed_thread *thread,
                    const struct sample_record *sample)
{
    struct labeller *labeller = context;
    pthread_mutex_lock(&labeller->lock);
    if (thread->reading.kind == READING_GONE)
        sleepers_forget(labeller, thread->files.tid);
    else if (labeller->subject)
        label_reading(labeller, thread, sample);
    pthread_mutex_unlock(&labeller->lock);
}

void sleepers_forget(struct labeller *labeller, pid_t tid)
{
    const struct sleeper *sleeper = sleeper_map_find(&labeller->sleepers, tid);
    if (sleeper)
        free(sleeper->unadmitted);
    sleeper_map_remove(&labeller->sleepers, tid);
}

void sleepers_free(struct labeller *labeller)
{
    map_each (slot, &labeller->sleepers)
        free(slot->value.unadmitted);
    sleeper_map_free(&labeller->sleepers);
}
