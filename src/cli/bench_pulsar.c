/* bench_pulsar.c: a run's Pulsar clients, on a subscription that they make and then delete. */
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "cli/bench_protocol.h"
#include "client/consumer.h"
#include "client/lookup.h"
#include "client/producer.h"

typedef struct {
    const wn_bench_plan *plan;
    char *topic;
    wn_url url;                  /* After the lookup, that of the broker which serves the topic. */
    wn_connection **connections; /* The consumers', then the producer's. */
    size_t connection_count;
    wn_client_consumer **consumers;
    size_t consumer_count;
    wn_client_producer *producer;
} pulsar_clients;

static void *create(const wn_bench_plan *plan)
{
    pulsar_clients *self = wn_calloc(1, sizeof *self);
    self->plan = plan;
    self->topic = wn_lookup_full_name(plan->options->topic);
    self->url = plan->options->broker;
    self->connections = wn_calloc(plan->options->connections + 1, sizeof *self->connections);
    self->consumers = wn_calloc(plan->options->consumers, sizeof *self->consumers);
    return self;
}

static void destroy(void *clients)
{
    pulsar_clients *self = clients;
    wn_producer_free(self->producer);
    for (size_t i = 0; i < self->consumer_count; i++)
        wn_consumer_free(self->consumers[i]);
    for (size_t i = 0; i < self->connection_count; i++)
        wn_connection_free(self->connections[i]);
    free(self->consumers);
    free(self->connections);
    free(self->topic);
    free(self);
}

static wn_status connect_to_broker(const pulsar_clients *self, wn_connection **out, wn_error *error)
{
    const wn_bench_plan *plan = self->plan;
    return wn_connection_open(plan->loop, &self->url, plan->options->timeout_s * 1000, out, error);
}

static wn_status find_broker(pulsar_clients *self, wn_error *error)
{
    wn_connection *connection = NULL;
    uint64_t partitions = 0;
    char *url = NULL;
    wn_status status = connect_to_broker(self, &connection, error);
    if (status == WN_OK)
        status = wn_lookup_partitions(connection, self->topic, &partitions, error);
    if (status == WN_OK && partitions > 0)
        status =
            wn_fail(error, WN_UNSUPPORTED, "the topic has partitions: name one, as in --topic %s-partition-0",
                    self->plan->options->topic);
    if (status == WN_OK)
        status = wn_lookup_broker(connection, self->topic, &url, error);
    if (url)
        status = wn_url_parse(url, &self->url, error);
    free(url);
    wn_connection_free(connection);
    return status;
}

static void on_message(void *receiver, const wn_client_message *message)
{
    (void)wn_bench_deliver(receiver, message);
}

static wn_status subscribe(pulsar_clients *self, size_t index, wn_error *error)
{
    const wn_bench_plan *plan = self->plan;
    char name[32];
    (void)snprintf(name, sizeof name, "consumer-%03zu", index);
    const char *selector = wn_workload_selector(plan->workload, index);
    wn_consumer_options wanted = {
        .topic = self->topic,
        .subscription = plan->name,
        .name = name,
        .type = (int)plan->options->type,
        .properties =
            &(wn_client_property){.name = WN_LITERAL("jms.selector"), .value = wn_bytes_of(selector)},
        .property_count = selector ? 1 : 0,
        .queue_size = (uint32_t)plan->options->queue,
        .on_message = on_message,
        .context = &plan->receivers[index],
    };
    return wn_consumer_open(self->connections[index % plan->options->connections], &wanted,
                            &self->consumers[index], error);
}

static wn_status open_all(void *clients, wn_error *error)
{
    pulsar_clients *self = clients;
    const wn_bench_options *options = self->plan->options;
    wn_status status = find_broker(self, error);
    while (status == WN_OK && self->connection_count <= options->connections) {
        status = connect_to_broker(self, &self->connections[self->connection_count], error);
        self->connection_count += status == WN_OK;
    }
    while (status == WN_OK && self->consumer_count < options->consumers) {
        status = subscribe(self, self->consumer_count, error);
        self->consumer_count += status == WN_OK;
    }
    if (status != WN_OK)
        return status;
    wn_producer_options wanted = {self->topic, options->batch, options->window,
                                  (wn_codec)options->compression};
    return wn_producer_open(self->connections[options->connections], &wanted, &self->producer, error);
}

static const wn_error *failure(const void *clients)
{
    const pulsar_clients *self = clients;
    const wn_error *found = NULL;
    for (size_t i = self->connection_count; i-- > 0 && !found;)
        found = wn_connection_failure(self->connections[i]);
    return found;
}

static bool has_room(const void *clients)
{
    return wn_producer_has_room(((const pulsar_clients *)clients)->producer);
}

static void send_message(void *clients, const wn_client_message *message)
{
    wn_producer_send(((pulsar_clients *)clients)->producer, message);
}

static void end_batch(void *clients)
{
    wn_producer_flush(((pulsar_clients *)clients)->producer);
}

static uint64_t confirmed(const void *clients)
{
    return wn_producer_confirmed(((const pulsar_clients *)clients)->producer);
}

static uint64_t bytes_read(const void *clients)
{
    const pulsar_clients *self = clients;
    uint64_t total = 0;
    for (size_t i = 0; i < self->plan->options->connections; i++)
        total += wn_client_socket_bytes_read(wn_connection_socket(self->connections[i]));
    return total;
}

static wn_status confirm_acks(void *clients, wn_error *error)
{
    pulsar_clients *self = clients;
    wn_status status = WN_OK;
    for (size_t i = 0; i < self->consumer_count && status == WN_OK; i++)
        status = wn_consumer_confirm_acks(self->consumers[i], error);
    return status;
}

static wn_status check_nothing_left(void *clients, wn_error *error)
{
    pulsar_clients *self = clients;
    uint64_t backlog = 0;
    wn_status status = wn_consumer_backlog(self->consumers[0], &backlog, error);
    if (status == WN_OK)
        status = wn_producer_close(self->producer, error);
    if (status == WN_OK && backlog > 0)
        return wn_fail(error, WN_INVALID, "all was acknowledged, but the broker counts a backlog of %" PRIu64,
                       backlog);
    return status;
}

/* Closes the consumers, the last by unsubscribing. */
static wn_status clean_up(void *clients, wn_status earlier, wn_error *error)
{
    pulsar_clients *self = clients;
    wn_error cause;
    wn_status status = WN_OK;
    for (size_t i = self->consumer_count; i-- > 0 && status == WN_OK;)
        status = (i > 0 ? wn_consumer_close : wn_consumer_unsubscribe)(self->consumers[i], &cause);
    if (status == WN_OK)
        return earlier;
    if (earlier != WN_OK)
        cause = *error;
    return wn_fail(error, cause.status, "%s; the subscription %s may be left on the topic", cause.text,
                   self->plan->name);
}

const wn_bench_protocol wn_bench_pulsar = {
    .create = create,
    .destroy = destroy,
    .open = open_all,
    .failure = failure,
    .has_room = has_room,
    .send = send_message,
    .end_batch = end_batch,
    .confirmed = confirmed,
    .bytes_read = bytes_read,
    .confirm_acks = confirm_acks,
    .check_nothing_left = check_nothing_left,
    .clean_up = clean_up,
};
