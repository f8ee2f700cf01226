/* What an event's period is measured in, and how an amount of it is written. Any thread. */
#pragma once

#include <stdbool.h>

enum unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES };

struct unit_info {
    const char *name;     /* as pprof spells it */
    const char *quantity; /* for a heading: "events", "time" */
    bool has_suffix;      /* a written amount shows what it is of */
};

extern const struct unit_info unit_infos[];

enum amount_style {
    AMOUNT_FULL,  /* "1.25 s", "1,234,567" */
    AMOUNT_SHORT, /* "1.25s", "1.23M": at most seven columns */
    AMOUNT_ROUGH, /* "~1.2s": as wide */
};

struct figure {
    char text[32];
};

struct figure figure_of_amount(double amount, enum unit unit, enum amount_style style);

/* The same with its sign, which takes one more column. */
struct figure figure_of_difference(double amount, enum unit unit, enum amount_style style);
