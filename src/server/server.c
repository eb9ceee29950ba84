#include "server/server.h"

#include <signal.h>
#include <stdio.h>

#include "amqp/protocol.h"
#include "broker/shard.h"
#include "dispatch/factory.h"
#include "http/protocol.h"
#include "pulsar/protocol.h"
#include "server/heap.h"
#include "server/lineup.h"
#include "server/listener.h"
#include "server/real_env.h"

enum { TICK_MS = 250 };

static const int signal_numbers[] = {SIGTERM, SIGINT, SIGHUP};

typedef struct {
    uv_loop_t loop;
    wn_env *env;
    wn_shard *shard;
    wn_sockets *sockets;
    wn_listener listeners[3];
    size_t listener_count;
    uv_signal_t signals[WN_COUNT(signal_numbers)];
    uv_timer_t alarm;
    uint64_t alarm_ms;
    wn_heap heap;
    const wn_settings *settings;
    wn_settings_reader *read_again;
    void *reader_context;
    wn_library *libraries;
    bool is_stopping, is_reload_due;
} server;

static void on_signal(uv_signal_t *handle, int number)
{
    server *self = handle->data;
    if (number == SIGHUP)
        self->is_reload_due = true;
    else
        self->is_stopping = true;
}

static void on_alarm(uv_timer_t *handle)
{
    /* libuv runs timers before it polls, and would otherwise go on to block. */
    uv_stop(handle->loop);
    ((server *)handle->data)->alarm_ms = 0;
}

/* Waits for input, a finished job or `due_ms`, and runs the callbacks of what came. */
static void wait_until(server *self, uint64_t due_ms, uint64_t now_ms)
{
    if (due_ms <= now_ms) {
        uv_run(&self->loop, UV_RUN_NOWAIT);
        return;
    }
    if (due_ms != self->alarm_ms) {
        self->alarm_ms = due_ms;
        uv_update_time(&self->loop);
        uv_timer_start(&self->alarm, on_alarm, due_ms - now_ms, 0);
    }
    uv_run(&self->loop, UV_RUN_ONCE);
}

static wn_status use_plugins(server *self, const wn_settings *settings, const wn_lineup *lineup,
                             wn_error *error)
{
    wn_status status = wn_shard_use_plugins(self->shard, lineup->choices, lineup->count, error);
    for (const wn_plugin_section *each = settings->plugin_sections; each && status == WN_OK;
         each = each->next)
        if (each->path)
            wn_report(self->env, WN_LEVEL_INFO, "%s: using the factory '%s' of '%s'", each->name,
                      each->factory, each->path);
    return status;
}

static void reload(server *self)
{
    wn_settings *fresh = wn_settings_new();
    wn_lineup lineup = {0};
    wn_error error;
    if (self->read_again(self->reader_context, fresh, &error) != WN_OK ||
        wn_lineup_load(&lineup, fresh, &self->libraries, &error) != WN_OK ||
        use_plugins(self, fresh, &lineup, &error) != WN_OK) {
        wn_report(self->env, WN_LEVEL_ERROR, "SIGHUP: the reload failed, and nothing has changed: %s",
                  error.text);
    } else {
        size_t in_use = 0;
        for (size_t i = 0; i < lineup.count; i++)
            in_use += lineup.choices[i].factory != NULL;
        const char *changed = wn_settings_difference(self->settings, fresh);
        if (changed)
            wn_report(self->env, WN_LEVEL_WARN,
                      "SIGHUP: %s has changed, but all settings except those of dispatchers take a restart",
                      changed);
        wn_report(self->env, WN_LEVEL_INFO, "SIGHUP: reloaded; plugins in use: %zu", in_use);
    }
    wn_lineup_free(&lineup);
    wn_settings_free(fresh);
}

static void serve(server *self)
{
    uint64_t next_tick_ms = 0;
    while (!self->is_stopping && !wn_shard_failure(self->shard)) {
        if (self->is_reload_due) {
            self->is_reload_due = false;
            reload(self);
        }
        uint64_t now_ms = self->env->monotonic_ms(self->env);
        if (now_ms >= next_tick_ms) {
            wn_sockets_tick(self->sockets, now_ms);
            wn_heap_tend(&self->heap, self->settings->limits_memory, wn_state_bytes(self->shard));
            for (size_t i = 0; i < self->listener_count; i++)
                wn_listener_tick(&self->listeners[i]);
            next_tick_ms = now_ms + TICK_MS;
        }
        uint64_t due_ms = wn_shard_turn(self->shard);
        if (wn_sockets_flush(self->sockets) || wn_shard_has_work(self->shard))
            due_ms = 0;
        wait_until(self, WN_MIN(due_ms, next_tick_ms), now_ms);
    }
}

static wn_status open_all(server *self, const wn_settings *settings, wn_error *error)
{
    const struct {
        const wn_protocol *protocol;
        const wn_address *address;
    } wanted[WN_COUNT(self->listeners)] = {{&wn_pulsar_protocol, &settings->listen_pulsar},
                                           {&wn_amqp_protocol, &settings->listen_amqp},
                                           {&wn_http_protocol, &settings->listen_http}};
    wn_status status = WN_OK;
    for (size_t i = 0; i < WN_COUNT(wanted) && status == WN_OK; i++)
        status = wn_listener_open(&self->listeners[self->listener_count++], wanted[i].protocol,
                                  wanted[i].address, error);
    if (status != WN_OK)
        return status;
    wn_buffer folder = {0};
    wn_buffer_printf(&folder, "%s/" WN_SHARD_FOLDER, settings->data_dir);
    status = wn_shard_open(self->env, settings, (const char *)folder.data, &wn_default_factory, &self->shard,
                           error);
    wn_buffer_free(&folder);
    return status;
}

/* Libraries are loaded first, so that a wrong path or name does not wait for a long recovery. */
static wn_status start(server *self, wn_error *error)
{
    wn_lineup lineup = {0};
    wn_status status = wn_lineup_load(&lineup, self->settings, &self->libraries, error);
    if (status == WN_OK)
        status = open_all(self, self->settings, error);
    if (status == WN_OK)
        status = use_plugins(self, self->settings, &lineup, error);
    wn_lineup_free(&lineup);
    return status;
}

static void announce(server *self)
{
    wn_buffer line = {0};
    wn_buffer_printf(&line, "winnow ready");
    for (size_t i = 0; i < self->listener_count; i++) {
        wn_listener *listener = &self->listeners[i];
        char address[WN_ADDRESS_TEXT_MAX];
        if (listener->descriptor < 0)
            continue;
        wn_listener_start(listener, &self->loop, self->sockets, self->shard);
        wn_socket_address(listener->descriptor, false, address);
        if (listener->protocol == &wn_pulsar_protocol)
            wn_shard_set_pulsar_address(self->shard, address);
        wn_buffer_printf(&line, " %s://%s", listener->protocol->name, address);
    }
    (void)puts((const char *)line.data);
    (void)fflush(stdout);
    wn_buffer_free(&line);
}

static wn_status close_shard(server *self, wn_error *error)
{
    while (!wn_shard_is_idle(self->shard))
        uv_run(&self->loop, UV_RUN_ONCE);
    const wn_error *failure = wn_shard_failure(self->shard);
    wn_status status =
        failure ? wn_fail(error, failure->status, "stopped, as nothing more can be stored: %s", failure->text)
                : WN_OK;
    wn_shard_free(self->shard);
    return status;
}

wn_status wn_server_run(const wn_settings *settings, wn_settings_reader *read_again, void *context)
{
    server self = {.settings = settings, .read_again = read_again, .reader_context = context};
    int result = uv_loop_init(&self.loop);
    if (result != 0) {
        (void)fprintf(stderr, "winnow: cannot make an event loop: %s\n", uv_strerror(result));
        return WN_IO;
    }
    wn_heap_tune();
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN); /* So that a write past a file size limit fails like any other. */
    self.env =
        wn_real_env_new(&self.loop, (wn_level)settings->log_level, settings->log_format == WN_LOG_AS_JSON);
    self.sockets = wn_sockets_new(&self.loop, self.env, settings);
    uv_timer_init(&self.loop, &self.alarm);
    self.alarm.data = &self;
    for (size_t i = 0; i < WN_COUNT(self.signals); i++) {
        uv_signal_init(&self.loop, &self.signals[i]);
        self.signals[i].data = &self;
        uv_signal_start(&self.signals[i], on_signal, signal_numbers[i]);
    }

    wn_error error;
    wn_status status = start(&self, &error);
    if (status == WN_OK) {
        wn_report(self.env, WN_LEVEL_INFO, "winnow " WN_VERSION " is serving the data in %s",
                  settings->data_dir);
        announce(&self);
        serve(&self);
    }
    for (size_t i = 0; i < self.listener_count; i++)
        wn_listener_close(&self.listeners[i]);
    if (self.shard)
        wn_shard_stop(self.shard);
    wn_sockets_free(self.sockets);
    if (self.shard && close_shard(&self, &error) != WN_OK)
        status = error.status;
    wn_libraries_free(self.libraries);
    wn_report(self.env, status == WN_OK ? WN_LEVEL_INFO : WN_LEVEL_ERROR, "%s",
              status == WN_OK ? "stopped" : error.text);
    if (status == WN_DAMAGED)
        wn_report(self.env, WN_LEVEL_ERROR,
                  "`winnow check --data-dir %s` lists all the damage and what it costs, and `winnow repair` "
                  "saves the rest",
                  settings->data_dir);

    wn_real_env_close(self.env);
    uv_close((uv_handle_t *)&self.alarm, NULL);
    for (size_t i = 0; i < WN_COUNT(self.signals); i++)
        uv_close((uv_handle_t *)&self.signals[i], NULL);
    uv_run(&self.loop, UV_RUN_DEFAULT);
    uv_loop_close(&self.loop);
    return status;
}
