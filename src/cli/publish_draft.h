/* publish_draft.h: makes a message of an argument, or of one of the JSON Lines. */
#ifndef WN_CLI_PUBLISH_DRAFT_H
#define WN_CLI_PUBLISH_DRAFT_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"
#include "cli/commands.h"
#include "client/message.h"

typedef struct {
    wn_words properties; /* NAME=VALUE. They override a line's own. */
    const char *key, *key_field;
    bool has_envelopes; /* See message_json.h. Otherwise a line is the body, and its fields are the
                           properties. */
} wn_draft_options;

typedef struct {
    wn_client_message message; /* Valid until the next is made, and while what it was made of is. */
    const wn_draft_options *options;
    json_t *given; /* The options' properties. */
    wn_buffer pairs, key, body;
    wn_client_property *properties;
    size_t property_capacity;
} wn_draft;

/* Free it after a failure too. */
wn_status wn_draft_init(wn_draft *draft, const wn_draft_options *options, wn_error *error);
void wn_draft_free(wn_draft *draft);

void wn_draft_from_body(wn_draft *draft, wn_bytes body);
wn_status wn_draft_from_line(wn_draft *draft, wn_bytes line, wn_error *error);

#endif
