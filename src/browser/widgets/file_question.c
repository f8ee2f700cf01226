#include "browser/widgets/file_question.h"

#include <sys/stat.h>

#include "base/intern.h"
#include "browser/widgets/dialogs.h"

static void settle_conflict(struct view *owner, size_t choice)
{
    const struct file_question *question = owner->browser->file_question;
    if (choice == 0)
        file_question_open(owner, *question);
    else
        question->write(owner, question);
}

static void take_name(struct view *owner, const char *name)
{
    static const struct menu_item choices[] = {{"choose another name", NULL}, {"replace it", NULL}};
    struct file_question *question = owner->browser->file_question;
    const char *path = question->path = config_expand_home(name);
    struct stat status;
    if (!*name || !strcmp(name, "-"))
        browser_say(owner->browser, "Nothing was written: give the name of a file");
    else if (stat(path, &status))
        question->write(owner, question);
    else if (!S_ISREG(status.st_mode))
        browser_complain(owner->browser,
                         error_new("%s is not a regular file; give another name", path));
    else
        menu_open(owner, intern_printf("%s exists", path), choices, COUNT_OF(choices), 0,
                  settle_conflict);
}

void file_question_open(struct view *owner, struct file_question question)
{
    *owner->browser->file_question = question;
    prompt_open(owner, question.label, question.path, take_name);
}

void file_question_report(struct browser *browser, const char *path, struct error *error)
{
    if (error)
        browser_complain(browser, error);
    else
        browser_say(browser, "Wrote %s", path);
}
