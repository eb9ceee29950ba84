#include "cli/commands.h"

#include <string.h>

#include "base/memory.h"

static const wn_command bench = {
    .name = "bench",
    .summary = "put load on a broker and check what comes back",
    .description =
        "Sends messages through a running broker, over Pulsar's protocol or AMQP 1.0, as fast as it takes "
        "them. Checks that each arrives once, intact and at the right consumer, and prints the rate and "
        "the latencies under that load.",
    .examples = "winnow bench --split --compression lz4",
    .statuses = "0 if every check held; 1 on a miss, a stall or an error; 2 on bad options.",
    .run_alone = wn_bench_command,
    .option_at = wn_bench_option_at,
};

static const wn_command *const table[] = {
    &wn_serve_command, &wn_publish_command, &wn_consume_command, &wn_browse_command,
    &wn_stats_command, &wn_explain_command, &wn_match_command,   &bench,
    &wn_check_command, &wn_repair_command,  &wn_help_command,    &wn_complete_command,
};

const wn_command *wn_command_at(size_t index)
{
    return index < WN_COUNT(table) ? table[index] : NULL;
}

const wn_command *wn_command_named(const char *name)
{
    for (size_t i = 0; i < WN_COUNT(table); i++)
        if (strcmp(name, table[i]->name) == 0)
            return table[i];
    return NULL;
}

bool wn_command_option_at(const wn_command *command, size_t index, wn_option *option)
{
    if (command->option_at)
        return command->option_at(index, option);
    if (index < command->option_count)
        *option = command->options[index];
    else
        *option = (wn_option){.name = "--help", .help = "print this help", .letter = 'h'};
    return index <= command->option_count;
}
