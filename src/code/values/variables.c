#include "code/values/variables.h"

#include "base/text.h"
#include "code/scopes/host.h"
#include "symbols/elf/dynamic.h"

static struct variable *find_named(variable_vec *variables, const char *name)
{
    vec_each (variable, variables)
        if (!strcmp(variable->name, name))
            return variable;
    return NULL;
}

/* Debug data gives a variable the whole of its block, even the part before its declaration, where
 * its place in the frame holds garbage. */
static bool comes_later(const struct spot *spot, Dwarf_Die *die)
{
    uint64_t line = die_number(die, DW_AT_decl_line, 0);
    if (dwarf_tag(die) != DW_TAG_variable || variable_is_static(die) || !spot->line || !line ||
        !spot->function || !same_file(spot->file, spot->function->file) ||
        line < spot->function->line || die_flag(die, DW_AT_artificial))
        return false;
    return line > spot->line || (line == spot->line && spot->starts_line);
}

static void add_variable(const struct spot *spot, Dwarf_Die *die, variable_vec *out)
{
    struct variable variable = {.name = dwarf_diename(die), .die = *die};
    variable.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter;
    if (!variable.name || die_flag(die, DW_AT_declaration) ||
        text_starts_with(variable.name, "__func__") ||
        text_starts_with(variable.name, "__PRETTY_FUNCTION__"))
        return;
    if (comes_later(spot, die))
        variable.missing = "not yet initialized";
    if (!find_named(out, variable.name))
        vec_push(out, variable);
}

static void add_declared(const struct spot *spot, Dwarf_Die *scope, unsigned depth,
                         variable_vec *out)
{
    die_each_child(child, scope)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(spot, &child, out);
        else if (tag == DW_TAG_GNU_formal_parameter_pack && !depth)
            add_declared(spot, &child, depth + 1, out);
    }
}

static int compare_declarations(const void *a, const void *b)
{
    struct variable left = *(const struct variable *)a, right = *(const struct variable *)b;
    return COMPARE(right.is_parameter, left.is_parameter)
               ?: COMPARE(die_number(&left.die, DW_AT_decl_line, 0), die_number(&right.die, DW_AT_decl_line, 0))
               ?: COMPARE(die_number(&left.die, DW_AT_decl_column, 0), die_number(&right.die, DW_AT_decl_column, 0))
               ?: COMPARE(dwarf_dieoffset(&left.die), dwarf_dieoffset(&right.die));
}

/* Lays one scope's variables over those of the scopes around it. */
static void overlay(const struct spot *spot, Dwarf_Die *scope, variable_vec *out)
{
    variable_vec own = {0};
    Dwarf_Die origin;
    add_declared(spot, scope, 0, &own);
    /* Variables that left no trace are only in the abstract origin. */
    if (dwarf_hasattr(scope, DW_AT_abstract_origin) &&
        die_reference(scope, DW_AT_abstract_origin, &origin))
        add_declared(spot, &origin, 0, &own);
    vec_sort(&own, compare_declarations);
    vec_each (variable, &own) {
        struct variable *outer = find_named(out, variable->name);
        if (!outer)
            vec_push(out, *variable);
        else if (!variable->missing)
            *outer = *variable;
    }
    vec_free(&own);
}

static void add_scopes(const struct spot *spot, struct scope *scope, variable_vec *out)
{
    if (!scope->is_function)
        add_scopes(spot, scope->parent, out);
    overlay(spot, &scope->die, out);
}

void variables_local(const struct spot *spot, variable_vec *out)
{
    if (spot->block)
        add_scopes(spot, spot->block, out);
    if (spot->lost_instance)
        overlay(spot, spot->lost_instance, out);
}

static void add_globals(struct finder *finder, Dwarf_Die *parent, const char *name, unsigned depth,
                        variable_vec *out)
{
    die_each_child(child, parent)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_namespace && depth < MAX_DIE_DEPTH)
            add_globals(finder, &child, name, depth + 1, out);
        const char *own = tag == DW_TAG_variable ? dwarf_diename(&child) : NULL;
        if (!own || (name && strcmp(own, name) != 0))
            continue;
        struct variable variable = {debug_info_qualified_name(finder->info, &child) ?: own, child,
                                    .is_global = true};
        struct variable *known = find_named(out, variable.name);
        if (!known)
            vec_push(out, variable);
        else if (!dwarf_hasattr(&child, DW_AT_declaration))
            *known = variable;
    }
}

void variables_global(struct finder *finder, const struct spot *spot, variable_vec *out)
{
    if (spot->host)
        add_globals(finder, &spot->host->unit->dies.root, NULL, 0, out);
}

/* How much of the name's scope it shares with the function; -1 if it is not what was asked for. */
static ptrdiff_t closeness(const struct spot *spot, const char *qualified, const char *wanted)
{
    bool is_absolute = text_starts_with(wanted, "::");
    wanted += is_absolute ? 2 : 0;
    if (!text_ends_with(qualified, wanted))
        return -1;
    size_t scope = strlen(qualified) - strlen(wanted);
    if (scope && (is_absolute || qualified[scope - 1] != ':'))
        return -1;
    return strncmp(spot->name, qualified, scope) ? 0 : (ptrdiff_t)scope + 1;
}

static bool find_in_unit(struct finder *finder, const struct spot *spot, Dwarf_Die *root,
                         const char *name, struct variable *out)
{
    variable_vec found = {0};
    add_globals(finder, root, strrchr(name, ':') ? strrchr(name, ':') + 1 : name, 0, &found);
    ptrdiff_t best = -1;
    vec_each (variable, &found) {
        ptrdiff_t own = closeness(spot, variable->name, name);
        if (own > best && (own || found.count == 1)) {
            best = own;
            *out = *variable;
        }
    }
    vec_free(&found);
    return best >= 0;
}

bool variables_find_global(struct finder *finder, const struct spot *spot, const char *name,
                           struct variable *out)
{
    if (spot->host && find_in_unit(finder, spot, &spot->host->unit->dies.root, name, out))
        return true;
    /* Searching every unit is slow, so the symbol tables must first show that it can succeed. */
    symbol_vec symbols = {0};
    object_find_symbols(finder->object, name, &symbols);
    bool is_likely = (symbols.count == 1 && !symbols.items[0].is_code) || strstr(name, "::");
    vec_free(&symbols);
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; is_likely && finder_next_unit(finder, &unit, &root);)
        if (find_in_unit(finder, spot, &root, name, out))
            return true;
    return false;
}

static const struct term *slot_address(const struct reading *reading, const char *name)
{
    uint64_t slot;
    if (object_is_kernel(reading->finder->object) ||
        !dynamic_find_slot(reading->finder->object, name, &slot))
        return NULL;
    return term_load(reading->arena, term_leaf(reading->arena, TERM_IMAGE, slot), 8, false);
}

const struct term *symbol_address(const struct reading *reading, const char *name)
{
    const struct term *address = slot_address(reading, name);
    symbol_vec symbols = {0};
    if (!address)
        object_find_symbols(reading->finder->object, name, &symbols);
    vec_each (symbol, &symbols)
        if (symbol->is_global || symbols.count == 1)
            address = term_leaf(reading->arena, TERM_IMAGE, symbol->range.start.v);
    vec_free(&symbols);
    return address;
}

static struct location global_location(const struct reading *reading, struct variable *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Die *die = &variable->die;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
                           ?: dwarf_diename(die);
    bool is_elsewhere =
        dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_const_value);
    const struct term *address = is_elsewhere                    ? symbol_address(reading, name)
                                 : die_flag(die, DW_AT_external) ? slot_address(reading, name)
                                                                 : NULL;
    if (address)
        return location_in_memory(reading, address);
    return is_elsewhere ? location_missing(reading, "defined in another object")
                        : location_of_variable(reading, die);
}

struct object_at variable_object(const struct reading *reading, struct variable *variable)
{
    struct object_at object = {.type = type_of(&variable->die)};
    object.location = variable->missing     ? location_missing(reading, variable->missing)
                      : variable->is_global ? global_location(reading, variable)
                                            : location_of_variable(reading, &variable->die);
    return object;
}
