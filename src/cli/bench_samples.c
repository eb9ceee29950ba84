#include "cli/bench_samples.h"

#include <uv.h>

#include "base/memory.h"

enum { SAMPLES_MAX = 100000 };

struct wn_samples {
    uint64_t first;
    uint32_t stride;
    size_t count, confirmed;
    uint64_t *sent_at_ns, *confirm_ns, *delivery_ns;
};

static bool share_a_factor(uint64_t a, uint64_t b)
{
    while (b > 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a > 1;
}

wn_samples *wn_samples_new(const wn_bench_options *options, uint64_t first)
{
    wn_samples *samples = wn_calloc(1, sizeof *samples);
    samples->stride = (uint32_t)((options->messages - 1) / options->one_in / SAMPLES_MAX + 1);
    /* Otherwise the sample would favour some consumers, or some places in a batch. */
    while (share_a_factor(samples->stride, options->batch * options->consumers))
        samples->stride++;
    samples->stride *= (uint32_t)options->one_in; /* Only those are delivered. */
    samples->first = (first + options->one_in - 1) / options->one_in * options->one_in;
    samples->count = (options->messages - 1) / samples->stride + 1;
    samples->sent_at_ns = wn_calloc(samples->count, sizeof(uint64_t));
    samples->confirm_ns = wn_calloc(samples->count, sizeof(uint64_t));
    samples->delivery_ns = wn_calloc(samples->count, sizeof(uint64_t));
    return samples;
}

void wn_samples_free(wn_samples *samples)
{
    if (!samples)
        return;
    free(samples->sent_at_ns);
    free(samples->confirm_ns);
    free(samples->delivery_ns);
    free(samples);
}

/* False if the message is not in the sample. */
static bool find(const wn_samples *samples, uint64_t sequence, size_t *index)
{
    uint32_t place = (uint32_t)(sequence - samples->first);
    *index = place / samples->stride;
    return place % samples->stride == 0 && sequence >= samples->first && *index < samples->count;
}

void wn_samples_sent(wn_samples *samples, uint64_t sequence, uint64_t due_ns)
{
    size_t index;
    if (find(samples, sequence, &index))
        samples->sent_at_ns[index] = due_ns ? due_ns : uv_hrtime();
}

void wn_samples_delivered(wn_samples *samples, uint64_t sequence)
{
    size_t index;
    if (find(samples, sequence, &index))
        samples->delivery_ns[index] = uv_hrtime() - samples->sent_at_ns[index];
}

void wn_samples_confirmed(wn_samples *samples, uint64_t count)
{
    uint64_t now_ns = uv_hrtime();
    for (; samples->first + samples->confirmed * samples->stride < count; samples->confirmed++)
        samples->confirm_ns[samples->confirmed] = now_ns - samples->sent_at_ns[samples->confirmed];
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* By nearest rank. */
static double percentile_ms(const uint64_t *sorted_ns, size_t count, size_t per_thousand)
{
    size_t rank = (count * per_thousand + 999) / 1000;
    return (double)sorted_ns[rank - 1] / 1e6;
}

static wn_bench_latency summarise(uint64_t *times_ns, size_t count)
{
    if (count == 0)
        return (wn_bench_latency){0};
    qsort(times_ns, count, sizeof *times_ns, compare_times);
    return (wn_bench_latency){percentile_ms(times_ns, count, 500), percentile_ms(times_ns, count, 990),
                              percentile_ms(times_ns, count, 999), percentile_ms(times_ns, count, 1000)};
}

void wn_samples_summarise(wn_samples *samples, wn_bench_result *result)
{
    result->confirm = summarise(samples->confirm_ns, samples->confirmed);
    result->delivery = summarise(samples->delivery_ns, samples->confirmed);
}
