/* Completions for bash, zsh and fish. Options without a subcommand are those of the first one. */
#include "base/text.h"
#include "cli/manual/manual.h"

static void add_names(struct buf *out, const char *separator, const struct command *except)
{
    const char *before = "";
    for (const struct command *const *command = commands; *command; command++) {
        if (*command != except) {
            buf_printf(out, "%s%s", before, (*command)->name);
            before = separator;
        }
    }
}

static void add_bash_argument(struct buf *out, const struct listed_option *listed)
{
    static const char *const offers[] = {
        [ARGUMENT_FREE] = "-W ''",
        [ARGUMENT_FILE] = "-f",
        [ARGUMENT_FOLDER] = "-d",
        /* compgen expands the list itself, which makes the names it yields stay plain text. */
        [ARGUMENT_PROCESS] = "-W '$(ps -e -o pid= -o comm=)'",
    };
    buf_printf(out, "        --%s", listed->option->name);
    if (listed->letter)
        buf_printf(out, " | -%c", listed->letter);
    if (listed->kind == ARGUMENT_CHOICE)
        buf_printf(out, ") offer=(-W '%s') ;;\n", listed->choices);
    else if (listed->kind == ARGUMENT_CHOICE_OR_FILE)
        buf_printf(out, ") offer=(-f -W '%s') ;;\n", listed->choices);
    else
        buf_printf(out, ") offer=(%s) ;;\n", offers[listed->kind]);
}

static void add_bash_command(struct buf *out, const struct command *command, const char *pattern)
{
    listed_option_vec options = manual_list_options(command);
    buf_printf(out, "    %s)\n        options='--help", pattern);
    vec_each (listed, &options)
        buf_printf(out, " --%s", listed->option->name);
    buf_puts(out, "'\n        case $before in\n");
    vec_each (listed, &options)
        if (listed->kind != ARGUMENT_NONE)
            add_bash_argument(out, listed);
    buf_puts(out, "        esac ;;\n");
    vec_free(&options);
}

void manual_add_bash(struct buf *out)
{
    buf_puts(out, "_hotline() {\n"
                  "    local options offer=() at word=$2 before=$3\n"
                  "    # bash splits --format=json into three words.\n"
                  "    if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then\n"
                  "        word= before=${COMP_WORDS[COMP_CWORD - 1]}\n"
                  "    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == = ]]; then\n"
                  "        before=${COMP_WORDS[COMP_CWORD - 2]}\n"
                  "    fi\n"
                  "    case ${COMP_WORDS[1]} in\n");
    for (const struct command *const *command = commands + 1; *command; command++)
        add_bash_command(out, *command, (*command)->name);
    add_bash_command(out, commands[0], "*");
    buf_puts(out, "    esac\n"
                  "    for ((at = 1; at < COMP_CWORD; at++)); do\n"
                  "        if [[ ${COMP_WORDS[at]} == -- ]]; then\n"
                  "            if ((at + 1 == COMP_CWORD)); then offer=(-c); else offer=(-f); fi\n"
                  "            break\n"
                  "        fi\n"
                  "    done\n"
                  "    if ((${#offer[@]} == 0)); then\n"
                  "        if ((COMP_CWORD == 1)); then\n"
                  "            if [[ $2 == -* ]]; then options+=' --version'; else options='");
    add_names(out, " ", NULL);
    buf_puts(out, "'; fi\n"
                  "        fi\n"
                  "        if [[ $2 == -* ]] || ((COMP_CWORD == 1)); then offer=(-W \"$options\")\n"
                  "        else offer=(-f); fi\n"
                  "    fi\n"
                  "    mapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\")\n"
                  "}\n"
                  "complete -o filenames -F _hotline hotline\n");
}

static void add_with_backslashes(struct buf *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            buf_putc(out, '\\');
        buf_putc(out, *text);
    }
}

static void add_zsh_option(struct buf *out, const struct listed_option *listed, bool is_short)
{
    static const char *const actions[] = {
        [ARGUMENT_FREE] = " ",
        [ARGUMENT_FILE] = "_files",
        [ARGUMENT_FOLDER] = "_files -/",
        [ARGUMENT_PROCESS] = "_pids",
    };
    bool has_argument = listed->kind != ARGUMENT_NONE;
    AUTO_FREE struct buf spec = {0};
    if (is_short)
        buf_printf(&spec, "*-%c%s[", listed->letter, has_argument ? "+" : "");
    else
        buf_printf(&spec, "*--%s%s[", listed->option->name, has_argument ? "=" : "");
    add_with_backslashes(&spec, listed->option->help, "[]:\\");
    buf_putc(&spec, ']');
    if (has_argument) {
        buf_putc(&spec, ':');
        add_with_backslashes(&spec, listed->option->argument, ":\\");
        if (listed->kind == ARGUMENT_CHOICE)
            buf_printf(&spec, ":(%s)", listed->choices);
        else if (listed->kind == ARGUMENT_CHOICE_OR_FILE)
            buf_printf(&spec, ":{compadd %s; _files}", listed->choices);
        else
            buf_printf(&spec, ":%s", actions[listed->kind]);
    }
    buf_puts(out, " \\\n        ");
    text_add_shell_word(out, spec.data);
}

static void add_zsh_command(struct buf *out, const struct command *command)
{
    buf_printf(out, "%s)\n    _arguments -s '--help[show the options]' '*:file:_files'",
               command->name);
    listed_option_vec options = manual_list_options(command);
    vec_each (listed, &options) {
        add_zsh_option(out, listed, false);
        if (listed->letter)
            add_zsh_option(out, listed, true);
    }
    vec_free(&options);
    buf_puts(out, " ;;\n");
}

void manual_add_zsh(struct buf *out)
{
    buf_printf(out,
               "#compdef hotline\n"
               "local dashes=${words[(ie)--]} subcommand=%s\n"
               "local -a subcommands=(",
               commands[0]->name);
    for (const struct command *const *command = commands; *command; command++) {
        AUTO_FREE char *entry = xasprintf("%s:%s", (*command)->name, (*command)->summary);
        buf_puts(out, "\n    ");
        text_add_shell_word(out, entry);
    }
    buf_puts(out, ")\n"
                  "if ((dashes < CURRENT)); then\n"
                  "    shift $dashes words\n"
                  "    ((CURRENT -= dashes))\n"
                  "    _normal\n"
                  "    return\n"
                  "elif [[ $words[2] != -* ]]; then\n"
                  "    ((CURRENT == 2)) && { _describe subcommand subcommands; return }\n"
                  "    subcommand=$words[2]\n"
                  "    shift words\n"
                  "    ((CURRENT--))\n"
                  "fi\n"
                  "case $subcommand in\n");
    for (const struct command *const *command = commands; *command; command++)
        add_zsh_command(out, *command);
    buf_puts(out, "esac\n");
}

static void add_fish_description(struct buf *out, const char *text)
{
    buf_puts(out, " -d '");
    add_with_backslashes(out, text, "'\\");
    buf_puts(out, "'\n");
}

static void add_fish_option(struct buf *out, const struct command *command,
                            const struct listed_option *listed)
{
    static const char *const offers[] = {
        [ARGUMENT_NONE] = "",
        [ARGUMENT_FREE] = " -x",
        [ARGUMENT_FILE] = " -r",
        [ARGUMENT_FOLDER] = " -xa '(__fish_complete_directories)'",
        [ARGUMENT_PROCESS] = " -xa '(__fish_complete_pids)'",
    };
    buf_printf(out, "complete -c hotline -n '%s__fish_seen_subcommand_from ",
               command == commands[0] ? "not " : "");
    if (command == commands[0])
        add_names(out, " ", command);
    else
        buf_puts(out, command->name);
    buf_printf(out, "' -l %s", listed->option->name);
    if (listed->letter)
        buf_printf(out, " -s %c", listed->letter);
    if (listed->kind == ARGUMENT_CHOICE)
        buf_printf(out, " -xa '%s'", listed->choices);
    else if (listed->kind == ARGUMENT_CHOICE_OR_FILE)
        buf_printf(out, " -ra '%s'", listed->choices);
    else
        buf_puts(out, offers[listed->kind]);
    add_fish_description(out, listed->option->help);
}

void manual_add_fish(struct buf *out)
{
    buf_puts(out,
             "complete -c hotline -l help -d 'show the options'\n"
             "function __hotline_command\n"
             "    set -l words (commandline -opc)\n"
             "    set -e words[1..(contains -i -- -- $words)]\n"
             "    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))\n"
             "end\n"
             "complete -c hotline -n 'contains -- -- (commandline -opc)' "
             "-xa '(__hotline_command)'\n");
    for (const struct command *const *command = commands; *command; command++) {
        buf_printf(out, "complete -c hotline -n 'test (count (commandline -opc)) = 1' -fa %s",
                   (*command)->name);
        add_fish_description(out, (*command)->summary);
        listed_option_vec options = manual_list_options(*command);
        vec_each (listed, &options)
            add_fish_option(out, *command, listed);
        vec_free(&options);
    }
}
