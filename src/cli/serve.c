/* serve.c: `winnow serve`. */
#include "base/memory.h"
#include "cli/serve_options.h"
#include "cli/terminal.h"
#include "server/server.h"

static wn_status read_again(void *request, wn_settings *settings, wn_error *error)
{
    return wn_settings_gather_again(request, settings, error);
}

static int run(void *request, const wn_words *operands)
{
    (void)operands;
    wn_settings *settings = wn_settings_new();
    wn_error error;
    int status = 0;
    if (wn_settings_gather(request, settings, &error) != WN_OK)
        status = wn_complain(WN_EXIT_USAGE, "%s", error.text);
    else if (wn_server_run(settings, read_again, request) != WN_OK)
        status = 1;
    wn_settings_free(settings);
    return status;
}

static const wn_option options[] = {WN_SETTINGS_OPTIONS};

const wn_command wn_serve_command = {
    .name = "serve",
    .summary = "run the broker",
    .description =
        "Runs the broker. Settings come from the INI file, then from `WINNOW_SECTION_KEY` variables, then "
        "from the arguments. Sizes and times take units, as in 512MiB and 90s. SIGHUP reads them again, "
        "and swaps the dispatcher plugins.\n"
        "`--set topic:GLOB.KEY=VALUE` changes a setting for the topics that GLOB fits. "
        "`--set dispatcher:NAME.KEY=VALUE` sets a key of [dispatcher], or the globs `topics` or "
        "`subscriptions`, for a plugin that serves only those.",
    .examples = "winnow serve\n"
                "winnow serve --config winnow.ini --set limits.memory=1GiB\n"
                "winnow serve --data-dir scratch --set 'topic:audit-*.retention.time=30d'",
    .statuses =
        "0 if SIGTERM or SIGINT stopped it; 1 if it could not start, or a write failed; 2 for a wrong "
        "argument or setting.",
    .lists_settings = true,
    .options = options,
    .option_count = WN_COUNT(options),
    .request_size = sizeof(wn_settings_options),
    .run = run,
};
