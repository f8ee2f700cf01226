#include "probe/tracefs_syntax.h"

#include <inttypes.h>

#include "base/bits.h"
#include "code/registers.h"
#include "code/values/term.h"

enum { MAX_FETCH_TEXT = 63 }; /* the kernel's limit for one argument, without its name */

/* The kernel splits at white space, and takes '#' for the start of a comment. */
static bool is_one_word(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text <= ' ' || *text == '#' || *text == 0x7f ||
            (unsigned char)*text == 0xa0)
            return false;
    return true;
}

struct error *tracefs_add_place(const struct probe_site *site, const char *path, struct buf *out)
{
    const char *place = site->place ? site->place : path;
    if (!is_one_word(place))
        return error_new("tracefs cannot take '%s', which has a space or a '#' in it; link or copy "
                         "the file to a plainer path",
                         place);
    buf_puts(out, place);
    if (!site->place)
        buf_printf(out, ":0x%" PRIx64, site->offset.v);
    if (site->semaphore.v)
        buf_printf(out, "(0x%" PRIx64 ")", site->semaphore_offset.v);
    return NULL;
}

static void add_base(const struct probe *probe, const struct probe_site *site,
                     const struct fetch_read *read, struct buf *out)
{
    uint64_t address = (uint64_t)read->offsets[0] - read->anchor;
    if (read->base == BASE_REGISTER)
        buf_printf(out, "%%%s", register_set_of(probe->arch)->registers[read->dwarf_register].name);
    else if (read->base == BASE_SPECIAL)
        buf_puts(out, read->special);
    else if (read->base == BASE_ABSOLUTE)
        buf_printf(out, "@0x%" PRIx64, address);
    else if (!probe->is_kernel) /* counted from where the site's file offset 0 would be */
        buf_printf(out, "@+0x%" PRIx64, address - site->address.v + site->offset.v);
    else
        buf_printf(out, address ? "@%s%+" PRId64 : "@%s", read->special, (int64_t)address);
}

void tracefs_add_read(const struct probe *probe, const struct probe_site *site,
                      const struct fetch_read *read, struct buf *out)
{
    unsigned own =
        read->base == BASE_IMAGE || read->base == BASE_ABSOLUTE; /* '@' loads by itself */
    for (unsigned i = read->depth; i-- > own;) {
        uint64_t offset = read->offsets[i];
        buf_printf(out, "%c%s%" PRIu64 "(", read->offsets[i] < 0 ? '-' : '+',
                   read->user_loads >> i & 1 ? "u" : "", read->offsets[i] < 0 ? -offset : offset);
    }
    add_base(probe, site, read, out);
    buf_repeat(out, ')', read->depth > own ? read->depth - own : 0);
}

bool tracefs_can_express(const struct fetch *fetch)
{
    /* tracefs has no floating point, and no sign for a bit field. */
    return !fetch->missing && fetch->is_plain && fetch->type.kind != VALUE_FLOAT &&
           !(fetch->bit_size && fetch->type.is_signed && fetch->plain_read);
}

/* As in perf, a lasting event records a `char *` as a pointer unless :string is asked for. */
static bool shows_pointer(const struct fetch *fetch)
{
    const struct fetch_read *read = fetch->plain_read;
    return fetch->type.is_char_pointer && !read->offsets[read->depth - 1] &&
           (read->depth > 1 || read->base == BASE_REGISTER || read->base == BASE_SPECIAL);
}

static void add_type(const struct fetch *fetch, struct buf *out)
{
    const struct value_type *type = &fetch->type;
    if (type->kind == VALUE_STRING)
        buf_puts(out, shows_pointer(fetch) ? "x64" : "string");
    else if (fetch->bit_size && fetch->plain_read)
        buf_printf(out, "b%u@%u/%u", fetch->bit_size, fetch->bit_offset,
                   8U * fetch->plain_read->size);
    else
        buf_printf(out, "%c%u",
                   type->is_signed                  ? 's'
                   : type->is_cast && !type->is_hex ? 'u'
                                                    : 'x',
                   8U * type->size);
}

static void add_fetch(const struct probe *probe, const struct probe_site *site,
                      const struct fetch *fetch, struct buf *out)
{
    struct fetch_read read = fetch->plain_read ? *fetch->plain_read : (struct fetch_read){0};
    read.depth -= shows_pointer(fetch);
    bool is_ustring =
        fetch->type.kind == VALUE_STRING && read.depth && read.user_loads >> (read.depth - 1) & 1;
    if (is_ustring)
        read.user_loads &= ~(1U << (read.depth - 1));
    if (fetch->plain_read)
        tracefs_add_read(probe, site, &read, out);
    else
        buf_printf(
            out, fetch->type.is_signed ? "\\%" PRId64 : "\\%" PRIu64,
            bits_extend(fetch->shape->bits->number, 8 * fetch->type.size, fetch->type.is_signed));
    buf_puts(out, is_ustring ? ":u" : ":");
    add_type(fetch, out);
}

void tracefs_add_signature(const struct probe *probe, const struct probe_site *site,
                           struct buf *out)
{
    for (size_t i = 0; i < probe->values.count; i++) {
        if (tracefs_can_express(&site->fetches[i])) {
            buf_printf(out, " %s:", probe->values.items[i].name);
            add_type(&site->fetches[i], out);
        }
    }
}

static struct error *refuse(const struct probe_site *site, const struct probe_value *value,
                            const struct fetch *fetch)
{
    if (fetch->not_single)
        return error_new("cannot read %s at %s+%" PRIu64 ": it is %s, or use --watch", value->key,
                         site->symbol, site->symbol_offset, fetch->not_single);
    if (fetch->missing || fetch->unfixed == known_to_caller)
        return error_new("cannot read %s at %s+%" PRIu64 ": it is %s%s%s", value->key, site->symbol,
                         site->symbol_offset, fetch->missing ?: optimized_out, fetch->advice ?: "",
                         fetch->missing ? "" : "; --watch can ask its caller");
    const char *reason = fetch->unfixed
                             ?: !fetch->is_plain              ? "computed from registers"
                            : fetch->type.kind == VALUE_FLOAT ? "a floating-point number"
                                                              : "a signed bit field";
    return error_new("%s is %s at %s+%" PRIu64
                     ", which a tracefs definition cannot express; it needs --watch",
                     value->key, reason, site->symbol, site->symbol_offset);
}

static struct error *add_argument(const struct probe *probe, const struct probe_site *site,
                                  size_t index, struct buf *out)
{
    const struct probe_value *value = &probe->values.items[index];
    const struct fetch *fetch = &site->fetches[index];
    if (!tracefs_can_express(fetch) && value->is_implied)
        return NULL;
    if (!tracefs_can_express(fetch)) {
        struct error *error = refuse(site, value, fetch);
        vec_each (other, &probe->sites)
            if (fetch->missing && !other->fetches[index].missing)
                return error_advise(error, "$vars and --watch take it at the sites that have it");
        return error;
    }
    buf_putc(out, ' ');
    if (!value->is_bare)
        buf_printf(out, "%s=", value->name);
    size_t start = out->length;
    if (value->raw)
        buf_puts(out, value->raw);
    else
        add_fetch(probe, site, fetch, out);
    if (out->length - start > MAX_FETCH_TEXT)
        return error_new("%s takes too long a definition: %zu bytes, where the kernel allows %d; "
                         "probe a line where fewer pointers lead to it",
                         value->key, out->length - start, MAX_FETCH_TEXT);
    if (!is_one_word(out->data + start))
        return error_new("%s is at a symbol that tracefs cannot name", value->key);
    return NULL;
}

struct error *tracefs_add_definition(const struct probe *probe, const struct probe_site *site,
                                     const char *path, struct buf *out)
{
    size_t start = out->length;
    buf_printf(out, "%c:%s/%s ", site->kind == SITE_RETURN_PROBE ? 'r' : 'p', probe->group,
               site->event);
    struct error *error = tracefs_add_place(site, path, out);
    for (size_t i = 0; !error && i < probe->values.count; i++) {
        error = add_argument(probe, site, i, out);
        if (!error && out->length - start > PROBE_MAX_COMMAND)
            error = error_new("the definition is too long for the kernel, which takes %d bytes; "
                              "split its arguments between two probes",
                              PROBE_MAX_COMMAND);
        if (error)
            probe_error_at(error, probe->text, probe->values.items[i].span);
    }
    if (error)
        buf_truncate(out, start);
    return error;
}
