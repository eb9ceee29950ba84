#include "broker/host.h"

#include "broker/overlay.h"
#include "broker/screening.h"
#include "message/body.h"

static uint32_t redeliveries_of(const wn_entry *entry)
{
    return entry ? wn_redeliveries_of(entry->in->subscription, entry->offset) : 0;
}

static wn_message *view_of(const wn_entry *entry)
{
    return wn_cursor_view(entry->in->cursor, entry->offset, redeliveries_of(entry));
}

static void lend(wn_shard *shard, void *memory)
{
    shard->lent = wn_grow(shard->lent, &shard->lent_capacity, shard->lent_count + 1, sizeof memory);
    shard->lent[shard->lent_count++] = memory;
}

void wn_host_end_hook(wn_shard *shard)
{
    while (shard->lent_count > 0)
        free(shard->lent[--shard->lent_count]);
}

static bool lies_within(wn_bytes part, wn_bytes whole)
{
    return (uintptr_t)part.data - (uintptr_t)whole.data < whole.len;
}

/* Text that the view had to spell out would not outlast its next answer, and a plugin may keep it. */
static wn_bytes keep(const wn_entry *entry, const wn_message *message, wn_bytes text)
{
    if (!entry->in->subscription->overlay || text.len == 0 || lies_within(text, message->metadata) ||
        lies_within(text, message->envelope->bytes))
        return text;
    char *copy = wn_bytes_dup(text);
    lend(entry->in->cursor->topic->shard, copy);
    return (wn_bytes){(const uint8_t *)copy, text.len};
}

static wn_bytes key_of(const wn_entry *entry)
{
    if (!entry)
        return (wn_bytes){0};
    wn_message *message = wn_cursor_view(entry->in->cursor, entry->offset, 0);
    return keep(entry, message, wn_message_ordering_key(message));
}

static wn_bytes payload_of(const wn_entry *entry)
{
    if (!entry)
        return (wn_bytes){0};
    wn_shard *shard = entry->in->cursor->topic->shard;
    wn_buffer room = {0};
    wn_bytes body =
        wn_message_body(view_of(entry), shard->inflater, shard->settings->limits_batch_size, &room);
    if (room.data)
        lend(shard, room.data);
    return body;
}

static wn_value property_of(const wn_entry *entry, const char *name)
{
    if (!entry)
        return (wn_value){0};
    wn_message *message = view_of(entry);
    uint64_t decodes = message->decodes;
    wn_value value = wn_message_lookup(message, wn_bytes_of(name));
    entry->in->cursor->topic->parsed += message->decodes - decodes;
    if (value.type == WN_UNTYPED)
        value.type = WN_STRING;
    if (value.type == WN_OPAQUE)
        return (wn_value){0};
    value.text = keep(entry, message, value.text);
    return value;
}

static const char *metadata_of(const wn_consumer *consumer, const char *name)
{
    const wn_subscriber *subscriber = wn_subscriber_of(consumer);
    if (strcmp(name, WN_SELECTOR_PROPERTY) == 0)
        return subscriber->stated ? (const char *)wn_selector_text(subscriber->stated).data : NULL;
    const char *found = NULL;
    for (const char *each = subscriber->texts; *each;) {
        const char *value = each + strlen(each) + 1;
        if (strcmp(each, name) == 0)
            found = value;
        each = value + strlen(value) + 1;
    }
    return found;
}

void wn_metadata_add(wn_buffer *metadata, wn_bytes name, wn_bytes text)
{
    bool has_nul =
        (name.len > 0 && memchr(name.data, 0, name.len)) || (text.len > 0 && memchr(text.data, 0, text.len));
    if (name.len == 0 || has_nul || wn_bytes_is(name, WN_SELECTOR_PROPERTY))
        return;
    wn_write_bytes(metadata, name);
    wn_write_u8(metadata, 0);
    wn_write_bytes(metadata, text);
    wn_write_u8(metadata, 0);
}

static size_t default_choice(wn_dispatcher *dispatcher, const wn_entry *entry,
                             const wn_consumer *const *candidates, size_t n)
{
    wn_dispatcher *usual = wn_overlay_of(dispatcher)->subscription->dispatcher;
    if (n == 0 || !usual || usual->type != dispatcher->type || (!entry && usual->type == WN_KEY_SHARED))
        return n;
    return usual->ops->choose_consumer(usual, entry, candidates, n);
}

static void reconsider(wn_dispatcher *dispatcher, uint32_t after_ms)
{
    wn_plan_reconsidering(wn_overlay_of(dispatcher), after_ms);
}

static const wn_selector *compiled_of(const wn_selector *selector)
{
    return ((const wn_lent_selector *)(const void *)selector)->compiled;
}

static int selector_matches(const wn_selector *selector, const wn_entry *entry)
{
    if (!selector || !entry)
        return 0;
    view_of(entry);
    return wn_cursor_passes(entry->in->cursor, compiled_of(selector));
}

static int selector_evaluate(const wn_selector *selector, wn_lookup lookup, void *context)
{
    return selector && (!compiled_of(selector) ||
                        wn_selector_evaluate(compiled_of(selector), lookup, context) == WN_TRUE);
}

static void **consumer_state(wn_dispatcher *dispatcher, const wn_consumer *consumer)
{
    return &wn_extras_of(wn_subscriber_of(consumer))
                ->plugin_states[wn_overlay_of(dispatcher)->instance->slot];
}

static const wn_key_range *key_ranges_of(const wn_consumer *consumer, size_t *n)
{
    const wn_subscriber *subscriber = wn_subscriber_of(consumer);
    *n = subscriber->extras->key_range_count;
    return subscriber->extras->key_ranges;
}

static wn_bytes subscription_property(const wn_dispatcher *dispatcher, const char *name)
{
    const wn_subscription *subscription = wn_overlay_of(dispatcher)->subscription;
    return wn_properties_get(subscription->properties.count > 0 ? subscription->properties
                                                                : subscription->topic->shard->offered,
                             name);
}

static uint64_t offset_of(const wn_entry *entry)
{
    return entry ? entry->offset : 0;
}

static int64_t schema_version_of(const wn_entry *entry)
{
    return entry ? wn_envelope_schema_version(&entry->in->cursor->envelope) : -1;
}

static int is_readable(const wn_entry *entry)
{
    return entry && wn_cursor_open(entry->in->cursor);
}

const wn_host wn_broker_host = {.key = key_of,
                                .payload = payload_of,
                                .property = property_of,
                                .metadata = metadata_of,
                                .default_choice = default_choice,
                                .reconsider = reconsider,
                                .selector_compile = wn_lend_selector,
                                .selector_matches = selector_matches,
                                .selector_free = wn_free_lent_selector,
                                .setting = wn_plugin_setting,
                                .log = wn_plugin_log,
                                .counter = wn_plugin_counter,
                                .consumer_state = consumer_state,
                                .key_ranges = key_ranges_of,
                                .subscription_property = subscription_property,
                                .offset = offset_of,
                                .redeliveries = redeliveries_of,
                                .schema_version = schema_version_of,
                                .readable = is_readable,
                                .selector_evaluate = selector_evaluate,
                                .setting_name = wn_plugin_setting_name};
