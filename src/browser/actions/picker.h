/* The actions of the probe picker, in the form of browser/actions.h. */
#pragma once

#define PICKER_ACTIONS(X)                                                                          \
    X(ACT_TICK, "tick", IN_PICKER, "Space", "Tick or untick a variable")                           \
    X(ACT_BY_VALUE, "by-value", IN_PICKER, "b", "Show the profile by this variable's value")       \
    X(ACT_EDIT_DEFINITION, "edit-definition", IN_PICKER, "Tab e",                                  \
      "Edit the definition; then, complete a name")                                                \
    X(ACT_NEXT_STATEMENT, "next-statement", IN_PICKER, "s", "Go to the line's next statement")     \
    X(ACT_FIND_READABLE, "find-readable", IN_PICKER, "r",                                          \
      "Go to the nearest line where the variable can be read")                                     \
    X(ACT_COPY_COMMAND, "copy-command", IN_PICKER, "y", "Copy the probe as a command line")
