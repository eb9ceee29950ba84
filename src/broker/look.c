#include <inttypes.h>

#include "base/text.h"
#include "broker/catalog.h"
#include "broker/looking.h"
#include "broker/members.h"

enum { LEDGER, ENTRY, PARTITION, BATCH_INDEX, ID_PARTS };

wn_status wn_message_id_parse(wn_bytes text, wn_message_id *id, wn_error *error)
{
    wn_bytes rest = wn_text_trim(text);
    char separator = ':';
    if (wn_bytes_starts_with(rest, WN_LITERAL("ID:"))) {
        rest = wn_text_from(rest, 3);
    } else if (rest.len > 2 && rest.data[0] == '(' && rest.data[rest.len - 1] == ')') {
        rest = wn_text_from(wn_text_before(rest, rest.len - 1), 1);
        separator = ',';
    }
    int64_t parts[ID_PARTS] = {-1, -1, -1, -1};
    bool is_valid = true;
    for (size_t i = 0; i < ID_PARTS && rest.len > 0; i++) {
        size_t end = wn_text_find(rest, separator);
        wn_value number = wn_spelled_number(wn_text_before(rest, end));
        is_valid &= number.type == WN_INT;
        parts[i] = number.integer;
        rest = wn_text_from(rest, end + 1);
    }
    wn_id_kind kind = wn_id_kind_of(parts[ENTRY]);
    if (!is_valid || rest.len > 0 || parts[LEDGER] < 0 || parts[ENTRY] < 0 ||
        (kind != WN_ID_SINGLE && kind != WN_ID_BATCH))
        return wn_fail(error, WN_INVALID,
                       "'%.*s' is not the id of a message, such as 1:7 or 1:8:-1:2. To find one by its "
                       "JMSMessageID, browse with a selector",
                       WN_SHOW(text));
    uint64_t member = kind == WN_ID_BATCH && parts[BATCH_INDEX] > 0 ? (uint64_t)parts[BATCH_INDEX] : 0;
    *id = (wn_message_id){(uint64_t)parts[LEDGER], wn_id_offset(parts[ENTRY]) + member};
    return WN_OK;
}

wn_status wn_look_allow(const wn_role *role, const wn_topic *topic, wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, topic->name, error);
    if (status == WN_OK && !topic->stream)
        return wn_fail(error, WN_UNSUPPORTED, "%s is non-persistent, and stores no messages", topic->name);
    return status;
}

wn_status wn_look_load(const wn_role *role, wn_topic *topic, uint64_t offset, wn_waiter *waiter,
                       wn_cursor *entry, wn_error *error)
{
    wn_status status = wn_look_allow(role, topic, error);
    if (status != WN_OK)
        return status;
    if (offset >= topic->visible_end || !wn_set_has(wn_stream_offsets(topic->stream), offset))
        return wn_fail(error, WN_NOT_FOUND, "%s %s message %" PRIu64 ":%" PRIu64 "%s", topic->name,
                       offset >= topic->visible_end ? "has no" : "no longer stores the", topic->id,
                       wn_id_of_single(offset),
                       offset >= topic->visible_end ? ""
                                                    : ": no subscription needed it, and retention let it go");
    if (!wn_cursor_load(entry, topic, offset, waiter))
        return WN_AGAIN;
    wn_cursor_view(entry, offset, 0);
    return WN_OK;
}

wn_status wn_look_find(const wn_subject *subject, wn_message_id id, wn_waiter *waiter, wn_cursor *entry,
                       wn_error *error)
{
    wn_topic *first = NULL;
    wn_status status = wn_subject_find_topic(subject, &first, error);
    if (status != WN_OK)
        return status;
    wn_topic *topic = wn_idmap_get(&subject->shard->topics_by_id, id.topic_id);
    if (topic != first && (!topic || topic->partition < 0 ||
                           topic != wn_member(subject->shard, subject->topic, (uint32_t)topic->partition)))
        return wn_fail(error, WN_NOT_FOUND, "the message %" PRIu64 ":%" PRIu64 " is not of %s", id.topic_id,
                       wn_id_of_single(id.offset), subject->topic->full);
    return wn_look_load(subject->role, topic, id.offset, waiter, entry, error);
}

void wn_look_show(wn_cursor *entry, uint64_t offset, wn_sight *sight)
{
    static const wn_audience audiences[] = {[0] = WN_TO_ALL,
                                            [WN_JMS_SUBSCRIBER] = WN_TO_THE_QUEUE,
                                            [WN_JMS_QUEUE] = WN_TO_SUBSCRIBERS,
                                            [WN_JMS_QUEUE | WN_JMS_SUBSCRIBER] = WN_TO_A_SUBSCRIPTION};
    const wn_topic *topic = entry->topic;
    *sight = (wn_sight){.id = {topic->id, offset},
                        .topic = {(const uint8_t *)topic->name, topic->base_len},
                        .partition = topic->partition,
                        .audience = audiences[entry->label.hidden_from],
                        .is_readable = wn_cursor_open(entry),
                        .message = wn_cursor_view(entry, offset, 0),
                        .where = {.address = wn_address_of(topic, true),
                                  .topic_id = topic->id,
                                  .offset = offset,
                                  .stored_ms = entry->stored_ms,
                                  .inflated_max = topic->shard->settings->limits_batch_size,
                                  .inflater = topic->shard->inflater},
                        .envelope = entry->envelope};
    sight->message->envelope = &sight->envelope; /* The cursor's own is about to go. */
}

wn_status wn_look_at(const wn_subject *subject, wn_message_id id, wn_waiter *waiter, wn_sight *sight,
                     wn_error *error)
{
    wn_cursor entry;
    wn_status status = wn_look_find(subject, id, waiter, &entry, error);
    if (status == WN_OK)
        wn_look_show(&entry, id.offset, sight);
    return status;
}

bool wn_look_passes(wn_cursor *entry, const wn_selector *selector)
{
    entry->is_type_miss = false;
    if (!selector)
        return true;
    wn_shard *shard = entry->topic->shard;
    shard->budget -= (int64_t)wn_selector_cost(selector);
    return wn_selector_evaluate_noting(selector, wn_message_lookup, &shard->message, &entry->is_type_miss) ==
           WN_TRUE;
}
