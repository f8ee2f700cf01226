/* What the Threads view says of the row under its cursor. */
#include <stdio.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/text.h"
#include "browser/views/threads/state.h"
#include "browser/widgets/dialogs.h"
#include "browser/widgets/figures.h"

struct figure thread_percent(double share)
{
    struct figure figure = {""};
    if (share >= 0)
        snprintf(figure.text, sizeof figure.text, share > 0 && share < 0.005 ? "<1%%" : "%.0f%%",
                 100 * share);
    return figure;
}

static void add_task(struct buf *out, const struct threads *threads, pid_t id)
{
    const struct life *life = lives_find(threads->table.profile->lives, id);
    buf_printf(out, "%d", id);
    if (life && life->comm) {
        buf_puts(out, " (");
        text_add_safe(out, interned_text(life->comm));
        buf_putc(out, ')');
    }
}

static void add_life(struct buf *out, const struct threads *threads, struct time_range time)
{
    uint64_t origin = threads->table.profile->span.start;
    double start = (double)(time.start - MIN(origin, time.start)) / NS_PER_SECOND;
    double end = (double)(time.end - MIN(origin, time.end)) / NS_PER_SECOND;
    if (time.start && time.end > time.start)
        buf_printf(
            out, " · from %.2f s, for %s", start,
            figure_of_amount((double)(time.end - time.start), UNIT_NANOSECONDS, AMOUNT_FULL).text);
    else if (time.end)
        buf_printf(out, " · until %.2f s", end);
    else if (time.start && origin)
        buf_printf(out, " · since %.2f s", start);
}

static void describe_process(struct buf *out, const struct threads *threads,
                             const struct thread_row *row)
{
    const struct listed_thread *first = thread_row_first(threads, row);
    const struct life *life = lives_find(threads->table.profile->lives, row->id);
    struct time_range time = life ? life->time : (struct time_range){0};
    size_t idle = 0;
    for (const struct listed_thread *thread = first; thread < first + row->set.count; thread++) {
        idle += !thread_set_has(row->set, thread);
        time.end = time.end && thread->life.time.end ? MAX(time.end, thread->life.time.end) : 0;
    }
    buf_printf(out, "Process %d", row->id);
    if (life && life->parent) {
        buf_puts(out, ", child of ");
        add_task(out, threads, life->parent);
    }
    add_life(out, threads, time);
    if (row->set.count > 1)
        buf_printf(out, " · %zu threads", row->set.count);
    if (idle)
        buf_printf(out, ", %zu idle", idle);
}

static void describe_identity(struct buf *out, const struct threads *threads,
                              const struct thread_row *row)
{
    const struct listed_thread *first = thread_row_first(threads, row);
    if (row->level == LEVEL_PROCESSES) {
        buf_printf(out, "%zu processes that go by one name", row->members);
    } else if (row->level == LEVEL_PROCESS) {
        describe_process(out, threads, row);
    } else if (row->level == LEVEL_POOL) {
        buf_printf(out, "%zu threads of process %d", row->members, first->life.pid);
    } else {
        buf_printf(out, "Thread %d of process %d", row->id, first->life.pid);
        add_life(out, threads, first->life.time);
    }
}

/* Returns whether it waits for a mutex whose holder is known. */
static bool describe_holder(struct buf *out, const struct threads *threads,
                            const struct thread_row *row)
{
    const struct profile *profile = threads->table.profile;
    pid_t holder = threads->table.query.wants_latest
                       ? thread_table_place(&threads->table, row->set).holder
                       : 0;
    const struct thread_now *last = thread_nows_find(&profile->waits->threads, row->id);
    if (!threads->table.query.wants_latest && threads->table.query.is_whole_run &&
        row->set.count == 1 && last && !last->has_ended)
        holder = last->holder;
    if (!holder || row->is_unfolded)
        return false;
    buf_puts(out, threads->table.query.wants_latest ? "Its mutex is held by "
                                                    : "At the end, its mutex was held by ");
    add_task(out, threads, holder);
    const struct life *life = lives_find(profile->lives, holder);
    const struct thread_now *now = thread_nows_find(&profile->waits->threads, holder);
    const struct frame *frame = now ? profile_own_leaf(profile, &now->frames) : NULL;
    if (now ? now->has_ended : life && life->time.end) {
        buf_puts(out, ", which has ended");
    } else if (frame && last && last->time.end - last->time.start >= TICK_NS) {
        /* In a brief wait the two were seen at different moments. */
        buf_printf(out, ": %s in ", state_name(state_of_label(now->labels.of[LABEL_STATE])));
        text_add_safe(out, frame->function->name);
        if (frame->line)
            buf_printf(out, ":%u", frame->line);
    }
    return true;
}

static const char *command_line_of(const struct threads *threads, const struct thread_row *row)
{
    return interned_text(thread_row_first(threads, row)->life.command_line) ?: "";
}

static void describe_work(struct buf *out, const struct threads *threads,
                          const struct thread_row *row)
{
    if (threads->table.query.work == NO_EVENT)
        return;
    const struct profile_event *event =
        &threads->table.profile->events.items[threads->table.query.work];
    text_add_safe(out, event->name);
    buf_printf(out, ": %s",
               row->sums.work.period > 0
                   ? figure_of_amount(row->sums.work.period, event->unit, AMOUNT_FULL).text
                   : "no samples");
}

/* Takes the heaviest state out of `sums`; STATE_UNKNOWN once none is left. */
static enum thread_state take_heaviest(struct thread_sums *sums, double *time)
{
    enum thread_state most = thread_sums_heaviest(sums);
    *time = sums->states[most];
    sums->states[most] = 0;
    return *time > 0 ? most : STATE_UNKNOWN;
}

/* It is the lanes' legend too. */
static void draw_states(struct pen *pen, const struct thread_row *row)
{
    struct thread_sums left = row->sums;
    double time;
    for (enum thread_state state; (state = take_heaviest(&left, &time)) != STATE_UNKNOWN;) {
        AUTO_FREE char *text =
            xasprintf(" %s %s", state_name(state), thread_percent(time / row->shares.whole).text);
        if ((int)strlen(text) + 3 > pen_room(pen))
            return;
        pen->x += pen->x ? 2 : 0;
        pen_printf(pen, SET_STATE_RUNNING + state, state == STATE_RUNNING ? "▅" : "%c",
                   state_letter(state));
        pen_text(pen, SET_NORMAL, text);
    }
}

void thread_details_draw(const struct threads *threads, const struct thread_row *row,
                         struct canvas canvas)
{
    AUTO_FREE struct buf identity = {0}, holder = {0}, work = {0};
    canvas = canvas_part(canvas, 1, 0, canvas.width - 2, canvas.height);
    struct pen pen = canvas_pen(canvas, 0);
    describe_identity(&identity, threads, row);
    pen_fitted(&pen, SET_NORMAL, canvas.width, identity.data, NULL);
    pen = canvas_pen(canvas, 1);
    if (describe_holder(&holder, threads, row))
        pen_fitted(&pen, SET_STATE_LOCK, canvas.width, holder.data, NULL);
    else
        pen_command_line(&pen, SET_DIM, canvas.width, command_line_of(threads, row),
                         threads->view.search);
    pen = canvas_pen(canvas, 2);
    describe_work(&work, threads, row);
    pen_text(&pen, SET_NORMAL, buf_text(&work));
    draw_states(&pen, row);
}

void thread_details_open(const struct threads *threads, const struct thread_row *row)
{
    AUTO_FREE struct buf text = {0};
    describe_identity(&text, threads, row);
    buf_puts(&text, "\n\n");
    text_add_safe(&text, command_line_of(threads, row));
    buf_puts(&text, "\n\n");
    if (describe_holder(&text, threads, row))
        buf_puts(&text, "\n\n");
    describe_work(&text, threads, row);
    buf_putc(&text, '\n');
    struct thread_sums left = row->sums;
    double time;
    for (enum thread_state state; (state = take_heaviest(&left, &time)) != STATE_UNKNOWN;)
        buf_printf(&text, "%-10s %6s  %s\n", state_name(state),
                   figure_of_share(time / row->shares.whole).text,
                   figure_of_amount(time, UNIT_NANOSECONDS, AMOUNT_FULL).text);
    message_open(threads->view.browser, "Details", text.data);
}
