/* The half of payload.h that reads records. */
#include <ctype.h>

#include "probe/backends/tracefs/payload.h"

/* A line is like "\tfield:u64 a3[2];\toffset:24;\tsize:16;\tsigned:0;". */
static void parse_field(const char *line, payload_layout *layout)
{
    const char *end = strchr(line, ';'), *name = end ? memrchr(line, ' ', end - line) : NULL;
    const char *offset = strstr(line, "\toffset:"), *size = strstr(line, "\tsize:");
    if (!name || !offset || !size || name[1] != 'a' || !isdigit((unsigned char)name[2]))
        return;
    size_t number = strtoul(name + 2, NULL, 10);
    if (number < layout->count)
        layout->items[number] = (struct payload_field){strtoul(strchr(offset, ':') + 1, NULL, 10),
                                                       strtoul(strchr(size, ':') + 1, NULL, 10)};
}

bool payload_layout_parse(const char *format, size_t count, payload_layout *out)
{
    vec_resize(out, count);
    AUTO_FREE char *text = xstrdup(format);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        parse_field(line, out);
    vec_each (field, out)
        if (!field->size)
            return false;
    return true;
}

struct payload {
    const payload_layout *layout;
    struct bytes raw;
    bool is_kernel;
    bool is_damaged;
};

static struct bytes slice(struct payload *payload, size_t offset, size_t size)
{
    if (offset <= payload->raw.size && size <= payload->raw.size - offset)
        return (struct bytes){payload->raw.data + offset, size};
    payload->is_damaged = true;
    return (struct bytes){(const uint8_t *)"", 0};
}

static struct bytes field_bytes(struct payload *payload, size_t argument)
{
    struct payload_field field = payload->layout->items[argument];
    return slice(payload, field.offset, field.size);
}

/* Both architectures are little-endian. Of an array, this is the first word. */
static uint64_t field_number(struct payload *payload, size_t argument)
{
    struct bytes bytes = field_bytes(payload, argument);
    uint64_t number = 0;
    memcpy(&number, bytes.data, MIN(bytes.size, sizeof number));
    return number;
}

/* With its NUL, so that it is empty only if it could not be read. */
static struct bytes field_string(struct payload *payload, size_t argument)
{
    static const char injected[] = "(fault)"; /* by Linux 6.1 to 6.4 */
    uint64_t location = field_number(payload, argument);
    size_t size = location >> 16 & 0xffff;
    struct bytes string = slice(payload, size ? location & 0xffff : 0, size);
    if (payload->is_kernel && string.size == sizeof injected &&
        !memcmp(string.data, injected, sizeof injected))
        string.size = 0;
    return string;
}

size_t payload_site(const payload_layout *layout, struct bytes raw)
{
    struct payload payload = {.layout = layout, .raw = raw};
    uint64_t site = field_number(&payload, 0);
    return payload.is_damaged ? SIZE_MAX : site;
}

/* A read check also fails on a long run without a NUL. But a failed load from user memory gives
 * zero, so any other result vouches for itself. */
static bool load_succeeded(struct payload *payload, struct load_plan load)
{
    if (!load.read_check)
        return !load.is_zero_in_doubt || field_number(payload, load.result);
    if (payload->is_kernel)
        return field_string(payload, load.read_check).size;
    return (load.result && field_number(payload, load.result)) ||
           field_number(payload, load.read_check) >> 16;
}

/* NULL if every load of the read succeeded; else why not. */
static const char *check_read(struct payload *payload, const struct fetch_read *read,
                              const struct load_plan *loads)
{
    for (unsigned depth = 0; depth <= read->depth; depth++) {
        if (load_succeeded(payload, loads[depth]))
            continue;
        uint16_t pointer = depth ? loads[depth - 1].result : 0;
        if (pointer && !field_number(payload, pointer))
            return "null pointer";
        if (!loads[depth].is_zero_in_doubt)
            return "fault";
        if (depth < read->depth)
            return "null pointer or fault";
        return read->is_string ? "empty or fault" : "zero or fault";
    }
    return NULL;
}

static void decode_value(struct payload *payload, const struct fetch *fetch,
                         const struct value_plan *plan, struct value *value)
{
    uint64_t results[FETCH_MAX_READS] = {0};
    for (size_t i = 0; i < fetch->read_count; i++) {
        const struct fetch_read *read = &fetch->reads[i];
        struct load_plan last = plan->loads[i][read->depth];
        if ((value->missing = check_read(payload, read, plan->loads[i])))
            return;
        if (read->is_string) {
            struct bytes text = last.result ? field_bytes(payload, last.result)
                                            : field_string(payload, last.read_check);
            value_set_string(value, (const char *)text.data, text.size);
            return;
        }
        results[i] = field_number(payload, last.result);
    }
    value_set_number(value, fetch, results);
}

void payload_decode(const struct payload_plan *plan, const payload_layout *layout, struct bytes raw,
                    struct hit *hit)
{
    for (size_t i = 0; i < plan->probe->values.count; i++) {
        struct payload payload = {layout, raw, plan->probe->is_kernel, false};
        struct value *value = &hit->values[i];
        value->missing = value->missing ?: plan->values[i].missing;
        if (!value->missing)
            decode_value(&payload, &plan->site->fetches[i], &plan->values[i], value);
        if (payload.is_damaged)
            value->missing = "damaged record";
    }
}
