/* selector_argument.h: a selector from the command line. */
#ifndef WN_CLI_SELECTOR_ARGUMENT_H
#define WN_CLI_SELECTOR_ARGUMENT_H

#include <stdbool.h>

#include <winnow/selector.h>

/* NULL once it has said what is wrong, and pointed at it. */
wn_selector *wn_selector_argument_compile(const char *text);

/* The same, for one that a broker is to run. Having none is sound. */
bool wn_selector_argument_is_sound(const char *text);

#endif
