#include "client/amqp_consumer.h"

#include "base/memory.h"
#include "client/amqp_message.h"
#include "wire/amqp_descriptors.h"

struct wn_amqp_client_consumer {
    wn_amqp_client_link link;
    wn_amqp_consumer_options options;
    bool has_selector;
    wn_buffer encoded;
    wn_amqp_decoded decoded;
};

static pn_bytes_t text_of(const char *text)
{
    return pn_bytes(strlen(text), text);
}

/* Returns whether the message is to be acknowledged. */
static bool hand_over(wn_amqp_client_consumer *consumer, pn_delivery_t *delivery)
{
    size_t size = pn_delivery_pending(delivery);
    uint8_t *bytes = wn_buffer_reserve(&consumer->encoded, size);
    pn_link_recv(consumer->link.engine, (char *)bytes, size);
    if (wn_amqp_client_decode((wn_bytes){bytes, size}, &consumer->decoded))
        return consumer->options.on_message(consumer->options.context, &consumer->decoded.message);
    wn_client_socket_fail(wn_amqp_client_socket(consumer->link.client), WN_INVALID,
                          "the broker sent a message that is not valid AMQP");
    return false;
}

static void on_change(wn_amqp_client_link *link, pn_delivery_t *delivery)
{
    wn_amqp_client_consumer *consumer = WN_CONTAINER(link, wn_amqp_client_consumer, link);
    if (!delivery || !pn_delivery_readable(delivery))
        return;
    if (pn_delivery_aborted(delivery)) {
        pn_delivery_settle(delivery);
    } else if (pn_delivery_partial(delivery)) {
        return;
    } else if (hand_over(consumer, delivery)) {
        pn_delivery_update(delivery, PN_ACCEPTED);
        pn_delivery_settle(delivery);
    } else {
        pn_link_advance(link->engine);
        return;
    }
    int wanted = (int)consumer->options.credit;
    int left = pn_link_credit(link->engine);
    if (left <= wanted * 3 / 10)
        pn_link_flow(link->engine, wanted - left);
    wn_amqp_client_emit(link->client);
}

/* Without a number, the filter is described by its key. */
static void put_filter(pn_data_t *filters, const char *key, uint64_t number, const char *text)
{
    pn_data_put_symbol(filters, text_of(key));
    pn_data_put_described(filters);
    pn_data_enter(filters);
    if (number)
        pn_data_put_ulong(filters, number);
    else
        pn_data_put_symbol(filters, text_of(key));
    pn_data_put_string(filters, text_of(text));
    pn_data_exit(filters);
}

static void put_filters(pn_data_t *filters, const wn_amqp_consumer_options *options)
{
    enum { SQL_FILTER = 0x120 };
    bool is_stream = options->reading == WN_AMQP_STREAMING;
    if (!options->selector && !is_stream)
        return;
    pn_data_put_map(filters);
    pn_data_enter(filters);
    if (is_stream)
        put_filter(filters, "rabbitmq:stream-offset-spec", 0, "first");
    if (options->selector && is_stream)
        put_filter(filters, "sql-filter", SQL_FILTER, options->selector);
    else if (options->selector)
        put_filter(filters, "jms-selector", WN_AMQP_SELECTOR_FILTER, options->selector);
    pn_data_exit(filters);
}

static void put_outcomes(pn_data_t *outcomes)
{
    static const char *const names[] = {"amqp:accepted:list", "amqp:rejected:list", "amqp:released:list",
                                        "amqp:modified:list"};
    pn_data_put_array(outcomes, false, PN_SYMBOL);
    pn_data_enter(outcomes);
    for (size_t i = 0; i < WN_COUNT(names); i++)
        pn_data_put_symbol(outcomes, text_of(names[i]));
    pn_data_exit(outcomes);
}

static pn_terminus_t *attach(wn_amqp_client *client, wn_amqp_client_link *link, wn_amqp_node node)
{
    wn_amqp_client_attach(client, link, node, false);
    pn_terminus_t *source = pn_link_source(link->engine);
    pn_terminus_set_expiry_policy(source, PN_EXPIRE_WITH_LINK);
    put_outcomes(pn_terminus_outcomes(source));
    return source;
}

wn_amqp_client_consumer *wn_amqp_client_consumer_new(wn_amqp_client *client,
                                                     const wn_amqp_consumer_options *options)
{
    wn_amqp_client_consumer *consumer = wn_calloc(1, sizeof *consumer);
    consumer->link.on_change = on_change;
    consumer->options = *options;
    consumer->has_selector = options->selector != NULL;
    pn_terminus_t *source = attach(client, &consumer->link, options->node);
    put_filters(pn_terminus_filter(source), options);
    if (options->reading == WN_AMQP_BROWSING)
        pn_terminus_set_distribution_mode(source, PN_DIST_MODE_COPY);
    return consumer;
}

/* A broker repeats the filters that it applies. */
static bool is_filtered(pn_link_t *receiver)
{
    pn_data_t *filters = pn_terminus_filter(pn_link_remote_source(receiver));
    pn_data_rewind(filters);
    return pn_data_next(filters) && pn_data_get_map(filters) > 0;
}

wn_status wn_amqp_client_consumer_start(wn_amqp_client_consumer *consumer, wn_error *error)
{
    wn_status status = wn_amqp_client_await_attach(&consumer->link, error);
    if (status != WN_OK)
        return status;
    if (consumer->has_selector && !is_filtered(consumer->link.engine))
        return wn_fail(error, WN_UNSUPPORTED, "the broker ignores the consumer's JMS selector");
    pn_link_flow(consumer->link.engine, (int)consumer->options.credit);
    return WN_OK;
}

void wn_amqp_client_consumer_free(wn_amqp_client_consumer *consumer)
{
    if (!consumer)
        return;
    wn_amqp_client_forget(&consumer->link);
    wn_buffer_free(&consumer->encoded);
    wn_amqp_decoded_free(&consumer->decoded);
    free(consumer);
}

typedef struct {
    wn_amqp_client_link link;
    bool has_message, is_answered;
} probe;

static void on_probe_change(wn_amqp_client_link *link, pn_delivery_t *delivery)
{
    probe *self = WN_CONTAINER(link, probe, link);
    if (delivery && pn_delivery_readable(delivery) && !pn_delivery_partial(delivery)) {
        self->has_message = true;
        pn_delivery_update(delivery, PN_RELEASED);
        pn_delivery_settle(delivery);
    }
    self->is_answered = pn_link_get_drain(link->engine) && pn_link_credit(link->engine) <= 0;
}

wn_status wn_amqp_client_probe(wn_amqp_client *client, const char *queue, bool *has_message, wn_error *error)
{
    probe self = {.link.on_change = on_probe_change};
    attach(client, &self.link, (wn_amqp_node){.address = queue});
    wn_status status = wn_amqp_client_await_attach(&self.link, error);
    if (status == WN_OK) {
        pn_link_drain(self.link.engine, 1);
        status = wn_client_socket_await(wn_amqp_client_socket(client), &self.is_answered,
                                        "drain the queue of one message", error);
    }
    if (status == WN_OK)
        status = wn_amqp_client_detach(&self.link, error);
    wn_amqp_client_forget(&self.link);
    *has_message = self.has_message;
    return status;
}
