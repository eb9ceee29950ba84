/* row.h: one line of JSON, as properties for a selector. */
#ifndef WN_CLI_ROW_H
#define WN_CLI_ROW_H

#include <jansson.h>

#include <winnow/selector.h>

#include "base/error.h"

/* Fails if the line is not one JSON object. The error is one line, and safe to print. */
wn_status wn_row_load(wn_bytes line, json_t **row, wn_error *error);

/* Fails in the same way. */
wn_status wn_row_evaluate(wn_bytes line, const wn_selector *selector, wn_truth *truth, wn_error *error);

#endif
