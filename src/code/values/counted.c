/* The part of library.h that knows a program's own counted strings. */
#include <ctype.h>

#include "base/text.h"
#include "code/values/library.h"

/* In lower case, and without the marks of a member: m_Size and size_ are both " size ". */
static void add_bare_name(struct buf *out, const char *name)
{
    buf_putc(out, ' ');
    for (name += text_starts_with(name, "m_") ? 2 : 0; *name; name++)
        if (*name != '_')
            buf_putc(out, (char)tolower((unsigned char)*name));
    buf_putc(out, ' ');
}

/* The size beside a name may well be that of something else, such as a file. */
static bool is_length_of(const struct member *length, const struct member *pointer)
{
    AUTO_FREE struct buf counter = {0}, counted = {0};
    add_bare_name(&counter, length->name);
    add_bare_name(&counted, pointer->name);
    return text_ends_with(counter.data, "len ") || text_ends_with(counter.data, "length ") ||
           (strstr(" size sz n ", counter.data) &&
            strstr(" data ptr p s str buf bytes chars text base begin start ", counted.data));
}

bool own_counted_string(const struct code_place *place, struct lvalue record, struct elements *out)
{
    enum { MEMBERS_MAX = 3 }; /* the third may be a capacity */
    AUTO_FREE member_vec members = {0};
    const struct member *pointer = NULL;
    type_members(place->reader, record.type, &members);
    vec_each (member, &members) {
        struct value_type type = {0};
        uint64_t size;
        if (members.count > MEMBERS_MAX || type_describe(NULL, member->type, &type))
            return false;
        if (!pointer && type.kind == VALUE_POINTER &&
            type_size(type_element(member->type), &size) && size == 1)
            pointer = member;
        else if (type.kind != VALUE_INTEGER)
            return false;
    }
    vec_each (length, &members) {
        if (!pointer || length == pointer || !is_length_of(length, pointer))
            continue;
        elements_of(place, lvalue_member(place, record, pointer), out);
        out->count = lvalue_number(place, lvalue_member(place, record, length));
        return !term_lack(out->count);
    }
    return false;
}
