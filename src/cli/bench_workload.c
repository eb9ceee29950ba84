#include "cli/bench_workload.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/memory.h"

enum { BODY_STARTS = 1 << 17, PRICES = 1024, KEYS_PER_CONSUMER = 500, KEYS_MAX = 250000 };
enum { SIDE, REGION, PRICE, RUN, PROPERTY_COUNT };

static const char foreign[] = "which this run did not send: is the topic or queue in use?";
static const char *const regions[] = {"north", "south", "east", "west", "centre", "coast", "hills", "isles"};

typedef struct {
    char text[15];
    uint8_t len;
} label;

/* Messages that must reach one consumer in order: those of a key, those of a side, or all.
 * In a fan-out each consumer has a lane, which every message goes down. */
typedef struct {
    uint64_t next;
    size_t consumer;
} lane;

struct wn_workload {
    const wn_bench_options *options;
    uint8_t *prose; /* Every body is a slice of it. */
    label *sides, *keys, regions[WN_COUNT(regions)], prices[PRICES];
    uint32_t side_count, lane_count;
    lane *lanes;
    uint64_t *delivered; /* A bit for each message. */
    wn_client_property properties[PROPERTY_COUNT];
    wn_client_message message;
    wn_buffer selector;
};

static uint64_t most_messages(const wn_bench_options *options)
{
    return options->messages * options->rounds;
}

static bool selects_a_side(const wn_bench_options *options)
{
    return options->split || options->one_in > 1;
}

static uint64_t scramble(uint64_t number)
{
    uint64_t mixed = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 16;
}

/* Words and numbers, so that the codecs meet neither noise nor a run of zeros. */
static uint8_t *make_prose(size_t size)
{
    enum { WORD_MAX = 16 };
    char *prose = wn_malloc(size + WORD_MAX);
    for (size_t len = 0; len < size;) {
        uint64_t choice = scramble(len);
        len += (size_t)snprintf(prose + len, WORD_MAX, "%s=%u ", regions[choice % WN_COUNT(regions)],
                                (unsigned)(choice >> 8 & 0x3ff));
    }
    return (uint8_t *)prose;
}

static label make_label(const char *text)
{
    label made = {0};
    made.len = (uint8_t)snprintf(made.text, sizeof made.text, "%s", text);
    return made;
}

static void number_labels(label *labels, uint32_t count, const char *prefix)
{
    for (uint32_t i = 0; i < count; i++)
        labels[i].len = (uint8_t)snprintf(labels[i].text, sizeof labels[i].text, "%s%" PRIu32, prefix, i);
}

static wn_bytes label_bytes(const label *of)
{
    return (wn_bytes){(const uint8_t *)of->text, of->len};
}

static uint64_t count_lanes(const wn_bench_options *options)
{
    switch (options->type) {
    case WN_BENCH_SHARED:
        return 0;
    case WN_BENCH_KEY_SHARED: /* A multiple of the consumers, so that in a split each key has one side. */
        return WN_MIN(KEYS_PER_CONSUMER, KEYS_MAX / options->consumers) * options->consumers;
    case WN_BENCH_QUEUE: /* Consumers that compete for messages are promised no order. */
        return options->split || options->consumers == 1 ? options->consumers : 0;
    case WN_BENCH_TOPIC:
        return options->consumers;
    default:
        return 1;
    }
}

wn_workload *wn_workload_new(const wn_bench_options *options, const char *run_id)
{
    wn_workload *workload = wn_calloc(1, sizeof *workload);
    workload->options = options;
    workload->prose = make_prose(BODY_STARTS + options->size);
    workload->delivered = wn_calloc(most_messages(options) / 64 + 1, sizeof(uint64_t));

    workload->side_count = (uint32_t)(options->split ? options->consumers : WN_MAX(options->one_in, 2));
    workload->sides = wn_calloc(workload->side_count, sizeof(label));
    number_labels(workload->sides, workload->side_count, "z");
    workload->sides[0] = make_label("x");
    workload->sides[1] = make_label("y");
    for (size_t i = 0; i < WN_COUNT(regions); i++)
        workload->regions[i] = make_label(regions[i]);
    number_labels(workload->prices, PRICES, "");

    workload->lane_count = (uint32_t)count_lanes(options);
    if (options->type == WN_BENCH_KEY_SHARED) {
        workload->keys = wn_calloc(workload->lane_count, sizeof(label));
        number_labels(workload->keys, workload->lane_count, "key-");
    }
    workload->lanes = wn_calloc(workload->lane_count, sizeof(lane));
    for (uint32_t i = 0; i < workload->lane_count; i++)
        workload->lanes[i].next = wn_bench_fans_out(options) ? 0 : i;

    workload->properties[SIDE].name = WN_LITERAL("side");
    workload->properties[REGION].name = WN_LITERAL("region");
    workload->properties[PRICE].name = WN_LITERAL("price");
    workload->properties[PRICE].is_int = options->broker.scheme == WN_SCHEME_AMQP;
    workload->properties[RUN] = (wn_client_property){.name = WN_LITERAL("run"), .value = wn_bytes_of(run_id)};
    workload->message.properties = workload->properties;
    workload->message.property_count = PROPERTY_COUNT;
    return workload;
}

void wn_workload_free(wn_workload *workload)
{
    free(workload->prose);
    free(workload->sides);
    free(workload->keys);
    free(workload->lanes);
    free(workload->delivered);
    wn_buffer_free(&workload->selector);
    free(workload);
}

/* Messages take the sides in turn. By way of a large prime, they do not reach consumers in the order in which
 * those were made, which would suit a broker's cache. */
static size_t side_of(const wn_workload *workload, size_t consumer)
{
    return selects_a_side(workload->options)
               ? (size_t)(consumer * UINT64_C(2654435761) % workload->side_count)
               : consumer;
}

const char *wn_workload_selector(wn_workload *workload, size_t consumer)
{
    const wn_bench_options *options = workload->options;
    if (!selects_a_side(options))
        return options->selector;
    workload->selector.len = 0;
    wn_buffer_printf(&workload->selector, "side = '%s'", workload->sides[side_of(workload, consumer)].text);
    if (options->selector)
        wn_buffer_printf(&workload->selector, " AND (%s)", options->selector);
    return (const char *)workload->selector.data;
}

const wn_client_message *wn_workload_message(wn_workload *workload, uint64_t sequence)
{
    uint64_t choice = scramble(sequence);
    workload->properties[SIDE].value =
        label_bytes(&workload->sides[(uint32_t)sequence % workload->side_count]);
    workload->properties[REGION].value = label_bytes(&workload->regions[choice % WN_COUNT(regions)]);
    int32_t price = (int32_t)((choice >> 8) % PRICES);
    if (workload->properties[PRICE].is_int)
        workload->properties[PRICE].integer = price;
    else
        workload->properties[PRICE].value = label_bytes(&workload->prices[price]);
    if (workload->keys)
        workload->message.key = label_bytes(&workload->keys[(uint32_t)sequence % workload->lane_count]);
    workload->message.body =
        (wn_bytes){workload->prose + (choice >> 24) % BODY_STARTS, workload->options->size};
    return &workload->message;
}

static bool same_property(const wn_client_property *a, const wn_client_property *b)
{
    return wn_bytes_equal(a->name, b->name) && wn_bytes_equal(a->value, b->value) && a->is_int == b->is_int &&
           a->is_encoded == b->is_encoded && a->integer == b->integer;
}

/* Properties are a map, so they may come back in any order; `likely` is where to look first. */
static bool has_property(const wn_client_message *message, const wn_client_property *wanted, size_t likely)
{
    if (likely < message->property_count && same_property(&message->properties[likely], wanted))
        return true;
    for (size_t i = 0; i < message->property_count; i++)
        if (same_property(&message->properties[i], wanted))
            return true;
    return false;
}

static bool is_delivered(const wn_workload *workload, uint64_t sequence)
{
    return workload->delivered[sequence / 64] >> sequence % 64 & 1;
}

/* Each of these completes "consumer C received message N ...", or gives NULL if nothing is wrong. */
static const char *fault_in_content(wn_workload *workload, const wn_client_message *message)
{
    if (message->sequence >= most_messages(workload->options) ||
        !has_property(message, &workload->properties[RUN], RUN))
        return foreign;
    const wn_client_message *sent = wn_workload_message(workload, message->sequence);
    if (message->property_count != PROPERTY_COUNT)
        return "with changed properties";
    for (size_t i = 0; i < RUN; i++)
        if (!has_property(message, &sent->properties[i], i))
            return "with changed properties";
    if (!wn_bytes_equal(message->key, sent->key))
        return "with a changed key";
    return wn_bytes_equal(message->body, sent->body) ? NULL : "with a changed body";
}

static const char *fault_in_own_lane(lane *own, uint32_t sequence, uint64_t step)
{
    if (sequence != own->next)
        return sequence < own->next ? "which had been delivered already" : "out of order";
    own->next += step;
    return NULL;
}

static const char *fault_in_routing(wn_workload *workload, size_t consumer, uint32_t sequence)
{
    if (selects_a_side(workload->options) && sequence % workload->side_count != consumer)
        return "which its selector does not match";
    if (wn_bench_fans_out(workload->options) || workload->options->one_in > 1)
        return fault_in_own_lane(&workload->lanes[consumer], sequence, workload->options->one_in);
    if (is_delivered(workload, sequence))
        return "which had been delivered already";
    if (workload->lane_count == 0)
        return NULL;
    lane *own = &workload->lanes[sequence % workload->lane_count];
    if (sequence != own->next)
        return "out of order";
    if (sequence >= workload->lane_count && own->consumer != consumer)
        return workload->keys ? "whose key belongs to another consumer" : "while another consumer was active";
    *own = (lane){(uint64_t)sequence + workload->lane_count, consumer};
    return NULL;
}

wn_status wn_workload_check(wn_workload *workload, size_t consumer, const wn_client_message *message,
                            wn_error *error)
{
    if (message->sequence == WN_NO_SEQUENCE)
        return wn_fail(error, WN_INVALID, "consumer %zu received a message %s", consumer, foreign);
    const char *fault = fault_in_content(workload, message);
    if (!fault)
        fault = fault_in_routing(workload, side_of(workload, consumer), (uint32_t)message->sequence);
    if (fault)
        return wn_fail(error, WN_INVALID, "consumer %zu received message %" PRIu64 " %s", consumer,
                       message->sequence, fault);
    workload->delivered[message->sequence / 64] |= UINT64_C(1) << message->sequence % 64;
    return WN_OK;
}

uint64_t wn_workload_first_missing(const wn_workload *workload)
{
    uint64_t sequence = 0;
    while (sequence < most_messages(workload->options) && is_delivered(workload, sequence))
        sequence += workload->options->one_in;
    for (size_t i = 0; i < workload->lane_count && wn_bench_fans_out(workload->options); i++)
        sequence = WN_MIN(sequence, workload->lanes[i].next);
    return sequence;
}
