/* Accounts from a recording's switch records, which time every wait. */
#include "callchain/waits/books.h"

void switches_advance(struct thread_book *book, uint64_t time)
{
    struct account *account = &book->account;
    uint64_t passed = time - MIN(book->seen, time);
    book->seen += passed;
    if (account->phase == PHASE_RUNNABLE) {
        *(book->has_run ? &account->running : &account->woken) += passed;
        return;
    }
    struct sighting *wait = &vec_last(&account->waits);
    if (account->phase == PHASE_WOKEN) {
        wait->ready += passed;
    } else {
        wait->known += passed;
        wait->end = book->seen;
    }
}

/* A preempted thread without a stack was where it ran. */
static void switch_in(struct thread_book *book)
{
    struct account *account = &book->account;
    if (account->phase != PHASE_RUNNABLE && vec_last(&account->waits).state == STATE_READY &&
        !vec_last(&account->waits).stack)
        account->preempted += account->waits.items[--account->waits.count].known;
    account->phase = PHASE_RUNNABLE;
    book->has_run = true;
}

static void switch_out(struct ledger *ledger, struct thread_book *book, bool is_preempted)
{
    struct sighting wait = {book->leaving.stack,
                            book->leaving.stack ? book->leaving.state : STATE_OTHER,
                            .start = book->seen, .end = book->seen};
    wait.state = is_preempted ? STATE_READY : wait.state;
    wait.ending.kind = wait.state == STATE_SLEEP && ledger->options.plan->has_wakings
                           ? WAKER_TIMER
                           : WAKER_UNKNOWN;
    ledger->waits += !is_preempted;
    ledger->waits_without_stacks += !is_preempted && !wait.stack;
    account_add_wait(&book->account, wait);
    kept_stack_assign(&book->leaving.stack, NULL);
}

static void add_waking(struct ledger *ledger, const struct record *record,
                       const struct perf_event_attr *attr)
{
    struct waking waking;
    struct thread_book *book =
        waking_decode(&record->sample, attr, ledger->options.plan->info.arch, &waking)
            ? ledger_find(ledger, waking.woken)
            : NULL;
    if (!book || book->account.phase != PHASE_WAITING ||
        !state_is_wait(vec_last(&book->account.waits).state))
        return;
    switches_advance(book, record->time);
    ledger_take_waking(ledger, book, record, attr, &waking);
    book->account.phase = PHASE_WOKEN;
}

/* A sample shows that its thread runs, even if the switch to it is missing or comes later. */
void switches_add(struct ledger *ledger, const struct record *record, enum event_role role,
                  const struct perf_event_attr *attr)
{
    if (role == ROLE_WAKING)
        add_waking(ledger, record, attr);
    bool is_switch = record->kind == RECORD_SWITCH, is_out = is_switch && record->switched.is_out;
    if (!(is_switch || role == ROLE_TIME || role == ROLE_SWITCH) || record->tid <= 0 ||
        record->time >= TIME_UNPLACED)
        return;
    struct thread_book *book = ledger_find(ledger, record->tid);
    if (!book &&
        processes_task(ledger->options.batcher->processes, record->pid, record->tid)->exit_number)
        return;
    book = book ?: ledger_open(ledger, record);
    if (is_out && book->account.phase != PHASE_RUNNABLE)
        return;
    switches_advance(book, record->time);
    switch_in(book);
    if (book->seen - book->account.settled >= SETTLEMENT_INTERVAL && (is_out || role == ROLE_TIME))
        account_settle(&book->account, book->seen, SETTLE_SO_FAR, &ledger->payee);
    if (is_out)
        switch_out(ledger, book, record->switched.is_preempted);
    if (role == ROLE_SWITCH) {
        const struct stack *stack;
        kept_stack_assign(&book->leaving.stack, ledger_unwind(ledger, record, attr, &stack));
        book->leaving.state = state_of_stack(&ledger->meanings, stack, STATE_UNKNOWN);
    }
}
