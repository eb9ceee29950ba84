/* warming.h: fetches into the processor's cache what is about to be needed. With thousands of topics or
 * subscriptions, a message would otherwise spend most of its time waiting for memory, one pointer after
 * another. Nothing here changes any state. */
#ifndef WN_BROKER_WARMING_H
#define WN_BROKER_WARMING_H

#include "broker/producer.h"
#include "broker/subscriber.h"

/* With fewer of a thing than this, they stay in the cache by themselves. Builds with sanitizers lower it, so
 * that every test and fuzzer runs this code. */
#ifndef WN_WORTH_WARMING
#define WN_WORTH_WARMING 128
#endif

enum { WN_MOST_WARMED = 16 }; /* The bound on each `count`. */

/* For those that are about to publish, and to acknowledge. */
void wn_warm_producers(wn_producer *const *producers, size_t count);
void wn_warm_subscribers(wn_subscriber *const *subscribers, size_t count);

/* Call before each task: it takes each of the next few one step further. */
void wn_warm_tasks(const wn_shard *shard);

#endif
