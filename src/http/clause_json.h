/* clause_json.h: what a selector makes of one message, as a tree of clauses and as a sentence. */
#ifndef WN_HTTP_CLAUSE_JSON_H
#define WN_HTTP_CLAUSE_JSON_H

#include "http/message_json.h"

/* An object with `text`, `truth`, `summary` and `clause`. */
json_t *wn_json_evaluation(const wn_selector *selector, wn_message *message);

#endif
