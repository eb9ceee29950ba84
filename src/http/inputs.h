/* inputs.h: the named inputs of a call to our own API: its query parameters, or the fields of its body.
 * A failure sticks: take them all, then end, and act only if that gives WN_OK. One that is null or empty
 * counts as absent. One that nobody took is refused, since ignoring a misspelt filter would mislead. */
#ifndef WN_HTTP_INPUTS_H
#define WN_HTTP_INPUTS_H

#include "broker/look.h"
#include "http/call.h"

typedef struct {
    wn_http_call *call;
    json_t *given, *taken;
    bool is_query;
    wn_status status;
} wn_inputs;

typedef enum { WN_OPTIONAL, WN_REQUIRED } wn_need;

wn_inputs wn_inputs_of_query(wn_http_call *call);
wn_inputs wn_inputs_of_body(wn_http_call *call);

/* Once all are taken. What they gave stays valid until they are freed. */
wn_status wn_inputs_end(wn_inputs *inputs);
void wn_inputs_free(wn_inputs *inputs);

__attribute__((format(printf, 2, 3))) void wn_inputs_refuse(wn_inputs *inputs, const char *format, ...);

/* Each of these gives a harmless value after a failure. */
json_t *wn_input(wn_inputs *inputs, const char *name, json_type type, wn_need need); /* Or NULL. */
wn_bytes wn_input_text(wn_inputs *inputs, const char *name, wn_need need); /* No `data` if absent. */
uint64_t wn_input_count(wn_inputs *inputs, const char *name, uint64_t least, uint64_t most, uint64_t usual);
bool wn_input_flag(wn_inputs *inputs, const char *name);

/* The index of one of `choices`, which end with NULL; 0 if it is absent. */
size_t wn_input_choice(wn_inputs *inputs, const char *name, const char *const *choices);

bool wn_input_topic(wn_inputs *inputs, wn_need need, wn_topic_name *name); /* False if it is absent. */
wn_message_id wn_input_id(wn_inputs *inputs);

/* NULL if it is absent or blank. The caller frees it. A refusal has the details. */
wn_selector *wn_input_selector(wn_inputs *inputs, const char *name, wn_need need);

uint64_t wn_input_timeout_ms(wn_inputs *inputs);

json_t *wn_json_selector_error(const wn_selector_error *fault);

/* For a handler that waits for the disk: turns WN_AGAIN into a refusal once it has waited long enough. */
wn_status wn_unless_overdue(wn_http_call *call, wn_status status);

#endif
