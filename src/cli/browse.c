/* browse.c: `winnow browse`. */
#include <inttypes.h>

#include "base/memory.h"
#include "cli/api.h"
#include "cli/message_json.h"
#include "cli/selector_argument.h"
#include "cli/terminal.h"

enum { USUAL_COUNT = 20 };

#define PAGED_BODY_BYTES "16384"
#define WHOLE_BODY_BYTES "268435456"

typedef struct {
    wn_remote_options remote;
    wn_message_format format;
    const char *selector, *subscription;
    uint64_t count;
    bool wants_all, wants_unmatched, wants_newest;
} browse_request;

typedef struct {
    wn_remote *remote;
    wn_message_printer printer;
    bool wants_whole_bodies;
} browser;

/* A page has only the start of a long body, so that its size has a bound. */
static int print_whole(browser *self, const json_t *cut)
{
    const char *const query[] = {"topic",     json_string_value(json_object_get(cut, "topic")),
                                 "id",        json_string_value(json_object_get(cut, "id")),
                                 "bodyBytes", WHOLE_BODY_BYTES,
                                 NULL};
    json_t *whole = NULL;
    int status = wn_api_get(self->remote, "message", query, &whole);
    if (status == 0)
        wn_message_printer_add_stored(&self->printer, whole);
    json_decref(whole);
    return status == 0 ? wn_message_printer_print(&self->printer) : status;
}

static int print_page(void *context, json_t *items)
{
    browser *self = context;
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (self->wants_whole_bodies && json_is_true(json_object_get(json_object_get(item, "body"), "isCut")))
            status = print_whole(self, item);
        else
            wn_message_printer_add_stored(&self->printer, item);
    }
    int printed = wn_message_printer_print(&self->printer);
    return status != 0 ? status : printed;
}

static int browse(wn_remote *remote, void *context, const wn_words *operands)
{
    const browse_request *request = context;
    bool is_on_terminal = wn_terminal_columns() > 0;
    browser self = {remote, wn_message_printer_of(request->format, true),
                    !is_on_terminal || request->format.wants_json || request->format.wants_bodies};
    /* clang-format off */
    const char *const query[] = {"topic", operands->items[0].text,
                                 "selector", request->selector,
                                 "subscription", request->subscription,
                                 "unmatched", request->wants_unmatched ? "true" : NULL,
                                 "order", request->wants_newest ? "newest" : NULL,
                                 "bodyBytes", PAGED_BODY_BYTES,
                                 NULL};
    /* clang-format on */
    uint64_t limit = request->wants_all ? UINT64_MAX : USUAL_COUNT;
    wn_listing listing = {
        .limit = request->count > 0 ? request->count : limit, .take = print_page, .context = &self};
    int status = wn_api_list(remote, "messages", query, &listing);
    if (status == 0 && listing.has_more && request->count == 0)
        (void)wn_complain(0, "stopped after %" PRIu64 " messages; --count or --all looks further",
                          listing.count);
    if (status == 0 && listing.count == 0)
        status = is_on_terminal ? wn_complain(WN_EXIT_NO, "no such message is stored") : WN_EXIT_NO;
    wn_message_printer_free(&self.printer);
    return status;
}

static int run(void *context, const wn_words *operands)
{
    const browse_request *request = context;
    if (request->wants_unmatched && !request->subscription)
        return wn_complain(WN_EXIT_USAGE, "--unmatched needs --subscription");
    if (!wn_selector_argument_is_sound(request->selector))
        return WN_EXIT_USAGE;
    return wn_remote_run(context, WN_SCHEME_HTTP, operands, browse);
}

#define AT(field) offsetof(browse_request, field)

static const wn_option options[] = {
    {"--selector", "SELECTOR", WN_OPTION_TEXT, AT(selector), .help = "only the messages that it matches"},
    {"--subscription", "SUBSCRIPTION", WN_OPTION_TEXT, AT(subscription),
     .help = "only its backlog; a JMS queue is jms-queue", .letter = 's'},
    {"--unmatched", NULL, WN_OPTION_FLAG, AT(wants_unmatched),
     .help = "only the part of that backlog that no attached consumer selects"},
    {"--newest", NULL, WN_OPTION_FLAG, AT(wants_newest), .help = "begin with the newest"},
    {"--count", "N", WN_OPTION_NUMBER, AT(count), .help = "stop after this many messages (20)", .letter = 'n',
     .min = 1, .max = INT64_MAX},
    {"--all", NULL, WN_OPTION_FLAG, AT(wants_all), .help = "go on to the end", .letter = 'a'},
    WN_MESSAGE_FORMAT_OPTIONS(AT(format)),
    WN_REMOTE_OPTIONS(WN_HTTP_URL),
};

const wn_command wn_browse_command = {
    .name = "browse",
    .summary = "list stored messages, and change nothing",
    .operands = "TOPIC",
    .least_operands = 1,
    .most_operands = 1,
    .description =
        "Lists the messages that TOPIC stores, oldest first and partition after partition. It acknowledges "
        "nothing and counts no delivery. `winnow explain` takes the ids that it prints.",
    .examples = "winnow browse albums --selector 'releaseYear < 1980'\n"
                "winnow browse albums -s shop --unmatched\n"
                "winnow browse albums --newest -n 1 --json",
    .statuses = "0 if there is such a message; 1 if there is none; 2 for a wrong argument or "
                "selector; " WN_API_STATUSES ".",
    .options = options,
    .option_count = WN_COUNT(options),
    .request_size = sizeof(browse_request),
    .run = run,
};
