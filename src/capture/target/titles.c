#include "capture/target/titles.h"

#include "base/clock.h"
#include "base/map.h"
#include "capture/target/procfs.h"

#define BUSY_INTERVAL (50 * NS_PER_MS)
#define QUIET_INTERVAL_MAX (4 * NS_PER_SECOND)

enum {
    READS_PER_SWEEP = 64,
    /* How often in a row a new title is seen before it counts; more often if the last was brief. */
    SIGHTINGS = 2,
    RESTLESS_SIGHTINGS = 12,
};

struct title {
    struct buf last;    /* as it was read */
    size_t shared;      /* the bytes that it has had in common with the others, since one held */
    unsigned sightings; /* of it in a row; 0 while it is only the parent's */
    unsigned needed;    /* before it is told */
    uint64_t read_at;   /* 0 if it is due at once */
};

MAP_DEFINE(title_map, pid_t, struct title);

struct titles {
    struct title_map of;
    struct buf line;
    uint64_t swept_at;
    size_t next_slot;
    void (*tell)(void *context, pid_t pid, const char *line);
    void *context;
};

struct titles *titles_new(void (*tell)(void *context, pid_t pid, const char *line), void *context)
{
    return NEW(struct titles, .tell = tell, .context = context);
}

void titles_free(struct titles *titles)
{
    if (!titles)
        return;
    map_each (slot, &titles->of)
        buf_free(&slot->value.last);
    title_map_free(&titles->of);
    buf_free(&titles->line);
    free(titles);
}

static void forget(struct titles *titles, pid_t pid)
{
    struct title *title = title_map_find(&titles->of, pid);
    if (title) {
        buf_free(&title->last);
        title_map_remove(&titles->of, pid);
    }
}

static void remember(struct title *title, const char *line)
{
    buf_truncate(&title->last, 0);
    buf_puts(&title->last, line);
}

static void hold(struct title *title)
{
    title->needed = 0;
    title->shared = title->last.length;
}

/* The length of the whole words that both begin with, up to `most`. */
static size_t shared_words(const char *a, const char *b, size_t most)
{
    size_t shared = 0;
    for (size_t i = 0; i <= most; i++) {
        if ((!a[i] || a[i] == ' ') && (!b[i] || b[i] == ' '))
            shared = i;
        if (!a[i] || a[i] != b[i])
            break;
    }
    return shared;
}

static void take_change(struct titles *titles, pid_t pid, struct title *title, const char *line)
{
    size_t shared = title->sightings ? shared_words(title->last.data, line, title->shared) : 0;
    bool is_told = title->needed && shared == title->shared;
    title->needed = MAX(title->needed, title->sightings == 1 ? RESTLESS_SIGHTINGS : SIGHTINGS);
    title->sightings = 1;
    title->shared = shared;
    remember(title, line);
    if (!shared) {
        hold(title);
        titles->tell(titles->context, pid, line);
    } else if (!is_told) {
        AUTO_FREE char *stem = xasprintf("%.*s …", (int)shared, line);
        titles->tell(titles->context, pid, stem);
    }
}

/* Returns whether there is one. There is none in the middle of an exec. */
static bool read_title(struct titles *titles, pid_t pid, struct title *title)
{
    procfs_command_line(pid, &titles->line);
    title->read_at = clock_now();
    if (!titles->line.length)
        return false;
    if (strcmp(titles->line.data, buf_text(&title->last)) != 0) {
        take_change(titles, pid, title, titles->line.data);
    } else if (title->sightings && ++title->sightings == title->needed) {
        hold(title);
        titles->tell(titles->context, pid, title->last.data);
    }
    return true;
}

static void inherit(struct titles *titles, const struct record *fork)
{
    struct title *child = title_map_insert(&titles->of, fork->pid, NULL);
    const struct title *parent = title_map_find(&titles->of, fork->task.parent_pid);
    if (parent && parent != child)
        remember(child, buf_text(&parent->last));
    child->read_at = fork->time;
}

void titles_follow(struct titles *titles, const struct record *record)
{
    if (record->pid <= 0)
        return;
    bool is_birth = record->kind == RECORD_FORK && record->pid == record->tid;
    bool is_death = record->kind == RECORD_EXIT && record->pid == record->tid;
    if (is_birth || is_death || (record->kind == RECORD_COMM && record->comm.is_exec))
        forget(titles, record->pid);
    if (is_birth && !record->task.was_running)
        inherit(titles, record);
    if (is_death)
        return;
    struct title *title = title_map_insert(&titles->of, record->pid, NULL);
    if (record->kind == RECORD_COMMAND_LINE) {
        remember(title, record->command_line);
        hold(title);
        title->sightings = 1;
    } else if (record->time >= title->read_at + BUSY_INTERVAL ||
               (!title->last.length && record->kind == RECORD_MMAP)) {
        read_title(titles, record->pid, title);
    }
}

void titles_sweep(struct titles *titles)
{
    uint64_t now = clock_now();
    if (now < titles->swept_at + TICK_NS)
        return;
    titles->swept_at = now;
    AUTO_FREE pid_vec gone = {0};
    for (size_t i = 0, reads = 0; i < titles->of.capacity && reads < READS_PER_SWEEP; i++) {
        struct title_map_slot *slot = &titles->of.slots[titles->next_slot++ % titles->of.capacity];
        struct title *title = &slot->value;
        if (!slot->used)
            continue;
        uint64_t rest = title->needed ? BUSY_INTERVAL : title->sightings * BUSY_INTERVAL;
        if (now < title->read_at + MIN(rest, QUIET_INTERVAL_MAX))
            continue;
        reads++;
        if (!read_title(titles, slot->key, title))
            vec_push(&gone, slot->key);
    }
    vec_each (pid, &gone)
        forget(titles, *pid);
}
