#include "broker/absences.h"

#include "selector/program.h"

enum { NAMES_MAX = 1024, LONGEST_NAME = 256 };

/* With more unseen names than this, going through the message's own is quicker. */
enum { FEW_NAMES = 8 };

typedef struct {
    UT_hash_handle hh;
    wn_link unseen;
    size_t uses;
    uint64_t met_before; /* The messages that were met before it came. */
    bool is_missed_in_a_block;
    uint8_t text[];
} used_name;

typedef struct wn_absences {
    used_name *names;
    wn_link headers, properties; /* The unseen. */
    size_t property_count, memory;
    uint64_t met, last_decode;
} wn_absences;

static wn_bytes text_of(const used_name *name)
{
    return (wn_bytes){name->text, name->hh.keylen};
}

static used_name *find(const wn_topic *topic, wn_bytes text)
{
    used_name *found = NULL;
    if (topic->absences)
        WN_TABLE_FIND(topic->absences->names, topic->shard->seed, text, found);
    return found;
}

/* The first name in the selector after `node`, or with NULL the first of all. */
static const wn_node *next_name(const wn_selector *selector, const wn_node *node)
{
    if (!selector)
        return NULL;
    const wn_node *end = wn_node_next(selector->nodes);
    for (node = node ? node + 1 : selector->nodes; node < end; node++)
        if (node->kind == WN_NODE_NAME && node->len <= LONGEST_NAME)
            return node;
    return NULL;
}

static void add_name(wn_topic *topic, wn_bytes text)
{
    if (!topic->absences) {
        topic->absences = wn_calloc(1, sizeof(wn_absences));
        wn_list_init(&topic->absences->headers);
        wn_list_init(&topic->absences->properties);
    }
    wn_absences *all = topic->absences;
    if (HASH_COUNT(all->names) == NAMES_MAX)
        return;
    used_name *name = wn_calloc(1, sizeof *name + text.len);
    wn_put_bytes(name->text, text);
    name->uses = 1;
    name->met_before = all->met;
    WN_TABLE_ADD(all->names, topic->shard->seed, ((wn_bytes){name->text, text.len}), name);
    wn_list_append(wn_is_header_name(text) ? &all->headers : &all->properties, &name->unseen);
    all->property_count += !wn_is_header_name(text);
    all->memory += sizeof *name + text.len;
    topic->has_unseen_names = true;
}

/* Accepts NULL. */
static void stop_looking_for(wn_topic *topic, used_name *name)
{
    wn_absences *all = topic->absences;
    if (!all || !name || !wn_link_is_listed(&name->unseen))
        return;
    wn_link_remove(&name->unseen);
    all->property_count -= !wn_is_header_name(text_of(name));
    topic->has_unseen_names = all->property_count > 0 || !wn_list_is_empty(&all->headers);
}

void wn_absences_add(wn_topic *topic, const wn_selector *selector)
{
    for (const wn_node *node = NULL; (node = next_name(selector, node));) {
        used_name *name = find(topic, wn_node_text(node));
        if (name)
            name->uses++;
        else
            add_name(topic, wn_node_text(node));
    }
}

/* A selector that came while the table was full may take away a use that it never added. That name is then
 * only followed no longer. */
void wn_absences_remove(wn_topic *topic, const wn_selector *selector)
{
    for (const wn_node *node = NULL; topic->absences && (node = next_name(selector, node));) {
        used_name *name = find(topic, wn_node_text(node));
        if (!name || --name->uses > 0)
            continue;
        wn_absences *all = topic->absences;
        stop_looking_for(topic, name);
        all->memory -= sizeof *name + node->len;
        WN_TABLE_REMOVE(all->names, name);
        free(name);
        if (!all->names) {
            free(all);
            topic->absences = NULL;
        }
    }
}

static void look_for_each(wn_topic *topic, wn_link *unseen, wn_message *message)
{
    WN_LIST_EACH (link, unseen) {
        used_name *name = WN_CONTAINER(link, used_name, unseen);
        if (wn_message_lookup(message, text_of(name)).type != WN_ABSENT)
            stop_looking_for(topic, name);
    }
}

void wn_absences_meet_message(wn_topic *topic, wn_message *message)
{
    wn_absences *all = topic->absences;
    if (message->is_decoded && message->decodes == all->last_decode)
        return;
    look_for_each(topic, &all->headers, message);
    if (all->property_count <= FEW_NAMES) {
        look_for_each(topic, &all->properties, message);
    } else {
        wn_bytes text;
        for (size_t i = 0; wn_message_name_at(message, i, &text, NULL); i++)
            stop_looking_for(topic, find(topic, text));
    }
    all->met++;
    all->last_decode = message->decodes;
}

void wn_absences_meet_block(wn_topic *topic, const wn_query *query, const wn_block *summary)
{
    for (size_t i = 0; topic->has_unseen_names && summary && i < query->name_count; i++) {
        used_name *name = find(topic, query->names[i]);
        const wn_column_summary *column = wn_block_column(summary, query->names[i]);
        if (column && (wn_column_code_count(column) > WN_FIRST_CODE || column->has_unkept))
            stop_looking_for(topic, name);
        else if (name && wn_block_knows(summary, query->names[i]))
            name->is_missed_in_a_block = true;
    }
}

static void add_if_missing(const wn_absences *all, const used_name *name, wn_missing *missing)
{
    if (!name || !wn_link_is_listed(&name->unseen) || missing->count == WN_COUNT(missing->names) ||
        (all->met == name->met_before && !name->is_missed_in_a_block))
        return;
    for (size_t i = 0; i < missing->count; i++)
        if (wn_bytes_equal(missing->names[i], text_of(name)))
            return;
    missing->names[missing->count++] = text_of(name);
}

void wn_absences_list(const wn_topic *topic, wn_missing *missing)
{
    if (!topic->has_unseen_names)
        return;
    for (const used_name *name = topic->absences->names; name; name = name->hh.next)
        add_if_missing(topic->absences, name, missing);
    topic->shard->budget -= HASH_COUNT(topic->absences->names) / 8;
}

void wn_absences_list_of(const wn_topic *topic, const wn_selector *selector, wn_missing *missing)
{
    for (const wn_node *node = NULL; topic->has_unseen_names && (node = next_name(selector, node));) {
        add_if_missing(topic->absences, find(topic, wn_node_text(node)), missing);
        topic->shard->budget--;
    }
}

void wn_absences_strike_seen(const wn_topic *topic, wn_missing *missing)
{
    size_t kept = 0;
    for (size_t i = 0; i < missing->count; i++) {
        const used_name *name = find(topic, missing->names[i]);
        if (!name || wn_link_is_listed(&name->unseen))
            missing->names[kept++] = missing->names[i];
    }
    missing->count = kept;
}

size_t wn_absences_memory(const wn_topic *topic)
{
    const wn_absences *all = topic->absences;
    return all ? sizeof *all + all->memory + HASH_OVERHEAD(hh, all->names) : 0;
}
