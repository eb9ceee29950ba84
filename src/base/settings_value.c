/* settings_value.c: reads one setting's value from text, and says which values it takes. */
#include "base/settings_table.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/text.h"

enum { FRACTION_SCALE = 1000000, PATH_MAX_BYTES = 3000 };

/* Lists of these end with a zeroed one. */
typedef struct {
    const char *spellings; /* Separated by spaces; the first is the usual one. */
    uint64_t value;
} word;

/* A quantity is shown in the first unit that divides it. */
static const word size_units[] = {{"TiB Ti T", UINT64_C(1) << 40},
                                  {"GiB Gi G", 1 << 30},
                                  {"MiB Mi M", 1 << 20},
                                  {"KiB Ki K", 1 << 10},
                                  {"B byte bytes", 1},
                                  {"TB", UINT64_C(1000000000000)},
                                  {"GB", 1000000000},
                                  {"MB", 1000000},
                                  {"kB", 1000},
                                  {0}};
static const word time_units[] = {{"d day days", 86400000},
                                  {"h hr hrs hour hours", 3600000},
                                  {"m min mins minute minutes", 60000},
                                  {"s sec secs second seconds", 1000},
                                  {"ms millisecond milliseconds", 1},
                                  {"w week weeks", 604800000},
                                  {0}};
static const word no_units[] = {{0}};
static const word levels[] = {{"error", WN_LEVEL_ERROR},
                              {"warn warning", WN_LEVEL_WARN},
                              {"info", WN_LEVEL_INFO},
                              {"debug", WN_LEVEL_DEBUG},
                              {0}};
static const word formats[] = {{"text", WN_LOG_AS_TEXT}, {"json", WN_LOG_AS_JSON}, {0}};
static const word switches[] = {{"true yes on 1", 1}, {"false no off 0", 0}, {0}};

static const word *words_of(const wn_setting *setting)
{
    static const word *const by_kind[] = {
        [WN_SETTING_COUNT] = no_units, [WN_SETTING_SIZE] = size_units, [WN_SETTING_TIME] = time_units,
        [WN_SETTING_LEVEL] = levels,   [WN_SETTING_SWITCH] = switches, [WN_SETTING_ADDRESS] = no_units,
        [WN_SETTING_PATH] = no_units,  [WN_SETTING_TEXT] = no_units,   [WN_SETTING_FORMAT] = formats,
        [WN_SETTING_HOSTS] = no_units};
    return by_kind[setting->kind];
}

static wn_bytes first_spelling(wn_bytes spellings)
{
    return wn_text_before(spellings, wn_text_find(spellings, ' '));
}

static bool look_up(const word *words, wn_bytes text, uint64_t *value)
{
    for (; words->spellings; words++) {
        for (wn_bytes rest = wn_bytes_of(words->spellings); rest.len > 0;) {
            wn_bytes spelling = first_spelling(rest);
            if (spelling.len == text.len && wn_text_distance(spelling, text) == 0) {
                *value = words->value;
                return true;
            }
            rest = wn_text_from(rest, spelling.len + 1);
        }
    }
    return false;
}

/* Removes the leading bytes that `belongs` accepts from `text`, and returns them. */
static wn_bytes take_while(wn_bytes *text, int (*belongs)(int))
{
    size_t len = 0;
    while (len < text->len && belongs(text->data[len]))
        len++;
    wn_bytes taken = wn_text_before(*text, len);
    *text = wn_text_from(*text, len);
    return taken;
}

/* Stops at UINT64_MAX, which is above every setting's range. */
static uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t added)
{
    uint64_t result;
    if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, added, &result))
        return UINT64_MAX;
    return result;
}

static uint64_t value_of_digits(wn_bytes digits)
{
    uint64_t value = 0;
    for (size_t i = 0; i < digits.len; i++)
        value = multiply_add(value, 10, (uint64_t)(digits.data[i] - '0'));
    return value;
}

static uint64_t millionths_of(wn_bytes decimals)
{
    uint64_t value = 0;
    for (size_t i = 0, weight = FRACTION_SCALE / 10; i < decimals.len; i++, weight /= 10)
        value += (uint64_t)(decimals.data[i] - '0') * weight;
    return value;
}

/* Takes a number and its unit from `text`, and adds what they come to. */
static bool take_term(const wn_setting *setting, wn_bytes *text, uint64_t *total)
{
    wn_bytes whole = take_while(text, isdigit);
    wn_bytes decimals = {0};
    if (wn_bytes_starts_with(*text, WN_LITERAL("."))) {
        *text = wn_text_from(*text, 1);
        decimals = take_while(text, isdigit);
    }
    *text = wn_text_trim(*text);
    wn_bytes unit_name = take_while(text, isalpha);
    *text = wn_text_trim(*text);
    uint64_t unit = 1;
    if (unit_name.len > 0 && !look_up(words_of(setting), unit_name, &unit))
        return false;
    if (unit_name.len == 0 && setting->kind == WN_SETTING_TIME)
        return false;
    if (whole.len + decimals.len == 0 || (unit == 1 && decimals.len > 0))
        return false;
    *total = multiply_add(millionths_of(decimals) * unit / FRACTION_SCALE, 1, *total);
    *total = multiply_add(value_of_digits(whole), unit, *total);
    return true;
}

static bool parse_quantity(const wn_setting *setting, wn_bytes text, uint64_t *value)
{
    if ((setting->bound != WN_SETTING_BOUNDED && wn_bytes_is_any_case(text, "unlimited")) ||
        (setting->bound == WN_SETTING_OR_NONE && wn_bytes_is_any_case(text, "none"))) {
        *value = WN_UNLIMITED;
        return true;
    }
    uint64_t total = 0;
    if (!wn_bytes_is(text, "0")) {
        do { /* A time may have several terms, as in 1h30m. */
            if (!take_term(setting, &text, &total))
                return false;
        } while (setting->kind == WN_SETTING_TIME && text.len > 0);
        if (text.len > 0)
            return false;
    }
    if (total < setting->min || total > setting->max)
        return false;
    *value = total;
    return true;
}

static int is_in_host_name(int byte)
{
    return isalnum(byte) || byte == '.' || byte == '-' || byte == '_';
}

static int is_in_ipv6_address(int byte)
{
    return is_in_host_name(byte) || byte == ':' || byte == '%'; /* An interface's name may follow a %. */
}

static bool parse_address(const wn_setting *setting, wn_bytes text, wn_address *address)
{
    if (wn_bytes_is_any_case(text, "none")) {
        *address = (wn_address){0};
        return true;
    }
    bool is_ipv6 = wn_bytes_starts_with(text, WN_LITERAL("["));
    text = wn_text_from(text, is_ipv6);
    wn_bytes host = take_while(&text, is_ipv6 ? is_in_ipv6_address : is_in_host_name);
    wn_bytes separator = wn_bytes_of(is_ipv6 ? "]:" : ":");
    if (!wn_bytes_starts_with(text, separator) || host.len >= sizeof address->host ||
        (is_ipv6 && wn_text_find(host, ':') == host.len))
        return false;
    text = wn_text_from(text, separator.len);
    wn_bytes digits = take_while(&text, isdigit);
    uint64_t port = value_of_digits(digits);
    if (digits.len == 0 || text.len > 0 || port < setting->min || port > setting->max)
        return false;
    *address = (wn_address){.port = (uint16_t)port};
    wn_put_bytes((uint8_t *)address->host, host.len > 0 ? host : WN_LITERAL("127.0.0.1"));
    return true;
}

static bool starts_at_home(wn_bytes path)
{
    return wn_bytes_is(path, "~") || wn_bytes_starts_with(path, WN_LITERAL("~/"));
}

static bool parse_path(wn_bytes text, char **path)
{
    if (text.len == 0 || text.len > PATH_MAX_BYTES || starts_at_home(text))
        return false;
    free(*path);
    *path = wn_bytes_dup(text);
    return true;
}

static bool parse_hosts(wn_bytes text, char **hosts)
{
    wn_buffer list = {0};
    bool is_valid = text.len > 0;
    for (text = wn_bytes_is_any_case(text, "none") ? (wn_bytes){0} : text; is_valid && text.len > 0;) {
        size_t comma = wn_text_find(text, ',');
        wn_bytes rest = wn_text_trim(wn_text_before(text, comma));
        wn_bytes host = take_while(&rest, is_in_host_name);
        is_valid = host.len > 0 && rest.len == 0;
        wn_write_bytes(&list, wn_bytes_of(list.len > 0 ? "," : ""));
        wn_write_bytes(&list, host);
        text = wn_text_trim(wn_text_from(text, comma + 1));
    }
    if (is_valid) {
        free(*hosts);
        *hosts = wn_bytes_dup(wn_buffer_bytes(&list));
    }
    wn_buffer_free(&list);
    return is_valid;
}

static bool parse(const wn_setting *setting, wn_bytes text, void *field)
{
    uint64_t value;
    switch (setting->kind) {
    case WN_SETTING_LEVEL:
    case WN_SETTING_FORMAT:
        return look_up(words_of(setting), text, field);
    case WN_SETTING_HOSTS:
        return parse_hosts(text, field);
    case WN_SETTING_SWITCH:
        if (!look_up(switches, text, &value))
            return false;
        *(bool *)field = value;
        return true;
    case WN_SETTING_ADDRESS:
        return parse_address(setting, text, field);
    case WN_SETTING_PATH:
        return parse_path(text, field);
    default:
        return parse_quantity(setting, text, field);
    }
}

static void add_hint(const wn_setting *setting, wn_bytes text, wn_buffer *out)
{
    wn_bytes rest = text;
    bool is_bare_number = take_while(&rest, isdigit).len > 0 && rest.len == 0 && !wn_bytes_is(text, "0");
    if (is_bare_number && setting->kind == WN_SETTING_TIME)
        wn_buffer_printf(out, ". A time needs a unit (ms, s, m, h or d), as in %.*ss", WN_SHOW(text));
    else if (is_bare_number && setting->kind == WN_SETTING_SIZE)
        wn_buffer_printf(out, ". A size without a unit is in bytes");
    else if (is_bare_number && setting->kind == WN_SETTING_ADDRESS)
        wn_buffer_printf(out, ". A port on loopback is written :%.*s", WN_SHOW(text));
    else if (setting->bound == WN_SETTING_OR_UNLIMITED && wn_bytes_is_any_case(text, "none"))
        wn_buffer_printf(out, ". Write 0 to keep nothing, or unlimited to keep everything");
    else if (setting->kind == WN_SETTING_PATH && starts_at_home(text))
        wn_buffer_printf(out, ". Only a shell expands ~, so write the path in full");
}

wn_status wn_setting_parse(const wn_setting *setting, wn_bytes text, void *field, wn_error *error)
{
    if (parse(setting, text, field))
        return WN_OK;
    wn_buffer advice = {0};
    wn_setting_describe(setting, &advice);
    add_hint(setting, text, &advice);
    wn_error_set(error, WN_INVALID, "%s cannot be '%.*s': it takes %s", setting->name, WN_SHOW(text),
                 (const char *)advice.data);
    wn_buffer_free(&advice);
    return WN_INVALID;
}

static void write_quantity(const word *units, uint64_t value, wn_buffer *out)
{
    while (units->spellings && value % units->value != 0)
        units++;
    if (value == 0 || !units->spellings) {
        wn_buffer_printf(out, "%" PRIu64, value);
        return;
    }
    wn_bytes name = first_spelling(wn_bytes_of(units->spellings));
    wn_buffer_printf(out, "%" PRIu64 "%.*s", value / units->value, WN_SHOW(name));
}

void wn_setting_describe(const wn_setting *setting, wn_buffer *out)
{
    static const char *const without_bound[] = {[WN_SETTING_BOUNDED] = "",
                                                [WN_SETTING_OR_NONE] = ", or none",
                                                [WN_SETTING_OR_UNLIMITED] = ", or unlimited"};
    const word *words = words_of(setting);
    switch (setting->kind) {
    case WN_SETTING_LEVEL:
    case WN_SETTING_FORMAT:
    case WN_SETTING_SWITCH:
        for (size_t i = 0; words[i].spellings; i++) {
            wn_bytes name = first_spelling(wn_bytes_of(words[i].spellings));
            wn_buffer_printf(out, "%s%.*s",
                             i == 0                   ? ""
                             : words[i + 1].spellings ? ", "
                                                      : " or ",
                             WN_SHOW(name));
        }
        break;
    case WN_SETTING_ADDRESS:
        wn_buffer_printf(out, "HOST:PORT, [IPV6]:PORT or :PORT (port %" PRIu64 " to %" PRIu64 ")",
                         setting->min, setting->max);
        break;
    case WN_SETTING_PATH:
        wn_buffer_printf(out, "a path of 1 to %d bytes", PATH_MAX_BYTES);
        break;
    case WN_SETTING_HOSTS:
        wn_buffer_printf(out, "host names without ports, separated by commas");
        break;
    case WN_SETTING_TEXT:
        wn_buffer_printf(out, "text");
        break;
    default:
        write_quantity(words, setting->min, out);
        wn_buffer_printf(out, " to ");
        write_quantity(words, setting->max, out);
    }
    wn_buffer_printf(out, "%s", without_bound[setting->bound]);
}
