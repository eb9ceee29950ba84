/* message_json.h: a message as `consume` and `browse` print it and `publish --envelopes` reads it:
 *
 *   {"id": "1:7", "topic": "...", "timeMs": 0, "key": "...", "properties": {...}, "body": "..."}
 *
 * A body that is not UTF-8 is `bodyBase64`. A typed number or boolean has its JSON type. Any other property
 * is a string, and means what it does to a Pulsar client: untyped text, unless NAME_jsmtype stands beside it.
 */
#ifndef WN_CLI_MESSAGE_JSON_H
#define WN_CLI_MESSAGE_JSON_H

#include "cli/table.h"
#include "client/delivery.h"

/* The caller owns the result. */
json_t *wn_message_json_of_delivery(const wn_client_delivery *delivery, const char *topic);

/* Whether a message may have a field of that name. */
bool wn_message_json_has_field(wn_bytes name);

/* Whether a string would be taken for a number or a boolean, were it untyped. */
bool wn_spells_a_value(wn_bytes text);

typedef struct {
    bool wants_json, wants_bodies;
} wn_message_format;

/* clang-format off */
#define WN_MESSAGE_FORMAT_OPTIONS(at) \
    {"--json", NULL, WN_OPTION_FLAG, (at) + offsetof(wn_message_format, wants_json), \
     .help = "print each message as a JSON object on a line"}, \
    {"--bodies", NULL, WN_OPTION_FLAG, (at) + offsetof(wn_message_format, wants_bodies), \
     .help = "print only each body and a line end; as it is, except on a terminal"}
/* clang-format on */

typedef struct {
    wn_message_format format;
    wn_table table;
    wn_buffer text;
} wn_message_printer;

/* `may_cut` lets a terminal have long properties and bodies cut short. */
wn_message_printer wn_message_printer_of(wn_message_format format, bool may_cut);
void wn_message_printer_free(wn_message_printer *printer);
void wn_message_printer_add(wn_message_printer *printer, const json_t *message);
void wn_message_printer_add_stored(wn_message_printer *printer, const json_t *stored); /* One of the API's. */
int wn_message_printer_print(wn_message_printer *printer);                             /* As wn_print(). */

#endif
