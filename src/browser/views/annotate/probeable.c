/* Which lines can be probed. It is asked only of the functions that come on screen. */
#include "browser/views/annotate/state.h"

#include "probe/probe.h"

struct question {
    struct probeable_key key;
    u32_vec lines;
};

static void ask(void *argument)
{
    struct question *question = argument;
    const struct function *function = question->key.function;
    probe_lines(function->object, function, question->key.file, &question->lines);
}

static void take_answer(struct view *view, void *argument)
{
    struct annotate_view *self = (struct annotate_view *)view;
    struct question *question = argument;
    for (size_t i = 0; self && i < question->lines.count; i++) {
        question->key.line = question->lines.items[i];
        probeable_map_insert(&self->probeable, question->key, NULL);
    }
    vec_free(&question->lines);
    free(question);
}

bool annotate_is_probeable(struct annotate_view *self, const struct function *function,
                           const char *file, uint32_t line)
{
    struct probeable_key key = {function, file, 0};
    bool is_new;
    probeable_map_insert(&self->probeable, key, &is_new);
    if (is_new) {
        struct question *question = xcalloc(1, sizeof *question);
        question->key = key;
        view_submit(&self->view, ask, take_answer, question);
    }
    key.line = line;
    return probeable_map_find(&self->probeable, key);
}
