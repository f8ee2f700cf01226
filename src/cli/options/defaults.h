/* The default options of a config file. */
#pragma once

#include "cli/command.h"

/* Sets those that are meant for `command`. Any that is wrong, for whichever subcommand, is added
 * to the config's mistakes. */
void defaults_apply(struct config *config, const struct command *command, void *settings);
