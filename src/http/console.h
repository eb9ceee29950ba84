/* console.h: the console's files, from inside the program. They hold nothing of the broker's state, so anyone
 * may have them; the API that they call checks rights. */
#ifndef WN_HTTP_CONSOLE_H
#define WN_HTTP_CONSOLE_H

#include "http/call.h"

/* The call's arguments are the file's folder, if any, and its name. With none, it is the page. */
wn_http_handler wn_http_console;

#endif
