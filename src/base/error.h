/* error.h: what kind of thing went wrong, for code, and a sentence that names it, for people. */
#ifndef WN_BASE_ERROR_H
#define WN_BASE_ERROR_H

typedef enum {
    WN_OK = 0,
    WN_AGAIN, /* Not a failure: ask again once woken. */
    WN_INVALID,
    WN_NOT_FOUND,
    WN_EXISTS,
    WN_BUSY,
    WN_DENIED,
    WN_FENCED,
    WN_LIMIT, /* A request is past a limit; the text names the setting. */
    WN_FULL,  /* No room to store more for now; the text names the setting. */
    WN_HELD,  /* The same, but the sender is asked to wait rather than fail. */
    WN_TERMINATED,
    WN_INCOMPATIBLE, /* Of a schema. */
    WN_UNSUPPORTED,
    WN_IO,
    WN_DAMAGED
} wn_status;

typedef struct {
    wn_status status;
    char text[1024];
} wn_error;

__attribute__((format(printf, 3, 4))) void wn_error_set(wn_error *error, wn_status status, const char *format,
                                                        ...);

/* Makes its text fit to send, and returns it: clients insist on UTF-8. */
char *wn_error_text(wn_error *error);

/* Fills `error` and yields `status`. A macro, so that the analyser sees which status comes back. */
#define wn_fail(error, status, ...) (wn_error_set((error), (status), __VA_ARGS__), (wn_status)(status))

#endif
