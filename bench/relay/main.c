/* main.c: the least that a syncing broker can do. It reads all that the producer has sent, appends it to a
 * file, syncs, and writes the same bytes to the consumer. It checks nothing, copies no message, and forgets
 * permits and acknowledgements. It knows just enough of Pulsar's protocol for `winnow bench` to drive it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "client/connection.h"

enum { PEERS_MAX = 8, READ_SIZE = 4 << 20, SENDS_MAX = IOV_MAX / 2 };

/* An answer is its request's id, and perhaps one field that is 1. */
static const struct {
    uint32_t asked, answer;
    unsigned request_in, request_out, flag;
} answers[] = {
    {WN_PULSAR_CONNECT, WN_PULSAR_CONNECTED, 4, 2, 0},
    {WN_PULSAR_PARTITIONS, WN_PULSAR_PARTITIONS_RESPONSE, 2, 2, 0},
    {WN_PULSAR_LOOKUP, WN_PULSAR_LOOKUP_RESPONSE, 2, 4, 3},
    {WN_PULSAR_SUBSCRIBE, WN_PULSAR_SUCCESS, 5, 1, 0},
    {WN_PULSAR_PRODUCER, WN_PULSAR_PRODUCER_SUCCESS, 3, 1, 0},
    {WN_PULSAR_ACK, WN_PULSAR_ACK_RESPONSE, 8, 6, 0},
    {WN_PULSAR_CONSUMER_STATS, WN_PULSAR_CONSUMER_STATS_RESPONSE, 1, 1, 0},
    {WN_PULSAR_CLOSE_PRODUCER, WN_PULSAR_SUCCESS, 2, 1, 0},
    {WN_PULSAR_UNSUBSCRIBE, WN_PULSAR_SUCCESS, 2, 1, 0},
};

typedef struct {
    int file, consumer;
    uint64_t entries;
    struct pollfd sockets[1 + PEERS_MAX]; /* The listener comes first. */
    wn_buffer inputs[1 + PEERS_MAX], replies;

    /* The sends that await the next sync. */
    size_t count;
    struct iovec stored[SENDS_MAX], delivered[2 * SENDS_MAX];
    uint8_t heads[SENDS_MAX][WN_PULSAR_SHORT_FRAME_MAX];
} relay;

static void must(bool has_worked, const char *action)
{
    if (has_worked)
        return;
    perror(action);
    _exit(2);
}

/* All descriptors block, so a write is whole. */
static void write_parts(int to, const struct iovec *parts, size_t count)
{
    ssize_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (ssize_t)parts[i].iov_len;
    must(writev(to, parts, (int)count) == size, "write");
}

static uint64_t number_in(const wn_pulsar_frame *frame, unsigned field)
{
    return wn_find_field(frame->command, WN_VARINT_TAG(field)).value;
}

static void commit(relay *self, int peer)
{
    if (self->count > 0) {
        write_parts(self->file, self->stored, self->count);
        must(fdatasync(self->file) == 0, "fdatasync");
        write_parts(self->consumer, self->delivered, 2 * self->count);
    }
    if (self->replies.len > 0)
        write_parts(peer, &(struct iovec){self->replies.data, self->replies.len}, 1);
    self->count = self->replies.len = 0;
}

static uint8_t *open_reply(relay *self, uint32_t type)
{
    return wn_pulsar_open_frame(wn_buffer_reserve(&self->replies, WN_PULSAR_SHORT_FRAME_MAX), type);
}

static void close_reply(relay *self, uint8_t *fields, const uint8_t *end)
{
    wn_pulsar_close_frame(self->replies.data + self->replies.len, fields, end, end);
    wn_buffer_commit(&self->replies, end);
}

static void take_send(relay *self, const wn_pulsar_frame *frame)
{
    uint8_t *fields = open_reply(self, WN_PULSAR_SEND_RECEIPT);
    uint8_t *end = wn_put_varint_field(fields, 1, number_in(frame, 1));
    close_reply(self, fields, wn_put_varint_field(end, 2, number_in(frame, 2)));

    uint8_t *head = self->heads[self->count];
    fields = wn_pulsar_open_frame(head, WN_PULSAR_MESSAGE);
    uint8_t *id = wn_open_short_field(wn_put_varint_field(fields, 1, 1), 2);
    end = wn_put_varint_field(wn_put_varint_field(id, 1, 0), 2, self->entries++);
    wn_close_short_field(id, end);
    wn_pulsar_close_frame(head, fields, end, end);
    wn_put_u32(head, (uint32_t)((size_t)(end - head) - 4 + frame->section.len));
    struct iovec section = {(void *)frame->section.data, frame->section.len};
    self->delivered[2 * self->count] = (struct iovec){head, (size_t)(end - head)};
    self->delivered[2 * self->count + 1] = section;
    self->stored[self->count++] = section;
}

static void take_request(relay *self, int peer, const wn_pulsar_frame *frame)
{
    if (frame->type == WN_PULSAR_SUBSCRIBE)
        self->consumer = peer;
    for (size_t i = 0; i < WN_COUNT(answers); i++) {
        uint64_t request = answers[i].asked == frame->type ? number_in(frame, answers[i].request_in) : 0;
        if (request == 0)
            continue;
        uint8_t *fields = open_reply(self, answers[i].answer);
        uint8_t *end = wn_put_varint_field(fields, answers[i].request_out, request);
        if (answers[i].flag) /* A lookup: connect, through this address. */
            end = wn_put_varint_field(wn_put_varint_field(end, answers[i].flag, 1), 8, 1);
        close_reply(self, fields, end);
    }
}

static void serve(relay *self, struct pollfd *peer, wn_buffer *input)
{
    ssize_t count = read(peer->fd, wn_buffer_reserve(input, READ_SIZE), READ_SIZE);
    if (count <= 0) {
        close(peer->fd);
        peer->fd = -1;
        input->len = 0;
        return;
    }
    input->len += (size_t)count;
    size_t used = 0;
    wn_pulsar_frame frame;
    wn_error error;
    while (wn_pulsar_read_frame((wn_bytes){input->data + used, input->len - used}, INT_MAX, &frame, &error) ==
           WN_OK) {
        used += frame.size;
        if (frame.type == WN_PULSAR_SEND)
            take_send(self, &frame);
        else
            take_request(self, peer->fd, &frame);
        if (self->count == SENDS_MAX)
            commit(self, peer->fd);
    }
    commit(self, peer->fd);
    wn_buffer_drop_front(input, used);
}

static int listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    must(listener >= 0, "socket");
    must(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
             bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, PEERS_MAX) == 0 &&
             getsockname(listener, (struct sockaddr *)&address, &size) == 0,
         "listen");
    printf("relay ready pulsar://127.0.0.1:%u\n", ntohs(address.sin_port));
    must(fflush(stdout) == 0, "print");
    return listener;
}

int main(int count, char **arguments)
{
    if (count != 2) {
        (void)fputs("usage: relay NEW_FILE\n", stderr);
        return 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    static relay self;
    self.file = open(arguments[1], O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
    must(self.file >= 0, arguments[1]);
    for (size_t i = 0; i <= PEERS_MAX; i++)
        self.sockets[i] = (struct pollfd){.fd = i == 0 ? listen_on_loopback() : -1, .events = POLLIN};
    for (;;) {
        must(poll(self.sockets, 1 + PEERS_MAX, -1) > 0, "poll");
        bool is_called = self.sockets[0].revents != 0;
        for (size_t i = 1; i <= PEERS_MAX; i++) {
            if (self.sockets[i].revents) {
                serve(&self, &self.sockets[i], &self.inputs[i]);
            } else if (is_called && self.sockets[i].fd < 0) {
                self.sockets[i].fd = accept(self.sockets[0].fd, NULL, NULL);
                is_called = false;
            }
        }
    }
}
