/* admin.c: what an administrator does, through the calls that the HTTP API makes. */
#include <inttypes.h>

#include "broker/stats.h"
#include "world.h"

static wn_topic_name name_of(unsigned topic)
{
    wn_topic_name name;
    wn_error error;
    REQUIRE(wn_topic_name_parse(wn_bytes_of(topic_name(topic)), &name, &error) == WN_OK, "%s", error.text);
    return name;
}

static bool is_steady(const subscription *of)
{
    bool is_agreed = true;
    for (size_t i = 0; i < of->consumer_count; i++)
        is_agreed &= of->consumers[i]->wanted.brought == of->filters[0].brought;
    return is_agreed && is_pulsars(of) && of->filter_count == 1 && of->filters[0].exists;
}

void admin_change_selector(world *self, subscription *of, const selector *assigned)
{
    if (!world_settle(self) || !is_steady(of))
        return;
    wn_topic_name topic = name_of(of->topic);
    wn_property property = {WN_LITERAL(WN_SELECTOR_PROPERTY), wn_bytes_of(selector_text(assigned))};
    wn_error error;
    model_assign(self->all, of, assigned);
    REQUIRE(wn_subscription_set_properties(self->shard, &wn_anonymous_role, &topic,
                                           wn_bytes_of(subscription_name(of)), (wn_properties){&property, 1},
                                           &error) == WN_OK,
            "%s", error.text);
    if (world_settle(self))
        model_learn_assigned(of);
}

void admin_delete(world *self, subscription *of)
{
    if (!world_settle(self) || !is_steady(of) || of->consumer_count > 0)
        return;
    wn_topic_name topic = name_of(of->topic);
    wn_error error;
    model_delete(self->all, of);
    REQUIRE(wn_subscription_delete(self->shard, &wn_anonymous_role, &topic,
                                   wn_bytes_of(subscription_name(of)), false, &error) == WN_OK,
            "%s", error.text);
    if (world_settle(self))
        model_learn_deleted(self->all, of);
}

typedef struct {
    world *in;
    unsigned topic;
    wn_subject subject;
    bool is_found[KINDS_OF_SUBSCRIPTION];
} audit;

static void audit_subscription(void *context, const char *name)
{
    audit *self = context;
    const subscription *of = model_find(self->in->all, self->topic, wn_bytes_of(name));
    REQUIRE(of, "nobody made the subscription '%s'", name);
    self->is_found[of->is] = true;
    self->subject.subscription = wn_bytes_of(name);
    wn_subscription_stats stats;
    wn_error error;
    REQUIRE(wn_subscription_get_stats(&self->subject, &stats, NULL, &error) == WN_OK, "%s", error.text);
    if (stats.brought_selector.len > 0 && !stats.is_unindexed)
        count(INDEXED);
    if (stats.unjudged == 0)
        model_check_backlog(self->in->all, of, stats.backlog);
}

void admin_audit(world *self)
{
    if (!world_settle(self))
        return;
    for (unsigned topic = 0; topic < TOPICS; topic++) {
        wn_topic_name name = name_of(topic);
        audit found = {.in = self,
                       .topic = topic,
                       .subject = {.shard = self->shard, .role = &wn_anonymous_role, .topic = &name}};
        wn_topic_stats stats = {0};
        wn_error error;
        wn_status status = wn_topic_get_stats(&found.subject, &stats, NULL, &error);
        if (status == WN_OK)
            status = wn_subscriptions_list(self->shard, &wn_anonymous_role, &name, audit_subscription, &found,
                                           &error);
        REQUIRE(status == WN_OK || status == WN_NOT_FOUND, "%s", error.text);
        REQUIRE(!self->is_plain || stats.parsed == 0,
                "%" PRIu64 " messages were decoded, with no selector and no plugin", stats.parsed);
        if (stats.column_bytes > 0)
            count(COLUMNS);
        for (kind is = 0; is < KINDS_OF_SUBSCRIPTION; is++)
            model_check_existence(&self->all->subscriptions[topic][is], found.is_found[is]);
    }
}
