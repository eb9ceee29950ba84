/* meter.h: the recent rate of a count that only rises, with no timer. A zeroed meter is ready.
 * Time is cut into windows. Its owner turns the meter before the count first rises in each. */
#ifndef WN_BASE_METER_H
#define WN_BASE_METER_H

#include <stdint.h>

enum { WN_METER_WINDOW_MS = 5000 };

typedef struct {
    uint64_t mark;  /* The count when `window` began. */
    float previous; /* Its rise in the window before. */
    uint32_t window;
} wn_meter;

static inline uint32_t wn_meter_window_at(uint64_t now_ms)
{
    return (uint32_t)(now_ms / WN_METER_WINDOW_MS);
}

static inline void wn_meter_turn(wn_meter *meter, uint32_t window, uint64_t count)
{
    if (meter->window != window)
        *meter = (wn_meter){count, window == meter->window + 1 ? (float)(count - meter->mark) : 0, window};
}

/* A second, over the last window's length. The rise in the previous window is taken to have been even. */
static inline double wn_meter_rate(wn_meter meter, uint64_t now_ms, uint64_t count)
{
    wn_meter_turn(&meter, wn_meter_window_at(now_ms), count);
    double overlap = 1 - (double)(now_ms % WN_METER_WINDOW_MS) / WN_METER_WINDOW_MS;
    return ((double)meter.previous * overlap + (double)(count - meter.mark)) * 1000 / WN_METER_WINDOW_MS;
}

#endif
