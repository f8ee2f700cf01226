#include "code/die.h"

bool die_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag = false;
    return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? otherwise
                                                                                 : number;
}

bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out);
}

/* Go writes expressions in a form that DWARF 4 gave up, and that some releases of libdw refuse
 * there. The bytes of a short one are the same in both forms. */
Dwarf_Attribute *die_location(Dwarf_Die *die, unsigned name, Dwarf_Attribute *out)
{
    Dwarf_Block block;
    if (!dwarf_attr(die, name, out))
        return NULL;
    if (out->form == DW_FORM_block1 && !dwarf_formblock(out, &block) && block.length < 0x80)
        out->form = DW_FORM_exprloc;
    return out;
}

void die_ranges(Dwarf_Die *die, elf_range_vec *out)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start <= end)
            vec_push(out, (struct elf_range){{start}, {end}});
}

enum die_language die_language(Dwarf_Die *die)
{
    Dwarf_Die root;
    switch (dwarf_diecu(die, &root, NULL, NULL) ? dwarf_srclang(&root) : -1) {
    case -1:
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
        return DIE_C;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
        return DIE_CPP;
    case DW_LANG_Rust:
        return DIE_RUST;
    case DW_LANG_Go:
        return DIE_GO;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return DIE_FORTRAN;
    default:
        return DIE_OTHER;
    }
}
