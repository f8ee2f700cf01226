/* The text of --help, made from the commands' own tables. */
#pragma once

#include "cli/command.h"

void help_add_overview(struct buf *out);
void help_add_command(struct buf *out, const struct command *command);
