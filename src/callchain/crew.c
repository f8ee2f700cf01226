#include "callchain/crew.h"

#include "base/thread.h"
#include "callchain/repeats.h"

enum {
    HELPERS_MAX = 15,
    /* Each helper must read the unwind tables again, which a short recording would not repay. */
    SHARES_PER_NEW_HELPER = 8,
    SHARES_MAX = HELPERS_MAX + 2,
    FEW_SAMPLES = 16,    /* are not worth waiting for a helper */
    SIFTED_AT_ONCE = 32, /* by then their places have been fetched from memory */
};

/* A sample to be unwound. Most have only a chain, and are dropped again as repeats. */
struct chore {
    uint64_t hash; /* or 0 */
    uint64_t time;
    run_addr ip;
    struct words chain;
    const struct sample_record *whole; /* NULL if it has a hash */
    const struct perf_event_attr *attr;
    uint32_t process; /* in the share */
    uint32_t sample;  /* in the batch */
    uint32_t displaced;
    uint8_t cpumode;

    uint8_t cut;
    uint16_t depth;
    struct stack_verdict verdict;
};

/* Held, so that they stay as they were. */
struct spaces {
    struct address_space *now, *before_exec;
};

/* Some neighbouring samples of one batch. */
struct share {
    struct batch *batch;
    bool ends_batch;
    bool is_readers; /* it must be unwound in its turn */
    VEC(struct chore) chores;
    size_t sifted; /* of those, how many are known to be no repeats */
    VEC(struct spaces) processes;
    struct arena copies;

    /* From whoever unwinds it, and in their numbers. */
    struct helper *helper; /* NULL for the reader */
    u32_vec frames;
    VEC(struct met_location) met; /* new to the helper */
    bool is_done;                 /* under the lock */
};

struct helper {
    struct crew *crew;
    pthread_t thread;
    struct location_cache *cache;
    struct unwinder *unwinder;
    u32_vec numbers; /* the reader's for each of its locations; only the reader uses this */
};

struct crew {
    const struct source_info *info;
    const struct processes *processes;
    struct location_cache *cache;
    struct unwinder *unwinder;
    struct repeats *repeats; /* or NULL */
    size_t load;
    VEC(struct batch *) complete;
    struct helper helpers[HELPERS_MAX];
    size_t helper_count, helper_limit;

    /* A ring, in which these count the shares that have got so far. The next one is being filled.
     */
    struct share shares[SHARES_MAX + 1];
    size_t collected;
    struct share *filling;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t has_work, has_result;
    size_t begun, offered;
    size_t idle_helpers;
    bool is_closing;
};

static struct share *share_at(struct crew *crew, size_t number)
{
    return &crew->shares[number % COUNT_OF(crew->shares)];
}

static void unwind_share(struct share *share, struct unwinder *unwinder)
{
    struct record bare = {0}, whole = {0};
    struct process process = {0};
    vec_each (chore, &share->chores) {
        struct record *record = chore->whole ? &whole : &bare;
        if (chore->whole)
            record->sample = *chore->whole;
        record->time = chore->time;
        record->cpumode = chore->cpumode;
        record->sample.ip = chore->ip;
        record->sample.chain = chore->chain;
        process.space = share->processes.items[chore->process].now;
        process.before_exec = share->processes.items[chore->process].before_exec;
        const struct stack *stack = unwinder_walk(unwinder, record, chore->attr, &process);
        chore->depth = (uint16_t)stack->depth;
        chore->cut = (uint8_t)stack->cut;
        chore->verdict = stack->verdict;
        vec_reserve(&share->frames, share->frames.count + stack->depth);
        memcpy(share->frames.items + share->frames.count, stack->locations,
               stack->depth * sizeof *stack->locations);
        share->frames.count += stack->depth;
        if (chore + 1 < share->chores.items + share->chores.count && chore[1].whole)
            unwinder_prefetch(unwinder, chore[1].whole);
    }
}

static void *help(void *argument)
{
    struct helper *helper = argument;
    struct crew *crew = helper->crew;
    struct location_cache *cache = helper->cache;
    pthread_mutex_lock(&crew->lock);
    while (!crew->is_closing) {
        if (crew->begun == crew->offered) {
            crew->idle_helpers++;
            pthread_cond_wait(&crew->has_work, &crew->lock);
            crew->idle_helpers--;
            continue;
        }
        struct share *share = share_at(crew, crew->begun++);
        pthread_mutex_unlock(&crew->lock);
        share->helper = helper;
        unwind_share(share, helper->unwinder);
        for (size_t i = 0; i < cache->fresh.count; i++)
            vec_push(&share->met, location_cache_fresh(cache, i));
        cache->fresh.count = 0;
        pthread_mutex_lock(&crew->lock);
        share->is_done = true;
        pthread_cond_signal(&crew->has_result);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void start_helper(struct crew *crew)
{
    struct helper *helper = &crew->helpers[crew->helper_count++];
    helper->crew = crew;
    helper->cache = location_cache_new(crew->cache->objects, crew->cache->arch);
    helper->cache->unmapped_limit = SIZE_MAX; /* the reader applies it */
    helper->unwinder = unwinder_new(crew->info, crew->processes, helper->cache);
    helper->thread = thread_start("unwinder", help, helper);
}

static void take_readers_numbers(struct crew *crew, struct share *share)
{
    u32_vec *numbers = &share->helper->numbers;
    vec_each (met, &share->met)
        vec_push(numbers, location_cache_adopt(crew->cache, met));
    vec_each (frame, &share->frames)
        *frame = numbers->items[*frame];
    vec_each (chore, &share->chores)
        if (chore->verdict.is_blamed)
            chore->verdict.last = numbers->items[chore->verdict.last];
}

static void fill_in_samples(struct crew *crew, const struct share *share)
{
    vec_each (chore, &share->chores) {
        struct batch_sample *sample = &share->batch->samples.items[chore->sample];
        sample->depth = chore->depth;
        sample->cut = chore->cut;
        unwinder_count(crew->unwinder, &chore->verdict, 1);
        if (chore->hash)
            repeats_judge(crew->repeats, chore->hash, chore->displaced, chore->verdict,
                          crew->unwinder);
    }
}

static void empty_share(struct share *share)
{
    vec_each (spaces, &share->processes) {
        address_space_release(spaces->now);
        address_space_release(spaces->before_exec);
    }
    vec_free(&share->processes);
    arena_free(&share->copies);
    vec_free(&share->chores);
    vec_free(&share->frames);
    vec_free(&share->met);
    *share = (struct share){0};
}

static void move_into_batch(struct crew *crew, struct share *share)
{
    struct batch *batch = share->batch;
    if (share->helper)
        take_readers_numbers(crew, share);
    fill_in_samples(crew, share);
    vec_reserve(&batch->frames, batch->frames.count + share->frames.count);
    vec_each (frame, &share->frames)
        batch->frames.items[batch->frames.count++] = *frame;
    location_cache_move_fresh(crew->cache, batch);
    if (share->ends_batch)
        vec_push(&crew->complete, batch);
    empty_share(share);
}

/* Takes in the shares that are done, and waits until at most `left` are out. */
static void collect(struct crew *crew, size_t left)
{
    for (; crew->collected < crew->offered; crew->collected++) {
        struct share *share = share_at(crew, crew->collected);
        pthread_mutex_lock(&crew->lock);
        while (!share->is_done && crew->offered - crew->collected > left)
            pthread_cond_wait(&crew->has_result, &crew->lock);
        bool is_done = share->is_done;
        pthread_mutex_unlock(&crew->lock);
        if (!is_done)
            return;
        move_into_batch(crew, share);
    }
}

static void offer_to_helpers(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->offered++;
    bool needs_helper = crew->offered - crew->begun > crew->idle_helpers;
    pthread_cond_signal(&crew->has_work);
    pthread_mutex_unlock(&crew->lock);
    if (needs_helper && crew->helper_count < crew->helper_limit &&
        crew->helper_count <= crew->offered / SHARES_PER_NEW_HELPER)
        start_helper(crew);
    crew->filling = share_at(crew, crew->offered);
}

static void drop_repeats(struct crew *crew, struct share *share)
{
    size_t kept = share->sifted;
    for (size_t i = share->sifted; i < share->chores.count; i++) {
        struct chore *chore = &share->chores.items[i];
        if (!chore->hash || !repeats_find(crew->repeats, chore->hash, &chore->displaced))
            share->chores.items[kept++] = *chore;
    }
    share->sifted = share->chores.count = kept;
}

static void end_share(struct crew *crew, struct batch *batch, bool ends_batch)
{
    struct share *share = crew->filling;
    drop_repeats(crew, share);
    size_t chores = share->chores.count;
    share->batch = batch;
    share->ends_batch = ends_batch;
    /* Past the limit on unmapped addresses, a helper's cache would grow without end. */
    if (share->is_readers || !crew->helper_limit ||
        crew->cache->unmapped_count > crew->cache->unmapped_limit ||
        (chores < FEW_SAMPLES && (!ends_batch || crew->collected == crew->offered))) {
        collect(crew, 0);
        unwind_share(share, crew->unwinder);
        move_into_batch(crew, share);
    } else {
        /* What the reader has met by itself comes first. */
        location_cache_move_fresh(crew->cache, batch);
        offer_to_helpers(crew);
        collect(crew, ends_batch ? crew->helper_count + 2 : 0);
    }
    vec_reserve(&crew->filling->chores, chores + SIFTED_AT_ONCE);
}

void crew_catch_up(struct crew *crew, struct batch *batch)
{
    end_share(crew, batch, false);
}

void crew_finish(struct crew *crew, struct batch *batch)
{
    crew_catch_up(crew, batch);
    if (crew->repeats)
        repeats_count_rest(crew->repeats, crew->unwinder);
}

void crew_give(struct crew *crew, struct batch *batch)
{
    end_share(crew, batch, true);
    crew->load = 0;
}

struct batch *crew_take(struct crew *crew)
{
    collect(crew, SIZE_MAX);
    if (!crew->complete.count)
        return NULL;
    struct batch *batch = crew->complete.items[0];
    vec_remove(&crew->complete, 0);
    return batch;
}

static void copy_words(struct arena *arena, struct words *words)
{
    words->data = arena_copy(arena, words->data, 8 * words->count);
}

static struct address_space *hold(struct address_space *space)
{
    if (space)
        space->users++;
    return space;
}

static uint32_t hold_process(struct share *share, const struct process *process)
{
    if (!share->processes.count || vec_last(&share->processes).now != process->space ||
        vec_last(&share->processes).before_exec != process->before_exec)
        vec_push(&share->processes, {hold(process->space), hold(process->before_exec)});
    return (uint32_t)share->processes.count - 1;
}

/* But for its chain. */
static const struct sample_record *keep_whole(struct share *share,
                                              const struct sample_record *given)
{
    struct sample_record *sample = arena_copy(&share->copies, given, sizeof *given);
    if (!sample->is_lasting) {
        copy_words(&share->copies, &sample->branches);
        copy_words(&share->copies, &sample->regs);
        sample->stack.data = arena_copy(&share->copies, sample->stack.data, sample->stack.size);
    }
    return sample;
}

void crew_add(struct crew *crew, struct batch *batch, const struct record *record,
              const struct perf_event_attr *attr, const struct process *process)
{
    struct share *share = crew->filling;
    const struct sample_record *sample = &record->sample;
    crew->load += 2 * sample->chain.count + MAX(sample->stack.size, attr->sample_stack_user) / 16;
    /* How many entries the CPU has is learnt from the samples so far. */
    share->is_readers |= has_call_stack_branches(attr);
    if (share->chores.count - share->sifted == SIFTED_AT_ONCE)
        drop_repeats(crew, share);
    uint64_t hash = 0;
    if (crew->repeats) {
        hash = repeats_hash(crew->processes, process, record);
        __builtin_prefetch(&crew->repeats->chains[repeat_place(hash)], 1);
        vec_push(&batch->repeats, repeat_place(hash));
    }
    vec_reserve(&share->chores, share->chores.count + 1);
    struct chore *chore = &share->chores.items[share->chores.count++];
    chore->hash = hash;
    chore->time = record->time;
    chore->ip = sample->ip;
    chore->chain.data = sample->is_lasting ? sample->chain.data
                                           : arena_copy(&share->copies, sample->chain.data,
                                                        8 * sample->chain.count);
    chore->chain.count = sample->chain.count;
    chore->whole = hash ? NULL : keep_whole(share, sample);
    chore->attr = attr;
    chore->process = hold_process(share, process);
    chore->sample = (uint32_t)batch->samples.count - 1;
    chore->cpumode = record->cpumode;
}

size_t crew_load(const struct crew *crew)
{
    return crew->load;
}

struct crew *crew_new(const struct source_info *info, const struct processes *processes,
                      struct location_cache *cache, struct unwinder *unwinder, bool omits_repeats)
{
    struct crew *crew =
        NEW(struct crew, .info = info, .processes = processes, .cache = cache, .unwinder = unwinder,
            .repeats = omits_repeats ? xcalloc(1, sizeof(struct repeats)) : NULL,
            .helper_limit = MIN(thread_count_available() - 1, HELPERS_MAX));
    crew->filling = crew->shares;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->has_work, NULL);
    pthread_cond_init(&crew->has_result, NULL);
    return crew;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    collect(crew, 0);
    pthread_mutex_lock(&crew->lock);
    crew->is_closing = true;
    pthread_cond_broadcast(&crew->has_work);
    pthread_mutex_unlock(&crew->lock);
    for (struct helper *helper = crew->helpers; helper < crew->helpers + crew->helper_count;
         helper++) {
        pthread_join(helper->thread, NULL);
        unwinder_free(helper->unwinder);
        location_cache_free(helper->cache);
        vec_free(&helper->numbers);
    }
    empty_share(crew->filling);
    vec_each (batch, &crew->complete)
        batch_free(*batch);
    vec_free(&crew->complete);
    pthread_cond_destroy(&crew->has_work);
    pthread_cond_destroy(&crew->has_result);
    pthread_mutex_destroy(&crew->lock);
    free(crew->repeats);
    free(crew);
}
