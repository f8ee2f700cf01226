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

void die_ranges(Dwarf_Die *die, elf_range_vec *out)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start <= end)
            vec_push(out, (struct elf_range){{start}, {end}});
}
