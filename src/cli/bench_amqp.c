/* bench_amqp.c: a run's AMQP clients. A queue outlives the run, so it must be empty before and after, and
 * no message is acknowledged unless it passed the checks. */
#include <stdio.h>

#include "base/memory.h"
#include "cli/bench_protocol.h"
#include "client/amqp_consumer.h"
#include "client/amqp_producer.h"

typedef struct {
    const wn_bench_plan *plan;
    char *address;
    wn_amqp_node node;
    char id_prefix[64];
    wn_amqp_client **connections; /* The producer's, then the consumers'. */
    size_t connection_count;
    wn_amqp_client_consumer **consumers;
    wn_amqp_client_producer *producer;
    bool may_leave_messages;
} amqp_clients;

static void *create(const wn_bench_plan *plan)
{
    amqp_clients *self = wn_calloc(1, sizeof *self);
    self->plan = plan;
    self->node.is_topic = plan->options->type == WN_BENCH_TOPIC;
    /* As long as the ids of Qpid JMS, which has a UUID where the name stands. */
    (void)snprintf(self->id_prefix, sizeof self->id_prefix, "ID:%s-0000-0000-0000:1:1:1-", plan->name);
    self->connections = wn_calloc(plan->options->connections + 1, sizeof *self->connections);
    self->consumers = wn_calloc(plan->options->consumers, sizeof *self->consumers);
    return self;
}

static void destroy(void *clients)
{
    amqp_clients *self = clients;
    wn_amqp_client_producer_free(self->producer);
    for (size_t i = 0; i < self->plan->options->consumers; i++)
        wn_amqp_client_consumer_free(self->consumers[i]);
    for (size_t i = 0; i < self->connection_count; i++)
        wn_amqp_client_free(self->connections[i]);
    free(self->consumers);
    free(self->connections);
    free(self->address);
    free(self);
}

static wn_status add_connection(amqp_clients *self, wn_error *error)
{
    const wn_bench_plan *plan = self->plan;
    char name[64];
    (void)snprintf(name, sizeof name, "%s-%zu", plan->name, self->connection_count);
    wn_status status =
        wn_amqp_client_open(plan->loop, &plan->options->broker, name, plan->options->timeout_s * 1000,
                            &self->connections[self->connection_count], error);
    self->connection_count += status == WN_OK;
    return status;
}

/* `complaint` completes "the queue 'NAME' ...". */
static wn_status expect_empty_queue(amqp_clients *self, const char *complaint, wn_error *error)
{
    if (self->node.is_topic)
        return WN_OK;
    bool has_message;
    wn_status status = wn_amqp_client_probe(self->connections[0], self->node.address, &has_message, error);
    if (status == WN_OK && has_message)
        return wn_fail(error, WN_INVALID, "the queue '%s' %s", self->node.address, complaint);
    return status;
}

/* Waits until the broker has read all that the consumers sent. */
static wn_status hear_from_each(amqp_clients *self, const char *action, wn_error *error)
{
    wn_status status = WN_OK;
    for (size_t i = 1; i < self->connection_count && status == WN_OK; i++)
        status = wn_amqp_client_round_trip(self->connections[i], action, error);
    return status;
}

static wn_status open_consumers(amqp_clients *self, wn_error *error)
{
    const wn_bench_plan *plan = self->plan;
    const wn_bench_options *options = plan->options;
    /* One consumer of each connection at a time, so that no answer waits behind thousands of others. */
    wn_status status = WN_OK;
    for (size_t first = 0; first < options->consumers && status == WN_OK; first += options->connections) {
        size_t end = WN_MIN(first + options->connections, options->consumers);
        for (size_t i = first; i < end; i++) {
            wn_amqp_consumer_options wanted = {self->node,
                                               wn_workload_selector(plan->workload, i),
                                               (uint32_t)options->queue,
                                               wn_bench_deliver,
                                               &plan->receivers[i],
                                               WN_AMQP_TAKING};
            self->consumers[i] = wn_amqp_client_consumer_new(self->connections[1 + i - first], &wanted);
        }
        for (size_t i = first; i < end && status == WN_OK; i++)
            status = wn_amqp_client_consumer_start(self->consumers[i], error);
    }
    return status == WN_OK ? hear_from_each(self, "take the consumers' credit", error) : status;
}

static wn_status open_all(void *clients, wn_error *error)
{
    amqp_clients *self = clients;
    const wn_bench_options *options = self->plan->options;
    wn_status status = WN_OK;
    while (status == WN_OK && self->connection_count <= options->connections)
        status = add_connection(self, error);
    if (status != WN_OK)
        return status;
    self->address = wn_amqp_client_address(self->connections[0], options->topic, self->node.is_topic);
    self->node.address = self->address;
    status = expect_empty_queue(self, "is not empty: empty it, or name another with --topic", error);
    if (status == WN_OK)
        status = open_consumers(self, error);
    if (status != WN_OK)
        return status;
    wn_amqp_producer_options wanted = {self->node, self->id_prefix, !options->non_persistent,
                                       options->window};
    return wn_amqp_client_producer_open(self->connections[0], &wanted, &self->producer, error);
}

static const wn_error *failure(const void *clients)
{
    const amqp_clients *self = clients;
    const wn_error *found = NULL;
    for (size_t i = 0; i < self->connection_count && !found; i++)
        found = wn_client_socket_failure(wn_amqp_client_socket(self->connections[i]));
    return found;
}

static bool has_room(const void *clients)
{
    return wn_amqp_client_has_room(((const amqp_clients *)clients)->producer);
}

static void send_message(void *clients, const wn_client_message *message)
{
    amqp_clients *self = clients;
    self->may_leave_messages |= wn_amqp_client_send(self->producer, message) && !self->node.is_topic;
}

static uint64_t confirmed(const void *clients)
{
    return wn_amqp_client_confirmed(((const amqp_clients *)clients)->producer);
}

static uint64_t bytes_read(const void *clients)
{
    const amqp_clients *self = clients;
    uint64_t total = 0;
    for (size_t i = 1; i < self->connection_count; i++)
        total += wn_client_socket_bytes_read(wn_amqp_client_socket(self->connections[i]));
    return total;
}

static wn_status confirm_acks(void *clients, wn_error *error)
{
    return hear_from_each(clients, "confirm the acknowledgements", error);
}

/* What a consumer holds unacknowledged returns to the queue when its connection closes. Its link is closed
 * first, or a quorum queue of RabbitMQ would lose the last acknowledgements. */
static wn_status check_nothing_left(void *clients, wn_error *error)
{
    amqp_clients *self = clients;
    wn_status status = WN_OK;
    for (size_t i = 1; i < self->connection_count && status == WN_OK; i++) {
        status = wn_amqp_client_detach_all(self->connections[i], error);
        if (status == WN_OK)
            status = wn_amqp_client_close(self->connections[i], error);
    }
    if (status == WN_OK)
        status = expect_empty_queue(self, "still holds a message, though all were acknowledged", error);
    self->may_leave_messages &= status != WN_OK;
    return status;
}

static wn_status clean_up(void *clients, wn_status earlier, wn_error *error)
{
    amqp_clients *self = clients;
    wn_status status = earlier;
    wn_error cause;
    /* One failure is enough: a silent broker would take the whole time-out for each connection. */
    for (size_t i = 0; i < self->connection_count; i++) {
        if (wn_amqp_client_close(self->connections[i], &cause) == WN_OK)
            continue;
        if (status == WN_OK)
            status = wn_fail(error, cause.status, "%s", cause.text);
        break;
    }
    if (status == WN_OK || !self->may_leave_messages)
        return status;
    cause = *error;
    return wn_fail(error, status, "%s; messages may be left on the queue", cause.text);
}

const wn_bench_protocol wn_bench_amqp = {
    .create = create,
    .destroy = destroy,
    .open = open_all,
    .failure = failure,
    .has_room = has_room,
    .send = send_message,
    .confirmed = confirmed,
    .bytes_read = bytes_read,
    .confirm_acks = confirm_acks,
    .check_nothing_left = check_nothing_left,
    .clean_up = clean_up,
};
