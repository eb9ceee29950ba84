/* explain.c: `winnow explain`. Its arguments say which of four questions is asked. */
#include "base/memory.h"
#include "cli/api.h"
#include "cli/explain_text.h"
#include "cli/selector_argument.h"
#include "cli/terminal.h"

enum { SUBSCRIPTIONS_MAX = 100, DRY_RUN_MAX_MS = 300000 };

typedef struct {
    wn_remote_options remote;
    const char *subscription, *consumer, *selector, *current_selector;
    uint64_t scope, samples;
    bool wants_json;
} explain_request;

typedef struct {
    wn_remote *remote;
    const explain_request *request;
    const char *topic, *id;
} question;

static const char *const scopes[] = {"stored", "backlog", "unmatched", NULL};

/* Prints the answer, if asking gave one, and frees it. */
static int conclude(const question *asked, int status, json_t *answer, int (*print)(const json_t *),
                    bool is_yes)
{
    if (status == 0)
        status = (asked->request->wants_json ? wn_print_json : print)(answer);
    json_decref(answer);
    return status == 0 && !is_yes ? WN_EXIT_NO : status;
}

static int dry_run(const question *asked)
{
    const explain_request *request = asked->request;
    uint64_t budget_ms =
        WN_MIN(request->remote.timeout_ms * 4 / 5 + 1, DRY_RUN_MAX_MS); /* The rest is for the answer. */
    json_t *body = json_pack("{ss ss ss sI sI}", "topic", asked->topic, "selector", request->selector,
                             "scope", scopes[request->scope], "samples", (json_int_t)request->samples,
                             "timeoutMs", (json_int_t)budget_ms);
    if ((request->subscription &&
         json_object_set_new(body, "subscription", json_string(request->subscription)) != 0) ||
        (request->current_selector &&
         json_object_set_new(body, "currentSelector", json_string(request->current_selector)) != 0)) {
        json_decref(body);
        body = NULL;
    }
    json_t *answer = NULL;
    int status = wn_api_post_take(asked->remote, "selector/dry-run", body, &answer);
    return conclude(asked, status, answer, wn_print_dry_run, wn_json_count(answer, "matched") > 0);
}

static int evaluate(const question *asked)
{
    json_t *body =
        json_pack("{ss ss ss}", "topic", asked->topic, "id", asked->id, "selector", asked->request->selector);
    json_t *answer = NULL;
    int status = wn_api_post_take(asked->remote, "selector/evaluate", body, &answer);
    return conclude(asked, status, answer, wn_print_evaluation,
                    wn_bytes_is(wn_json_field(answer, "truth"), "true"));
}

static bool gets_through(const json_t *explanation)
{
    wn_bytes state = wn_json_field(explanation, "state");
    return wn_bytes_is(state, "acknowledged") || wn_bytes_is(state, "in_flight") ||
           wn_bytes_is(state, "queued");
}

static int ask_about(const question *asked, const char *id, const char *subscription, json_t **answer)
{
    const char *const query[] = {
        "topic", asked->topic, "id", id, "subscription", subscription, "consumer", asked->request->consumer,
        NULL};
    return wn_api_get(asked->remote, "explain", query, answer);
}

static int explain_one(const question *asked, const char *id)
{
    json_t *answer = NULL;
    int status = ask_about(asked, id, asked->request->subscription, &answer);
    return conclude(asked, status, answer, wn_print_explanation, gets_through(answer));
}

static int explain_on_each(const question *asked)
{
    json_t *message = NULL;
    json_t *subscriptions = NULL;
    json_t *answers = json_array();
    bool all_get_it = true;
    int status = wn_api_get(asked->remote, "message",
                            (const char *[]){"topic", asked->topic, "id", asked->id, NULL}, &message);
    if (status == 0)
        status = wn_api_gather(asked->remote, "subscriptions",
                               (const char *[]){"topic", asked->topic, "sort", "name", NULL},
                               SUBSCRIPTIONS_MAX, &subscriptions);
    for (size_t i = 0; status == 0 && i < json_array_size(subscriptions); i++) {
        json_t *answer = NULL;
        status =
            ask_about(asked, asked->id,
                      json_string_value(json_object_get(json_array_get(subscriptions, i), "name")), &answer);
        all_get_it &= gets_through(answer);
        json_array_append_new(answers, answer);
    }
    if (status == 0 && json_array_size(answers) == 0) {
        (void)wn_complain(0, "the message is stored, but the topic has no subscription");
        all_get_it = false;
    }
    json_decref(message);
    json_decref(subscriptions);
    return conclude(asked, status, answers, wn_print_explanations, all_get_it);
}

static int note_first(void *id, json_t *messages)
{
    if (json_array_size(messages) > 0)
        *(char **)id = wn_bytes_dup(wn_json_field(json_array_get(messages, 0), "id"));
    return 0;
}

/* The oldest unmatched message, or else the oldest of the backlog. */
static int explain_oldest(const question *asked)
{
    char *id = NULL;
    int status = 0;
    for (int pass = 0; status == 0 && !id && pass < 2; pass++) {
        const char *const query[] = {"topic",
                                     asked->topic,
                                     "subscription",
                                     asked->request->subscription,
                                     "unmatched",
                                     pass == 0 ? "true" : NULL,
                                     "bodyBytes",
                                     "0",
                                     NULL};
        status = wn_api_list(asked->remote, "messages", query,
                             &(wn_listing){.limit = 1, .take = note_first, .context = &id});
    }
    if (status == 0)
        status =
            id ? explain_one(asked, id)
               : wn_complain(WN_EXIT_NOT_FOUND, "the subscription has no backlog; give the ID of a message");
    free(id);
    return status;
}

static int explain(wn_remote *remote, void *request, const wn_words *operands)
{
    question asked = {remote, request, operands->items[0].text,
                      operands->count > 1 ? operands->items[1].text : NULL};
    if (asked.request->selector)
        return asked.id ? evaluate(&asked) : dry_run(&asked);
    if (asked.request->subscription)
        return asked.id ? explain_one(&asked, asked.id) : explain_oldest(&asked);
    return explain_on_each(&asked);
}

/* NULL, or why the arguments do not go together. */
static const char *fault_of(const explain_request *request, bool has_id)
{
    if (!has_id && !request->selector && !request->subscription)
        return "give the ID of a message, --subscription or --selector; see `winnow explain --help`";
    if (has_id && request->selector && request->subscription)
        return "with an ID, give --subscription or --selector, not both";
    if (request->consumer && (!request->subscription || request->selector))
        return "--consumer needs --subscription, and does not go with --selector";
    if ((request->current_selector || request->scope > 0) && (has_id || !request->selector))
        return "--current and --scope are for a dry run, which has --selector and no ID";
    return request->scope > 0 && !request->subscription ? "that --scope needs --subscription" : NULL;
}

static int run(void *context, const wn_words *operands)
{
    const explain_request *request = context;
    const char *fault = fault_of(request, operands->count > 1);
    if (fault)
        return wn_complain(WN_EXIT_USAGE, "%s", fault);
    if (!wn_selector_argument_is_sound(request->selector) ||
        !wn_selector_argument_is_sound(request->current_selector))
        return WN_EXIT_USAGE;
    return wn_remote_run(context, WN_SCHEME_HTTP, operands, explain);
}

#define AT(field) offsetof(explain_request, field)

static const wn_option options[] = {
    {"--subscription", "SUBSCRIPTION", WN_OPTION_TEXT, AT(subscription),
     .help = "the subscription; a JMS queue is jms-queue", .letter = 's'},
    {"--consumer", "NAME", WN_OPTION_TEXT, AT(consumer), .help = "answer for this attached consumer of it"},
    {"--selector", "SELECTOR", WN_OPTION_TEXT, AT(selector), .help = "try this selector"},
    {"--current", "SELECTOR", WN_OPTION_TEXT, AT(current_selector),
     .help = "in a dry run, compare with this selector"},
    {"--scope", "SCOPE", WN_OPTION_CHOICE, AT(scope), .help = "the messages of a dry run",
     .initial = "stored", .choices = scopes},
    {"--samples", "N", WN_OPTION_NUMBER, AT(samples), .help = "how many of them it shows", .initial = "5",
     .max = 100},
    {"--json", NULL, WN_OPTION_FLAG, AT(wants_json), .help = "print the API's answer"},
    WN_REMOTE_OPTIONS(WN_HTTP_URL),
};

const wn_command wn_explain_command = {
    .name = "explain",
    .summary = "say why a message was not delivered, or try a selector",
    .operands = "TOPIC [ID]",
    .least_operands = 1,
    .most_operands = 2,
    .description =
        "Says what has become of the message ID on `--subscription`, and why. With no ID it takes the oldest "
        "unmatched message, or else the oldest of the backlog. With no subscription it answers in a line for "
        "each of the first 100. An ID is as `winnow browse` or a Pulsar client prints it.\n"
        "With `--selector` and an ID, it shows what each clause makes of that message. With `--selector` and "
        "no ID it is a dry run: it counts and samples the matches, and says what a change from `--current`, "
        "or "
        "from the selector of `--subscription`, would gain and lose. It changes nothing.",
    .examples = "winnow explain albums -s shop\n"
                "winnow explain albums 1:7\n"
                "winnow explain albums 1:7 --selector 'releaseYear < 1980 OR live'\n"
                "winnow explain albums --selector 'releaseYear < 1985' --current 'releaseYear < 1980'",
    .statuses = "0 if the message is acknowledged, in flight or only awaits its turn, or if the selector "
                "matches; 1 if "
                "not; 2 for a wrong argument or selector; " WN_API_STATUSES ".",
    .options = options,
    .option_count = WN_COUNT(options),
    .request_size = sizeof(explain_request),
    .run = run,
};
