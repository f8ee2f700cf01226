#include "browser/widgets/figures.h"

#include <math.h>
#include <stdio.h>

struct figure figure_of_share(double share)
{
    struct figure figure = {"<0.1%"};
    if (share <= 0 || share >= 0.0005)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * share);
    return figure;
}

struct figure figure_in_units(const struct browser *browser, const struct selection *selection,
                              struct weight weight)
{
    /* A decayed weight is no count of anything. */
    enum amount_style style = selection->is_decayed ? AMOUNT_ROUGH : AMOUNT_SHORT;
    if (browser->units == UNITS_SAMPLES && weight.samples > 0 && weight.samples <= 0.5)
        return (struct figure){"<1"};
    if (browser->units == UNITS_SAMPLES)
        return figure_of_amount(weight.samples, UNIT_COUNT, style);
    return figure_of_amount(weight.period, selection_event(selection)->unit, style);
}

struct figure figure_of_weight(const struct browser *browser, const struct selection *selection,
                               struct weight weight, double share)
{
    return browser->units == UNITS_PERCENT ? figure_of_share(share)
                                           : figure_in_units(browser, selection, weight);
}

struct figure figure_of_change(const struct browser *browser, const struct change *change)
{
    if (browser->measure.is_absolute)
        return figure_of_difference(change->new.period - change->old.period,
                                    selection_event(browser->selection)->unit, AMOUNT_SHORT);
    struct figure figure = {"0.0"};
    double points = 100 * change->rise;
    if (fabs(points) >= 0.05)
        snprintf(figure.text, sizeof figure.text, "%+.1f", points);
    return figure;
}

enum colour_set change_colour(const struct change *change)
{
    if (!change->is_beyond_noise)
        return SET_DIM;
    return change->rise < 0 ? SET_BETTER : SET_WORSE;
}

void pen_weight(struct pen *pen, const struct browser *browser, struct weight weight, double share)
{
    struct figure figure = figure_of_weight(browser, browser->selection, weight, share);
    pen_right(pen, theme_set_for_share(share), WEIGHT_WIDTH,
              weight.period > 0 || weight.samples > 0 ? figure.text : "");
}
