/* transaction.c: local transactions. Until its commit a transaction is only in memory, so a crash rolls it
 * back. The commit checks everything and then does everything, in one turn and so in one group of the log. */
#include <inttypes.h>

#include "broker/catalog.h"
#include "broker/jms_client.h"
#include "broker/outcomes.h"
#include "broker/publish.h"

/* What a settled delivery counts for against limits.transaction_size. */
enum { OUTCOME_SIZE = 16 };

typedef struct {
    uint64_t subscription_id;
    wn_outcome outcome;
    wn_set offsets;
} settlement;

/* Its message follows it. */
typedef struct {
    uint64_t topic_id;
    wn_label label;
    size_t size;
    bool is_temporary;
} send_head;

struct wn_transaction {
    wn_link link;
    wn_shard *shard;
    wn_buffer sends;
    settlement *settlements;
    size_t settlement_count, settlement_capacity;
    uint64_t size;
    char *doom;
};

wn_status wn_transaction_begin(wn_jms_client *client, wn_transaction **begun, wn_error *error)
{
    (void)error; /* Even a full broker lets one begin: consuming is how it gets room again. */
    *begun = wn_calloc(1, sizeof **begun);
    (*begun)->shard = client->shard;
    wn_list_append(&client->shard->transactions, &(*begun)->link);
    return WN_OK;
}

static void drop_sends(wn_transaction *transaction)
{
    transaction->shard->transaction_bytes -= transaction->sends.len;
    wn_buffer_free(&transaction->sends);
}

void wn_transaction_doom(wn_transaction *transaction, const char *reason)
{
    if (!transaction->doom)
        transaction->doom = wn_strdup(reason);
    drop_sends(transaction);
}

static wn_status grow(wn_transaction *transaction, size_t size, wn_error *error)
{
    uint64_t limit = transaction->shard->settings->limits_transaction_size;
    transaction->size += size;
    if (transaction->size > limit)
        return wn_fail(error, WN_LIMIT, "the transaction is over limits.transaction_size (%" PRIu64 " bytes)",
                       limit);
    return WN_OK;
}

wn_status wn_transaction_add_send(wn_transaction *transaction, const wn_topic *topic, wn_label label,
                                  wn_bytes message, wn_error *error)
{
    send_head head = {topic->id, label, message.len, topic->is_temporary};
    wn_status status = grow(transaction, message.len, error);
    if (status == WN_OK)
        status = wn_check_state_room(transaction->shard, sizeof head + message.len, error);
    if (status != WN_OK || transaction->doom)
        return status;
    wn_write_bytes(&transaction->sends, (wn_bytes){(const uint8_t *)&head, sizeof head});
    wn_write_bytes(&transaction->sends, message);
    transaction->shard->transaction_bytes += sizeof head + message.len;
    return WN_OK;
}

void wn_transaction_add_outcome(wn_transaction *transaction, const wn_subscription *subscription,
                                uint64_t offset, wn_outcome outcome)
{
    /* Only the latest few are sought: another for the same subscription costs no more than its size. */
    size_t count = transaction->settlement_count;
    settlement *found = NULL;
    for (size_t i = count - WN_MIN(count, 16); i < count; i++)
        if (transaction->settlements[i].subscription_id == subscription->id &&
            transaction->settlements[i].outcome == outcome)
            found = &transaction->settlements[i];
    wn_error error;
    if (grow(transaction, found ? OUTCOME_SIZE : sizeof *found, &error) != WN_OK)
        wn_transaction_doom(transaction, error.text);
    if (!found) {
        transaction->settlements =
            wn_grow(transaction->settlements, &transaction->settlement_capacity, count + 1, sizeof *found);
        found = &transaction->settlements[transaction->settlement_count++];
        *found = (settlement){.subscription_id = subscription->id, .outcome = outcome};
    }
    wn_set_add(&found->offsets, wn_range_of(offset));
}

bool wn_is_in_transaction(const wn_subscription *subscription, uint64_t offset)
{
    WN_LIST_EACH (link, &subscription->topic->shard->transactions) {
        const wn_transaction *transaction = WN_CONTAINER(link, wn_transaction, link);
        for (size_t i = 0; i < transaction->settlement_count; i++)
            if (transaction->settlements[i].subscription_id == subscription->id &&
                wn_set_has(&transaction->settlements[i].offsets, offset))
                return true;
    }
    return false;
}

static void settle(wn_transaction *transaction, bool is_committed)
{
    for (size_t i = 0; i < transaction->settlement_count; i++) {
        settlement *each = &transaction->settlements[i];
        wn_subscription *subscription =
            wn_idmap_get(&transaction->shard->subscriptions_by_id, each->subscription_id);
        if (subscription)
            wn_conclude(subscription, &each->offsets,
                        is_committed || each->outcome == WN_UNSEEN ? each->outcome : WN_FAILED);
        wn_set_clear(&each->offsets);
    }
    transaction->settlement_count = 0;
}

static void end(wn_transaction *transaction, bool is_committed)
{
    settle(transaction, is_committed);
    drop_sends(transaction);
    wn_link_remove(&transaction->link);
    free(transaction->settlements);
    free(transaction->doom);
    free(transaction);
}

void wn_transaction_roll_back(wn_transaction *transaction)
{
    end(transaction, false);
}

void wn_transactions_fail_all(wn_shard *shard)
{
    WN_LIST_EACH (link, &shard->transactions)
        settle(WN_CONTAINER(link, wn_transaction, link), false);
}

static bool read_send(wn_reader *sends, send_head *head, wn_bytes *message)
{
    if (!wn_reader_has_more(sends))
        return false;
    wn_put_bytes((uint8_t *)head, wn_read_bytes(sends, sizeof *head));
    *message = wn_read_bytes(sends, head->size);
    return true;
}

/* `ahead` is what the transaction has sent to its topic before it. */
static wn_status check_send(const wn_transaction *transaction, const send_head *head, size_t ahead,
                            wn_error *error)
{
    wn_topic *topic = wn_idmap_get(&transaction->shard->topics_by_id, head->topic_id);
    if (!topic)
        return head->is_temporary
                   ? WN_OK
                   : wn_fail(error, WN_NOT_FOUND, "a destination that it sent to has been deleted");
    wn_status status = wn_check_room_to_publish(topic, ahead, error);
    if (status == WN_OK && topic->stream && !topic->is_temporary)
        status = wn_check_disk_room(topic->shard, transaction->sends.len, error);
    if (status == WN_OK && head->label.hidden_from == WN_JMS_SUBSCRIBER && !topic->queue)
        status = wn_shared_subscription_ensure(topic, WN_LITERAL(WN_QUEUE_NAME), error);
    return status;
}

static wn_status check_sends(const wn_transaction *transaction, wn_error *error)
{
    wn_reader sends = wn_reader_of(wn_buffer_bytes(&transaction->sends));
    wn_idmap totals = {0}; /* By topic. Each is as far into `sends` as that many bytes. */
    wn_status status = WN_OK;
    send_head head = {0};
    for (wn_bytes message; status == WN_OK && read_send(&sends, &head, &message);) {
        uint8_t *total = wn_idmap_get(&totals, head.topic_id);
        size_t ahead = total ? (size_t)(total - transaction->sends.data) : 0;
        status = check_send(transaction, &head, ahead, error);
        wn_idmap_put(&totals, head.topic_id, transaction->sends.data + ahead + message.len);
    }
    wn_idmap_free(&totals);
    return status;
}

static void publish_sends(const wn_transaction *transaction)
{
    wn_reader sends = wn_reader_of(wn_buffer_bytes(&transaction->sends));
    send_head head = {0};
    for (wn_bytes message; read_send(&sends, &head, &message);) {
        wn_topic *topic = wn_idmap_get(&transaction->shard->topics_by_id, head.topic_id);
        wn_envelope envelope;
        if (topic && !wn_envelope_reread_amqp(message, &envelope))
            wn_topic_publish(topic, &envelope, head.label);
        else
            transaction->shard->late_replies++;
    }
}

wn_status wn_transaction_commit(wn_transaction *transaction, wn_error *error)
{
    wn_status status = transaction->doom ? wn_fail(error, WN_INVALID, "%s", transaction->doom)
                                         : check_sends(transaction, error);
    if (status == WN_OK)
        publish_sends(transaction);
    end(transaction, status == WN_OK);
    return status;
}
