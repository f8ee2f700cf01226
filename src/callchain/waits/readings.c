/* Accounts from the observer's readings, which have exact sums but see only some of the waits. */
#include "callchain/waits/books.h"

/* Where the last look saw it, half of the time to the next is its. */
static void leave_wait(struct account *account, uint64_t previous, uint64_t time)
{
    struct sighting *wait = &vec_last(&account->waits);
    uint64_t half = (time - previous) / 2;
    wait->known += previous - MIN(wait->end, previous);
    wait->is_brief &= previous <= wait->end;
    wait->guess += MAX(half, 1);
    wait->end = previous + half;
    account->phase = PHASE_WOKEN;
}

static void stay_in_wait(struct account *account, uint64_t time)
{
    struct sighting *wait = &vec_last(&account->waits);
    wait->known += time - MIN(wait->end, time);
    wait->end = time;
    wait->is_brief = false;
}

void readings_advance(struct thread_book *book, uint64_t time)
{
    struct account *account = &book->account;
    if (time <= book->seen)
        return;
    uint64_t ran = MIN(book->sampled, time - book->seen);
    account->running += ran;
    if (account->phase == PHASE_WAITING)
        stay_in_wait(account, time - ran);
    /* A thread that came and went between two looks may have done anything. */
    else if (!book->has_been_read)
        account->slept_until = time;
    book->seen = time;
}

static void recall_ending(struct thread_book *book, struct sighting *wait, bool is_known)
{
    uint64_t hash = wait->stack ? hash_bytes(wait->stack->chain, 8 * wait->stack->count) : 1;
    size_t at = 0;
    while (at < ENDINGS_REMEMBERED && book->endings[at].stack_hash != hash)
        at++;
    if (!is_known && at < ENDINGS_REMEMBERED)
        wait_end_assign(&wait->ending, &book->endings[at].ending);
    if (!is_known)
        return;
    at = at < ENDINGS_REMEMBERED ? at : book->next_ending++ % ENDINGS_REMEMBERED;
    book->endings[at].stack_hash = hash;
    wait_end_assign(&book->endings[at].ending, &wait->ending);
}

/* The first waking that was traced ended this wait only if none was missed, as those by other
 * processes and most interrupts are. */
static void judge_ending(struct thread_book *book, const struct thread_reading *reading)
{
    struct sighting *wait = &vec_last(&book->account.waits);
    uint64_t ended =
        reading->totals.sleeps - book->totals.sleeps + (reading->kind != READING_NEW_WAIT);
    bool is_sure = book->is_ending_sure || (book->wakings && book->wakings >= ended);
    if (wait->state == STATE_SLEEP && wait->ending.kind == WAKER_TIMER)
        return;
    if (!is_sure)
        wait_end_assign(&wait->ending,
                        &(struct wait_end){.kind = wait->state == STATE_SLEEP && book->wakings
                                                       ? WAKER_TIMER
                                                       : WAKER_UNKNOWN});
    if (reading->wakings != TRACED_NONE)
        recall_ending(book, wait, is_sure || reading->wakings == TRACED_ALL);
}

static uint64_t rise(uint64_t before, uint64_t after)
{
    return after - MIN(before, after);
}

static void add_totals(struct thread_book *book, const struct thread_reading *reading,
                       uint64_t time)
{
    struct account *account = &book->account;
    const struct thread_totals *now = &reading->totals;
    uint64_t woken = rise(book->totals.woken, now->woken);
    account->running += rise(book->totals.running, now->running);
    account->preempted += rise(book->totals.preempted, now->preempted);
    if (now->sleeps != book->totals.sleeps || reading->kind == READING_NEW_WAIT ||
        reading->kind == READING_SAME_WAIT)
        account->slept_until = time;
    if (account->phase != PHASE_WOKEN) {
        account->woken += woken;
    } else if (reading->kind != READING_WOKEN) {
        vec_last(&account->waits).ready += woken;
        account->phase = PHASE_RUNNABLE;
    }
    book->totals = *now;
    book->sampled = 0;
}

static void take_stack(struct ledger *ledger, struct sighting *wait, const struct record *record,
                       const struct perf_event_attr *attr, const struct thread_reading *reading)
{
    const struct stack *stack;
    if (record->sample.ip.v) {
        kept_stack_assign(&wait->stack, ledger_unwind(ledger, record, attr, &stack));
        wait->state = state_of_stack(&ledger->meanings, stack, reading->state);
    }
    if (wait->stack && reading->value)
        wait->stack->value = reading->value;
    wait->holder = reading->holder;
    if (reading->holder && wait->state == STATE_CONDITION)
        wait->state = STATE_LOCK;
    if (wait->state == STATE_SLEEP && reading->wakings != TRACED_NONE && !wait->ending.stack)
        wait->ending.kind = WAKER_TIMER;
}

static void take_late_value(struct account *account, struct late_value late)
{
    vec_each (wait, &account->waits)
        if (wait->stack && !wait->stack->value && wait->end >= late.since)
            wait->stack->value = late.value;
}

static void add_reading(struct ledger *ledger, struct thread_book *book,
                        const struct record *record, const struct perf_event_attr *attr,
                        const struct thread_reading *reading)
{
    struct account *account = &book->account;
    uint64_t time = MAX(record->time, book->seen),
             previous = MIN(MAX(reading->previous, book->seen), time);
    if (reading->late.value)
        take_late_value(account, reading->late);
    if (account->phase == PHASE_WAITING && reading->kind == READING_SAME_WAIT) {
        stay_in_wait(account, time);
    } else if (account->phase == PHASE_WAITING) {
        leave_wait(account, previous, time);
        judge_ending(book, reading);
        account->slept_until = vec_last(&account->waits).end;
    }
    add_totals(book, reading, time);
    if (reading->kind == READING_NEW_WAIT) {
        uint64_t half = (time - previous) / 2;
        account_add_wait(account,
                         (struct sighting){.state = reading->state == STATE_STOPPED ? STATE_STOPPED
                                                                                    : STATE_OTHER,
                                           .start = time - half,
                                           .end = time,
                                           .guess = MAX(half, 1),
                                           .is_brief = true});
        book->futex = reading->futex;
        book->waits_since = time;
        book->wakings = 0;
        book->is_ending_sure = false;
    }
    if (account->phase == PHASE_WAITING)
        take_stack(ledger, &vec_last(&account->waits), record, attr, reading);
    account->awaits_wakers = reading->wakings != TRACED_NONE;
    book->has_been_read = true;
    book->seen = time;
    /* Not at the first sight of a wait, whose stack may yet be bettered. */
    uint64_t due = SETTLEMENT_INTERVAL *
                   (reading->kind == READING_NEW_WAIT && record->sample.stack_is_full ? 2 : 1);
    if (time - account->settled >= due)
        account_settle(account, time, SETTLE_SO_FAR, &ledger->payee);
}

static void add_waking(struct ledger *ledger, const struct record *record,
                       const struct perf_event_attr *attr, const struct waking *waking)
{
    struct thread_book *book = ledger_find(ledger, waking->woken);
    if (!book || book->account.phase != PHASE_WAITING || record->time < book->waits_since)
        return;
    bool names_futex = book->futex && waking->argument == book->futex && !waking->in_interrupt;
    if (!book->wakings++ || (names_futex && !book->is_ending_sure))
        ledger_take_waking(ledger, book, record, attr, waking);
    book->is_ending_sure |= names_futex;
}

void ledger_add_observation(struct ledger *ledger, const struct record *record,
                            const struct perf_event_attr *attr)
{
    const struct thread_reading *reading = (const struct thread_reading *)record->sample.attachment;
    struct thread_book *book = ledger_find(ledger, record->tid);
    ledger->latest = MAX(ledger->latest, record->time);
    if (record->event == OBSERVED_SWITCH) {
        ledger_add_run(ledger, record, attr);
    } else if (record->event == OBSERVED_WAKING) {
        add_waking(ledger, record, attr, (const struct waking *)record->sample.attachment);
    } else if (reading->kind == READING_GONE) {
        if (book)
            ledger_end(ledger, book, record->time, SETTLE_AT_EXIT);
    } else if (book || (!reading->previous && !processes_task(ledger->options.batcher->processes,
                                                              record->pid, record->tid)
                                                   ->exit_number)) {
        if (!book) {
            book = ledger_open(ledger, record);
            book->totals = reading->totals;
        }
        add_reading(ledger, book, record, attr, reading);
    }
    record_drop(record);
}
