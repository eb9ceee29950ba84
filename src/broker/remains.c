/* remains.c: says what a damaged record seems to have been, and what follows from its loss. */
#include "broker/inspection_state.h"

typedef struct {
    wn_subject subject;
    const char *what, *effect;
} description;

#define COMES_BACK "It comes back, unless its name was used again."
#define EXPIRY "Those messages may be delivered after all."
#define TRAITS "Those messages lose their priority or expiry."
#define COUNTS "Those messages may be tried more often, or sooner."

static const description descriptions[] = {
    [WN_RECORD_NAMESPACE] = {WN_OF_NAME, "the making or the policies", "Make it and set them again."},
    [WN_RECORD_PARTITIONS] = {WN_OF_NAME, "the number of partitions",
                              "The partitions stay, as topics of their own."},
    [WN_RECORD_SCHEMA] = {WN_OF_NAME, "a schema", "Its later schemas each move down a version."},
    [WN_RECORD_FAMILY_DELETED] = {WN_OF_NAME, "the deletion", "Its partitions and schemas come back."},
    [WN_RECORD_TOPIC] = {WN_OF_SHARD, "the name of a topic", "Its messages are kept."},
    [WN_RECORD_TOPIC_DELETED] = {WN_OF_TOPIC, "the deletion", COMES_BACK},
    [WN_RECORD_EPOCH] = {WN_OF_TOPIC, "the producer epoch", "A fenced producer may attach again."},
    [WN_RECORD_DROP] = {WN_OF_TOPIC, "a list of dropped messages",
                        "They are stored again, or listed as lost if their space was freed."},
    [WN_RECORD_EXPIRE] = {WN_OF_TOPIC, "an expiry of messages", EXPIRY},
    [WN_RECORD_SUBSCRIPTION] = {WN_OF_SHARD, "the name of a subscription",
                                "See that it is there: if not, make it again from the earliest message."},
    [WN_RECORD_SUBSCRIPTION_DELETED] = {WN_OF_SUBSCRIPTION, "the deletion", COMES_BACK},
    [WN_RECORD_CONFIGURE] = {WN_OF_SUBSCRIPTION, "the type, selectors and properties",
                             "It has earlier ones or none: set them again, and seek it if they select more."},
    [WN_RECORD_SEEK] = {WN_OF_SUBSCRIPTION, "a seek or the starting point",
                        "Its backlog may lack stored messages: seek it again."},
    [WN_RECORD_SIFTED] = {WN_OF_SUBSCRIPTION, "a list of misses",
                          "They stay in its backlog as unmatched, until it is sought again."},
    [WN_RECORD_ACKS] = {WN_OF_SUBSCRIPTION, "acknowledgements, the first being those",
                        "They are undone, and those messages are delivered again."},
    [WN_RECORD_SKIP_IDS] = {WN_OF_SHARD, "a skip of ids", "Nothing is lost."},
    [WN_RECORD_PASSED] =
        {WN_OF_SUBSCRIPTION, "a cumulative acknowledgement",
         "Unmatched backlog before it may be taken as acknowledged by that consumer's next."},
    [WN_RECORD_EXPIRED] = {WN_OF_TOPIC, "an expiry of messages", EXPIRY},
    [WN_RECORD_TRAITS] = {WN_OF_TOPIC, "priorities and expiry times", TRAITS},
    [WN_RECORD_FAILED] = {WN_OF_SUBSCRIPTION, "failed deliveries", COUNTS},
    [WN_RECORD_TENANT] = {WN_OF_NAME, "the making or the description", "Make it or update it again."},
    [WN_RECORD_TENANT_DELETED] = {WN_OF_NAME, "the deletion", "It comes back, empty."},
    [WN_RECORD_NAMESPACE_DELETED] = {WN_OF_NAME, "the deletion", "It comes back, with its policies."},
    [WN_RECORD_TERMINATED] = {WN_OF_TOPIC, "the termination",
                              "It takes messages until it is terminated again."},
    [WN_RECORD_COMPACTED] = {WN_OF_TOPIC, "a compaction",
                             "Compact it again, before retention drops the latest message of a key."},
    [WN_RECORD_SCHEMAS_DELETED] =
        {WN_OF_NAME, "the deletion of the schemas",
         "They come back, or later ones have lower versions than their messages name."},
    [WN_RECORD_SHARD_STATE] = {WN_OF_SHARD, "the counters of ids", "Nothing is lost."},
    [WN_RECORD_TOPIC_STATE] = {WN_OF_TOPIC, "the list of stored messages", "It is made again from the disk."},
    [WN_RECORD_SUBSCRIPTION_STATE] = {WN_OF_SUBSCRIPTION, "the backlog",
                                      "Its acknowledgements up to then are undone."},
    [WN_RECORD_SEQUENCE] = {WN_OF_TOPIC, "a producer's last sequence id",
                            "A duplicate from it may be stored."},
    [WN_RECORD_DELAY] = {WN_OF_TOPIC, "the delay of a message", "It is delivered at once."},
    [WN_RECORD_MARKS] = {WN_OF_TOPIC, "the priorities", "Its stored messages all have priority 4."},
    [WN_RECORD_EXPIRING] = {WN_OF_TOPIC, "expiry times", EXPIRY},
    [WN_RECORD_REDELIVERIES] = {WN_OF_SUBSCRIPTION, "the delivery counts", COUNTS},
    [WN_RECORD_RESTING] = {WN_OF_SUBSCRIPTION, "the time of a redelivery", COUNTS},
};

wn_subject wn_subject_of(uint8_t type)
{
    return type < WN_COUNT(descriptions) ? descriptions[type].subject : WN_OF_SHARD;
}

static void name_subject(const wn_shard *shard, uint8_t type, wn_reader *reader, wn_buffer *out)
{
    wn_subject subject = wn_subject_of(type);
    uint64_t id = subject == WN_OF_NAME ? 0 : wn_read_varint(reader);
    const wn_subscription *subscription =
        subject == WN_OF_SUBSCRIPTION ? wn_idmap_get(&shard->subscriptions_by_id, id) : NULL;
    const wn_topic *topic = subject == WN_OF_TOPIC ? wn_idmap_get(&shard->topics_by_id, id) : NULL;
    if (type == WN_RECORD_SUBSCRIPTION)
        topic = wn_idmap_get(&shard->topics_by_id, wn_read_varint(reader));
    if (subject == WN_OF_NAME || type == WN_RECORD_TOPIC || type == WN_RECORD_SUBSCRIPTION) {
        wn_bytes name = wn_read_sized(reader);
        wn_buffer_printf(out, "%s '%.*s'", subject == WN_OF_NAME ? " of" : ", which now reads",
                         WN_SHOW(name));
    }
    if (subscription)
        wn_buffer_printf(out, " of the subscription %s of %s", subscription->name, subscription->topic->name);
    else if (topic)
        wn_buffer_printf(out, " of %s", topic->name);
    else if (subject == WN_OF_TOPIC || subject == WN_OF_SUBSCRIPTION)
        wn_buffer_printf(out, " of an unknown %s", subject == WN_OF_TOPIC ? "topic" : "subscription");
}

bool wn_explain_record(const wn_shard *shard, wn_bytes record, wn_finding *finding)
{
    wn_reader reader = wn_reader_of(record);
    uint8_t type = wn_read_u8(&reader);
    if (type >= WN_COUNT(descriptions) || !descriptions[type].what)
        return false;
    const description *seems = &descriptions[type];
    wn_finding_explain(finding, "It seems to have held ");
    wn_buffer_printf(&finding->effect, "%s", seems->what);
    name_subject(shard, type, &reader, &finding->effect);
    wn_buffer_printf(&finding->effect, ". %s", seems->effect);
    return true;
}
