/* avro.h: whether one Avro schema can read what another wrote, by Avro's rules of schema resolution.
 * As in Pulsar, records need not have the same name. */
#ifndef WN_MESSAGE_AVRO_H
#define WN_MESSAGE_AVRO_H

#include "base/bytes.h"
#include "base/error.h"

/* Enough for two schemas of 256 KiB, each way. A byte that is parsed costs 1. */
enum { WN_AVRO_BUDGET = 2 << 20 };

/* Both are JSON. False, with the reason in `fault`, also if either is no schema or the budget runs out. */
bool wn_avro_reads(wn_bytes reader, wn_bytes writer, int64_t *budget, wn_error *fault);

#endif
