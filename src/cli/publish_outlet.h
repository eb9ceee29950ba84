/* publish_outlet.h: a producer for each partition of a topic. A key picks the partition that the Java client
 * would pick, and messages without one take the partitions in turn. */
#ifndef WN_CLI_PUBLISH_OUTLET_H
#define WN_CLI_PUBLISH_OUTLET_H

#include "cli/remote.h"
#include "client/message.h"

typedef struct wn_outlet wn_outlet;

typedef struct {
    const char *topic;
    size_t batch_size;
    uint64_t timeout_ms; /* For each confirmation. */
} wn_outlet_options;

wn_status wn_outlet_open(wn_remote *remote, const wn_outlet_options *options, wn_outlet **out,
                         wn_error *error);
void wn_outlet_free(wn_outlet *outlet); /* Accepts NULL. */

/* Fails, naming the limit, if the broker would not take a message of that size. */
wn_status wn_outlet_check_size(const wn_remote *remote, const wn_client_message *message, wn_error *error);

/* Waits for room, and copies the message into a batch. */
wn_status wn_outlet_send(wn_outlet *outlet, const wn_client_message *message, wn_error *error);

/* Sends the open batches. Finishing also waits until all is confirmed. */
void wn_outlet_flush(wn_outlet *outlet);
wn_status wn_outlet_finish(wn_outlet *outlet, wn_error *error);

uint64_t wn_outlet_sent(const wn_outlet *outlet);
uint64_t wn_outlet_confirmed(const wn_outlet *outlet);

#endif
