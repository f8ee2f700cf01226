#include "base/nearest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/buf.h"

enum { LONGEST_COMPARED = 127 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t changed = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(changed, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* A name that contains the wanted one counts too, after every near spelling. */
static bool measure(const char *wanted, const char *name, size_t *distance)
{
    size_t wanted_length = strlen(wanted), length = strlen(name);
    size_t allowed = 1 + wanted_length / 4;
    size_t longer = MAX(length, wanted_length), gap = longer - MIN(length, wanted_length);
    if (gap <= allowed && longer <= LONGEST_COMPARED) {
        *distance = edit_distance(wanted, wanted_length, name, length);
        if (*distance <= allowed)
            return true;
    }
    *distance = allowed + gap;
    return wanted_length >= 3 && strcasestr(name, wanted);
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t distance;
    if (!measure(nearest->wanted, name, &distance))
        return;
    for (size_t i = 0; i < nearest->count; i++)
        if (!strcmp(nearest->names[i], name))
            return;
    size_t at = nearest->count;
    nearest->count = MIN(at + 1, NEAREST_MAX);
    for (; at > 0 && nearest->distances[at - 1] > distance; at--) {
        if (at < NEAREST_MAX) {
            nearest->names[at] = nearest->names[at - 1];
            nearest->distances[at] = nearest->distances[at - 1];
        }
    }
    if (at < NEAREST_MAX) {
        nearest->names[at] = name;
        nearest->distances[at] = distance;
    }
}

struct error *nearest_advise(const struct nearest *nearest, struct error *error,
                             const char *otherwise)
{
    if (!nearest->count)
        return otherwise ? error_advise(error, "%s", otherwise) : error;
    AUTO_FREE struct buf list = {0};
    for (size_t i = 0; i < nearest->count; i++) {
        const char *joint = i == 0 ? "" : i + 1 == nearest->count ? " or " : ", ";
        buf_printf(&list, "%s%s", joint, nearest->names[i]);
    }
    error_advise(error, "did you mean %s?", buf_text(&list));
    return error;
}
