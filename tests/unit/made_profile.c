#include "made_profile.h"

#include "base/intern.h"
#include "profile/store.h"
#include "unit.h"

static void make_locations(struct made_profile *made, struct object *object)
{
    for (int i = 0; i < MADE_FUNCTIONS; i++)
        made->functions[i] = object_named_function(object, (char[]){(char)('a' + i), 0});
    for (size_t i = 0; i < MADE_LOCATIONS; i++) {
        struct frame frames[3];
        uint32_t count = 1 + random_below(&made->seed, 3);
        for (uint32_t j = 0; j < count; j++) {
            bool inlined = j + 1 < count;
            uint32_t first = inlined ? MADE_NEVER_INLINED : 0;
            uint32_t function = first + random_below(&made->seed, MADE_FUNCTIONS - first);
            frames[j] = (struct frame){made->functions[function], intern("made.c"),
                                       1 + random_below(&made->seed, 4), inlined};
        }
        made->locations[i] = locations_add_named(made->profile->locations, frames, count);
        vec_push(&made->profile->store->input_locations, made->locations[i]);
    }
}

void made_profile_init(struct made_profile *made, uint64_t seed, size_t stack_limit)
{
    static const struct symbol_options symbols;
    *made = (struct made_profile){.jobs = jobs_new(1), .seed = seed};
    struct object_store *objects = object_store_new(&symbols);
    struct profile_options options = {
        .keeps_time = true, .is_bounded = stack_limit > 0, .stack_limit = stack_limit};
    made->profile = profile_new(objects, locations_new(objects, made->jobs, false), &options);

    struct source_event event = {.name = intern("made")};
    struct source_info info = {.events = {&event, 1, 1}, .is_live = true};
    profile_begin_input(made->profile, &info);
    struct object_key key = {.kind = OBJECT_UNKNOWN, .path = "[made]"};
    make_locations(made, object_store_get(objects, &key));
    struct context contexts[MADE_THREADS];
    for (int32_t tid = 0; tid < MADE_THREADS; tid++)
        contexts[tid] = (struct context){.labels.of[LABEL_TID] = label_of_number(tid)};
    profile_add_batch(made->profile,
                      &(struct batch){.contexts = {contexts, MADE_THREADS, MADE_THREADS}});
}

void made_profile_add(struct made_profile *made, size_t count, uint64_t time)
{
    struct batch batch = {0};
    while (count--) {
        struct made_sample sample = {.time = time,
                                     .period = made->period ?: 1 + random_below(&made->seed, 1000)};
        sample.tid = (int32_t)random_below(&made->seed, MADE_THREADS);
        uint16_t depth = 1 + random_below(&made->seed, MADE_DEPTH);
        for (uint32_t left = depth; left > 0; left--) {
            /* Outer frames vary less than inner ones, as in a program. */
            uint32_t index = random_below(&made->seed, MIN(4 * left, MADE_LOCATIONS));
            const struct frames *frames =
                made->profile->locations->frames.items[made->locations[index]];
            for (uint32_t i = 0; i < frames->count; i++)
                sample.frames[sample.count++] = frames->items[i].function;
            vec_push(&batch.frames, index);
        }
        vec_push(&batch.samples, (struct batch_sample){.time = time,
                                                       .period = sample.period,
                                                       .context = (uint32_t)sample.tid,
                                                       .depth = depth});
        vec_push(&made->samples, sample);
    }
    profile_add_batch(made->profile, &batch);
    vec_free(&batch.samples);
    vec_free(&batch.frames);
}

void made_profile_free(struct made_profile *made)
{
    struct object_store *objects = made->profile->objects;
    jobs_free(made->jobs);
    locations_free(made->profile->locations);
    profile_free(made->profile);
    object_store_free(objects);
    vec_free(&made->samples);
}
