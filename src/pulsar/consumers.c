/* consumers.c: a connection's consumers: attaching, closing, seeking, and what they ask about themselves. */
#include <inttypes.h>

#include "base/text.h"
#include "broker/stats.h"
#include "pulsar/consumer.h"

enum { STICKY = 1 };

static void forget(wn_pulsar_consumer *self)
{
    wn_idmap_remove(&self->connection->consumers_by_id, self->id);
    wn_link_remove(&self->link);
    wn_link_remove(&self->stalled.link);
    free(self);
}

static void detach(wn_pulsar_consumer *self, bool may_come_back)
{
    wn_subscriber *attached = self->attached;
    forget(self);
    if (may_come_back)
        wn_subscriber_detach(attached);
    else
        wn_subscriber_close(attached);
}

static void on_activity_changed(void *owner, bool is_active)
{
    const wn_pulsar_consumer *self = owner;
    Wn__Pb__ActiveChange notice = WN__PB__ACTIVE_CHANGE__INIT;
    notice.consumer = self->id;
    notice.has_active = true;
    notice.active = is_active;
    wn_reply(self->connection, WN_PULSAR_ACTIVE_CHANGE, &notice);
}

/* The client subscribes again when it hears this, unless it asked to unsubscribe. */
static void on_closed(void *owner)
{
    wn_pulsar_consumer *self = owner;
    Wn__Pb__Handle notice = WN__PB__HANDLE__INIT;
    notice.id = self->id;
    notice.request = UINT64_MAX;
    if (!self->is_unsubscribing)
        wn_reply(self->connection, WN_PULSAR_CLOSE_CONSUMER, &notice);
    forget(self);
}

static const wn_subscriber_port port = {
    .deliver = wn_write_delivery, .activity_changed = on_activity_changed, .closed = on_closed};

/* The caller frees `items`. */
static wn_properties properties_of(Wn__Pb__Property *const *pairs, size_t count)
{
    wn_property *items = wn_calloc(count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = (wn_property){wn_bytes_of_binary(pairs[i]->key), wn_bytes_of_binary(pairs[i]->value)};
    return (wn_properties){items, count};
}

/* Reads a property that is absent, `first` or `second`, as 0, 1 or 2. */
static wn_status read_choice(wn_properties properties, const char *name, const char *first,
                             const char *second, unsigned *choice, wn_error *error)
{
    wn_bytes value = wn_properties_get(properties, name);
    value = value.data ? wn_text_trim(value) : value;
    *choice = wn_bytes_is_any_case(value, first) ? 1 : 2;
    if (value.len == 0)
        *choice = 0;
    if (*choice == 2 && !wn_bytes_is_any_case(value, second))
        return wn_fail(error, WN_INVALID, "the consumer property %s is '%.*s'; it must be %s or %s", name,
                       WN_SHOW(value), first, second);
    return WN_OK;
}

/* Some clients' readers have no properties, so a name can carry the selector instead. */
static wn_status read_wishes(wn_properties properties, wn_subscriber_request *request, wn_error *error)
{
    request->selector = wn_properties_get(properties, WN_SELECTOR_PROPERTY);
    wn_status status = wn_check_selector_spelling(properties, error);
    size_t equals = wn_text_find(request->name, '=');
    if (status == WN_OK && equals < request->name.len) {
        wn_property named_as = {wn_text_trim(wn_text_before(request->name, equals)),
                                wn_text_from(request->name, equals + 1)};
        status = wn_check_selector_spelling((wn_properties){&named_as, 1}, error);
        wn_bytes named = wn_bytes_is(named_as.name, WN_SELECTOR_PROPERTY) ? named_as.text : request->selector;
        if (request->selector.len > 0 && !wn_bytes_equal(named, request->selector))
            return wn_fail(error, WN_INVALID,
                           "the consumer's name and its " WN_SELECTOR_PROPERTY
                           " property give different selectors");
        request->selector = named;
    }
    unsigned action = 0;
    unsigned forced = 0;
    unsigned batches = 0;
    if (status == WN_OK)
        status = read_choice(properties, "jms.selector.reject.action", "drop", "reschedule", &action, error);
    if (status == WN_OK)
        status = read_choice(properties, "jms.force.drop.rejected", "true", "false", &forced, error);
    if (status == WN_OK)
        status = read_choice(properties, "winnow.batches", "split", "whole", &batches, error);
    if (action == 1 || forced == 1)
        request->miss = WN_MISS_IGNORED;
    else if (action == 2)
        request->miss = WN_MISS_STAYS;
    request->wants_singles = batches == 1;
    return status;
}

static wn_position start_of(const wn_connection *connection, const Wn__Pb__Subscribe *command)
{
    wn_env *env = wn_shard_env(connection->shard);
    if (command->rollback_seconds > 0) {
        uint64_t now_ms = env->wall_ms(env);
        uint64_t back_ms = WN_MIN(command->rollback_seconds, now_ms / 1000) * 1000;
        return (wn_position){.kind = WN_AT_TIME, .value = now_ms - back_ms};
    }
    if (command->start && !command->durable)
        return wn_position_of_id(command->start->ledger, command->start->entry);
    return (wn_position){.kind = command->from_earliest ? WN_AT_EARLIEST : WN_AT_LATEST};
}

static wn_key_range *key_ranges_of(const Wn__Pb__Subscribe *command, size_t *count)
{
    const Wn__Pb__KeySharing *sharing = command->key_sharing;
    if (command->type != WN_PULSAR_KEY_SHARED || !sharing || sharing->mode != STICKY)
        return NULL;
    wn_key_range *ranges = wn_calloc(sharing->n_ranges, sizeof *ranges);
    for (*count = 0; *count < sharing->n_ranges; ++*count)
        ranges[*count] = (wn_key_range){sharing->ranges[*count]->first, sharing->ranges[*count]->last};
    return ranges;
}

static wn_status check_subscribe(const wn_connection *connection, const Wn__Pb__Subscribe *command,
                                 wn_topic_name *topic, wn_error *error)
{
    uint64_t limit = wn_shard_settings(connection->shard)->limits_consumers;
    if (connection->consumers_by_id.count >= limit)
        return wn_fail(error, WN_LIMIT, "this connection has reached limits.consumers (%" PRIu64 ")", limit);
    if (command->type < WN_PULSAR_EXCLUSIVE || command->type > WN_PULSAR_KEY_SHARED)
        return wn_fail(error, WN_UNSUPPORTED, "the subscription type %d is not supported", command->type);
    wn_status status = wn_topic_name_parse(wn_bytes_of_binary(command->topic), topic, error);
    if (status == WN_OK && command->read_compacted &&
        (!topic->is_persistent || command->type == WN_PULSAR_SHARED || command->type == WN_PULSAR_KEY_SHARED))
        return wn_fail(error, WN_INVALID,
                       "read_compacted needs a persistent topic, and an Exclusive or Failover subscription");
    return status;
}

static wn_status attach(wn_pulsar_consumer *self, const Wn__Pb__Subscribe *command,
                        const wn_topic_name *topic, wn_error *error)
{
    static const uint32_t types[] = {[WN_PULSAR_EXCLUSIVE] = WN_EXCLUSIVE,
                                     [WN_PULSAR_SHARED] = WN_SHARED,
                                     [WN_PULSAR_FAILOVER] = WN_FAILOVER,
                                     [WN_PULSAR_KEY_SHARED] = WN_KEY_SHARED};
    wn_connection *connection = self->connection;
    wn_properties properties = properties_of(command->properties, command->n_properties);
    wn_subscriber_request request = {
        .topic = topic,
        .subscription = wn_bytes_of_binary(command->subscription),
        .name = wn_bytes_of_binary(command->consumer_name),
        .type = types[command->type],
        .priority = (uint32_t)WN_MAX(command->priority, 0),
        .is_durable = command->durable,
        .may_create_topic = command->create_topic,
        .is_reader = !command->durable && command->start,
        .start = start_of(connection, command),
        .subscription_properties =
            properties_of(command->subscription_properties, command->n_subscription_properties),
        .address = connection->channel->peer,
        .port = &port,
        .owner = self};
    request.key_ranges = key_ranges_of(command, &request.key_range_count);
    wn_buffer metadata = {0};
    for (size_t i = 0; i < properties.count; i++)
        wn_metadata_add(&metadata, properties.items[i].name, properties.items[i].text);
    request.metadata = wn_buffer_bytes(&metadata);
    wn_status status = read_wishes(properties, &request, error);
    if (status == WN_OK)
        status = wn_subscriber_attach(connection->shard, connection->role, &request, &connection->retry,
                                      &self->attached, error);
    free((void *)properties.items);
    free((void *)request.subscription_properties.items);
    free((void *)request.key_ranges);
    wn_buffer_free(&metadata);
    return status;
}

/* A consumer's schema is kept only as a topic's first, and failing to keep it is no reason to turn it away.
 */
static void offer_schema(wn_connection *connection, const wn_topic_name *topic, const Wn__Pb__Schema *schema)
{
    uint64_t latest = WN_LATEST_SCHEMA;
    wn_bytes stored;
    wn_schema_version version;
    wn_error error;
    if (schema &&
        wn_schema_get(connection->shard, connection->role, topic, &latest, &stored, &error) == WN_NOT_FOUND &&
        wn_register_schema(connection, topic, schema, &version, &error) != WN_OK)
        wn_warn(connection, "did not keep a consumer's schema: %s", error.text);
}

static int32_t consumer_error_code(wn_status status)
{
    if (status == WN_BUSY)
        return WN_PULSAR_CONSUMER_BUSY;
    return status == WN_EXISTS ? WN_PULSAR_CONSUMER_ASSIGN_ERROR : wn_error_code(status);
}

wn_status wn_on_subscribe(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Subscribe *request = command;
    /* A client that gave up waiting for the reply asks again under the same id. */
    wn_pulsar_consumer *self = wn_find_consumer(connection, request->consumer);
    if (self && wn_subscriber_settle_acks(self->attached, &connection->retry) == WN_AGAIN)
        return WN_AGAIN;
    if (self)
        detach(self, true);
    self = wn_malloc(sizeof *self);
    *self = (wn_pulsar_consumer){.connection = connection,
                                 .id = request->consumer,
                                 .has_epoch = request->has_epoch,
                                 .epoch = request->epoch};
    wn_topic_name topic;
    wn_status status = check_subscribe(connection, request, &topic, error);
    if (status == WN_OK)
        status = attach(self, request, &topic, error);
    if (status != WN_OK) {
        free(self);
        if (status == WN_AGAIN)
            return WN_AGAIN;
        /* Logged as well, since some clients keep the text from the application. */
        wn_warn(connection, "refused a consumer of '%.*s' on %.*s: %s", WN_SHOW(request->subscription),
                WN_SHOW(request->topic), error->text);
        wn_reply_error(connection, request->request, consumer_error_code(status), wn_error_text(error));
        return WN_OK;
    }
    self->topic_id = wn_subscriber_topic_id(self->attached);
    self->partition = topic.partition;
    wn_idmap_put(&connection->consumers_by_id, self->id, self);
    wn_list_append(&connection->consumers, &self->link);
    offer_schema(connection, &topic, request->schema);
    wn_reply_success(connection, request->request);
    return WN_OK;
}

wn_status wn_on_close_consumer(wn_connection *connection, const void *command, wn_error *error)
{
    (void)error;
    const Wn__Pb__Handle *request = command;
    wn_pulsar_consumer *self = wn_find_consumer(connection, request->id);
    /* Its SUBSCRIBE, or its last acknowledgements, may still be waiting for the disk. */
    if (self ? wn_subscriber_settle_acks(self->attached, &connection->retry) == WN_AGAIN
             : connection->deferred.len > 0)
        return WN_AGAIN;
    if (self)
        detach(self, false);
    wn_reply_success(connection, request->request);
    return WN_OK;
}

void wn_drop_consumers(wn_connection *connection)
{
    for (wn_link *link; (link = wn_list_pop(&connection->consumers));)
        detach(WN_CONTAINER(link, wn_pulsar_consumer, link), true);
}

/* Replies with an error if there is none. */
static wn_pulsar_consumer *require_consumer(wn_connection *connection, uint64_t id, uint64_t request)
{
    wn_pulsar_consumer *self = wn_find_consumer(connection, id);
    if (!self)
        wn_reply_error(connection, request, WN_PULSAR_CONSUMER_NOT_FOUND, WN_NO_SUCH_CONSUMER);
    return self;
}

static wn_status reply_outcome(wn_connection *connection, uint64_t request, wn_status status, wn_error *error)
{
    if (status == WN_AGAIN)
        return WN_AGAIN;
    if (status == WN_OK) {
        wn_reply_success(connection, request);
    } else {
        wn_warn(connection, "%s", error->text);
        wn_reply_error(connection, request, consumer_error_code(status), wn_error_text(error));
    }
    return WN_OK;
}

wn_status wn_on_unsubscribe(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Unsubscribe *request = command;
    wn_pulsar_consumer *self = require_consumer(connection, request->consumer, request->request);
    if (!self)
        return WN_OK;
    self->is_unsubscribing = true;
    wn_status status = wn_subscriber_unsubscribe(self->attached, request->force, error);
    if (status != WN_OK)
        self->is_unsubscribing = false;
    return reply_outcome(connection, request->request, status, error);
}

/* Go sends an index into the batch, and Java a mask that is set from there on. */
static uint32_t member_named(const Wn__Pb__Id *id)
{
    for (size_t i = 0; i < id->n_ack_set; i++)
        if (id->ack_set[i] != 0)
            return (uint32_t)(64 * i) + (uint32_t)__builtin_ctzll((uint64_t)id->ack_set[i]);
    return (uint32_t)WN_MAX(id->batch_index, 0);
}

wn_status wn_on_seek(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Seek *request = command;
    wn_pulsar_consumer *self = require_consumer(connection, request->consumer, request->request);
    if (!self)
        return WN_OK;
    wn_position position = {.kind = WN_AT_TIME,
                            .value = request->publish_time <= INT64_MAX ? request->publish_time : 0};
    if (request->id) {
        position = wn_position_of_id(request->id->ledger, request->id->entry);
        position.member = member_named(request->id);
    }
    wn_status status = request->id || request->has_publish_time
                           ? wn_subscriber_seek(self->attached, position, &connection->retry, error)
                           : wn_fail(error, WN_INVALID, "a seek needs a message id or a time");
    return reply_outcome(connection, request->request, status, error);
}

/* Clients compare these ids with those they were sent, to tell whether a reader has more to come. */
wn_status wn_on_last_id(wn_connection *connection, const void *command, wn_error *error)
{
    (void)error;
    const Wn__Pb__Handle *request = command;
    wn_pulsar_consumer *self = require_consumer(connection, request->id, request->request);
    wn_last_match last;
    if (!self)
        return WN_OK;
    if (wn_subscriber_last_match(self->attached, &connection->retry, &last) == WN_AGAIN)
        return WN_AGAIN;

    Wn__Pb__Id id = WN__PB__ID__INIT;
    id.ledger = id.entry = -1;
    id.has_partition = true;
    id.partition = self->partition;
    if (last.offset != WN_NO_OFFSET) {
        id.ledger = (int64_t)self->topic_id;
        id.entry = (int64_t)(last.is_in_batch ? wn_id_of_entry(last.entry) : wn_id_of_single(last.offset));
    }
    Wn__Pb__Id acknowledged = id;
    if (last.unacked_from != WN_NO_OFFSET)
        acknowledged.entry = wn_id_before(last.unacked_from);
    id.has_batch_index = last.is_in_batch;
    id.batch_index = (int32_t)(last.is_in_batch ? last.offset - last.entry.from : 0);

    Wn__Pb__LastIdResponse reply = WN__PB__LAST_ID_RESPONSE__INIT;
    reply.request = request->request;
    reply.last = &id;
    reply.acknowledged = &acknowledged;
    wn_reply_now(connection, WN_PULSAR_LAST_ID_RESPONSE, &reply);
    return WN_OK;
}

wn_status wn_on_consumer_stats(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__ConsumerStats *request = command;
    const wn_pulsar_consumer *self = wn_find_consumer(connection, request->consumer);
    Wn__Pb__ConsumerStatsResponse reply = WN__PB__CONSUMER_STATS_RESPONSE__INIT;
    reply.request = request->request;
    if (self) {
        wn_consumer_stats stats = wn_subscriber_stats(self->attached);
        wn_error_set(error, WN_OK, "%s", stats.name);
        reply.consumer_name = wn_error_text(error);
        reply.address = (char *)stats.address;
        reply.type = (char *)wn_type_name(stats.type);
        reply.has_permits = reply.has_unacked = reply.has_blocked = reply.has_backlog = true;
        reply.permits = (uint64_t)WN_MAX(stats.permits, 0);
        reply.unacked = stats.unacked;
        reply.blocked = stats.is_blocked;
        reply.backlog = stats.backlog;
    } else {
        reply.has_code = true;
        reply.code = WN_PULSAR_CONSUMER_NOT_FOUND;
        reply.text = WN_NO_SUCH_CONSUMER;
    }
    wn_reply_now(connection, WN_PULSAR_CONSUMER_STATS_RESPONSE, &reply);
    return WN_OK;
}
