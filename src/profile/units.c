#include "profile/units.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/vec.h"

const struct unit_info unit_infos[] = {
    [UNIT_COUNT] = {"count", "events", false},
    [UNIT_NANOSECONDS] = {"nanoseconds", "time", true},
    [UNIT_BYTES] = {"bytes", "size", true},
};

static void add_bytes(struct buf *out, double amount, bool is_full)
{
    const char *prefix = "KMGTPE";
    for (amount /= 1024; amount >= 999.5 && prefix[1]; amount /= 1024)
        prefix++;
    buf_printf(out, is_full ? "%.*f %ciB" : "%.*f%c", amount < 9.95, amount, *prefix);
}

static void add_full(struct buf *out, double amount, enum unit unit)
{
    if (unit == UNIT_COUNT)
        text_add_grouped(out, amount < 0x1p63 ? (uint64_t)(amount + 0.5) : INT64_MAX);
    else if (amount >= 1e9)
        buf_printf(out, "%.2f s", amount / 1e9);
    else
        buf_printf(out, "%.1f ms", amount / 1e6);
}

static void add_short(struct buf *out, double amount, enum unit unit, bool is_rough)
{
    static const char *const suffixes[][7] = {
        [UNIT_COUNT] = {"", "k", "M", "G", "T", "P", "E"},
        [UNIT_NANOSECONDS] = {"ns", "us", "ms", "s", "ks", "Ms", "Gs"},
    };
    size_t step = 0;
    if (unit != UNIT_COUNT || amount >= 99999.5)
        for (; amount >= 999.5 && step + 1 < COUNT_OF(*suffixes); step++)
            amount /= 1000;
    int digits = !step || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    digits -= is_rough && digits;
    buf_printf(out, "%s%.*f%s", is_rough ? "~" : "", digits, MIN(amount, 99999),
               amount > 0 ? suffixes[unit][step] : "");
}

struct figure figure_of_amount(double amount, enum unit unit, enum amount_style style)
{
    AUTO_FREE struct buf text = {0};
    struct figure figure;
    if (unit == UNIT_BYTES)
        add_bytes(&text, amount, style == AMOUNT_FULL);
    else if (style == AMOUNT_FULL)
        add_full(&text, amount, unit);
    else
        add_short(&text, amount, unit, style == AMOUNT_ROUGH);
    snprintf(figure.text, sizeof figure.text, "%s", text.data);
    return figure;
}

struct figure figure_of_difference(double amount, enum unit unit, enum amount_style style)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.30s",
             amount < 0   ? "-"
             : amount > 0 ? "+"
                          : "",
             figure_of_amount(fabs(amount), unit, style).text);
    return figure;
}
