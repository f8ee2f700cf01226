#include "browser/probing/consent.h"

#include "browser/widgets/dialogs.h"

struct consent_question {
    struct view owner; /* of the dialog; never shown */
    void (*answer)(bool is_given, void *argument);
    void *argument;
};

static void conclude(struct view *owner, bool is_given)
{
    struct consent_question *question = (struct consent_question *)owner;
    question->answer(is_given, question->argument);
    free(question);
}

static void give(struct view *owner)
{
    target_allow_tracing(owner->browser->session->target);
    conclude(owner, true);
}

static void refuse(struct view *owner)
{
    conclude(owner, false);
}

void consent_ask(struct browser *browser, const char *reason, bool can_do_without,
                 void (*answer)(bool is_given, void *argument), void *argument)
{
    AUTO_FREE char *title = xasprintf("Trace %s with ptrace?", browser->session->title);
    AUTO_FREE char *text = xasprintf(
        "%s That stops its threads for some microseconds at a time. Meanwhile no debugger can "
        "attach to it, and a long read or write may return early.\n\n"
        "If hotline is killed, the process runs on. But if hotline's tracer, %s, is itself killed "
        "with SIGKILL while a probe is armed, the process dies of SIGTRAP at the next hit.",
        reason, TRACER_NAME);
    struct consent_question *question =
        NEW(struct consent_question, {.browser = browser}, answer, argument);
    confirmation_await(&question->owner,
                       (struct confirmation){title, text, ACT_SELECT, "trace it",
                                             can_do_without ? "go on without" : "cancel", give},
                       refuse);
}
