/* The actions of the annotation view, in the form of browser/actions.h. */
#pragma once

#define ANNOTATION_ACTIONS(X)                                                                      \
    X(ACT_NEXT_HOT, "next-hot", IN_ANNOTATION, "Tab",                                              \
      "Go to the next hottest line or instruction")                                                \
    X(ACT_PREVIOUS_HOT, "previous-hot", IN_ANNOTATION, "Shift-Tab", "Go to the next hotter one")   \
    X(ACT_SOURCE_MODE, "source-mode", IN_ANNOTATION, "s", "Source, both, or assembly")             \
    X(ACT_UNFOLD_LINE, "unfold-line", IN_ANNOTATION, "+ -", "Show or hide a line's instructions")  \
    X(ACT_LINE_CALLERS, "line-callers", IN_ANNOTATION, "c", "Show the callers of this line")       \
    X(ACT_GO_TO, "go-to", IN_ANNOTATION, ":", "Go to a line, a 0xADDRESS, a +OFFSET or a label")   \
    X(ACT_CALLS, "calls", IN_ANNOTATION, "r", "Count the cost of calls, or leave it out")          \
    X(ACT_OFFSETS, "offsets", IN_ANNOTATION, "o", "Addresses or offsets")                          \
    X(ACT_BYTES, "bytes", IN_ANNOTATION, "b", "Show or hide the bytes of instructions")            \
    X(ACT_SYNTAX, "syntax", IN_ANNOTATION, "M", "AT&T or Intel syntax")                            \
    X(ACT_SCROLL_LEFT, "scroll-left", IN_ANNOTATION, "<", "Scroll left")                           \
    X(ACT_SCROLL_RIGHT, "scroll-right", IN_ANNOTATION, ">", "Scroll right")                        \
    X(ACT_EDIT, "edit", IN_ANNOTATION, "v", "Open $EDITOR at this line")                           \
    X(ACT_LOCATE, "locate", IN_ANNOTATION, "L", "Say where a missing or stale source file is")     \
    X(ACT_EXPLAIN, "explain", IN_ANNOTATION, "V", "Show the full name, warnings and how to read it")

/* How to read an annotation, for the help. */
#define ANNOTATION_GUIDE                                                                           \
    "Self is what was sampled on a line or instruction itself. Total adds what it calls, inlined " \
    "or not. Both are shares of the whole function with its callees.\n\n"                          \
    "Skid: a sample names the instruction that was about to run, so it often lands one after the " \
    "costly one. When a cheap instruction looks hot, look at the load, division or branch just "   \
    "before it."
