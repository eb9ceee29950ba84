#include "selector/like.h"

#include "selector/characters.h"

/* UTF-8 never uses these bytes. */
enum { ANY_ONE = 0xfe, ANY_RUN = 0xff };

/* After so many false starts it pays to build a table. */
enum { TRIES_MAX = 16 };

#define NO_MATCH SIZE_MAX

static wn_bytes after(wn_bytes bytes, size_t len)
{
    return len == 0 ? bytes : (wn_bytes){bytes.data + len, bytes.len - len};
}

static bool begins_with_escape(wn_bytes pattern, wn_bytes escape)
{
    if (escape.len == 0 || pattern.len <= escape.len || !wn_bytes_starts_with(pattern, escape))
        return false;
    wn_bytes next = after(pattern, escape.len);
    return next.data[0] == '%' || next.data[0] == '_' || wn_bytes_starts_with(next, escape);
}

size_t wn_like_compile(wn_bytes pattern, wn_bytes escape, uint8_t *out)
{
    size_t len = 0;
    for (size_t at = 0; at < pattern.len;) {
        bool escaped = begins_with_escape(after(pattern, at), escape);
        if (escaped)
            at += escape.len;
        uint8_t byte = pattern.data[at++];
        if (escaped || (byte != '%' && byte != '_')) {
            out[len++] = byte;
            continue;
        }
        /* `%%` becomes `%` and `%_` becomes `_%`, so what follows a run is text that can be searched for. */
        bool follows_run = len > 0 && out[len - 1] == ANY_RUN;
        len -= follows_run;
        if (byte == '_')
            out[len++] = ANY_ONE;
        if (byte == '%' || follows_run)
            out[len++] = ANY_RUN;
    }
    return len;
}

static wn_bytes before(wn_bytes bytes, uint8_t marker)
{
    const uint8_t *found = memchr(bytes.data, marker, bytes.len);
    return found ? (wn_bytes){bytes.data, (size_t)(found - bytes.data)} : bytes;
}

wn_bytes wn_like_prefix(wn_bytes compiled)
{
    return before(before(compiled, ANY_RUN), ANY_ONE);
}

static wn_bytes without_last_gaps(wn_bytes part)
{
    while (part.len > 0 && part.data[part.len - 1] == ANY_ONE)
        part.len--;
    return part;
}

bool wn_like_is_searchable(wn_bytes compiled)
{
    wn_bytes part = before(compiled, ANY_RUN);
    while (part.len < compiled.len) {
        compiled = after(compiled, part.len + 1);
        part = before(compiled, ANY_RUN);
        wn_bytes sought = without_last_gaps(part);
        if (part.len < compiled.len && sought.len > WN_LIKE_GAPPED_MAX &&
            before(sought, ANY_ONE).len < sought.len)
            return false;
    }
    return true;
}

/* A part is a piece of a pattern with no run in it. Returns where its match ends. */
static size_t match_at(wn_bytes part, wn_bytes text, size_t at)
{
    for (size_t i = 0; i < part.len; i++) {
        if (at == text.len)
            return NO_MATCH;
        if (part.data[i] == ANY_ONE)
            at = wn_after_character(text, at);
        else if (part.data[i] != text.data[at++])
            return NO_MATCH;
    }
    return at;
}

/* Tries every start at once: bit i of the state says that the first i + 1 bytes of the part end here. */
static size_t search_in_one_pass(wn_bytes part, wn_bytes text, size_t at)
{
    enum { BITS = 64, WORDS = WN_LIKE_GAPPED_MAX / BITS };
    uint64_t places[UINT8_MAX + 1][WORDS] = {{0}};
    uint64_t state[WORDS] = {0};
    for (size_t i = 0; i < part.len; i++)
        places[part.data[i]][i / BITS] |= (uint64_t)1 << i % BITS;
    size_t last = part.len - 1;
    for (; at < text.len; at++) {
        uint8_t byte = text.data[at];
        uint64_t carry = 1;
        for (size_t word = 0; word <= last / BITS; word++) {
            uint64_t gaps = places[ANY_ONE][word];
            uint64_t staying = wn_is_continuation(byte) ? state[word] & gaps : 0;
            uint64_t moving = state[word] & ~staying;
            state[word] = staying | ((moving << 1 | carry) & (gaps | places[byte][word]));
            carry = moving >> (BITS - 1);
        }
        if (state[last / BITS] >> last % BITS & 1)
            return at + 1;
    }
    return NO_MATCH;
}

/* Returns where the first match at or after `at` ends. The part neither starts nor ends with a gap. */
static size_t search(wn_bytes part, wn_bytes text, size_t at)
{
    wn_bytes fixed = before(part, ANY_ONE);
    for (size_t tries = 0; text.len - at >= part.len; tries++) {
        if (tries == TRIES_MAX)
            return search_in_one_pass(part, text, at);
        const uint8_t *found = memmem(text.data + at, text.len - at, fixed.data, fixed.len);
        if (!found)
            break;
        at = (size_t)(found - text.data);
        size_t end = match_at(after(part, fixed.len), text, at + fixed.len);
        if (end != NO_MATCH)
            return end;
        at++;
    }
    return NO_MATCH;
}

static bool ends_with(wn_bytes text, wn_bytes part)
{
    size_t at = text.len;
    for (size_t i = part.len; i-- > 0;) {
        if (at-- == 0)
            return false;
        if (part.data[i] == ANY_ONE) {
            while (at > 0 && wn_is_continuation(text.data[at]))
                at--;
        } else if (part.data[i] != text.data[at]) {
            return false;
        }
    }
    return true;
}

bool wn_like_matches(wn_bytes compiled, wn_bytes text)
{
    /* Most patterns begin with plain text, and for most texts that decides. */
    size_t fixed = 0;
    for (; fixed < compiled.len && compiled.data[fixed] < ANY_ONE; fixed++)
        if (fixed == text.len || compiled.data[fixed] != text.data[fixed])
            return false;
    if (fixed + 1 == compiled.len && compiled.data[fixed] == ANY_RUN)
        return true;
    wn_bytes part = before(compiled, ANY_RUN);
    size_t at = match_at(after(part, fixed), text, fixed);
    if (part.len == compiled.len)
        return at == text.len;
    /* The first match of each part leaves the most room for the rest, so no other need be tried. */
    while (at != NO_MATCH) {
        compiled = after(compiled, part.len + 1);
        part = before(compiled, ANY_RUN);
        if (part.len == compiled.len)
            return ends_with(after(text, at), part);
        wn_bytes sought = without_last_gaps(part);
        at = search(sought, text, at);
        if (at != NO_MATCH)
            at = match_at(after(part, sought.len), text, at);
    }
    return false;
}
