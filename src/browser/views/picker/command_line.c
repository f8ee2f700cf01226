#include "browser/views/picker/command_line.h"

#include "base/intern.h"
#include "base/text.h"
#include "capture/target/scope.h"

static void add_word(struct buf *out, const char *option, const char *word)
{
    buf_printf(out, " %s ", option);
    text_add_shell_word(out, word);
}

static void add_target(const struct object *object, const struct target *target, struct buf *out)
{
    const struct scope *scope = target ? target_scope(target) : &(struct scope){0};
    const pid_vec *tasks = scope->pids.count ? &scope->pids : &scope->tids;
    vec_each (task, tasks)
        buf_printf(out, "%s%d",
                   task > tasks->items ? ","
                   : scope->pids.count ? " -p "
                                       : " -t ",
                   *task);
    if (tasks->count)
        return;
    if (target || object_is_kernel(object) || strstr(object->name, ".so"))
        buf_puts(out, " --all-cpus");
    else
        add_word(out, "--", object->path);
}

void command_line_add(struct object *object, const char *definition, const struct target *target,
                      struct buf *out)
{
    const char *image = object->path[0] == '/' ? object->path : NULL;
    buf_puts(out, "hotline probe");
    if (image)
        add_word(out,
                 object->kind == OBJECT_KERNEL   ? "-k"
                 : object->kind == OBJECT_MODULE ? "-m"
                                                 : "-x",
                 image);
    else if (object->kind == OBJECT_MODULE)
        add_word(out, "-m", intern_n(object->name + 1, strcspn(object->name + 1, "]")));
    else
        buf_puts(out, " --kernel");
    add_word(out, "--watch", definition);
    add_target(object, target, out);
}
