/* Reading the attributes and children of libdw's DIEs. Only while a code_reader is open. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/function.h"

enum { MAX_DIE_DEPTH = 200 };

#define die_each_child(child, parent) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */             \
    for (Dwarf_Die child, *more_##child = dwarf_child(parent, &(child)) ? NULL : &(child);         \
         more_##child; more_##child = dwarf_siblingof(&(child), &(child)) ? NULL : &(child))

/* Attributes, looked for in a DIE's abstract origin and specification too. */
bool die_flag(Dwarf_Die *die, unsigned name);
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);
bool die_reference(Dwarf_Die *die, unsigned name, Dwarf_Die *out);
/* As dwarf_attr(), for an attribute that may hold an expression. */
Dwarf_Attribute *die_location(Dwarf_Die *die, unsigned name, Dwarf_Attribute *out);
void die_ranges(Dwarf_Die *die, elf_range_vec *out);

enum die_language { DIE_C, DIE_CPP, DIE_RUST, DIE_GO, DIE_FORTRAN, DIE_OTHER };

/* That of the DIE's unit; C if it names none. */
enum die_language die_language(Dwarf_Die *die);
