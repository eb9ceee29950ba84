/* short_text.h: comparing short texts, as most names and values are, without a call. */
#ifndef WN_BASE_SHORT_TEXT_H
#define WN_BASE_SHORT_TEXT_H

#include "base/bytes.h"

/* Two words that hold every byte of a text of at most 16, so that with its length they identify it. */
typedef struct {
    uint64_t first, last;
} wn_short_text;

enum { WN_SHORT_TEXT_MAX = 16 };

static inline wn_short_text wn_short_text_of(wn_bytes text)
{
    wn_short_text words = {0, 0};
    if (text.len >= 8) {
        memcpy(&words.first, text.data, 8);
        memcpy(&words.last, text.data + text.len - 8, 8);
    } else if (text.len >= 4) {
        uint32_t halves[2];
        memcpy(&halves[0], text.data, 4);
        memcpy(&halves[1], text.data + text.len - 4, 4);
        words = (wn_short_text){halves[0], halves[1]};
    } else if (text.len > 0) {
        words.first =
            text.data[0] | (unsigned)text.data[text.len / 2] << 8 | (unsigned)text.data[text.len - 1] << 16;
    }
    return words;
}

/* As wn_bytes_equal(). */
__attribute__((always_inline)) static inline bool wn_names_equal(wn_bytes a, wn_bytes b)
{
    if (a.len != b.len || a.len > WN_SHORT_TEXT_MAX)
        return wn_bytes_equal(a, b);
    wn_short_text left = wn_short_text_of(a);
    wn_short_text right = wn_short_text_of(b);
    return left.first == right.first && left.last == right.last;
}

#endif
