/* api.h: requests to the broker's own HTTP API, which src/http/openapi.json describes. */
#ifndef WN_CLI_API_H
#define WN_CLI_API_H

#include "cli/remote.h"

#define WN_API_STATUSES WN_REMOTE_STATUSES "; 5 if something that it names is not there"

/* `query` is pairs of a name and a value, and then a NULL name. A pair whose value is NULL is left out. Each
 * of these returns 0, or an exit status once it has said what failed. */
int wn_api_get(wn_remote *remote, const char *route, const char *const *query, json_t **answer);

/* A body of NULL is one that Jansson would not make, for text that is not UTF-8. */
int wn_api_post_take(wn_remote *remote, const char *route, json_t *body, json_t **answer);

typedef struct {
    uint64_t limit;                            /* Of items. */
    int (*take)(void *context, json_t *items); /* Anything but 0 ends the listing, as its result. */
    void *context;
    uint64_t count; /* This and the next are the outcome. */
    bool has_more;
} wn_listing;

int wn_api_list(wn_remote *remote, const char *route, const char *const *query, wn_listing *listing);

/* Gathers up to `limit` items in one array, and says on standard error if there are more. */
int wn_api_gather(wn_remote *remote, const char *route, const char *const *query, uint64_t limit,
                  json_t **items);

#endif
