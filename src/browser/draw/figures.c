#include "browser/draw/figures.h"

#include <math.h>
#include <stdio.h>

bool selection_is_time(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    return selection->event < profile->events.count &&
           profile->events.items[selection->event].is_time;
}

struct figure figure_of_share(double share)
{
    struct figure figure = {"<0.1%"};
    if (share <= 0 || share >= 0.0005)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * share);
    return figure;
}

static struct figure scaled(const char *prefix, double value, bool is_time)
{
    static const char *const times[] = {"ns", "us", "ms", "s", "ks", "Ms", "Gs"};
    static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t unit = 0;
    if (is_time || value >= 99999.5)
        for (; value >= 999.5 && unit + 1 < COUNT_OF(counts); unit++)
            value /= 1000;
    int digits = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    digits -= *prefix && digits; /* a rough figure keeps its width by losing a digit */
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.*f%s", prefix, digits, MIN(value, 99999),
             is_time ? times[unit] : counts[unit]);
    return figure;
}

struct figure figure_of_period(double period, bool is_time)
{
    return scaled("", period, is_time && period > 0);
}

struct figure figure_of_amount(const struct browser *browser, const struct selection *selection,
                               struct weight weight)
{
    /* A decayed weight is no count of anything. */
    const char *prefix = selection->is_decayed ? "~" : "";
    if (browser->units == UNITS_SAMPLES && weight.samples > 0 && weight.samples <= 0.5)
        return (struct figure){"<1"};
    if (browser->units == UNITS_SAMPLES)
        return scaled(prefix, weight.samples, false);
    return scaled(prefix, weight.period, selection_is_time(selection) && weight.period > 0);
}

struct figure figure_of_weight(const struct browser *browser, const struct selection *selection,
                               struct weight weight, double share)
{
    return browser->units == UNITS_PERCENT ? figure_of_share(share)
                                           : figure_of_amount(browser, selection, weight);
}

struct figure figure_of_change(const struct change *change)
{
    struct figure figure = {"0.0"};
    double points = 100 * (change->new_share - change->old_share);
    if (fabs(points) >= 0.05)
        snprintf(figure.text, sizeof figure.text, "%+.1f", points);
    return figure;
}

enum colour_set change_colour(const struct change *change)
{
    if (!change->is_beyond_noise)
        return SET_DIM;
    return change->new_share < change->old_share ? SET_BETTER : SET_WORSE;
}

void pen_weight(struct pen *pen, const struct browser *browser, struct weight weight, double share)
{
    struct figure figure = figure_of_weight(browser, browser->selection, weight, share);
    pen_right(pen, theme_set_for_share(share), WEIGHT_WIDTH,
              weight.period > 0 || weight.samples > 0 ? figure.text : "");
}
