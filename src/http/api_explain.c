/* api_explain.c: an explanation, as JSON and in words. */
#include <inttypes.h>

#include "broker/explain.h"
#include "http/api.h"
#include "http/clause_json.h"
#include "http/inputs.h"

/* Consumers' selectors are shown clause by clause until their texts add up to this. */
enum { SELECTOR_BYTES_SHOWN = 4096 };

/* In the words, %c stands for the consumer, %h for the holder, %p for the plugin and %d for the time left. */
static const struct {
    const char *state, *words;
} reasons[WN_WHY_COUNT] = {
    [WN_WHY_IN_FLIGHT] = {"in_flight", "It was delivered to consumer %c, which has not acknowledged it."},
    [WN_WHY_QUEUED] = {"queued", "Consumer %c selects it and has credit: it only waits its turn."},
    [WN_WHY_NOT_READING] =
        {"not_reading",
         "Consumer %c selects it, but its connection has no room: the client is not reading fast enough."},
    [WN_WHY_NO_CREDIT] =
        {"no_credit",
         "Consumer %c selects it, but has no credit: the client has asked for no more messages."},
    [WN_WHY_UNACKED_LIMIT] =
        {"unacked_limit",
         "Consumer %c selects it, but holds limits.unacked messages, and gets more only as it acknowledges."},
    [WN_WHY_PAUSED_BY_PLUGIN] =
        {"paused_by_plugin",
         "Consumer %c selects it, but the plugin %p has said later, and paused that consumer."},
    [WN_WHY_BEHIND] = {"behind",
                       "Consumer %c selects it, but an earlier message that must go first is held up."},
    [WN_WHY_KEY_HELD] = {"key_held", "Consumer %c selects it, but its key or group is held by consumer %h."},
    [WN_WHY_DELAYED] = {"delayed", "Its sender delayed it, and it is due in %d."},
    [WN_WHY_RESTING] = {"resting",
                        "Its delivery failed, and it rests before it is tried again (redelivery.delay)."},
    [WN_WHY_IN_TRANSACTION] = {"in_transaction",
                               "It was delivered, and settled in a transaction that is still open."},
    [WN_WHY_DYING] = {"dying", "It is on its way to the dead-letter queue."},
    [WN_WHY_LEFT_BY_PLUGIN] = {"left_by_plugin", "Consumer %c selects it, but the plugin %p has left it."},
    [WN_WHY_KEY_UNASSIGNED] =
        {"key_unassigned", "Consumer %c selects it, but its key is outside the hash ranges of all who do."},
    [WN_WHY_REFUSED] = {"refused", "Consumer %c selects it, but has given it back for good, has acknowledged "
                                   "past it, or cannot be sent it in its protocol."},
    [WN_WHY_TAKEN_BY_ANOTHER] = {"taken_by_another",
                                 "Consumer %c selects it, but it has been given to consumer %h."},
    [WN_WHY_STANDBY] = {"standby", "Consumer %c is standing by: the active consumer is %h."},
    [WN_WHY_UNREADABLE] = {"unreadable",
                           "It is in a batch that selectors cannot read, and consumer %c has a selector."},
    [WN_WHY_NOT_SELECTED] = {"not_selected", "Consumer %c does not select it."},
    [WN_WHY_NO_CONSUMER] = {"no_consumer", "It waits in the backlog: no consumer is attached."},
    [WN_WHY_ACKNOWLEDGED] = {"acknowledged", "It has been acknowledged."},
    [WN_WHY_EXPIRED] = {"expired", "It expired before it was acknowledged."},
    [WN_WHY_DEAD_LETTERED] = {"dead_lettered",
                              "It was moved to the dead-letter queue, where its copy has the reason."},
    [WN_WHY_REJECTED_BY_PLUGIN] = {"rejected_by_plugin",
                                   "A plugin rejected it, which acknowledged it for the whole subscription."},
    [WN_WHY_SUPERSEDED] = {"superseded", "A consumer that reads compacted passed it over: a later message "
                                         "has its key, or it is a tombstone."},
    [WN_WHY_BEFORE_START] =
        {"before_start",
         "It lies before the place where the subscription began, or to which it was last moved."},
    [WN_WHY_NOT_ADDRESSED] = {
        "not_addressed",
        "It was not sent to this subscription: a JMS queue and a JMS topic of one name are apart, no-local "
        "hides a client's own messages, and a dead letter goes back only where it came from."}};

static void write_name(wn_buffer *out, const char *name)
{
    if (name)
        wn_buffer_printf(out, "'%.200s'", name);
    else
        wn_buffer_printf(out, "nobody");
}

static void write_words(wn_buffer *out, const char *words, const wn_explanation *told,
                        const wn_account *account, uint64_t now_ms)
{
    for (const char *at = words; *at; at++) {
        if (*at != '%')
            wn_write_u8(out, (uint8_t)*at);
        else if (*++at == 'd')
            wn_buffer_printf(out, "%" PRIu64 " s", (told->due_ms - WN_MIN(now_ms, told->due_ms)) / 1000 + 1);
        else
            write_name(out, *at == 'c' ? account->name : *at == 'h' ? account->holder : told->plugin);
    }
}

static const char *words_for(const wn_explanation *told, const wn_account *account)
{
    if (account->why == WN_WHY_NOT_SELECTED && told->fails_subscription)
        return told->is_in_backlog
                   ? "The subscription's selector does not match it, so it stays as unmatched backlog."
                   : "The subscription's selector does not match it, so it was ignored.";
    if (account->why == WN_WHY_KEY_HELD && account->holds_the_key)
        return "Its key is to pass from consumer %c to another, once that one has acknowledged what it holds "
               "of the key.";
    if (account == &told->main && account->why == WN_WHY_NOT_SELECTED && told->account_count > 1)
        return "No attached consumer selects it. For consumer %c:";
    return reasons[account->why].words;
}

/* `failed` is the evaluation that shows why it is not selected, or NULL. */
static json_t *summarise(wn_http_call *call, const wn_explanation *told, const wn_account *account,
                         const json_t *failed)
{
    wn_env *env = wn_shard_env(call->shard);
    wn_buffer text = {0};
    write_words(&text, words_for(told, account), told, account, env->wall_ms(env));
    if (account->why == WN_WHY_NOT_SELECTED && failed)
        wn_buffer_printf(&text, " %s", json_string_value(json_object_get(failed, "summary")));
    if (account->holds_the_key && account->why != WN_WHY_IN_FLIGHT && account->why != WN_WHY_KEY_HELD)
        wn_buffer_printf(&text, " It holds the message's key or group, so no other can get it.");
    if (told->had_other_selector)
        wn_buffer_printf(&text,
                         " But the selector has changed since it came, and the old one may have %s it.",
                         told->fails_subscription ? "matched" : "ignored");
    if (told->is_forgotten)
        wn_buffer_printf(&text, " If it expired instead, or was dead-lettered or rejected by a plugin, the "
                                "broker no longer remembers.");
    json_t *summary = wn_json_text(wn_buffer_bytes(&text));
    wn_buffer_free(&text);
    return summary;
}

static json_t *evaluate(const wn_explanation *told, const wn_selector *selector, const char *level)
{
    json_t *evaluation = wn_json_evaluation(selector, told->sight.message);
    wn_json_put_string(evaluation, "level", level);
    return evaluation;
}

/* Returns the first that is not true, or NULL. */
static const json_t *put_selectors(json_t *reply, const wn_explanation *told)
{
    json_t *selectors = json_array();
    json_object_set_new(reply, "selectors", selectors);
    if (told->brought && told->sight.is_readable)
        json_array_append_new(selectors, evaluate(told, told->brought, "subscription"));
    if (told->assigned && told->sight.is_readable)
        json_array_append_new(selectors, evaluate(told, told->assigned, "assigned"));
    for (size_t i = 0; i < json_array_size(selectors); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(selectors, i), "truth")), "true") != 0)
            return json_array_get(selectors, i);
    return NULL;
}

static json_t *describe_consumers(wn_http_call *call, const wn_explanation *told, const json_t *failed)
{
    json_t *consumers = json_array();
    size_t shown = 0;
    told->sight.message->redeliveries = told->redeliveries;
    for (const wn_account *each = told->accounts; each < told->accounts + told->account_count; each++) {
        json_t *consumer = json_object();
        json_t *own = NULL;
        if (each->selector && told->sight.is_readable && shown < SELECTOR_BYTES_SHOWN) {
            shown += wn_selector_text(each->selector).len;
            own = evaluate(told, each->selector, "consumer");
        }
        wn_json_put_count(consumer, "id", each->id);
        wn_json_put_string(consumer, "consumerName", each->name);
        wn_json_put_string(consumer, "state", reasons[each->why].state);
        json_object_set_new(consumer, "summary", summarise(call, told, each, failed ? failed : own));
        if (own)
            json_object_set_new(consumer, "selector", own);
        json_array_append_new(consumers, consumer);
    }
    return consumers;
}

static json_t *describe(wn_http_call *call, wn_bytes subscription, const wn_explanation *told)
{
    json_t *reply = json_object();
    wn_json_put_text(reply, "topic", told->sight.topic);
    wn_json_put_text(reply, "subscription", subscription);
    wn_json_put_string(reply, "state", reasons[told->main.why].state);
    wn_json_put_string(reply, "summary", ""); /* So that it stands near the top. */
    wn_json_put_flag(reply, "isInBacklog", told->is_in_backlog);
    wn_json_put_flag(reply, "isCertain", !told->had_other_selector && !told->is_forgotten);
    wn_json_put_count(reply, "redeliveries", told->redeliveries);
    wn_json_put_string(reply, "consumer", told->main.name);
    wn_json_put_string(reply, "holder", told->main.holder);
    if (told->due_ms > 0)
        wn_json_put_count(reply, "dueMs", told->due_ms);
    wn_json_put_string(reply, "plugin", told->plugin);
    json_object_set_new(reply, "message", wn_json_message(&told->sight, WN_USUAL_BODY_BYTES));
    const json_t *failed = put_selectors(reply, told);
    wn_json_put_count(reply, "consumerCount", told->consumer_count);
    json_t *consumers = describe_consumers(call, told, failed);
    json_object_set_new(reply, "consumers", consumers);
    if (!failed)
        failed = json_object_get(json_array_get(consumers, 0), "selector");
    json_object_set_new(reply, "summary", summarise(call, told, &told->main, failed));
    return reply;
}

wn_status wn_api_explain(wn_http_call *call)
{
    wn_inputs inputs = wn_inputs_of_query(call);
    wn_input_topic(&inputs, WN_REQUIRED, &call->topic);
    wn_message_id id = wn_input_id(&inputs);
    wn_subject subject = {call->shard, call->role, &call->topic,
                          wn_input_text(&inputs, "subscription", WN_REQUIRED)};
    wn_bytes consumer = wn_input_text(&inputs, "consumer", WN_OPTIONAL);
    wn_explanation told;
    wn_status status = wn_inputs_end(&inputs);
    if (status == WN_OK)
        status = wn_explain(&subject, id, consumer, call->reader, &told, &call->error);
    if (status == WN_OK)
        call->reply = describe(call, subject.subscription, &told);
    wn_inputs_free(&inputs);
    return wn_unless_overdue(call, status);
}
