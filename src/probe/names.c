#include "probe/names.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/intern.h"
#include "base/text.h"
#include "probe/grammar/words.h"
#include "probe/tracefs_syntax.h"
#include "symbols/elf/markers.h"

enum { MAX_VALUE_NAME = 32, NUMBER_ROOM = 4 };

/* Each run of other characters becomes one '_', except at the ends. */
static void add_legal(struct buf *out, const char *text, size_t limit)
{
    bool is_parted = false;
    for (; *text; text++) {
        if (!isalnum((unsigned char)*text) && *text != '_') {
            is_parted = out->length;
            continue;
        }
        if (is_parted || (!out->length && isdigit((unsigned char)*text)))
            buf_putc(out, '_');
        buf_putc(out, *text);
        is_parted = false;
    }
    if (!out->length)
        buf_puts(out, "unnamed");
    buf_truncate(out, limit);
}

MAP_DEFINE(name_counts, const char *, uint32_t); /* the last number that a name was given */

/* `base`, or else the first of base_1, base_2 and so on that is not in `used`; interned. */
static const char *claim(struct name_counts *used, const char *base, size_t limit)
{
    const char *name = base = intern(base);
    while (name_counts_find(used, name)) {
        const char *suffix = intern_printf("_%" PRIu32, ++*name_counts_find(used, base));
        name = intern_printf("%.*s%s", (int)(limit - strlen(suffix)), base, suffix);
    }
    name_counts_insert(used, name, NULL);
    return name;
}

static const char *group_name(const struct probe *probe, const struct marker *marker)
{
    if (probe->is_kernel)
        return "probe";
    const char *prefixed = marker ? marker->name : intern_printf("probe_%s", probe->object->name);
    return intern_n(prefixed, MIN(identifier_length(prefixed), (size_t)PROBE_MAX_NAME));
}

static const char *event_name(const struct probe_point *point, const struct code_place *place)
{
    AUTO_FREE struct buf suffix = {0}, stem = {0}, name = {0};
    uint32_t base =
        place->function && place->function->line <= place->line ? place->function->line : 0;
    if (point->kind == POINT_RETURN)
        buf_puts(&suffix, "__return");
    else if (point->kind == POINT_OFFSET)
        buf_printf(&suffix, "_%" PRIx64, point->offset);
    else if (point->kind == POINT_LINE || point->kind == POINT_PATTERN)
        buf_printf(&suffix, "_L%" PRIu32, place->line - base);
    name_add_stem(&stem, place->marker ? strchr(place->marker->name, ':') + 1 : place->name);
    const char *own = buf_text(&stem);
    if (text_starts_with(own, "(anonymous namespace)::"))
        own += strlen("(anonymous namespace)::");
    add_legal(&name, own, PROBE_MAX_NAME - NUMBER_ROOM - suffix.length);
    buf_puts(&name, buf_text(&suffix));
    return intern(name.data);
}

/* The kernel lets sites share an event only if their arguments have the same names and types. */
static bool can_share(const struct probe *probe, const struct probe_site *a,
                      const struct probe_site *b)
{
    AUTO_FREE struct buf left = {0}, right = {0};
    tracefs_add_signature(probe, a, &left);
    tracefs_add_signature(probe, b, &right);
    return !strcmp(buf_text(&left), buf_text(&right));
}

static void name_values(struct probe *probe)
{
    static const char *const reserved[] = {"common_type",    "common_flags", "common_preempt_count",
                                           "common_pid",     "common_tgid",  "__probe_ip",
                                           "__probe_ret_ip", "__probe_func"};
    AUTO_FREE struct name_counts used = {0};
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        claim(&used, reserved[i], MAX_VALUE_NAME);
    vec_each (value, &probe->values) {
        AUTO_FREE struct buf name = {0};
        add_legal(&name, value->name, MAX_VALUE_NAME);
        value->name = claim(&used, name.data, MAX_VALUE_NAME);
    }
}

static void claim_taken(struct name_counts *used, const char *group, const string_vec *taken)
{
    vec_each (name, taken)
        if (text_starts_with(*name, group) && (*name)[strlen(group)] == '/')
            name_counts_insert(used, intern(*name + strlen(group) + 1), NULL);
}

void probe_give_names(struct probe *probe, const struct probe_definition *definition,
                      const struct probe_options *options, const place_vec *places, bool is_glob)
{
    name_values(probe);
    probe->group =
        definition->group ? intern(definition->group) : group_name(probe, places->items->marker);
    AUTO_FREE struct name_counts used = {0};
    AUTO_FREE struct pointer_map firsts = {0}, split = {0};
    if (options->taken && !definition->event)
        claim_taken(&used, probe->group, options->taken);
    for (size_t i = 0; i < places->count; i++) {
        struct probe_site *site = &probe->sites.items[i];
        site->event = definition->event
                          ? intern(definition->event)
                          : event_name(&definition->point, &places->items[is_glob ? i : 0]);
        void **first = pointer_map_insert(&firsts, site->event, NULL);
        if (!*first)
            *first = site;
        else if (options->number_sites ||
                 (!options->return_instructions && !can_share(probe, *first, site)))
            pointer_map_insert(&split, site->event, NULL);
    }
    vec_each (site, &probe->sites) {
        const struct probe_site *first = *pointer_map_find(&firsts, site->event);
        bool has_own = site == first || pointer_map_find(&split, site->event);
        site->event = has_own ? claim(&used, site->event, PROBE_MAX_NAME) : first->event;
    }
    probe->name = probe->sites.items[0].event;
}
