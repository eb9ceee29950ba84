/* main.c: runs one load against a broker that began with an empty data folder. The harness calls it. */
#include <signal.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kit.h"

static const struct {
    const char *name;
    wn_scheme scheme;
    void (*run)(wn_kit *, uint64_t size);
} loads[] = {
    {"replay", WN_SCHEME_PULSAR, wn_load_replay},
    {"take", WN_SCHEME_PULSAR, wn_load_take},
    {"fan-out", WN_SCHEME_PULSAR, wn_load_fan_out},
    {"queue-fill", WN_SCHEME_AMQP, wn_load_queue_fill},
    {"queue-replay", WN_SCHEME_AMQP, wn_load_queue_replay},
    {"stream-fill", WN_SCHEME_AMQP, wn_load_stream_fill},
    {"stream-replay", WN_SCHEME_AMQP, wn_load_stream_replay},
};

int main(int count, char **arguments)
{
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; count == 5 && i < WN_COUNT(loads); i++) {
        uint64_t size = strtoull(arguments[2], NULL, 10);
        if (strcmp(arguments[1], loads[i].name) != 0 || size < 10)
            continue;
        static wn_kit kit;
        kit.loop = uv_default_loop();
        kit.pid = (int)strtol(arguments[4], NULL, 10);
        wn_kit_check(&kit, wn_url_parse(arguments[3], &kit.url, &kit.error));
        if (kit.url.scheme != loads[i].scheme)
            break;
        if (kit.url.scheme == WN_SCHEME_PULSAR) {
            kit.connection = wn_kit_connect(&kit);
            kit.socket = wn_connection_socket(kit.connection);
        }
        loads[i].run(&kit, size);
        return 0;
    }
    wn_kit_fail(
        "usage: load replay|take|fan-out SIZE pulsar://HOST:PORT BROKER_PID\n"
        "       load queue-fill|queue-replay|stream-fill|stream-replay SIZE amqp://HOST:PORT BROKER_PID\n"
        "with a size of 10 or more");
}
