/* The half of payload.h that reads records. */
#include <ctype.h>

#include "base/intern.h"
#include "probe/backends/tracefs/payload.h"
#include "probe/values/source.h"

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
    bool is_full; /* so a read check may have failed for want of room */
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

/* What one read brought from memory. It is split at the end of a page, since one half may fail. */
struct fetched_bytes {
    uint64_t address;
    struct bytes bytes;
    const char *missing;
};

/* The source of one value. */
struct fetched {
    struct payload payload;
    const struct fetch *fetch;
    const struct value_plan *plan;
    struct value_source source;
    VEC(struct fetched_bytes) memory;
};

static const char *read_word(struct fetched *fetched, struct fetch_read wanted, uint64_t *out)
{
    for (size_t i = 0; i < fetched->fetch->read_count; i++) {
        const struct fetch_read *read = &fetched->fetch->reads[i];
        if (!read->depth && read->base == wanted.base &&
            read->dwarf_register == wanted.dwarf_register &&
            (!wanted.special || !strcmp(read->special, wanted.special)) &&
            fetched->plan->reads[i].result) {
            *out = field_number(&fetched->payload, fetched->plan->reads[i].result);
            return NULL;
        }
    }
    return fetched->source.lacking;
}

static const char *read_register(void *context, unsigned number, uint64_t *out)
{
    return read_word(context, (struct fetch_read){BASE_REGISTER, .dwarf_register = number}, out);
}

static const char *read_special(void *context, const char *word, uint64_t *out)
{
    return read_word(context, (struct fetch_read){BASE_SPECIAL, .special = word}, out);
}

static const char *read_memory(void *context, uint64_t address, void *out, size_t *size)
{
    const struct fetched *fetched = context;
    const char *missing = fetched->source.lacking;
    vec_each (part, &fetched->memory) {
        uint64_t skipped = address - part->address;
        if (skipped >= part->bytes.size || (missing = part->missing))
            continue;
        *size = MIN(*size, part->bytes.size - skipped);
        memcpy(out, part->bytes.data + skipped, *size);
        break;
    }
    return missing;
}

/* Follows a read's pointers through what came before it. */
static bool find_address(struct fetched *fetched, const struct fetch_read *read, uint64_t *out)
{
    *out = read->base == BASE_IMAGE ? fetched->source.load_bias : 0;
    if ((read->base == BASE_REGISTER || read->base == BASE_SPECIAL) &&
        read_word(fetched, *read, out))
        return false;
    for (unsigned i = 0; i + 1 < read->depth; i++) {
        uint64_t address = *out + read->offsets[i];
        size_t size = sizeof *out;
        if (read_memory(fetched, address, out, &size) || size < sizeof *out)
            return false;
    }
    *out += read->offsets[read->depth - 1];
    return true;
}

/* A read check also fails on a long run without a NUL. But a failed load from user memory gives
 * zeros, so any other result vouches for itself. */
static const char *check_bytes(struct payload *payload, const struct fetch_read *read,
                               struct bytes bytes, uint16_t read_check, bool is_zero_in_doubt)
{
    if (payload->is_kernel)
        return field_string(payload, read_check).size ? NULL : "fault";
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i])
            return NULL;
    if (read_check && field_number(payload, read_check) >> 16)
        return NULL;
    if (read_check && !payload->is_full)
        return "fault";
    return !read_check && !is_zero_in_doubt ? NULL
           : read->content == READ_POINTER  ? "null pointer or fault"
           : read->content == READ_C_STRING ? "empty or fault"
                                            : "zero or fault";
}

static void add_memory(struct fetched *fetched, const struct fetch_read *read,
                       struct read_plan plan)
{
    enum { PAGE_BYTES = 4096 };
    static const uint8_t nothing[1];
    struct payload *payload = &fetched->payload;
    uint64_t address;
    if ((!plan.result && !plan.read_checks[0]) || !find_address(fetched, read, &address))
        return;
    struct bytes bytes = plan.result ? field_bytes(payload, plan.result)
                                     : field_string(payload, plan.read_checks[0]);
    if (!plan.result) {
        vec_push(&fetched->memory, bytes.size
                                       ? (struct fetched_bytes){address, bytes, NULL}
                                       : (struct fetched_bytes){address, {nothing, 1}, "fault"});
        return;
    }
    bytes.size = MIN(bytes.size, read->size);
    size_t first =
        read->size <= 8 ? bytes.size : MIN(bytes.size, PAGE_BYTES - address % PAGE_BYTES);
    struct bytes halves[] = {{bytes.data, first}, {bytes.data + first, bytes.size - first}};
    for (size_t i = 0; i < 2 && halves[i].size; i++)
        vec_push(&fetched->memory,
                 (struct fetched_bytes){
                     address + i * first, halves[i],
                     check_bytes(payload, read, halves[i], plan.read_checks[i],
                                 plan.is_zero_in_doubt && !(i && read->content == READ_C_STRING))});
}

static struct value decode_value(const struct payload_plan *plan, struct payload payload,
                                 size_t index)
{
    /* No real address is like those that this gives to the kernel's variables. */
    const uint64_t kernel_bias = UINT64_C(1) << 62;
    const struct fetch *fetch = &plan->site->fetches[index];
    struct fetched fetched = {payload, fetch, .plan = &plan->values[index]};
    AUTO_FREE char *comm = NULL;
    fetched.source = (struct value_source){
        .context = &fetched,
        .read_register = read_register,
        .read_special = read_special,
        .read_memory = read_memory,
        .lacking = fetched.plan->refusal
                       ?: !fetch->unfixed ? "fault"
                      : payload.is_kernel
                          ? fetch->unfixed
                          : intern_printf("needs --prober ptrace: %s", fetch->unfixed),
        .load_bias = payload.is_kernel ? kernel_bias
                                       : field_number(&fetched.payload, plan->program_counter) -
                                             plan->site->address.v};
    for (size_t i = 0; !fetch->missing && i < fetch->read_count; i++) {
        struct read_plan read = fetched.plan->reads[i];
        if (fetch->reads[i].depth) {
            add_memory(&fetched, &fetch->reads[i], read);
        } else if (read.read_checks[0] && !comm) {
            struct bytes name = field_string(&fetched.payload, read.read_checks[0]);
            fetched.source.comm = comm =
                name.size ? xstrndup((const char *)name.data, MIN(name.size, STRING_BYTES_MAX))
                          : NULL;
        }
    }
    struct value value = fetch_value(fetch, plan->site->address, &fetched.source);
    vec_free(&fetched.memory);
    if (!fetched.payload.is_damaged)
        return value;
    value_free(&value);
    return (struct value){&fetch->type, .missing = "damaged record"};
}

void payload_decode(const struct payload_plan *plan, const payload_layout *layout, struct bytes raw,
                    struct hit *hit)
{
    struct payload payload = {layout, raw, .is_kernel = plan->probe->is_kernel};
    payload.is_full = plan->last_string && !(field_number(&payload, plan->last_string) >> 16);
    for (size_t i = 0; i < plan->probe->values.count; i++)
        hit->values[i] = decode_value(plan, payload, i);
}
