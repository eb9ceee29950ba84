/* publish.c: `winnow publish`. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/lines.h"
#include "cli/publish_draft.h"
#include "cli/publish_outlet.h"
#include "cli/table.h"
#include "cli/terminal.h"

enum { TERMINAL_PROGRESS_MS = 200, LOGGED_PROGRESS_MS = 5000 };

typedef struct {
    wn_remote_options remote;
    wn_draft_options draft;
    const char *file;
    uint64_t batch;
    bool skips_bad_lines, is_quiet, wants_json;
} publish_request;

typedef struct {
    const publish_request *request;
    wn_remote *remote;
    wn_outlet *outlet; /* NULL while the input is only being checked. */
    wn_draft draft;
    wn_lines lines;
    off_t file_start, file_size; /* The size is 0 unless the input is a file. */
    uint64_t skipped, next_progress_ms;
    bool has_open_line; /* Of progress, on a terminal. */
} publisher;

static void clear_progress(publisher *self)
{
    if (self->has_open_line)
        (void)fputs("\r\033[K", stderr);
    self->has_open_line = false;
}

/* A terminal gets one line that changes, and anything else a line now and then. */
static void show_progress(publisher *self)
{
    uint64_t now_ms = uv_hrtime() / 1000000;
    if (self->request->is_quiet || now_ms < self->next_progress_ms || isatty(self->lines.descriptor))
        return;
    bool is_on_terminal = isatty(STDERR_FILENO);
    bool is_first = self->next_progress_ms == 0;
    self->next_progress_ms = now_ms + (is_on_terminal ? TERMINAL_PROGRESS_MS : LOGGED_PROGRESS_MS);
    if (is_first)
        return;
    wn_buffer text = {0};
    wn_write_count(&text, self->outlet ? wn_outlet_confirmed(self->outlet) : self->lines.number);
    wn_buffer_printf(&text, "%s", self->outlet ? " published" : " lines checked");
    if (self->file_size > 0)
        wn_buffer_printf(&text, ", %d%% of the file read",
                         (int)(lseek(self->lines.descriptor, 0, SEEK_CUR) * 100 / self->file_size));
    clear_progress(self);
    (void)fprintf(stderr, "%s%s", (const char *)text.data, is_on_terminal ? "" : "\n");
    self->has_open_line = is_on_terminal;
    wn_buffer_free(&text);
}

/* What is batched leaves whenever the input pauses, and the broker's pings are answered meanwhile. */
static bool await_input(void *context)
{
    publisher *self = context;
    struct pollfd input = {.fd = self->lines.descriptor, .events = POLLIN};
    if (self->outlet && poll(&input, 1, 0) == 0)
        wn_outlet_flush(self->outlet);
    for (bool has_input = false; !wn_interruption() && !wn_remote_failure(self->remote);) {
        if (has_input)
            return true;
        show_progress(self);
        has_input = wn_remote_turn(self->remote, input.fd);
    }
    return false;
}

/* Returns 0 if the reading may go on. */
static int refuse_line(publisher *self, const wn_error *error)
{
    clear_progress(self);
    bool goes_on = self->request->skips_bad_lines;
    self->skipped += goes_on;
    return wn_complain(goes_on ? 0 : WN_EXIT_USAGE, "%s: line %zu: %s", self->lines.name, self->lines.number,
                       error->text);
}

static int fail(publisher *self, const wn_error *error)
{
    clear_progress(self);
    return wn_remote_complain(error);
}

/* Without an outlet, it only checks them. */
static int send_lines(publisher *self)
{
    wn_error error;
    wn_bytes line;
    wn_status status = WN_OK;
    int outcome = 0;
    while (outcome == 0 && (status = wn_lines_next(&self->lines, &line, &error)) == WN_OK) {
        if ((line = wn_text_trim(line)).len == 0)
            continue;
        if (wn_draft_from_line(&self->draft, line, &error) != WN_OK ||
            wn_outlet_check_size(self->remote, &self->draft.message, &error) != WN_OK)
            outcome = refuse_line(self, &error);
        else if (self->outlet && wn_outlet_send(self->outlet, &self->draft.message, &error) != WN_OK)
            outcome = fail(self, &error);
    }
    clear_progress(self);
    if (outcome != 0 || status == WN_NOT_FOUND)
        return outcome;
    if (wn_remote_failure(self->remote))
        return fail(self, wn_remote_failure(self->remote));
    return wn_interruption() ? wn_complain(WN_EXIT_NO, "interrupted after line %zu", self->lines.number)
                             : wn_complain(WN_EXIT_USAGE, "%s: %s", self->lines.name, error.text);
}

static int send_bodies(publisher *self, const wn_words *operands)
{
    wn_error error;
    for (size_t i = 1; i < operands->count; i++) {
        wn_draft_from_body(&self->draft, wn_bytes_of(operands->items[i].text));
        if (wn_outlet_check_size(self->remote, &self->draft.message, &error) != WN_OK)
            return wn_complain(WN_EXIT_USAGE, "body %zu: %s", i, error.text);
        if (self->outlet && wn_outlet_send(self->outlet, &self->draft.message, &error) != WN_OK)
            return fail(self, &error);
    }
    return 0;
}

/* A message cannot be taken back, so input that can be read twice is first checked whole. */
static int check_input(publisher *self, const wn_words *operands)
{
    if (operands->count > 1)
        return send_bodies(self, operands);
    if (self->file_size == 0 || self->request->skips_bad_lines)
        return 0;
    int status = send_lines(self);
    if (status != 0)
        return wn_complain(status, "nothing was published%s",
                           status == WN_EXIT_USAGE ? "; --skip-bad-lines publishes the good lines" : "");
    wn_buffer_free(&self->lines.buffer);
    self->lines.number = self->lines.start = 0;
    self->lines.ended = false;
    return lseek(self->lines.descriptor, self->file_start, SEEK_SET) < 0
               ? wn_complain(WN_EXIT_USAGE, "%s cannot be read a second time", self->lines.name)
               : 0;
}

static int report(const publisher *self)
{
    uint64_t confirmed = wn_outlet_confirmed(self->outlet);
    uint64_t unconfirmed = wn_outlet_sent(self->outlet) - confirmed;
    wn_buffer text = {0};
    if (self->request->wants_json) {
        wn_buffer_printf(&text,
                         "{\"published\":%" PRIu64 ",\"unconfirmed\":%" PRIu64 ",\"skipped\":%" PRIu64 "}\n",
                         confirmed, unconfirmed, self->skipped);
    } else if (!self->request->is_quiet) {
        wn_buffer_printf(&text, "published ");
        wn_write_count(&text, confirmed);
        wn_buffer_printf(&text, " message%s", confirmed == 1 ? "" : "s");
        if (self->skipped > 0)
            wn_buffer_printf(&text, ", and skipped %" PRIu64 " bad line%s", self->skipped,
                             self->skipped == 1 ? "" : "s");
        if (unconfirmed > 0)
            wn_buffer_printf(&text, "; %" PRIu64 " more had no confirmation, and may or may not be stored",
                             unconfirmed);
        wn_write_u8(&text, '\n');
    }
    return wn_print_take(&text);
}

static int publish(publisher *self, const wn_words *operands)
{
    const publish_request *request = self->request;
    wn_error error;
    if (wn_remote_open(&request->remote, WN_SCHEME_PULSAR, &self->remote, &error) != WN_OK)
        return fail(self, &error);
    int status = check_input(self, operands);
    if (status != 0)
        return status;
    wn_outlet_options wanted = {operands->items[0].text, operands->count > 1 ? 1 : request->batch,
                                request->remote.timeout_ms};
    if (wn_outlet_open(self->remote, &wanted, &self->outlet, &error) != WN_OK)
        return fail(self, &error);
    wn_catch_interrupts();
    status = operands->count > 1 ? send_bodies(self, operands) : send_lines(self);
    if (status <= WN_EXIT_USAGE && wn_outlet_finish(self->outlet, &error) != WN_OK)
        status = fail(self, &error);
    int reported = report(self);
    if (status == 0)
        status = self->skipped > 0 ? WN_EXIT_NO : reported;
    return status;
}

static wn_status open_input(publisher *self, const wn_words *operands, wn_error *error)
{
    const publish_request *request = self->request;
    if (operands->count > 1 && (request->file || request->draft.has_envelopes || request->draft.key_field))
        return wn_fail(error, WN_INVALID,
                       "--file, --envelopes and --key-field are for JSON Lines, not for a BODY");
    if (operands->count > 1)
        return WN_OK;
    self->lines = (wn_lines){.before_reading = await_input, .context = self};
    wn_status status = wn_lines_open(&self->lines, request->file ? request->file : "-", error);
    struct stat facts;
    if (status == WN_OK && fstat(self->lines.descriptor, &facts) == 0 && S_ISREG(facts.st_mode)) {
        self->file_size = facts.st_size;
        self->file_start = lseek(self->lines.descriptor, 0, SEEK_CUR);
    }
    if (status == WN_OK && isatty(self->lines.descriptor) && !request->is_quiet)
        (void)wn_complain(0, "type one JSON object a line, and Ctrl-D to end");
    return status;
}

static int run(void *request, const wn_words *operands)
{
    publisher self = {.request = request};
    wn_error error;
    int status = wn_draft_init(&self.draft, &self.request->draft, &error) == WN_OK &&
                         open_input(&self, operands, &error) == WN_OK
                     ? publish(&self, operands)
                     : wn_complain(WN_EXIT_USAGE, "%s", error.text);
    wn_outlet_free(self.outlet);
    wn_remote_free(self.remote);
    wn_lines_close(&self.lines);
    wn_draft_free(&self.draft);
    if (wn_interruption())
        (void)raise(wn_interruption()); /* So that a script stops too. */
    return status;
}

#define AT(field) offsetof(publish_request, field)

static const wn_option options[] = {
    {"--property", "NAME=VALUE", WN_OPTION_LIST, AT(draft.properties),
     .help = "give every message this property, as untyped text; may be repeated", .letter = 'p'},
    {"--key", "KEY", WN_OPTION_TEXT, AT(draft.key), .help = "the key of each message that has no other",
     .letter = 'k'},
    {"--file", "FILE", WN_OPTION_TEXT, AT(file), .help = "read the JSON Lines from this file", .letter = 'f'},
    {"--key-field", "FIELD", WN_OPTION_TEXT, AT(draft.key_field),
     .help = "take a line's key from this field"},
    {"--envelopes", NULL, WN_OPTION_FLAG, AT(draft.has_envelopes),
     .help =
         "a line holds a message's body, key and properties, as consume and browse print them with --json"},
    {"--skip-bad-lines", NULL, WN_OPTION_FLAG, AT(skips_bad_lines), .help = "report a bad line, and go on"},
    {"--batch", "N", WN_OPTION_NUMBER, AT(batch), .help = "the most lines in a batch; 1 turns batching off",
     .initial = "1000", .min = 1, .max = 100000},
    {"--quiet", NULL, WN_OPTION_FLAG, AT(is_quiet), .help = "print no progress and no count", .letter = 'q'},
    {"--json", NULL, WN_OPTION_FLAG, AT(wants_json), .help = "print the counts as a JSON object"},
    WN_REMOTE_OPTIONS(WN_PULSAR_URL),
};

const wn_command wn_publish_command = {
    .name = "publish",
    .summary = "send messages, from the arguments or from JSON Lines",
    .operands = "TOPIC [BODY]...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .description =
        "Sends each BODY as a message, and waits until the broker has confirmed them all.\n"
        "With no BODY, it sends a message for each JSON object on a line of standard input or of `--file`. "
        "The line is the body, and its top-level strings, numbers and booleans are properties of those "
        "types, so a selector picks the same lines as in `winnow match`.\n"
        "A file is checked first, and nothing is sent if a line is bad. A pipe is sent as it comes, up to "
        "its first bad line.",
    .examples = "winnow publish albums 'Off the Wall' -p releaseYear=1979\n"
                "winnow publish albums --file albums.jsonl --key-field artist\n"
                "winnow browse albums --all --json | winnow publish archive --envelopes",
    .statuses = "0 if all was confirmed; 1 if bad lines were skipped; 2 for a wrong argument or bad "
                "input; " WN_REMOTE_STATUSES ".",
    .options = options,
    .option_count = WN_COUNT(options),
    .request_size = sizeof(publish_request),
    .run = run,
};
