/* The places of USDT markers. */
#include <errno.h>
#include <fnmatch.h>

#include "base/nearest.h"
#include "probe/sites/places.h"
#include "symbols/elf/markers.h"

static struct error *unknown_marker(const struct finder *finder, const marker_vec *markers,
                                    const char *glob)
{
    struct nearest nearest = {.wanted = strchr(glob, ':') + 1};
    vec_each (marker, markers)
        nearest_offer(&nearest, strchr(marker->name, ':') + 1);
    struct error *error =
        markers->count
            ? nearest_advise(&nearest, error_new("%s has no marker %s", finder->object->name, glob),
                             "`hotline probe -F 'sdt_*'` lists them")
            : error_new("%s has no USDT markers; name the program or library that has them with -x",
                        finder->object->name);
    error->code = ENOENT;
    return error;
}

struct error *marker_places(struct finder *finder, const char *glob, place_vec *out)
{
    AUTO_FREE marker_vec markers = {0};
    markers_list(finder->object, &markers);
    vec_each (marker, &markers) {
        struct object_section section;
        struct symbol symbol;
        /* The linker leaves the notes of code that it has dropped. */
        if (fnmatch(glob, marker->name, 0) != 0 ||
            !object_section_at(finder->object, marker->address, &section) || !section.is_code)
            continue;
        struct code_place *place =
            vec_push(out, place_at_address(&finder->code, marker->address.v));
        place->marker = arena_copy(&finder->code.arena, marker, sizeof *marker);
        if (!place->host && !object_symbol_at(finder->object, marker->address, &symbol))
            place->name = marker->name;
    }
    return out->count ? NULL : unknown_marker(finder, &markers, glob);
}
