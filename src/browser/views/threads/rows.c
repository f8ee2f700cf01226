/* The tree of the Threads view: like processes, a process, its pools, and their threads. */
#include <ctype.h>

#include "base/intern.h"
#include "browser/views/threads/state.h"

enum {
    /* Threads that have only their process's name are no pool, unless there are more than these. */
    UNNAMED_MAX = 12,
    UNFOLDED_PROCESSES_MAX = 3,
};

/* "worker-12" is a "worker". */
static const char *stem_of(label_value comm)
{
    const char *name = interned_text(comm) ?: intern("?");
    size_t length = strlen(name);
    if (!length || !isdigit((unsigned char)name[length - 1]))
        return name;
    while (length && strchr("0123456789-_#:/. ", name[length - 1]))
        length--;
    return length ? intern_n(name, length) : name;
}

struct process_facts {
    label_value comm, command_line;
    size_t threads, unnamed;
};

MAP_DEFINE(process_facts_map, pid_t, struct process_facts);

static void gather_processes(const struct thread_table *table, struct process_facts_map *processes)
{
    vec_each (thread, &table->threads) {
        struct process_facts *process = process_facts_map_insert(processes, thread->life.pid, NULL);
        if (!process->threads++) {
            const struct life *life =
                lives_find(table->profile->lives, thread->life.pid) ?: &thread->life;
            process->comm = life->comm;
            process->command_line = life->command_line ?: life->comm;
        }
        process->unnamed += thread->life.comm == process->comm;
    }
}

static bool matches(const struct listed_thread *thread, const char *search)
{
    AUTO_FREE char *text = xasprintf("%d %d %s %s", thread->life.pid, thread->tid,
                                     interned_text(thread->life.comm) ?: "",
                                     interned_text(thread->life.command_line) ?: "");
    return search_matches(text, search);
}

static void keep_matches(struct threads *threads)
{
    struct thread_table *table = &threads->table;
    size_t kept = 0;
    vec_each (thread, &table->threads) {
        if (matches(thread, threads->view.search))
            table->threads.items[kept++] = *thread;
        else
            vec_free(&thread->places);
    }
    table->threads.count = kept;
}

static uint64_t value_at(const struct listed_thread *thread, enum thread_level level)
{
    /* One that is in no pool has one of its own, apart from every name's. */
    const uint64_t values[LEVELS] = {thread->life.command_line, (uint32_t)thread->life.pid,
                                     thread->pool ?: (uint64_t)(uint32_t)thread->tid << 32,
                                     (uint32_t)thread->tid};
    return values[level];
}

static int compare_threads(const void *a, const void *b)
{
    int order = 0;
    for (enum thread_level level = 0; !order && level < LEVELS; level++)
        order = COMPARE(value_at(a, level), value_at(b, level));
    return order;
}

void thread_rows_arrange(struct threads *threads)
{
    struct thread_table *table = &threads->table;
    struct process_facts_map processes = {0};
    gather_processes(table, &processes);
    threads->work = 0;
    vec_each (thread, &table->threads) {
        const struct process_facts *process = process_facts_map_find(&processes, thread->life.pid);
        bool is_alone = thread->tid == thread->life.pid ||
                        (thread->life.comm == process->comm && process->unnamed <= UNNAMED_MAX);
        thread->life.command_line = process->command_line;
        thread->pool = is_alone ? 0 : interned_number(stem_of(thread->life.comm));
        threads->work += thread->sums.work.period;
    }
    threads->processes = processes.count;
    threads->plural = 0;
    map_each (slot, &processes)
        threads->plural += slot->value.threads > 1;
    process_facts_map_free(&processes);
    if (*threads->view.search)
        keep_matches(threads);
    vec_sort(&table->threads, compare_threads);
}

/* How many from `first` on have its value. */
static size_t run_length(const struct listed_thread *first, const struct listed_thread *end,
                         enum thread_level level)
{
    size_t count = 1;
    while (first + count < end && value_at(first + count, level) == value_at(first, level))
        count++;
    return count;
}

static size_t count_runs(const struct listed_thread *first, size_t count, enum thread_level level)
{
    size_t runs = 0;
    for (size_t i = 0; i < count; i += run_length(first + i, first + count, level))
        runs++;
    return runs;
}

/* A process is shown by the threads that work, which its parked ones would drown. */
static void sum_up(const struct threads *threads, struct thread_row *row)
{
    const struct listed_thread *first = thread_row_first(threads, row),
                               *end = first + row->set.count;
    for (const struct listed_thread *thread = first; thread < end; thread++)
        row->set.without_idle |=
            row->level == LEVEL_PROCESS && !thread_sums_are_idle(&thread->sums);
    row->started = UINT64_MAX;
    for (const struct listed_thread *thread = first; thread < end; thread++) {
        if (thread_set_has(row->set, thread))
            thread_sums_add(&row->sums, &thread->sums);
        row->started = MIN(row->started, thread->life.time.start);
    }
    row->shares = thread_table_shares(&threads->table, &row->sums);
}

static bool is_unfolded(const struct threads *threads, const struct thread_row *row)
{
    const uint32_t *chosen = index_map_find(&threads->unfolded, row->key);
    if (chosen || threads->is_all_chosen)
        return chosen ? *chosen : threads->is_all_unfolded;
    return row->level == LEVEL_PROCESS &&
           (threads->plural <= UNFOLDED_PROCESSES_MAX || *threads->view.search);
}

static struct thread_row make_row(const struct threads *threads, struct thread_set set,
                                  enum thread_level level)
{
    struct thread_row row = {.level = level, .set = set, .members = 1};
    const struct listed_thread *first = thread_row_first(threads, &row);
    if (thread_row_is_pool(&row)) {
        row.members = count_runs(first, set.count, level + 1);
        row.level += row.members == 1;
    }
    row.key = hash_mix(hash_mix(row.level, value_at(first, row.level)),
                       row.level == LEVEL_POOL ? (uint32_t)first->life.pid : 0);
    row.id = row.level <= LEVEL_PROCESS ? first->life.pid : first->tid;
    row.name = interned_text(row.level <= LEVEL_PROCESS ? first->life.command_line
                             : row.level == LEVEL_POOL  ? first->pool
                                                        : first->life.comm)
                   ?: "?";
    row.can_unfold = set.count > 1 || (row.level == LEVEL_PROCESS && first->tid != row.id);
    row.is_unfolded = row.can_unfold && is_unfolded(threads, &row);
    sum_up(threads, &row);
    return row;
}

static int compare_rows(const void *left, const void *right, void *order)
{
    const struct thread_row *a = left, *b = right;
    const int by[] = {[BY_WORK] = COMPARE(b->sums.work.period, a->sums.work.period),
                      [BY_START] = COMPARE(a->started, b->started) ?: COMPARE(a->id, b->id),
                      [BY_RUNNING] = COMPARE(b->shares.running, a->shares.running),
                      [BY_READY] = COMPARE(b->shares.ready, a->shares.ready),
                      [BY_WAITING] = COMPARE(b->shares.waiting, a->shares.waiting),
                      [BY_NAME] = strverscmp(a->name, b->name)};
    return by[*(const enum thread_order *)order] ?: by[BY_WORK] ?: COMPARE(b->sums.states[STATE_LOCK] > 0, a->sums.states[STATE_LOCK] > 0) ?: COMPARE(thread_sums_are_idle(&a->sums), thread_sums_are_idle(&b->sums)) ?: COMPARE(a->id, b->id);
}

static void add_rows(struct threads *threads, struct thread_set within, enum thread_level level,
                     int depth)
{
    const struct listed_thread *all = threads->table.threads.items;
    AUTO_FREE thread_row_vec rows = {0};
    for (size_t i = within.first, end = i + within.count; i < end; i += vec_last(&rows).set.count)
        vec_push(&rows,
                 make_row(threads,
                          (struct thread_set){i, run_length(all + i, all + end, level), false},
                          level));
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &threads->order);
    vec_each (row, &rows) {
        vec_push(&threads->rows, *row)->depth = depth;
        if (row->is_unfolded)
            add_rows(threads, row->set, row->level + 1, depth + 1);
    }
}

void thread_rows_build(struct threads *threads)
{
    threads->rows.count = threads->page.places.count = 0;
    add_rows(threads, (struct thread_set){.count = threads->table.threads.count}, LEVEL_PROCESSES,
             0);
    vec_each (row, &threads->rows)
        if (threads->list.has_moved && row->key == threads->held)
            list_follow(&threads->list, row - threads->rows.items);
    list_set_count(&threads->list, threads->rows.count);
}
