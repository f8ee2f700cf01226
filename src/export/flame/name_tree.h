/* A selection's stacks as a tree of folded names, in which stacks that read the same are one. */
#pragma once

#include "profile/selection.h"

struct name_node {
    const char *name; /* interned and safe, with no ';', and with "_[i]" and "_[k]" */
    uint32_t depth;   /* from 0 */
    struct weight self;
};

/* In preorder, with siblings in the order of their names. */
typedef VEC(struct name_node) name_tree;

/* A group's comm, if it has one, is the outermost frame of its stacks. */
name_tree name_tree_build(const struct selection *selection);
