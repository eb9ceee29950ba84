#include "http/console.h"

#include "base/text.h"

/* Only our own files load, and the browser refuses to turn any string into markup or script. */
#define POLICY                                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "     \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; " \
    "trusted-types 'none'"

#define FILE_ROW(name, text) {name, text, sizeof(text) - 1},

static const struct {
    const char *name, *text;
    size_t size;
} files[] = {
#include "http/console.inc"
};

static const char *type_of(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return strcmp(suffix, ".js") == 0    ? "text/javascript; charset=utf-8"
           : strcmp(suffix, ".css") == 0 ? "text/css; charset=utf-8"
           : strcmp(suffix, ".svg") == 0 ? "image/svg+xml"
                                         : "text/html; charset=utf-8";
}

static bool is_asked_for(const wn_http_call *call, const char *name)
{
    const wn_bytes *parts = call->arguments;
    if (strcmp(name, "index.html") == 0) /* Its links hold only from the root. */
        return !parts[0].data;
    wn_bytes whole = wn_bytes_of(name);
    size_t slash = wn_text_find(whole, '/');
    return wn_bytes_equal(parts[0], wn_text_before(whole, slash)) &&
           wn_bytes_equal(parts[1], wn_text_from(whole, slash + 1));
}

wn_status wn_http_console(wn_http_call *call)
{
    for (size_t i = 0; i < WN_COUNT(files); i++) {
        if (!is_asked_for(call, files[i].name))
            continue;
        call->content_type = type_of(files[i].name);
        wn_write_bytes(&call->content, (wn_bytes){(const uint8_t *)files[i].text, files[i].size});
        wn_write_bytes(&call->headers, WN_LITERAL("Content-Security-Policy: " POLICY "\r\n"
                                                  "Cache-Control: no-cache\r\n"));
        return WN_OK;
    }
    return wn_fail(&call->error, WN_NOT_FOUND, "there is nothing at %.*s", WN_SHOW(call->path));
}
