#include "cli/api.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "client/http_client.h"

enum { PAGE_MAX = 1000 };

static void add_parameter(wn_buffer *target, const char *name, wn_bytes value)
{
    wn_buffer_printf(target, "%c%s=", wn_text_find(wn_buffer_bytes(target), '?') < target->len ? '&' : '?',
                     name);
    wn_http_write_encoded(target, value);
}

static wn_buffer target_of(const char *route, const char *const *query)
{
    wn_buffer target = {0};
    wn_buffer_printf(&target, "/api/v1/%s", route);
    for (; query && query[0]; query += 2)
        if (query[1])
            add_parameter(&target, query[0], wn_bytes_of(query[1]));
    return target;
}

static int ask_take(wn_remote *remote, wn_buffer target, const json_t *body, json_t **answer)
{
    wn_error error;
    wn_status status = wn_remote_ask(remote, &target, body, answer, &error);
    wn_buffer_free(&target);
    return status == WN_OK ? 0 : wn_remote_complain(&error);
}

int wn_api_get(wn_remote *remote, const char *route, const char *const *query, json_t **answer)
{
    return ask_take(remote, target_of(route, query), NULL, answer);
}

int wn_api_post_take(wn_remote *remote, const char *route, json_t *body, json_t **answer)
{
    if (!body)
        return wn_complain(WN_EXIT_USAGE, "an argument is not UTF-8");
    int status = ask_take(remote, target_of(route, NULL), body, answer);
    json_decref(body);
    return status;
}

int wn_api_list(wn_remote *remote, const char *route, const char *const *query, wn_listing *listing)
{
    json_t *page = NULL;
    int status = 0;
    listing->count = 0;
    do {
        wn_buffer target = target_of(route, query);
        add_parameter(&target, "limit", WN_LITERAL(""));
        wn_buffer_printf(&target, "%" PRIu64, WN_MIN(listing->limit - listing->count, PAGE_MAX));
        if (page)
            add_parameter(&target, "after", wn_json_field(page, "next"));
        json_decref(page);
        page = NULL;
        status = ask_take(remote, target, NULL, &page);
        listing->count += json_array_size(json_object_get(page, "items"));
        listing->has_more = json_object_get(page, "next") != NULL;
        if (status == 0)
            status = listing->take(listing->context, json_object_get(page, "items"));
    } while (status == 0 && listing->has_more && listing->count < listing->limit);
    json_decref(page);
    return status;
}

static int append(void *all, json_t *items)
{
    json_array_extend(all, items);
    return 0;
}

int wn_api_gather(wn_remote *remote, const char *route, const char *const *query, uint64_t limit,
                  json_t **items)
{
    *items = json_array();
    wn_listing listing = {.limit = limit, .take = append, .context = *items};
    int status = wn_api_list(remote, route, query, &listing);
    if (status == 0 && listing.has_more)
        (void)wn_complain(0, "the list of %s stops after %" PRIu64, route, listing.count);
    return status;
}
