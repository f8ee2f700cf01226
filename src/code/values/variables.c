#include "code/values/variables.h"

#include "base/text.h"
#include "code/values/storage.h"

static struct variable *find_named(variable_vec *variables, const char *name)
{
    vec_each (variable, variables)
        if (!strcmp(variable->name, name))
            return variable;
    return NULL;
}

static bool is_set_from_the_start(Dwarf_Die *die)
{
    return variable_is_static(die) || dwarf_hasattr_integrate(die, DW_AT_const_value);
}

/* Debug data gives a variable the whole of its block, even the part before its declaration, where
 * its place in the frame holds garbage. */
static bool comes_later(const struct code_place *place, Dwarf_Die *die)
{
    uint64_t line = die_number(die, DW_AT_decl_line, 0);
    if (dwarf_tag(die) != DW_TAG_variable || is_set_from_the_start(die) || !place->line || !line ||
        !place->function || !same_file(place->file, place->function->file) ||
        MIN(line, place->line) < place->function->line || die_flag(die, DW_AT_artificial))
        return false;
    /* An instruction may have been moved past later statements. A list of locations knows that, and
     * so do Rust's blocks, which start where a variable does. */
    Dwarf_Attribute location;
    Dwarf_Block block;
    if (!place->starts_line &&
        (die_language(die) == DIE_RUST ||
         (dwarf_attr(die, DW_AT_location, &location) && dwarf_formblock(&location, &block))))
        return false;
    return line > place->line || (line == place->line && place->starts_line);
}

static struct variable seen_from(const struct code_place *place, struct variable variable)
{
    Dwarf_Die *die = &variable.die;
    bool is_result = variable.is_parameter && die_flag(die, DW_AT_variable_parameter) &&
                     die_language(die) == DIE_GO;
    if (comes_later(place, die) || (is_result && place->is_entry))
        variable.missing = "not yet initialized";
    variable.is_declared_here =
        variable.missing && !is_result && die_number(die, DW_AT_decl_line, 0) == place->line;
    return variable;
}

static void add_variable(Dwarf_Die *die, variable_vec *out)
{
    struct variable variable = {.name = dwarf_diename(die), .die = *die};
    variable.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter;
    if (!variable.name || die_flag(die, DW_AT_declaration) ||
        text_starts_with(variable.name, "__func__") ||
        text_starts_with(variable.name, "__PRETTY_FUNCTION__"))
        return;
    variable.is_escaped =
        variable.name[0] == '&' && variable.name[1] && die_language(die) == DIE_GO;
    variable.name += variable.is_escaped;
    if (!find_named(out, variable.name))
        vec_push(out, variable);
}

/* A block that has no code of its own may still hold static variables. */
static void add_statics(Dwarf_Die *block, unsigned depth, variable_vec *out)
{
    die_each_child (child, block) {
        if (dwarf_tag(&child) == DW_TAG_variable && variable_is_static(&child))
            add_variable(&child, out);
        else if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH)
            add_statics(&child, depth + 1, out);
    }
}

static void add_declared(Dwarf_Die *scope, unsigned depth, variable_vec *out)
{
    die_each_child (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(&child, out);
        else if (tag == DW_TAG_GNU_formal_parameter_pack && !depth)
            add_declared(&child, depth + 1, out);
        else if (tag == DW_TAG_lexical_block && !dwarf_hasattr(&child, DW_AT_low_pc) &&
                 !dwarf_hasattr(&child, DW_AT_ranges))
            add_statics(&child, 0, out);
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

/* Kept, since each name that is looked up asks again, and a scope may have thousands of DIEs. */
static const variable_vec *declared_in(struct code_reader *reader, Dwarf_Die *scope)
{
    void **known = pointer_map_insert(&reader->declared, scope->addr, NULL);
    if (*known)
        return *known;
    AUTO_FREE variable_vec own = {0};
    Dwarf_Die origin;
    add_declared(scope, 0, &own);
    /* Variables that left no trace are only in the abstract origin. */
    if (dwarf_hasattr(scope, DW_AT_abstract_origin) &&
        die_reference(scope, DW_AT_abstract_origin, &origin))
        add_declared(&origin, 0, &own);
    vec_sort(&own, compare_declarations);
    variable_vec *kept = *known = arena_alloc(&reader->arena, sizeof *kept);
    if ((kept->count = own.count))
        kept->items = arena_copy(&reader->arena, own.items, own.count * sizeof *own.items);
    return kept;
}

/* Lays one scope's variables over those of the scopes around it. */
static void overlay(const struct code_place *place, Dwarf_Die *scope, variable_vec *out)
{
    const variable_vec *own = declared_in(place->reader, scope);
    vec_each (declared, own) {
        struct variable variable = seen_from(place, *declared);
        struct variable *outer = find_named(out, variable.name);
        if (!outer)
            vec_push(out, variable);
        else if (!variable.missing)
            *outer = variable;
    }
}

static void add_scopes(const struct code_place *place, struct code_scope *scope, variable_vec *out)
{
    if (!scope->is_function)
        add_scopes(place, scope->parent, out);
    overlay(place, &scope->die, out);
}

void variables_local(const struct code_place *place, variable_vec *out)
{
    if (place->block)
        add_scopes(place, place->block, out);
    if (place->lost_instance)
        overlay(place, place->lost_instance, out);
}

void variables_parameters(const struct code_place *place, variable_vec *out)
{
    if (place->lost_instance || place->instance)
        overlay(place, place->lost_instance ?: &place->instance->die, out);
    vec_keep_if(variable, out, variable->is_parameter);
}

bool variable_is_temporary(struct variable *variable)
{
    static const char *const rust_names[] = {"iter", "__next", "residual", "_task_context"};
    const char *name = variable->name;
    for (size_t i = 0; i < COUNT_OF(rust_names); i++)
        if (!strcmp(name, rust_names[i]) && !variable->is_parameter &&
            die_language(&variable->die) == DIE_RUST)
            return true;
    return *name == '~' || *name == '.' || *name == '#' ||
           (die_flag(&variable->die, DW_AT_artificial) && *name == '_') ||
           (!variable->is_global && strchr(name, '.'));
}

static void add_globals(struct code_reader *reader, Dwarf_Die *parent, const char *name,
                        unsigned depth, variable_vec *out)
{
    die_each_child (child, parent) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_namespace || tag == DW_TAG_module) && depth < MAX_DIE_DEPTH)
            add_globals(reader, &child, name, depth + 1, out);
        const char *own = tag == DW_TAG_variable ? dwarf_diename(&child) : NULL;
        if (!own || (name && strcmp(own, name) != 0))
            continue;
        struct variable variable = {debug_info_qualified_name(reader->info, &child) ?: own, child,
                                    .is_global = true};
        struct variable *known = find_named(out, variable.name);
        if (!known)
            vec_push(out, variable);
        else if (!dwarf_hasattr(&child, DW_AT_declaration))
            *known = variable;
    }
}

void variables_global(const struct code_place *place, variable_vec *out)
{
    if (place->host)
        add_globals(place->reader, &place->host->unit->dies.root, NULL, 0, out);
}

/* How much of the name's scope it shares with the function; -1 if it is not what was asked for. */
static ptrdiff_t closeness(const struct code_place *place, const char *qualified,
                           const char *wanted)
{
    bool is_absolute = text_starts_with(wanted, "::");
    wanted += is_absolute ? 2 : 0;
    if (!text_ends_with(qualified, wanted))
        return -1;
    size_t scope = strlen(qualified) - strlen(wanted);
    if (scope && (is_absolute || qualified[scope - 1] != ':'))
        return -1;
    return strncmp(place->name, qualified, scope) ? 0 : (ptrdiff_t)scope + 1;
}

static bool find_in_unit(const struct code_place *place, Dwarf_Die *root, const char *name,
                         struct variable *out)
{
    AUTO_FREE variable_vec found = {0};
    add_globals(place->reader, root, strrchr(name, ':') ? strrchr(name, ':') + 1 : name, 0, &found);
    ptrdiff_t best = -1;
    vec_each (variable, &found) {
        ptrdiff_t own = closeness(place, variable->name, name);
        if (own > best && (own || found.count == 1)) {
            best = own;
            *out = *variable;
        }
    }
    return best >= 0;
}

bool variables_find_global(const struct code_place *place, const char *name, struct variable *out)
{
    if (place->host && find_in_unit(place, &place->host->unit->dies.root, name, out))
        return true;
    /* Searching every unit is slow, so the symbol tables must first show that it can succeed. */
    struct symbol symbol;
    bool is_likely =
        (object_only_symbol(place->reader->object, name, &symbol) && !symbol.is_code) ||
        strstr(name, "::");
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; is_likely && reader_next_unit(place->reader, &unit, &root);)
        if (find_in_unit(place, &root, name, out))
            return true;
    return false;
}
