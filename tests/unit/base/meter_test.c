/* Rates from a meter. */
#include "base/testing.h"

#include "base/meter.h"

TEST(a_steady_rate_is_read_at_any_moment_and_falls_to_nothing_once_it_stops)
{
    enum { START_MS = 1234567, STEP_MS = 10, EACH_STEP = 3, RATE = 300 };
    wn_meter meter = {0};
    uint64_t count = 0;
    uint64_t now_ms = START_MS;
    for (; now_ms < START_MS + 6 * WN_METER_WINDOW_MS; now_ms += STEP_MS) {
        wn_meter_turn(&meter, wn_meter_window_at(now_ms), count);
        count += EACH_STEP;
        if (now_ms > START_MS + 2 * WN_METER_WINDOW_MS)
            assert_in_range((uint64_t)wn_meter_rate(meter, now_ms, count), RATE - 1, RATE + 1);
    }
    assert_in_range((uint64_t)wn_meter_rate(meter, now_ms + WN_METER_WINDOW_MS / 2, count), RATE / 4,
                    RATE * 3 / 4);

    now_ms += 2 * (uint64_t)WN_METER_WINDOW_MS;
    assert_true(wn_meter_rate(meter, now_ms, count) == 0);
    wn_meter_turn(&meter, wn_meter_window_at(now_ms), count);
    assert_true(wn_meter_rate(meter, now_ms, count + 50) == 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_rate_is_read_at_any_moment_and_falls_to_nothing_once_it_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
