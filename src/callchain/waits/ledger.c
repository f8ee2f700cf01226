#include "callchain/waits/ledger.h"

#include "callchain/waits/books.h"
#include "capture/events/generic_events.h"

static void give(struct ledger *ledger, struct record *record)
{
    const struct event_plan *plan = ledger->options.plan;
    bool is_running =
        record->sample.details->labels.of[LABEL_STATE] == label_of_state(STATE_RUNNING);
    for (enum elapsed_event event = 0; event < ELAPSED_EVENTS; event++) {
        record->event = plan->derived[event];
        if (record->event != NO_EVENT && !(is_running && event == ELAPSED_OFF_CPU) &&
            (event != ELAPSED_WALL_CLOCK || !plan->info.has_dormant_event || ledger->is_awake))
            ledger->options.give(ledger->options.context, record);
    }
}

static struct words chain_of(const struct kept_stack *stack)
{
    return stack ? (struct words){(const uint8_t *)stack->chain, stack->count} : (struct words){0};
}

/* Its time is that of the record at hand, so that a recording stays in order. */
static void pay(void *context, const struct account *account, const struct payment *payment)
{
    struct ledger *ledger = context;
    const struct kept_stack *stack = payment->at->stack;
    const struct wait_end none = {.kind = WAKER_NONE},
                          *ending = state_is_wait(payment->state) ? &payment->at->ending : &none;
    struct sample_details details = {
        .labels.of = {[LABEL_STATE] = label_of_state(payment->state),
                      [LABEL_WAKER] = label_of_waker(ending->kind),
                      [LABEL_VALUE] = stack ? stack->value : 0},
        .span = payment->span,
        .waker_pid = ending->pid,
        .waker_chain = chain_of(ending->stack),
    };
    details.span.waker_tid = ending->tid;
    give(ledger, &(struct record){.kind = RECORD_SAMPLE,
                                  .time = ledger->latest,
                                  .pid = account->pid,
                                  .tid = account->tid,
                                  .cpu = -1,
                                  .cpumode = stack ? stack->cpumode : PERF_RECORD_MISC_USER,
                                  .sample = {.ip = {stack ? stack->ip.v : 0},
                                             .period = payment->period,
                                             .chain = chain_of(stack),
                                             .details = &details}});
}

struct ledger *ledger_new(const struct ledger_options *options)
{
    struct ledger *ledger =
        NEW(struct ledger, .options = *options, .meanings.cache = options->batcher->cache);
    ledger->payee = (struct payee){pay, ledger, options->plan->has_time};
    return ledger;
}

static void free_book(struct thread_book *book)
{
    account_free(&book->account);
    kept_stack_assign(&book->leaving.stack, NULL);
    for (size_t i = 0; i < ENDINGS_REMEMBERED; i++)
        kept_stack_assign(&book->endings[i].ending.stack, NULL);
    free(book);
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    map_each (slot, &ledger->books)
        free_book(slot->value);
    thread_books_free(&ledger->books);
    vec_free(&ledger->meanings.known);
    vec_free(&ledger->chain);
    free(ledger);
}

void ledger_wake_dormant(struct ledger *ledger)
{
    ledger->is_awake = true;
}

struct thread_book *ledger_find(const struct ledger *ledger, pid_t tid)
{
    struct thread_book **book = thread_books_find(&ledger->books, tid);
    return book ? *book : NULL;
}

struct thread_book *ledger_open(struct ledger *ledger, const struct record *record)
{
    return *thread_books_insert(&ledger->books, record->tid, NULL) =
               NEW(struct thread_book, .seen = record->time,
                   .account = {.pid = record->pid,
                               .tid = record->tid,
                               .settled = record->time,
                               .deals = (uint32_t)record->tid});
}

static void settle_all(struct ledger *ledger, struct thread_book *book, uint64_t time,
                       enum settlement kind)
{
    (ledger->options.observer ? readings_advance : switches_advance)(book, time);
    account_settle(&book->account, book->seen, kind, &ledger->payee);
}

void ledger_end(struct ledger *ledger, struct thread_book *book, uint64_t time,
                enum settlement kind)
{
    settle_all(ledger, book, time, kind);
    thread_books_remove(&ledger->books, book->account.tid);
    free_book(book);
}

static struct kept_stack *keep_chain(const struct record *record, const uint64_t *chain,
                                     size_t count)
{
    struct kept_stack *kept = xmalloc(sizeof *kept + count * sizeof *chain);
    const struct sample_details *details = record->sample.details;
    *kept = (struct kept_stack){0, record->cpumode, record->sample.ip, count,
                                details ? details->labels.of[LABEL_VALUE] : 0};
    memcpy(kept->chain, chain, count * sizeof *chain);
    return kept;
}

static const struct stack *unwind(struct ledger *ledger, const struct record *record,
                                  const struct perf_event_attr *attr)
{
    struct batcher *batcher = ledger->options.batcher;
    const struct task *task = processes_task(batcher->processes, record->pid, record->tid);
    const struct stack *stack = unwinder_unwind(batcher->unwinder, record, attr, task->process);
    unwinder_encode(batcher->unwinder, record, &ledger->chain);
    return stack;
}

struct kept_stack *ledger_unwind(struct ledger *ledger, const struct record *record,
                                 const struct perf_event_attr *attr, const struct stack **stack)
{
    *stack = unwind(ledger, record, attr);
    return keep_chain(record, ledger->chain.items, ledger->chain.count);
}

/* A waker's stack is kept without the kernel's part, which is the same for all. */
void ledger_take_waking(struct ledger *ledger, struct thread_book *book,
                        const struct record *record, const struct perf_event_attr *attr,
                        const struct waking *waking)
{
    const struct stack *stack = unwind(ledger, record, attr);
    unwinder_restore_tail_calls(ledger->options.batcher->unwinder);
    unwinder_encode(ledger->options.batcher->unwinder, record, &ledger->chain);
    const u64_vec *chain = &ledger->chain;
    size_t user = 0;
    while (user < chain->count && chain->items[user] != (uint64_t)PERF_CONTEXT_USER)
        user++;
    struct wait_end ending = {.kind = WAKER_UNKNOWN};
    if (waking->in_interrupt)
        ending.kind = stack_is_in_timer(&ledger->meanings, stack) ? WAKER_TIMER : WAKER_INTERRUPT;
    else if (user < chain->count &&
             processes_task(ledger->options.batcher->processes, record->pid, record->tid)
                 ->process->space)
        ending = (struct wait_end){WAKER_UNKNOWN, record->pid, record->tid,
                                   keep_chain(record, chain->items + user, chain->count - user)};
    struct sighting *wait = &vec_last(&book->account.waits);
    if (wait->state != STATE_SLEEP || ending.stack)
        wait_end_assign(&wait->ending, &ending);
}

/* What a sample of CPU time stands for. */
static uint64_t time_of_sample(const struct record *record, const struct perf_event_attr *attr)
{
    return event_is_clock(attr) ? record->sample.period : event_nominal_period(attr);
}

/* For a recording whose samples say all that there is to say about their time. */
static void pass_on(struct ledger *ledger, const struct record *record, enum event_role role,
                    const struct perf_event_attr *attr)
{
    const struct sample_details *own = record->sample.details;
    struct sample_details details = own ? *own : (struct sample_details){0};
    struct record copy = *record;
    const struct stack *stack = unwind(ledger, record, attr);
    if (role != ROLE_ELAPSED) {
        bool runs = role == ROLE_TIME;
        details.labels.of[LABEL_STATE] = label_of_state(
            runs ? STATE_RUNNING : state_of_stack(&ledger->meanings, stack, STATE_UNKNOWN));
        details.labels.of[LABEL_WAKER] = label_of_waker(runs ? WAKER_NONE : WAKER_UNKNOWN);
        copy.sample.period = runs ? time_of_sample(record, attr) : record->sample.period;
    }
    copy.sample = (struct sample_record){
        .ip = record->sample.ip,
        .period = copy.sample.period,
        .details = &details,
        .chain = {(const uint8_t *)ledger->chain.items, ledger->chain.count}};
    give(ledger, &copy);
}

void ledger_add_run(struct ledger *ledger, const struct record *record,
                    const struct perf_event_attr *attr)
{
    struct thread_book *book = ledger_find(ledger, record->tid);
    const struct stack *stack;
    if (!book)
        return;
    book->sampled += record->sample.was_queued ? 0 : time_of_sample(record, attr);
    (record->sample.was_queued ? account_add_queued : account_add_run)(
        &book->account, ledger_unwind(ledger, record, attr, &stack), record->time,
        record->sample.period);
}

static void add_sample(struct ledger *ledger, const struct record *record)
{
    const struct event_plan *plan = ledger->options.plan;
    enum event_role role = plan->of_source.items[record->event].role;
    const struct perf_event_attr *attr =
        &ledger->options.batcher->source->info.events.items[record->event].attr;
    if (plan->follows_switches)
        switches_add(ledger, record, role, attr);
    if (role == ROLE_TIME && (plan->follows_switches || ledger->options.observer))
        ledger_add_run(ledger, record, attr);
    else if (!plan->follows_switches &&
             (role == ROLE_WAIT || role == ROLE_ELAPSED ||
              (role == ROLE_TIME && plan->derived[ELAPSED_WALL_CLOCK] != NO_EVENT)))
        pass_on(ledger, record, role, attr);
    if (role == ROLE_TIME && ledger->options.observer && record->tid > 0 &&
        !ledger_find(ledger, record->tid))
        observer_introduce(ledger->options.observer, record->pid, record->tid);
}

static void add_birth(struct ledger *ledger, const struct record *record)
{
    struct observer *observer = ledger->options.observer;
    if (!record->time)
        return;
    if (observer ? observer_introduce(observer, record->pid, record->tid)
                 : ledger->options.plan->follows_switches)
        ledger_open(ledger, record)->has_run = record->kind != RECORD_FORK;
}

/* The stacks of a thread that calls exec lose their mappings. */
static void add_exec(struct ledger *ledger, struct thread_book *book)
{
    account_settle(&book->account, book->seen, SETTLE_SO_FAR, &ledger->payee);
    account_forget_stacks(&book->account);
}

void ledger_add(struct ledger *ledger, const struct record *record)
{
    const struct event_plan *plan = ledger->options.plan;
    if (plan->info.has_dormant_event && plan->derived[ELAPSED_OFF_CPU] == NO_EVENT &&
        !ledger->is_awake)
        return;
    if (record->time < TIME_UNPLACED)
        ledger->latest = MAX(ledger->latest, record->time);
    struct thread_book *book = ledger_find(ledger, record->tid);
    bool is_exec = record->kind == RECORD_COMM && record->comm.is_exec;
    if (record->kind == RECORD_SAMPLE)
        add_sample(ledger, record);
    else if (record->kind == RECORD_SWITCH && plan->follows_switches)
        switches_add(ledger, record, ROLE_NONE, NULL);
    else if (!book && (is_exec || (record->kind == RECORD_FORK && !record->task.was_running)))
        add_birth(ledger, record);
    else if (record->kind == RECORD_EXIT && book)
        ledger_end(ledger, book, record->time, SETTLE_AT_EXIT);
    else if (is_exec)
        add_exec(ledger, book);
}

void ledger_settle(struct ledger *ledger)
{
    map_each (slot, &ledger->books)
        account_settle(&slot->value->account, slot->value->seen, SETTLE_SO_FAR, &ledger->payee);
}

void ledger_close(struct ledger *ledger, note_vec *notes)
{
    map_each (slot, &ledger->books)
        settle_all(ledger, slot->value, ledger->options.observer ? 0 : ledger->latest, SETTLE_ALL);
    if (20 * ledger->waits_without_stacks > ledger->waits)
        notes_add(notes, "waits-without-stacks", NULL,
                  "record with -e context-switches/period=1/ -g --switch-events",
                  "%.0f%% of the waits have no sample at their start, and so no stack or state",
                  100.0 * (double)ledger->waits_without_stacks / (double)ledger->waits);
}
