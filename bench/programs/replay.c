/* Feeds a recording to the store of a live browser, as if at 1,000 samples a second, over and over
 * until MINUTES are reached. It prints "minute N KIB MS" with its anonymous resident memory and the
 * longest CPU time that a batch has taken, and at the end "row SELF TOTAL OBJECT NAME", in percent.
 * The file is read and named beforehand, so that only the store can grow.
 * Usage: replay RECORDING MINUTES */
#include <stdio.h>

#include "base/clock.h"
#include "capture/clocks.h"
#include "profile/rows.h"
#include "session/session.h"

enum { SAMPLES_PER_MINUTE = 60000 };

struct replay {
    struct profile *profile;
    uint64_t samples, longest;
};

static long anonymous_kibibytes(void)
{
    static const char field[] = "RssAnon:";
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status || !fread(text, 1, sizeof text - 1, status) || fclose(status))
        exit(1);
    return strtol(strstr(text, field) + strlen(field), NULL, 10);
}

static void add(struct replay *replay, struct batch *batch)
{
    uint64_t minute = replay->samples / SAMPLES_PER_MINUTE, began = clock_thread_time();
    vec_each (sample, &batch->samples)
        sample->time = ++replay->samples * NS_PER_MS;
    profile_add_batch(replay->profile, batch);
    uint64_t took = clock_thread_time() - began;
    replay->longest = MAX(replay->longest, took);
    if (replay->samples / SAMPLES_PER_MINUTE > minute)
        printf("minute %d %ld %.1f\n", (int)minute + 1, anonymous_kibibytes(),
               (double)replay->longest / NS_PER_MS);
}

static void save(FILE *file, const struct batch *batch)
{
    size_t counts[] = {batch->samples.count, batch->frames.count};
    if (!counts[0])
        return;
    fwrite(counts, sizeof counts, 1, file);
    fwrite(batch->samples.items, sizeof *batch->samples.items, counts[0], file);
    fwrite(batch->frames.items, sizeof *batch->frames.items, counts[1], file);
}

static bool load(FILE *file, struct batch *batch)
{
    size_t counts[2];
    if (!fread(counts, sizeof counts, 1, file))
        return false;
    vec_resize(&batch->samples, counts[0]);
    vec_resize(&batch->frames, counts[1]);
    return fread(batch->samples.items, sizeof *batch->samples.items, counts[0], file) &&
           fread(batch->frames.items, sizeof *batch->frames.items, counts[1], file);
}

static void print_rows(struct profile *profile)
{
    struct selection *selection = profile_select(profile, &(struct filter){0});
    struct rows *rows = rows_build(selection, KEY_SYMBOL);
    vec_each (row, &rows->list)
        printf("row %f %f %s %s\n", 100 * selection_share(selection, row->self),
               100 * selection_share(selection, row->total), row->key.object->name,
               row->key.function->name);
    rows_free(rows);
    selection_free(selection);
}

int main(int count, char **words)
{
    struct session *session;
    /* With a range of time, batches have no repeats, which a pruned store could not take. */
    struct session_options options = {.times = {&(struct time_range){0, UINT64_MAX}, 1, 1}};
    if (count != 3 ||
        session_open_files((string_vec){(const char **)words + 1, 1, 1}, &options, &session))
        return 2;
    struct locations *locations = session->profile->locations;
    struct replay replay = {
        .profile = profile_new(session->objects, locations,
                               &(struct profile_options){.keeps_time = true, .is_bounded = true})};
    struct source_info info = session->plan.info;
    info.is_live = true;
    profile_begin_input(replay.profile, &info);
    FILE *copy = tmpfile();
    if (!copy)
        return 1;
    for (struct batch *batch; (batch = session_next_batch(session)); batch_free(batch)) {
        save(copy, batch);
        batch->samples.count = 0;
        profile_add_batch(replay.profile, batch);
        locations_resolve(locations);
        jobs_finish(session->jobs);
    }
    uint64_t wanted = strtoull(words[2], NULL, 10) * SAMPLES_PER_MINUTE;
    bool has_samples = ftell(copy) > 0;
    struct batch *again = xcalloc(1, sizeof *again);
    while (has_samples && replay.samples < wanted && !fseek(copy, 0, SEEK_SET))
        while (load(copy, again))
            add(&replay, again);
    print_rows(replay.profile);
    batch_free(again);
    profile_free(replay.profile);
    session_close(session);
    return fclose(copy) != 0;
}
