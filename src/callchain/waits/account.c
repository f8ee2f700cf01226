#include "callchain/waits/account.h"

#include "base/clock.h"

/* A sample is counted for this much of a wait, as if it had been seen by a look each time. */
#define TIME_PER_SAMPLE (2 * NS_PER_MS)
/* Ready time after a wait is a sample of its own from here on. */
#define NOTABLE_READY (500 * NS_PER_US)
/* The kernel adds to a running thread's time only at its ticks. */
#define LAG_MAX (10 * NS_PER_MS)
/* Waits that no look has seen wait for one that does, up to this much of them. */
#define UNSEEN_MAX (20 * NS_PER_MS)

/* Where a thread was seen ready counts for this long. */
#define QUEUED_AGE_MAX (400 * NS_PER_MS)

struct settling {
    struct account *account;
    const struct payee *payee;
    uint64_t now;
    enum settlement kind;
    struct payment held; /* the latest, which is to say so if the thread has ended */
};

void kept_stack_assign(struct kept_stack **place, struct kept_stack *stack)
{
    if (stack)
        stack->users++;
    if (*place && !--(*place)->users)
        free(*place);
    *place = stack;
}

void wait_end_assign(struct wait_end *place, const struct wait_end *end)
{
    kept_stack_assign(&place->stack, end->stack);
    *place = *end;
}

static void release(struct sighting *sighting)
{
    kept_stack_assign(&sighting->stack, NULL);
    kept_stack_assign(&sighting->ending.stack, NULL);
}

static void release_first(sighting_vec *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        release(&list->items[i]);
    if (count && count < list->count)
        list->items[0] = vec_last(list);
    list->count -= count;
}

static void remember(struct sighting *place, const struct sighting *sighting)
{
    kept_stack_assign(&place->stack, sighting->stack);
    wait_end_assign(&place->ending, &sighting->ending);
    place->state = sighting->state;
    place->guess = 1;
}

static struct sighting *add(sighting_vec *list, struct sighting sighting)
{
    if (sighting.stack)
        sighting.stack->users++;
    if (sighting.ending.stack)
        sighting.ending.stack->users++;
    return vec_push(list, sighting);
}

struct sighting *account_add_wait(struct account *account, struct sighting wait)
{
    account->phase = PHASE_WAITING;
    return add(&account->waits, wait);
}

void account_add_run(struct account *account, struct kept_stack *stack, uint64_t time,
                     uint64_t period)
{
    add(&account->runs,
        (struct sighting){stack, STATE_RUNNING, time, time, .guess = MAX(period, 1)});
}

void account_add_queued(struct account *account, struct kept_stack *stack, uint64_t time,
                        uint64_t weight)
{
    if (!account->has_new_queued)
        release_first(&account->queued, account->queued.count);
    account->has_new_queued = true;
    add(&account->queued,
        (struct sighting){stack, STATE_READY, time, time, .guess = MAX(weight, 1)});
}

static void pay(struct settling *settling, struct payment payment)
{
    if (!payment.period)
        return;
    if (settling->held.period)
        settling->payee->pay(settling->payee->context, settling->account, &settling->held);
    payment.span.samples = MAX(payment.span.samples, 1);
    settling->held = payment;
}

static void pay_at(struct settling *settling, const struct sighting *at, enum thread_state state,
                   uint64_t period)
{
    uint64_t samples = at->start < at->end ? period / TIME_PER_SAMPLE : 1;
    pay(settling,
        (struct payment){at, state, period, {at->start, at->end, .samples = (uint32_t)samples}});
}

/* Takes `part` of `*whole` out of `*amount`, so that the last part takes exactly what is left. */
static uint64_t take_share(uint64_t *amount, uint64_t part, uint64_t *whole)
{
    uint64_t share =
        *whole ? (uint64_t)((unsigned __int128)*amount * MIN(part, *whole) / *whole) : 0;
    *amount -= share;
    *whole -= MIN(part, *whole);
    return share;
}

static uint64_t sum_guesses(const sighting_vec *list, bool brief)
{
    uint64_t sum = 0;
    vec_each (sighting, list)
        sum += sighting->is_brief == brief ? sighting->guess : 0;
    return sum;
}

/* Shares ready time among evenly spaced sightings, no more than it is worth samples. */
static void deal_ready(struct settling *settling, const sighting_vec *list, uint64_t amount)
{
    bool brief = vec_any(sighting, list, sighting->is_brief);
    uint64_t count = 0, seen = 0;
    vec_each (sighting, list)
        count += sighting->is_brief == brief;
    if (!count)
        return;
    uint64_t hands = MIN(amount / TIME_PER_SAMPLE + 1, count), left = hands;
    uint64_t offset = (uint64_t)(settling->account->deals++ * 2654435761U) * count >> 32;
    vec_each (sighting, list)
        if (sighting->is_brief == brief && (offset + hands * seen++) % count < hands)
            pay_at(settling, sighting, STATE_READY, take_share(&amount, 1, &left));
}

static uint64_t take_back(uint64_t *from, uint64_t wanted)
{
    uint64_t taken = MIN(*from, wanted);
    *from -= taken;
    return wanted - taken;
}

/* Ready time that has been paid while it lasted is reported by the kernel once it is over. */
static uint64_t take_back_excess(struct account *account, uint64_t excess)
{
    excess = take_back(&account->woken, take_back(&account->preempted, excess));
    vec_each (wait, &account->waits)
        excess = take_back(&wait->ready, excess);
    vec_each (wait, &account->waits)
        excess = take_back(&wait->known, excess);
    return excess;
}

static void add_stand_in(const struct settling *settling, sighting_vec *list, struct sighting model)
{
    add(list, (struct sighting){model.stack, model.state, settling->account->settled, settling->now,
                                .guess = 1, .is_brief = model.is_brief, .ending = model.ending});
}

/* It goes before a wait that is still open, which has to stay the last. */
static void add_unseen_wait(const struct settling *settling)
{
    struct account *account = settling->account;
    struct sighting model =
        account->last_brief.guess ? account->last_brief : (struct sighting){.state = STATE_OTHER};
    model.is_brief = true;
    add_stand_in(settling, &account->waits, model);
    struct sighting *last = &vec_last(&account->waits), added = *last;
    if (account->phase != PHASE_RUNNABLE) {
        *last = last[-1];
        last[-1] = added;
    }
}

/* Returns how much of the time that nothing accounts for was spent in waits. The rest is made ready
 * or running time, or left for later. */
static uint64_t explain_rest(struct settling *settling)
{
    struct account *account = settling->account;
    uint64_t elapsed = settling->now - account->settled;
    uint64_t told = account->running + account->woken + account->preempted;
    vec_each (wait, &account->waits)
        told += wait->known + wait->ready;
    int64_t signed_rest = (int64_t)((uint64_t)account->unexplained + elapsed - told);
    bool is_final = settling->kind != SETTLE_SO_FAR;
    if (signed_rest <= 0) {
        uint64_t excess = take_back_excess(account, -(uint64_t)signed_rest);
        account->unexplained = (int64_t)-take_back(&account->running, excess);
        return 0;
    }
    uint64_t rest = (uint64_t)signed_rest;
    bool has_slept = account->slept_until > account->settled;
    uint64_t awake =
        has_slept ? MIN(rest, settling->now - MIN(account->slept_until, settling->now)) : rest;
    uint64_t lag = account->phase == PHASE_RUNNABLE ? MIN(awake, LAG_MAX) : 0,
             waited = rest - awake;
    *(account->phase == PHASE_WOKEN ? &vec_last(&account->waits).ready : &account->preempted) +=
        awake - lag;
    account->running += is_final ? lag : 0;
    account->unexplained = is_final ? 0 : (int64_t)lag;
    if (!waited || vec_any(wait, &account->waits, wait->guess))
        return waited;
    if (waited < UNSEEN_MAX && account->phase == PHASE_WAITING)
        vec_last(&account->waits).guess = 1;
    else
        add_unseen_wait(settling);
    return waited;
}

/* Where it was seen ready, all of its ready time goes by that. */
static void pay_queued(struct settling *settling)
{
    struct account *account = settling->account;
    if (!account->queued.count || settling->now > vec_last(&account->queued).end + QUEUED_AGE_MAX)
        return;
    uint64_t amount = account->woken + account->preempted,
             whole = sum_guesses(&account->queued, false);
    vec_each (wait, &account->waits)
        amount += wait->ready;
    if (amount < NOTABLE_READY)
        return;
    account->woken = account->preempted = 0;
    vec_each (wait, &account->waits)
        wait->ready = 0;
    vec_each (place, &account->queued) {
        struct span span = {place->start, place->end, .samples = 1};
        if (!account->has_new_queued)
            span = (struct span){account->settled, settling->now, .samples = 1};
        pay(settling,
            (struct payment){place, STATE_READY, take_share(&amount, place->guess, &whole), span});
    }
}

/* A look is likelier to miss a brief wait than its length says, so the others get what the looks
 * suggest, and the brief ones all the rest. */
static void pay_waits(struct settling *settling, uint64_t waited)
{
    struct account *account = settling->account;
    uint64_t guesses[] = {sum_guesses(&account->waits, false), sum_guesses(&account->waits, true)};
    uint64_t amounts[] = {guesses[true] ? MIN(guesses[false], waited) : waited, 0};
    amounts[true] = waited - amounts[false];
    vec_each (wait, &account->waits) {
        bool is_open = account->phase == PHASE_WAITING && wait == &vec_last(&account->waits);
        struct payment payment = {wait,
                                  wait->state,
                                  wait->known + take_share(&amounts[wait->is_brief], wait->guess,
                                                           &guesses[wait->is_brief]),
                                  {wait->start, wait->end,
                                   (uint32_t)MIN(wait->known / TIME_PER_SAMPLE + 1, UINT32_MAX),
                                   .holder = wait->holder, .continues = wait->continues,
                                   .is_unfinished = is_open && account->awaits_wakers &&
                                                    settling->kind == SETTLE_SO_FAR &&
                                                    wait->ending.kind == WAKER_UNKNOWN}};
        /* Its earlier parts are waiting to hear how it ended. */
        if (wait->continues && !payment.period && !is_open) {
            payment.period = 1;
            account->unexplained--;
        }
        wait->continues = payment.period ? payment.span.is_unfinished : wait->continues;
        pay(settling, payment);
        if (wait->ready < NOTABLE_READY)
            account->woken += wait->ready;
        else
            pay(settling,
                (struct payment){wait,
                                 STATE_READY,
                                 wait->ready,
                                 {wait->end,
                                  MIN(wait->end + wait->ready, MAX(settling->now, wait->end)),
                                  .samples = (uint32_t)(wait->ready / TIME_PER_SAMPLE)}});
        if (wait->is_brief && !is_open)
            remember(&account->last_brief, wait);
    }
}

/* Where no sample shows a thread running, it ran where it last did, or on its way to a wait. */
static void pay_runs(struct settling *settling)
{
    struct account *account = settling->account;
    if (account->runs.count) {
        remember(&account->last_run, &vec_last(&account->runs));
    } else if (account->running || account->preempted) {
        bool goes_by_wait =
            !account->last_run.guess && account->waits.count && settling->payee->has_running_stacks;
        add_stand_in(settling, &account->runs,
                     (struct sighting){.stack = goes_by_wait ? vec_last(&account->waits).stack
                                                             : account->last_run.stack});
        /* It did not run during a wait that fills the end of this time. */
        if (account->phase == PHASE_WAITING)
            vec_last(&account->runs).end = MAX(vec_last(&account->waits).start, account->settled);
    }
    deal_ready(settling, &account->runs, account->preempted);
    uint64_t whole = sum_guesses(&account->runs, false);
    vec_each (run, &account->runs)
        pay_at(settling, run, STATE_RUNNING, take_share(&account->running, run->guess, &whole));
}

void account_settle(struct account *account, uint64_t now, enum settlement kind,
                    const struct payee *payee)
{
    struct settling settling = {account, payee, MAX(now, account->settled), .kind = kind};
    uint64_t waited = explain_rest(&settling);
    pay_queued(&settling);
    if (!account->waits.count && account->woken && account->last_brief.guess)
        add_unseen_wait(&settling);
    pay_waits(&settling, waited);
    if (account->waits.count)
        deal_ready(&settling, &account->waits, account->woken);
    else
        account->preempted += account->woken;
    pay_runs(&settling);
    settling.held.span.ends_thread = kind == SETTLE_AT_EXIT;
    if (settling.held.period)
        payee->pay(payee->context, account, &settling.held);

    account->settled = settling.now;
    account->has_new_queued = false;
    account->running = account->woken = account->preempted = 0;
    release_first(&account->runs, account->runs.count);
    release_first(&account->waits, account->waits.count - (account->phase != PHASE_RUNNABLE));
    vec_each (wait, &account->waits) {
        wait->known = wait->guess = wait->ready = 0;
        wait->start = wait->end = settling.now;
    }
}

void account_forget_stacks(struct account *account)
{
    release_first(&account->waits, account->waits.count);
    release_first(&account->queued, account->queued.count);
    release(&account->last_run);
    release(&account->last_brief);
    account->last_run.guess = account->last_brief.guess = 0;
    account->phase = PHASE_RUNNABLE;
}

void account_free(struct account *account)
{
    release_first(&account->runs, account->runs.count);
    account_forget_stacks(account);
    vec_free(&account->runs);
    vec_free(&account->queued);
    vec_free(&account->waits);
}
