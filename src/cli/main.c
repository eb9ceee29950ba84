/* main.c: finds the subcommand, reads its arguments and runs it. */
#include <stdio.h>

#include "cli/help.h"
#include "cli/options.h"
#include "cli/terminal.h"

static int run(const wn_command *command, int argc, char **argv)
{
    if (command->run_alone)
        return command->run_alone(argc, argv);
    wn_arguments arguments;
    wn_error error;
    int status = 0;
    if (wn_arguments_read(command, argc, argv, &arguments, &error) != WN_OK)
        status = wn_complain(WN_EXIT_USAGE, "%s", error.text);
    else if (arguments.wants_help)
        status = wn_help_print(command);
    else
        status = command->run(arguments.request, &arguments.operands);
    wn_arguments_free(command, &arguments);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        wn_help_list_commands(stderr);
        return WN_EXIT_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        return run(&wn_help_command, argc - 1, argv + 1);
    if (strcmp(name, "--version") == 0) {
        (void)puts("winnow " WN_VERSION);
        return 0;
    }
    const wn_command *command = wn_command_named(name);
    if (!command)
        return wn_help_refuse_command(name);
    wn_complain_as(command->name);
    return run(command, argc - 1, argv + 1);
}
