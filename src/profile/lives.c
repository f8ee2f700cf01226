#include "profile/lives.h"

enum { LIVES_MAX = 1 << 17 };

static void take_news(struct life *life, const struct batch_task *news)
{
    if (news->kind == RECORD_FORK)
        *life = (struct life){.parent = news->parent, .time.start = news->time};
    /* A command begins with its exec, and a thread that calls exec takes its leader's place. */
    if (news->kind == RECORD_COMM && news->time)
        life->time = (struct time_range){life->time.start ?: life->parent ? 0 : news->time, 0};
    if (news->kind == RECORD_EXIT)
        life->time.end = news->time;
    life->pid = news->pid;
    life->comm = news->comm;
    life->command_line = news->command_line;
}

static void forget_older_half(struct lives *lives)
{
    struct time_range ends = {UINT64_MAX, 0};
    map_each (slot, lives)
        if (slot->value.time.end)
            ends = (struct time_range){MIN(ends.start, slot->value.time.end),
                                       MAX(ends.end, slot->value.time.end)};
    struct lives kept = {0};
    map_each (slot, lives)
        if (!slot->value.time.end || slot->value.time.end > ends.end - (ends.end - ends.start) / 2)
            *lives_insert(&kept, slot->key, NULL) = slot->value;
    lives_free(lives);
    *lives = kept;
}

void lives_add_batch(struct lives *lives, const struct batch *batch)
{
    vec_each (news, &batch->tasks)
        take_news(lives_insert(lives, news->tid, NULL), news);
    if (lives->count > LIVES_MAX && batch->tasks.count)
        forget_older_half(lives);
}
