/* explain_text.h: the API's explanations and dry runs, printed for a person. Each returns what wn_print()
 * does. */
#ifndef WN_CLI_EXPLAIN_TEXT_H
#define WN_CLI_EXPLAIN_TEXT_H

#include <jansson.h>

int wn_print_explanation(const json_t *explanation);
int wn_print_explanations(const json_t *explanations); /* An array of them, a row each. */
int wn_print_evaluation(const json_t *evaluation);
int wn_print_dry_run(const json_t *dry_run);

#endif
