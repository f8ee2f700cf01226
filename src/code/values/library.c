#include "code/values/library.h"

#include "base/text.h"

enum { GO_KIND_ATTRIBUTE = 0x2900, GO_SLICE = 23, GO_STRING = 24 };
enum { SEARCH_DEPTH_MAX = 8, SEARCH_STEPS_MAX = 200 };

enum role { DATA, LENGTH, END, CAPACITY, ROLES };

struct library_layout;

/* For a type that its paths do not explain: fills in the elements, or returns false. */
typedef bool decoder(const struct code_place *place, struct lvalue object,
                     const struct library_layout *layout, struct elements *out);

/* Each member is found by a path of names, parted by spaces, with '|' between names that differ
 * among releases. Each name may lie any way down within the one before. */
struct library_type {
    const char *scope; /* how its qualified name starts */
    const char *name;  /* how its own name starts */
    enum library_kind kind;
    const char *paths[ROLES]; /* that of the capacity may lead nowhere */
    const char *content;      /* the member that it refers to, in what it points to */
    unsigned go_kind;
    bool has_untyped_data; /* its elements are of its first template argument's type */
    decoder *decode;       /* or NULL */
};

/* A library type as one unit describes it. */
struct library_layout {
    const struct library_type *library;
    struct type type;
    bool is_defined;
    struct member members[ROLES];
};

static decoder decode_gnu_string, decode_shared_string, decode_llvm_string, decode_fixed_span,
    decode_bits, decode_tail;

#define POINTER_AND_LENGTH .paths = {"data_ptr", "length"}
#define TAIL(member) POINTER_AND_LENGTH, .content = (member), .decode = decode_tail

/* The first that fits is taken. */
static const struct library_type library_types[] = {
    {"std::", "basic_string<", LIBRARY_TEXT, .paths = {"_M_p", "_M_string_length"}},
    {"std::__cxx11::", "basic_string<char,", LIBRARY_TEXT, .decode = decode_gnu_string},
    {"std::basic_string<", "basic_string<char,", LIBRARY_TEXT, .paths = {"_M_p"},
     .decode = decode_shared_string},
    {"std::__1::", "basic_string<char,", LIBRARY_TEXT, .paths = {"__l __data_", "__l __size_"},
     .decode = decode_llvm_string},
    {"std::", "basic_string_view<", LIBRARY_TEXT,
     .paths = {"_M_str|__data|__data_", "_M_len|__size|__size_"}},
    {"std::", "vector<bool,", LIBRARY_SEQUENCE,
     .paths = {"_M_start _M_p", "_M_finish _M_offset", "_M_finish _M_p"}, .decode = decode_bits},
    {"std::", "vector<bool,", LIBRARY_SEQUENCE, .paths = {"__begin_", "__size_"},
     .decode = decode_bits},
    {"std::", "vector<", LIBRARY_SEQUENCE,
     .paths = {"_M_start|__begin_", NULL, "_M_finish|__end_",
               "_M_end_of_storage|__end_cap_|__cap_"}},
    {"std::", "span<", LIBRARY_SEQUENCE,
     .paths = {"_M_ptr|__data|__data_", "_M_extent|__size|__size_"}},
    {"std::", "span<", LIBRARY_SEQUENCE, .paths = {"_M_ptr|__data|__data_"},
     .decode = decode_fixed_span},
    {"std::", "initializer_list<", LIBRARY_SEQUENCE,
     .paths = {"_M_array|__begin_", "_M_len|__size_"}},
    {"std::", "array<", LIBRARY_WRAPPER, .paths = {"_M_elems|__elems_"}},
    {"std::", "tuple<", LIBRARY_WRAPPER, .paths = {"__base_"}},
    {"__gnu_cxx::", "__normal_iterator<", LIBRARY_WRAPPER, .paths = {"_M_current"}},
    {"std::", "__wrap_iter<", LIBRARY_WRAPPER, .paths = {"__i|__i_"}},
    {"std::", "optional<", LIBRARY_OPTIONAL, .paths = {"_M_value|__val_", "_M_engaged|__engaged_"}},
    {"std::", "unique_ptr<", LIBRARY_OWNER, .paths = {"_M_head_impl|__ptr_"}},
    {"std::", "shared_ptr<", LIBRARY_OWNER, .paths = {"_M_ptr|__ptr_"}},

    {"", "&str", LIBRARY_TEXT, POINTER_AND_LENGTH},
    {"", "&mut str", LIBRARY_TEXT, POINTER_AND_LENGTH},
    {"", "alloc::boxed::Box<str", LIBRARY_TEXT, POINTER_AND_LENGTH},
    {"", "&[", LIBRARY_SEQUENCE, POINTER_AND_LENGTH},
    {"", "&mut [", LIBRARY_SEQUENCE, POINTER_AND_LENGTH},
    {"", "alloc::boxed::Box<[", LIBRARY_SEQUENCE, POINTER_AND_LENGTH},
    {"alloc::string::", "String", LIBRARY_TEXT,
     .paths = {"vec buf ptr", "vec len", NULL, "vec buf cap"}},
    {"alloc::vec::", "Vec<", LIBRARY_SEQUENCE, .paths = {"buf ptr", "len", NULL, "buf cap"},
     .has_untyped_data = true},
    {"std::path::", "PathBuf", LIBRARY_TEXT, .paths = {"buf ptr", "len", NULL, "buf cap"}},
    {"std::ffi::", "OsString", LIBRARY_TEXT, .paths = {"buf ptr", "len", NULL, "buf cap"}},
    {"", "&std::path::Path", LIBRARY_TEXT, TAIL("inner")},
    {"", "&std::ffi::os_str::OsStr", LIBRARY_TEXT, TAIL("inner")},
    {"alloc::rc::", "Rc<str", LIBRARY_TEXT, TAIL("value")},
    {"alloc::rc::", "Rc<[", LIBRARY_SEQUENCE, TAIL("value")},
    {"alloc::sync::", "Arc<str", LIBRARY_TEXT, TAIL("data")},
    {"alloc::sync::", "Arc<[", LIBRARY_SEQUENCE, TAIL("data")},
    {"alloc::rc::", "Rc<", LIBRARY_OWNER, .paths = {"ptr"}, .content = "value"},
    {"alloc::sync::", "Arc<", LIBRARY_OWNER, .paths = {"ptr"}, .content = "data"},

    {"", "", LIBRARY_TEXT, .paths = {"str", "len"}, .go_kind = GO_STRING},
    {"", "", LIBRARY_SEQUENCE, .paths = {"array", "len", NULL, "cap"}, .go_kind = GO_SLICE},
};

/* Whether one of the names that the path starts with is this one. */
static bool path_starts_with(const char *path, const char *name)
{
    for (size_t length = strlen(name);; path++) {
        if (!strncmp(path, name, length) && strchr("| ", path[length]))
            return true;
        path += strcspn(path, "| ");
        if (*path != '|')
            return false;
    }
}

struct search {
    struct code_reader *reader;
    int wanted_tag; /* of the member's type; 0 for any */
    int steps_left;
};

static bool is_wanted(const struct search *search, struct type type)
{
    return type_tag(type) == search->wanted_tag &&
           type_tag(type_element(type)) != DW_TAG_subroutine_type; /* not a deleter */
}

/* Where the path ends, a number or a pointer may still be wrapped in records. */
static bool find_member(struct search *search, struct member outer, const char *path,
                        unsigned depth, struct member *out)
{
    path += *path == ' ';
    if (!*path && (!search->wanted_tag || is_wanted(search, outer.type))) {
        *out = outer;
        return true;
    }
    AUTO_FREE member_vec members = {0};
    if (!type_is_record(outer.type) || depth > SEARCH_DEPTH_MAX || --search->steps_left < 0)
        return false;
    type_members(search->reader, outer.type, &members);
    vec_keep_if(member, &members, !member->missing);
    vec_each (member, &members)
        member->offset = (int64_t)((uint64_t)member->offset + outer.offset);
    vec_each (member, &members)
        if (*path && path_starts_with(path, member->name) &&
            find_member(search, *member, path + strcspn(path, " "), depth + 1, out))
            return true;
    vec_each (member, &members)
        if (find_member(search, *member, path, depth + 1, out))
            return true;
    return false;
}

static bool find_members(struct code_reader *reader, struct library_layout *layout)
{
    const struct library_type *library = layout->library;
    bool holds_value = library->kind == LIBRARY_OPTIONAL || library->kind == LIBRARY_WRAPPER;
    for (enum role role = 0; role < ROLES; role++) {
        bool is_pointer = role == DATA || role == END || (role == CAPACITY && library->paths[END]);
        struct search search = {reader,
                                !is_pointer   ? DW_TAG_base_type
                                : holds_value ? 0
                                              : DW_TAG_pointer_type,
                                SEARCH_STEPS_MAX};
        if (library->paths[role] &&
            !find_member(&search, (struct member){.type = layout->type}, library->paths[role], 0,
                         &layout->members[role]) &&
            role != CAPACITY)
            return false;
    }
    return true;
}

static struct type template_type(struct type type)
{
    die_each_child (child, &type.die)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_of(&child);
    return (struct type){0};
}

static bool is_named(struct code_reader *reader, Dwarf_Die *die, const struct library_type *library)
{
    if (library->go_kind)
        return die_language(die) == DIE_GO &&
               die_number(die, GO_KIND_ATTRIBUTE, 0) == library->go_kind;
    return text_starts_with(dwarf_diename(die) ?: "", library->name) &&
           text_starts_with(debug_info_qualified_name(reader->info, die) ?: "", library->scope);
}

static const struct term *word_of(const struct code_place *place, struct lvalue object,
                                  int64_t offset, unsigned size)
{
    object.storage.offset = (int64_t)((uint64_t)object.storage.offset + offset);
    return term_with(&place->reader->arena, TERM_ZERO_EXTEND,
                     storage_read(place, &object.storage, size), 8 * size);
}

static const struct term *member_number(const struct code_place *place, struct lvalue object,
                                        const struct library_layout *layout, enum role role)
{
    return lvalue_number(place, lvalue_member(place, object, &layout->members[role]));
}

/* Characters whose type the debug data may not give. */
static struct elements characters_at(const struct code_place *place,
                                     const struct library_layout *layout,
                                     const struct term *address, const struct term *count)
{
    struct lvalue first = {template_type(layout->type),
                           .storage = storage_in_memory(place, address)};
    struct elements elements = elements_from(place, first);
    elements.stride = term_leaf(&place->reader->arena, TERM_CONSTANT, 1);
    elements.count = count;
    return elements;
}

/* clang leaves some or all members of std::string to the library's own debug data. But the name of
 * its namespace stands for a layout, which the library may never change. */
static bool decode_gnu_string(const struct code_place *place, struct lvalue object,
                              const struct library_layout *layout, struct elements *out)
{
    *out = characters_at(place, layout, word_of(place, object, 0, 8), word_of(place, object, 8, 8));
    return !layout->is_defined || dwarf_bytesize((Dwarf_Die *)&layout->type.die) == 32;
}

/* libstdc++'s older ABI: the length, the capacity and a count of owners lie before the text. */
static bool decode_shared_string(const struct code_place *place, struct lvalue object,
                                 const struct library_layout *layout, struct elements *out)
{
    enum { HEADER_BYTES = 24 };
    const struct term *data = word_of(place, object, 0, 8);
    struct lvalue text = {.storage = storage_in_memory(place, data)};
    *out = characters_at(place, layout, data, word_of(place, text, -HEADER_BYTES, 8));
    return !layout->is_defined || dwarf_bytesize((Dwarf_Die *)&layout->type.die) == 8;
}

/* The lowest bit tells a long string from one that lies in the object, after twice its length. */
static bool decode_llvm_string(const struct code_place *place, struct lvalue object,
                               const struct library_layout *layout, struct elements *out)
{
    enum { LENGTH_OFFSET = 8, DATA_OFFSET = 16, SHORT_MAX = 22 };
    struct arena *arena = &place->reader->arena;
    const struct term *first = word_of(place, object, 0, 1),
                      *is_long = term_with(arena, TERM_AND, first, 1);
    const struct term *length = term_with(arena, TERM_SHIFT_RIGHT, first, 1);
    length = term_guard(arena, term_with(arena, TERM_LESS, length, SHORT_MAX + 1), length,
                        damaged_object);
    *out = characters_at(
        place, layout,
        term_choice(arena, is_long, word_of(place, object, DATA_OFFSET, 8),
                    term_with(arena, TERM_ADD, storage_address(place, &object.storage), 1)),
        term_choice(arena, is_long, word_of(place, object, LENGTH_OFFSET, 8), length));
    return !layout->is_defined || (layout->members[DATA].offset == DATA_OFFSET &&
                                   layout->members[LENGTH].offset == LENGTH_OFFSET);
}

static bool decode_fixed_span(const struct code_place *place, struct lvalue object,
                              const struct library_layout *layout, struct elements *out)
{
    Dwarf_Die type = layout->type.die;
    uint64_t extent = UINT64_MAX;
    die_each_child (child, &type)
        if (dwarf_tag(&child) == DW_TAG_template_value_parameter)
            extent = die_number(&child, DW_AT_const_value, UINT64_MAX);
    if (extent == UINT64_MAX)
        return false;
    elements_of(place, lvalue_member(place, object, &layout->members[DATA]), out);
    out->count = term_leaf(&place->reader->arena, TERM_CONSTANT, extent);
    return true;
}

static bool decode_bits(const struct code_place *place, struct lvalue object,
                        const struct library_layout *layout, struct elements *out)
{
    struct arena *arena = &place->reader->arena;
    if (!layout->is_defined)
        return false;
    const struct term *data = member_number(place, object, layout, DATA);
    *out = characters_at(place, layout, data, member_number(place, object, layout, LENGTH));
    out->stride = NULL;
    if (layout->members[END].name) {
        const struct term *bytes =
            term_binary(arena, TERM_SUBTRACT, member_number(place, object, layout, END), data);
        out->count =
            term_binary(arena, TERM_ADD, out->count, term_with(arena, TERM_MULTIPLY, bytes, 8));
    }
    return out->first.type.die.addr;
}

/* A wide pointer of Rust, to a record whose last member is the first of the elements. */
static bool decode_tail(const struct code_place *place, struct lvalue object,
                        const struct library_layout *layout, struct elements *out)
{
    const struct library_type *library = layout->library;
    struct search search = {place->reader, library->kind == LIBRARY_TEXT ? DW_TAG_base_type : 0,
                            SEARCH_STEPS_MAX};
    struct lvalue target =
        lvalue_dereference(place, lvalue_member(place, object, &layout->members[DATA]));
    struct member first;
    if (!layout->is_defined ||
        !find_member(&search, (struct member){.type = target.type}, library->content, 0, &first))
        return false;
    *out = elements_from(place, lvalue_member(place, target, &first));
    out->count = member_number(place, object, layout, LENGTH);
    return out->stride->op == TERM_CONSTANT;
}

const struct term *possible_count(struct arena *arena, const struct term *count, uint64_t size)
{
    uint64_t most = size ? (UINT64_C(1) << 44) / size : INT64_MAX;
    return term_guard(arena, term_with(arena, TERM_LESS_UNSIGNED, count, most), count,
                      damaged_object);
}

static bool find_elements(const struct code_place *place, struct lvalue object,
                          const struct library_layout *layout, struct elements *out)
{
    struct arena *arena = &place->reader->arena;
    struct lvalue first =
        lvalue_dereference(place, lvalue_member(place, object, &layout->members[DATA]));
    if (layout->library->has_untyped_data)
        first.type = template_type(layout->type);
    *out = elements_from(place, first);
    bool has_end = layout->members[END].name;
    if (out->stride->op != TERM_CONSTANT || (has_end && !out->stride->number))
        return false;
    const struct term *end = member_number(place, object, layout, has_end ? END : LENGTH);
    /* Where an object is in pieces, one that the code has no use for may be stale. */
    if (layout->members[CAPACITY].name && out->stride->number &&
        !term_lack(storage_address(place, &object.storage)))
        end = term_choice(arena,
                          term_binary(arena, TERM_LESS_UNSIGNED,
                                      member_number(place, object, layout, CAPACITY), end),
                          term_missing(arena, damaged_object), end);
    if (has_end)
        end = term_binary(
            arena, TERM_DIVIDE_UNSIGNED,
            term_binary(arena, TERM_SUBTRACT, end, member_number(place, object, layout, DATA)),
            out->stride);
    out->count = end;
    return true;
}

static bool follow_owner(const struct code_place *place, const struct library_layout *layout,
                         struct library_object *out)
{
    struct lvalue target = lvalue_dereference(place, out->inner);
    struct member content;
    if (type_tag(template_type(layout->type)) == DW_TAG_array_type ||
        !type_complete(place->reader, &target.type)) {
        out->kind = LIBRARY_WRAPPER; /* nothing says how much is there */
        return true;
    }
    out->inner = target;
    if (!layout->library->content)
        return true;
    struct search search = {place->reader, 0, SEARCH_STEPS_MAX};
    if (dwarf_bytesize((Dwarf_Die *)&layout->type.die) != 8 ||
        !find_member(&search, (struct member){.type = target.type}, layout->library->content, 0,
                     &content))
        return false;
    out->inner = lvalue_member(place, target, &content);
    return true;
}

static bool decode(const struct code_place *place, struct lvalue object,
                   const struct library_layout *layout, struct library_object *out)
{
    struct arena *arena = &place->reader->arena;
    const struct library_type *library = layout->library;
    *out = (struct library_object){.kind = library->kind};
    if (library->kind >= LIBRARY_OPTIONAL) {
        out->inner = lvalue_member(place, object, &layout->members[DATA]);
        if (library->kind == LIBRARY_OPTIONAL) {
            const struct term *flag = member_number(place, object, layout, LENGTH);
            out->has_inner = term_guard(arena, term_with(arena, TERM_LESS_UNSIGNED, flag, 2), flag,
                                        damaged_object);
        }
        return library->kind != LIBRARY_OWNER || follow_owner(place, layout, out);
    }
    if (!(library->decode ?: find_elements)(place, object, layout, &out->elements))
        return false;
    uint64_t size = out->elements.stride ? out->elements.stride->number : 1;
    out->elements.count = possible_count(arena, out->elements.count, size);
    if (size != 1)
        out->kind = LIBRARY_SEQUENCE; /* wide characters are shown as numbers */
    return true;
}

struct library_object library_object_of(const struct code_place *place, struct lvalue object)
{
    struct code_reader *reader = place->reader;
    struct type type = type_plain(object.type);
    struct library_object found;
    if (!type_is_record(type))
        return (struct library_object){0};
    void **known = pointer_map_find(&reader->layouts, type.die.addr);
    if (known)
        return *known && decode(place, object, *known, &found) ? found : (struct library_object){0};
    for (size_t i = 0; i < COUNT_OF(library_types); i++) {
        struct library_layout layout = {&library_types[i], .type = type};
        if (!is_named(reader, &type.die, layout.library))
            continue;
        layout.is_defined = type_complete(reader, &layout.type);
        if ((layout.is_defined ? find_members(reader, &layout) : layout.library->decode != NULL) &&
            decode(place, object, &layout, &found)) {
            *pointer_map_insert(&reader->layouts, type.die.addr, NULL) =
                arena_copy(&reader->arena, &layout, sizeof layout);
            return found;
        }
    }
    pointer_map_insert(&reader->layouts, type.die.addr, NULL);
    return (struct library_object){0};
}
