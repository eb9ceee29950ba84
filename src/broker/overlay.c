#include "broker/overlay.h"

/* Returns the time, for end_hook(). */
static uint64_t begin_hook(wn_overlay *overlay)
{
    wn_env *env = overlay->instance->shard->env;
    uint64_t now_ns = env->monotonic_ns(env);
    overlay->view.now_ms = now_ns / 1000000;
    return now_ns;
}

/* A slow hook uses up its subscription's slice, so that it does not hold up the others. */
static void end_hook(wn_overlay *overlay, uint64_t begun_ns)
{
    wn_shard *shard = overlay->instance->shard;
    uint64_t spent_ns = shard->env->monotonic_ns(shard->env) - begun_ns;
    WN_COUNT_FOR_PLUGIN(overlay, calls, 1);
    WN_COUNT_FOR_PLUGIN(overlay, time_ns, spent_ns);
    shard->budget -= (int64_t)(spent_ns / WN_NS_PER_UNIT_OF_WORK);
    if (shard->lent_count > 0)
        wn_host_end_hook(shard);
}

static uint32_t whom_it_serves(const wn_subscription *subscription)
{
    if (subscription->is_reader)
        return WN_SERVES_READER;
    if (subscription->standing == WN_JMS_SUBSCRIBER)
        return WN_SERVES_JMS_TOPIC;
    return wn_is_queue(subscription) ? WN_SERVES_JMS_QUEUE : WN_SERVES_SUBSCRIPTION;
}

static wn_dispatcher blank_dispatcher(wn_plugin *plugin, const wn_subscription *subscription, uint32_t type)
{
    const wn_topic *topic = subscription->topic;
    return (wn_dispatcher){.plugin = plugin,
                           .topic = topic->name,
                           .subscription = subscription->name,
                           .type = type,
                           .persistent = topic->stream != NULL,
                           .partition = topic->partition,
                           .serves = whom_it_serves(subscription)};
}

wn_status wn_overlay_new(wn_instance *instance, wn_subscription *subscription, uint32_t type,
                         wn_overlay **made, wn_error *error)
{
    *made = NULL;
    if (!instance)
        return WN_OK;
    wn_overlay *overlay = wn_malloc(sizeof *overlay);
    *overlay = (wn_overlay){.view = blank_dispatcher(&instance->view, subscription, type),
                            .instance = instance,
                            .subscription = subscription,
                            .reconsider_ms = WN_NEVER};
    uint64_t begun_ns = begin_hook(overlay);
    const char *reason = instance->factory.create(&overlay->view);
    end_hook(overlay, begun_ns);
    if (!reason && overlay->view.ops && overlay->view.ops->size < sizeof(size_t))
        reason = "the `size` of its ops is not set";
    if (reason || !overlay->view.ops) {
        free(overlay);
        return reason ? wn_fail(error, WN_INVALID, "the dispatcher factory '%s' failed: %s",
                                instance->factory.name, reason)
                      : WN_OK;
    }
    wn_copy_table(&overlay->ops, sizeof overlay->ops, overlay->view.ops);
    *made = overlay;
    return WN_OK;
}

void wn_overlay_free(wn_overlay *overlay)
{
    if (overlay && overlay->ops.destroy) {
        uint64_t begun_ns = begin_hook(overlay);
        overlay->ops.destroy(&overlay->view);
        end_hook(overlay, begun_ns);
    }
    free(overlay);
}

/* A batch goes whole only if one choice can stand for all of it, and only if no client can have had part of
 * it before: after a cumulative acknowledgement of a single, it would drop the whole. A reader is told in
 * advance which form its last message will take. */
void wn_overlay_install(wn_subscription *subscription, wn_overlay *overlay)
{
    const wn_topic *topic = subscription->topic;
    subscription->overlay = overlay;
    subscription->plugin_filters = overlay && overlay->ops.filter_entries_for_consumer;
    subscription->plugin_chooses = overlay && overlay->ops.choose_consumer;
    subscription->split_below = WN_MIN(subscription->split_below, topic->next_offset);
    if (!overlay)
        return;
    if ((subscription->plugin_chooses && overlay->view.type == WN_SHARED) ||
        (subscription->plugin_filters && subscription->is_reader))
        subscription->split_below = WN_NO_OFFSET;
    else if (subscription->plugin_filters && !wn_is_shared_type(overlay->view.type))
        subscription->split_below = WN_MAX(subscription->split_below, topic->recovered_end);
}

wn_status wn_overlay_add(wn_overlay *overlay, wn_subscriber *subscriber, wn_error *error)
{
    wn_subscriber_extras *extras = wn_extras_if_any(subscriber);
    if (extras)
        extras->plugin_states[overlay->instance->slot] = NULL;
    if (!overlay->ops.consumer_added)
        return WN_OK;
    uint64_t begun_ns = begin_hook(overlay);
    const char *reason = overlay->ops.consumer_added(&overlay->view, &subscriber->view);
    end_hook(overlay, begun_ns);
    if (reason)
        return wn_fail(error, WN_INVALID, "the dispatcher '%s' refused the consumer: %s",
                       overlay->instance->factory.name, reason);
    return WN_OK;
}

void wn_overlay_remove(wn_overlay *overlay, wn_subscriber *subscriber)
{
    if (!overlay->ops.consumer_removed)
        return;
    uint64_t begun_ns = begin_hook(overlay);
    overlay->ops.consumer_removed(&overlay->view, &subscriber->view);
    end_hook(overlay, begun_ns);
}

uint32_t wn_overlay_filter(wn_overlay *overlay, const wn_subscriber *subscriber,
                           const wn_entry *const *entries, size_t count, wn_verdict *verdicts)
{
    memset(verdicts, WN_LEAVE, count);
    uint64_t begun_ns = begin_hook(overlay);
    uint32_t wait_ms =
        overlay->ops.filter_entries_for_consumer(&overlay->view, &subscriber->view, entries, count, verdicts);
    end_hook(overlay, begun_ns);
    return wait_ms;
}

/* Out of line, so that plain messaging does not pay for its registers. */
__attribute__((noinline)) static size_t ask_plugin(wn_overlay *overlay, const wn_entry *entry,
                                                   wn_candidates candidates)
{
    uint64_t begun_ns = begin_hook(overlay);
    size_t index =
        overlay->ops.choose_consumer(&overlay->view, entry, candidates.consumers, candidates.count);
    end_hook(overlay, begun_ns);
    WN_COUNT_FOR_PLUGIN(overlay, choices, 1);
    WN_COUNT_FOR_PLUGIN(overlay, chose_nobody, index == candidates.count);
    WN_COUNT_FOR_PLUGIN(overlay, bad_choices, index > candidates.count);
    return index;
}

wn_subscriber *wn_dispatcher_choose(wn_subscription *subscription, wn_cursor *entry, uint64_t offset,
                                    wn_candidates candidates)
{
    if (candidates.count == 0)
        return NULL;
    wn_showing showing = {entry, subscription};
    const wn_entry *asked = entry ? &(wn_entry){&showing, offset} : NULL;
    wn_dispatcher *usual = subscription->dispatcher;
    size_t index = subscription->plugin_chooses
                       ? ask_plugin(subscription->overlay, asked, candidates)
                       : usual->ops->choose_consumer(usual, asked, candidates.consumers, candidates.count);
    return index < candidates.count ? wn_subscriber_of(candidates.consumers[index]) : NULL;
}

static void free_default(wn_dispatcher *dispatcher)
{
    if (dispatcher && dispatcher->ops->destroy)
        dispatcher->ops->destroy(dispatcher);
    free(dispatcher);
}

static void remove_from_default(wn_dispatcher *dispatcher, const wn_subscriber *subscriber)
{
    if (dispatcher->ops->consumer_removed)
        dispatcher->ops->consumer_removed(dispatcher, &subscriber->view);
}

void wn_dispatchers_remove(wn_subscription *subscription, wn_subscriber *subscriber)
{
    if (subscription->overlay)
        wn_overlay_remove(subscription->overlay, subscriber);
    remove_from_default(subscription->dispatcher, subscriber);
}

void wn_dispatchers_free(wn_subscription *subscription)
{
    wn_overlay_free(subscription->overlay);
    wn_overlay_install(subscription, NULL);
    free_default(subscription->dispatcher);
    subscription->dispatcher = NULL;
}

static wn_status add_to_both(wn_dispatcher *usual, wn_overlay *overlay, wn_subscriber *subscriber,
                             wn_error *error)
{
    const char *reason =
        usual->ops->consumer_added ? usual->ops->consumer_added(usual, &subscriber->view) : NULL;
    if (reason)
        return wn_fail(error, WN_EXISTS, "%s", reason);
    wn_status status = overlay ? wn_overlay_add(overlay, subscriber, error) : WN_OK;
    if (status != WN_OK)
        remove_from_default(usual, subscriber);
    return status;
}

/* The old ones go only once the new ones have accepted the consumer. */
static wn_status replace_both(wn_subscription *subscription, uint32_t type, wn_subscriber *subscriber,
                              wn_error *error)
{
    wn_shard *shard = subscription->topic->shard;
    wn_dispatcher *usual = wn_malloc(sizeof *usual);
    *usual = blank_dispatcher(&shard->plugin, subscription, type);
    const char *reason = shard->factory->create(usual);
    if (reason) {
        free(usual);
        return wn_fail(error, WN_INVALID, "the dispatcher factory '%s' failed: %s", shard->factory->name,
                       reason);
    }
    wn_overlay *overlay = NULL;
    wn_status status = wn_overlay_new(wn_instance_for(shard->instances, shard->instance_count, subscription),
                                      subscription, type, &overlay, error);
    if (status == WN_OK)
        status = add_to_both(usual, overlay, subscriber, error);
    if (status != WN_OK) {
        wn_overlay_free(overlay);
        free_default(usual);
        return status;
    }
    wn_dispatchers_free(subscription);
    subscription->dispatcher = usual;
    wn_overlay_install(subscription, overlay);
    return WN_OK;
}

wn_status wn_dispatchers_add(wn_subscription *subscription, uint32_t type, wn_subscriber *subscriber,
                             wn_properties offered, wn_error *error)
{
    wn_shard *shard = subscription->topic->shard;
    shard->offered = offered;
    wn_status status = subscription->dispatcher && subscription->dispatcher->type == type
                           ? add_to_both(subscription->dispatcher, subscription->overlay, subscriber, error)
                           : replace_both(subscription, type, subscriber, error);
    shard->offered = (wn_properties){0};
    return status;
}
