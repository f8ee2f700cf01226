/* watch_group PROGRAM DEFINITION...: runs the program with all of the probes in one watch, and
 * prints each hit's stack, leaf first. */
#include <stdio.h>

#include "probe/watch/search.h"
#include "session/watches.h"

static void require(struct error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", error->message);
    exit(1);
}

int main(int count, char **words)
{
    struct session *session;
    struct object *object;
    struct backend_list backends;
    char *command[] = {words[1], NULL};
    probe_vec probes = {0};
    require(session_open_target(&(struct target_spec){.command = command},
                                &(struct session_options){0}, &session));
    require(object_store_open(session->objects, words[1], &object));
    for (int i = 2; i < count; i++) {
        struct probe *probe;
        require(search_resolve(&(object_vec){&object, 1, 1}, words[i], &(struct probe_options){0},
                               &probe));
        vec_push(&probes, probe);
    }
    require(backend_choose_for(session->target, PROBER_AUTO, probes.items[0], &backends));
    require(session_sample(session, &(struct sampling_options){0}, NULL));
    session_add_watch(session, probes, NULL, backends, false);
    require(session_arm(session, session->watches) ?: session_release(session));
    session_finish(session);

    hit_vec hits = session_take_hits(session);
    vec_each (hit, &hits) {
        vec_each (location, &(*hit)->stack)
            printf("%s ",
                   session->profile->locations->frames.items[*location]->items[0].function->name);
        putchar('\n');
    }
    hits_free(&hits);
    session_close(session);
}
