#include "symbols/dwarf/names.h"

#include "base/buf.h"
#include "symbols/names/demangle.h"

/* Real chains are short; damaged ones may be circles. */
enum { LINKS_MAX = 8, NESTING_MAX = 64 };

struct nested_die {
    uint64_t offset;
    uint32_t parent;
    bool is_closure;
};

typedef VEC(struct nested_die) nested_die_vec;

struct dw_identity dw_identify(struct dw_ref ref)
{
    struct dw_identity identity = {0};
    struct dw_die die;
    for (unsigned i = 0; i < LINKS_MAX && ref.unit && dw_read_die(ref, &die); i++) {
        identity.declaration = ref;
        identity.name = identity.name ?: dw_string(&die, SLOT_NAME);
        identity.linkage_name = identity.linkage_name ?: dw_string(&die, SLOT_LINKAGE_NAME);
        identity.line = identity.line ?: dw_number(&die, SLOT_DECL_LINE);
        identity.is_external |= dw_number(&die, SLOT_EXTERNAL) != 0;
        if (!identity.file_unit && dw_has(&die, SLOT_DECL_FILE)) {
            identity.file_unit = ref.unit;
            identity.file = dw_number(&die, SLOT_DECL_FILE);
        }
        if (!dw_reference(&die, SLOT_ORIGIN, &ref) && !dw_reference(&die, SLOT_SPECIFICATION, &ref))
            break;
    }
    return identity;
}

static uint32_t add_nested(const struct dw_die *die, uint32_t parent, void *context)
{
    nested_die_vec *dies = context;
    if (die->tag == DW_TAG_inlined_subroutine)
        return parent;
    if (die->tag == DW_TAG_subprogram && parent != DW_NO_PARENT &&
        !strncmp(dw_string(die, SLOT_NAME) ?: "", "operator()", strlen("operator()")))
        dies->items[parent].is_closure = true;
    vec_push(dies, (struct nested_die){die->offset, parent, false});
    return dies->count - 1;
}

static void *read_parents(void *unit)
{
    nested_die_vec *dies = xcalloc(1, sizeof *dies);
    dw_walk(unit, ROLE_CODE | ROLE_DECLARATION | ROLE_NAMESPACE | ROLE_NAMED, add_nested, dies);
    return dies;
}

void dw_parents_free(struct dw_unit *unit)
{
    nested_die_vec *dies = unit->parents.value;
    if (dies)
        vec_free(dies);
    free(dies);
}

static const struct nested_die *parent_of(struct dw_ref ref)
{
    if (!ref.unit || dw_unit_is_c(ref.unit))
        return NULL;
    const nested_die_vec *dies = lazy_get(&ref.unit->parents, read_parents, ref.unit);
    size_t at = vec_bisect(each, dies, each->offset < ref.offset);
    const struct nested_die *die = at < dies->count ? &dies->items[at] : NULL;
    return die && die->offset == ref.offset && die->parent != DW_NO_PARENT
               ? &dies->items[die->parent]
               : NULL;
}

static const char *name_of_nameless(struct dw_ref ref, bool is_closure)
{
    struct dw_die die;
    if (dw_read_die(ref, &die) && die.tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    return is_closure ? "{lambda}" : "{unnamed type}";
}

const char *dw_qualified_name(const struct dw_identity *identity)
{
    if (!identity->name)
        return NULL;
    const char *steps[NESTING_MAX] = {identity->name};
    size_t count = 1;
    struct dw_ref inner = identity->declaration;
    for (const struct nested_die *parent; count < NESTING_MAX && (parent = parent_of(inner));) {
        struct dw_ref ref = {inner.unit, parent->offset};
        struct dw_identity outer = dw_identify(ref);
        const char *mangled = outer.linkage_name;
        const char *whole = mangled ? demangle(mangled, strlen(mangled), false) : NULL;
        steps[count++] = whole ?: outer.name ?: name_of_nameless(ref, parent->is_closure);
        if (whole)
            break;
        inner = outer.declaration;
    }
    AUTO_FREE struct buf name = {0};
    while (count--)
        buf_printf(&name, "%.*s%s", NAME_LENGTH_MAX + 1, steps[count], count ? "::" : "");
    return name_intern(name.data, name.length);
}
