#include "profile/overall.h"

#include <math.h>

#include "base/text.h"

static bool has_lost_many(const struct profile_event *event)
{
    return event->lost > event->samples / 100;
}

static const char *doubt_about(const struct selection *before, const struct selection *after)
{
    const struct profile_event *old = selection_event(before), *new = selection_event(after);
    if (has_lost_many(old) || has_lost_many(new))
        return "samples were lost";
    if (before->profile->lacks_some_calls || after->profile->lacks_some_calls)
        return "only some calls were timed";
    if (before->profile->throttles || after->profile->throttles)
        return "the kernel throttled the sampling";
    return old->is_user_only != new->is_user_only ? "only one side sampled the kernel" : NULL;
}

struct overall overall_of(const struct selection *before, const struct selection *after,
                          struct measure measure)
{
    if (!periods_are_comparable(before, after) || before->total.period <= 0 ||
        after->total.period <= 0)
        return (struct overall){0};
    measure.is_absolute = true;
    struct change change = change_between(before, after, measure, before->total, after->total);
    double percent = 100 * MAX(change.old.period, change.new.period) / change.old.period;
    return (struct overall){true, change, percent * change.rise, percent * change.noise,
                            doubt_about(before, after)};
}

/* Bare counts are folded samples, which are nearly always of time. */
static bool measures_time(const struct profile_event *event)
{
    return event->unit == UNIT_NANOSECONDS || strstr(event->name, "cycles") ||
           !strcmp(event->name, FOLDED_EVENT);
}

void overall_describe(struct buf *out, const struct overall *overall,
                      const struct profile_event *event, bool is_per_second)
{
    if (!overall->is_known)
        return;
    const struct change *change = &overall->change;
    buf_printf(out, "%s → %s", figure_of_amount(change->old.period, event->unit, AMOUNT_FULL).text,
               figure_of_amount(change->new.period, event->unit, AMOUNT_FULL).text);
    if (!unit_infos[event->unit].has_suffix) {
        buf_putc(out, ' ');
        text_add_safe(out, event->name);
    }
    buf_puts(out, is_per_second ? " a second, " : ", ");
    double size = fabs(overall->percent);
    bool has_risen = overall->percent > 0;
    if (size < 0.05)
        buf_puts(out, "no change");
    else if (!change->is_beyond_noise)
        buf_printf(out, "%+.1f%%, within noise", overall->percent);
    else
        buf_printf(out, "%.*f%% %s", size < 9.95 || (!has_risen && size >= 99), size,
                   measures_time(event) && !is_per_second ? (has_risen ? "slower" : "faster")
                                                          : (has_risen ? "more" : "less"));
    if (overall->doubt)
        buf_printf(out, " (but %s)", overall->doubt);
}
