/* check.c: `winnow check`, and `winnow repair`, which goes on from where that ends. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/check_report.h"
#include "cli/commands.h"
#include "cli/serve_options.h"
#include "cli/terminal.h"
#include "server/real_env.h"
#include "server/server.h"

enum { EXIT_DAMAGED = 1, EXIT_IN_USE = 3, EXIT_CANNOT = 4, MIB = 1 << 20 };

typedef struct {
    wn_settings_options settings;
    bool is_repair, wants_json, wants_new_ids;
    bool is_on_terminal;
    int percent_shown;
} request;

/* A terminal gets one line that changes, and anything else a line for each fifth. */
static void show_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    request *asked = context;
    int step = asked->is_on_terminal ? 1 : 20;
    int percent = done_bytes >= total_bytes ? 100 : (int)(done_bytes * 100 / total_bytes) / step * step;
    if (percent == asked->percent_shown)
        return;
    asked->percent_shown = percent;
    (void)fprintf(stderr, "checked %d%% of %" PRIu64 " MiB%c", percent, (total_bytes + MIB - 1) / MIB,
                  asked->is_on_terminal && percent < 100 ? '\r' : '\n');
}

static int fail(const wn_error *error)
{
    return wn_complain(error->status == WN_BUSY ? EXIT_IN_USE : EXIT_CANNOT, "%s", error->text);
}

static void print_json(const request *asked, const wn_diagnosis *diagnosis, const char *folder,
                       wn_buffer *kept)
{
    json_t *object = wn_diagnosis_json(diagnosis, folder);
    json_t *files = json_array();
    for (char *line = (char *)kept->data, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        json_array_append_new(files, wn_json_string(line));
    }
    if (asked->is_repair)
        json_object_set(object, "kept", files);
    (void)json_dumpf(object, stdout, JSON_INDENT(2));
    (void)putchar('\n');
    json_decref(files);
    json_decref(object);
}

static void print_outcome(bool is_damaged, const wn_buffer *kept)
{
    if (kept->len > 0)
        (void)printf("%s New messages get new ids. The broker does not need these files:\n%s",
                     is_damaged ? "The folder is repaired." : "The ids have moved on.",
                     (const char *)kept->data);

    else if (is_damaged)
        (void)puts("Restore a backup, or run `winnow repair` to give up what is lost and save the rest.");
}

/* The text comes before any change, so that an interruption cannot hide it. */
static int act(const request *asked, wn_inspection *inspection, const wn_salvage_options *options)
{
    wn_diagnosis diagnosis = wn_inspection_diagnosis(inspection);
    bool is_damaged = diagnosis.log.damage_count > 0;
    wn_buffer text = {0};
    wn_buffer kept = {0};
    wn_diagnosis_write(&diagnosis, options->folder, &text);
    if (!asked->wants_json)
        (void)fputs((const char *)text.data, stdout);
    (void)fflush(stdout);
    wn_error error;
    int status = is_damaged && !options->will_rewrite ? EXIT_DAMAGED : 0;
    if (options->will_rewrite && wn_inspection_repair(inspection, asked->wants_new_ids,
                                                      wn_buffer_bytes(&text), &kept, &error) != WN_OK)
        status = fail(&error);
    else if (asked->wants_json)
        print_json(asked, &diagnosis, options->folder, &kept);
    else
        print_outcome(is_damaged, &kept);
    wn_buffer_free(&text);
    wn_buffer_free(&kept);
    return status;
}

static int inspect(request *asked, wn_env *env, const wn_settings *settings)
{
    wn_buffer folder = {0};
    wn_buffer_printf(&folder, "%s/" WN_SHARD_FOLDER, settings->data_dir);
    wn_salvage_options options = {(const char *)folder.data, asked->is_repair, show_progress, asked};
    wn_inspection *inspection = NULL;
    wn_error error;
    asked->percent_shown = -1;
    asked->is_on_terminal = isatty(STDERR_FILENO);
    wn_status inspected = wn_inspect(env, settings, &options, &inspection, &error);
    int status = inspected == WN_OK ? act(asked, inspection, &options) : fail(&error);
    wn_inspection_free(inspection);
    wn_buffer_free(&folder);
    return status;
}

static int check(void *asked, const wn_words *operands)
{
    (void)operands;
    wn_settings *settings = wn_settings_new();
    uv_loop_t loop;
    wn_error error;
    int status = 0;
    if (wn_settings_gather(&((request *)asked)->settings, settings, &error) != WN_OK) {
        status = wn_complain(WN_EXIT_USAGE, "%s", error.text);
    } else if (uv_loop_init(&loop) != 0) {
        status = wn_complain(EXIT_CANNOT, "cannot make an event loop");
    } else {
        (void)signal(SIGXFSZ, SIG_IGN);
        wn_env *env = wn_real_env_new(&loop, WN_LEVEL_WARN, false);
        status = inspect(asked, env, settings);
        wn_real_env_close(env);
        uv_run(&loop, UV_RUN_DEFAULT);
        uv_loop_close(&loop);
    }
    wn_settings_free(settings);
    return status;
}

static int repair(void *asked, const wn_words *operands)
{
    ((request *)asked)->is_repair = true;
    return check(asked, operands);
}

/* The last is for `repair` alone. */
static const wn_option rows[] = {
    WN_SETTINGS_OPTIONS,
    {"--json", NULL, WN_OPTION_FLAG, offsetof(request, wants_json),
     .help = "print one JSON object instead of text"},
    {"--new-ids", NULL, WN_OPTION_FLAG, offsetof(request, wants_new_ids),
     .help = "move the ids on even if there is no damage, as a restored backup needs"},
};

#define SHARED_STATUSES \
    "2 for a wrong argument or setting; 3 if a broker holds the folder; 4 if the folder cannot be read"

const wn_command wn_check_command = {
    .name = "check",
    .summary = "look for damage in the data of a stopped broker",
    .description =
        "Reads every record and index file of a stopped broker, and replays its log. Names the file and "
        "byte of any damage, and what a repair would lose. It changes nothing.",
    .examples = "winnow check --data-dir data\n"
                "winnow check --config winnow.ini --json",
    .statuses = "0 if there is no damage; 1 if there is; " SHARED_STATUSES ".",
    .options = rows,
    .option_count = WN_COUNT(rows) - 1,
    .request_size = sizeof(request),
    .run = check,
};

const wn_command wn_repair_command = {
    .name = "repair",
    .summary = "say what damage has cost, and save the rest",
    .description =
        "Says what damage has cost a stopped broker, saves all the rest, and keeps the damaged files under "
        "other names. If it is interrupted, run it again.",
    .examples = "winnow repair --data-dir data\n"
                "winnow repair --data-dir restored --new-ids",
    .statuses = "0 if the folder is now sound; " SHARED_STATUSES " or written.",
    .options = rows,
    .option_count = WN_COUNT(rows),
    .request_size = sizeof(request),
    .run = repair,
};
