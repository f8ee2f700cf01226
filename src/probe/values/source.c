/* The one reader of values: it fills in a shape from a source. */

#include "probe/values/source.h"

#include "base/bits.h"
#include "code/values/term.h"
#include "probe/values/reading.h"

static void read_shape(struct reading *reading, const struct shape *shape, struct value *out);

static const char *read_scattered(struct reading *reading, const struct shape *shape, char *bytes,
                                  size_t *size)
{
    size_t wanted = *size;
    for (*size = 0; *size < wanted; ++*size) {
        uint64_t byte;
        const char *missing = *size < shape->part_count
                                  ? reading_number(reading, shape->parts[*size].bits, &byte)
                                  : optimized_out;
        if (missing || (shape->ends_at_nul && !(uint8_t)byte))
            return missing;
        bytes[*size] = (char)byte;
    }
    return NULL;
}

static const char *read_text(struct reading *reading, const struct shape *shape, bool ends_at_nul,
                             struct value *out)
{
    char bytes[STRING_BYTES_MAX];
    uint64_t length = UINT64_MAX, address = 0;
    const char *missing = shape->length ? reading_number(reading, shape->length, &length) : NULL;
    size_t wanted = MIN(length, sizeof bytes), size = wanted;
    if (shape->is_comm) {
        const char *comm = reading->source->comm;
        if (comm)
            value_set_text(out, comm, strlen(comm));
        return comm ? NULL : reading->source->lacking;
    }
    if (missing ||
        (wanted && shape->bits && (missing = reading_address(reading, shape->bits, &address))))
        return missing;
    missing = shape->bits ? reading_bytes(reading, address, bytes, &size, ends_at_nul)
                          : read_scattered(reading, shape, bytes, &size);
    if (missing && !size)
        return missing;
    value_set_text(out, bytes, size);
    out->is_cut = missing || (size == wanted && size < length);
    return NULL;
}

/* Where every part is missing for one cause, as behind a null pointer, the whole is. */
static const char *common_lack(const struct value *value)
{
    const char *missing = NULL;
    for (size_t i = 0; i < value->part_count; i++) {
        const struct value *part = &value->parts[i];
        if (part->missing && part->is_cut)
            continue;
        if (!part->missing && (part->type->kind != VALUE_RECORD || part->part_count))
            return NULL;
        if (part->missing && missing && strcmp(missing, part->missing) != 0)
            return NULL;
        missing = missing ?: part->missing;
    }
    return missing;
}

static const char *read_parts(struct reading *reading, const struct shape *shape, struct value *out)
{
    out->bits = shape->part_count;
    const char *missing = shape->length ? reading_number(reading, shape->length, &out->bits) : NULL;
    if (missing)
        return missing;
    out->part_count = MIN(out->bits, shape->part_count);
    out->is_cut |= out->part_count < out->bits;
    out->parts = out->part_count ? xcalloc(out->part_count, sizeof *out->parts) : NULL;
    for (size_t i = 0; i < out->part_count; i++)
        read_shape(reading, &shape->parts[i], &out->parts[i]);
    return shape->type.kind == VALUE_VARIANT ? NULL : common_lack(out);
}

static const char *read_number(struct reading *reading, const struct shape *shape,
                               struct value *out)
{
    const char *missing = reading_number(reading, shape->bits, &out->bits);
    if (shape->high)
        return missing ?: reading_number(reading, shape->high, &out->high);
    out->bits = bits_extend(out->bits, 8 * shape->type.size, shape->type.is_signed);
    if (!missing && shape->has_text)
        read_text(reading, shape, true, out);
    return missing;
}

static void read_shape(struct reading *reading, const struct shape *shape, struct value *out)
{
    const char *label = shape->label, *missing = shape->missing;
    while (!missing && shape->is_choice) {
        uint64_t index;
        if (!(missing = reading_number(reading, shape->bits, &index))) {
            shape = &shape->parts[MIN(index, shape->part_count - 1)];
            missing = shape->missing;
        }
    }
    *out = (struct value){&shape->type, .label = label, .is_cut = shape->is_cut};
    if (!missing && shape->type.kind == VALUE_STRING)
        missing = read_text(reading, shape, shape->ends_at_nul, out);
    else if (!missing)
        missing = (shape->type.kind < VALUE_STRING ? read_number : read_parts)(reading, shape, out);
    if (missing) {
        value_free(out);
        *out =
            (struct value){&shape->type, missing, label, .is_cut = shape->missing && shape->is_cut};
    }
}

static struct value read_fetch(struct reading *reading, const struct fetch *fetch)
{
    struct value value = {&fetch->type, .missing = fetch->missing};
    uint64_t ignored;
    if (!value.missing && fetch->check)
        value.missing = reading_number(reading, fetch->check, &ignored);
    if (!value.missing)
        read_shape(reading, fetch->shape, &value);
    return value;
}

struct value fetch_value(const struct fetch *fetch, elf_addr address,
                         const struct value_source *source)
{
    struct reading reading;
    reading_start(&reading, source, address);
    return read_fetch(&reading, fetch);
}

struct hit *hit_read(const struct probe *probe, const struct probe_site *site,
                     const struct value_source *source)
{
    struct hit *hit = hit_new(probe, site);
    struct reading reading;
    reading_start(&reading, source, site->address);
    for (size_t i = 0; i < probe->values.count; i++)
        hit->values[i] = read_fetch(&reading, &site->fetches[i]);
    return hit;
}
