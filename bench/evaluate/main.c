/* main.c: times libwinnow on albums whose properties are already decoded, as Evaluate.java times ActiveMQ.
 * Standard input has a line for each album: its year, title and artist, with tabs between. For each round and
 * selector it prints the CPU nanoseconds of one evaluation, and the albums that matched in one pass. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <winnow/selector.h>

#include "base/short_text.h"

enum { ALBUMS_MAX = 1024, PROPERTIES = 4, LINE_SIZE = 128 };

typedef struct {
    wn_bytes name;
    wn_value value;
} property;

static property albums[ALBUMS_MAX][PROPERTIES];

static wn_bytes bytes_of(const char *text)
{
    return (wn_bytes){(const uint8_t *)text, text ? strlen(text) : 0};
}

static size_t read_albums(void)
{
    static char lines[ALBUMS_MAX][LINE_SIZE];
    size_t count = 0;
    for (; count < ALBUMS_MAX && fgets(lines[count], LINE_SIZE, stdin); count++) {
        char *rest = lines[count];
        long year = strtol(strsep(&rest, "\t"), NULL, 10);
        wn_bytes title = bytes_of(strsep(&rest, "\t"));
        wn_bytes artist = bytes_of(strsep(&rest, "\n"));
        albums[count][0] = (property){bytes_of("artist"), {.type = WN_STRING, .text = artist}};
        albums[count][1] = (property){bytes_of("releaseYear"), {.type = WN_INT, .integer = year}};
        albums[count][2] = (property){bytes_of("title"), {.type = WN_STRING, .text = title}};
        albums[count][3] = (property){bytes_of("number"), {.type = WN_INT, .integer = (int64_t)count}};
    }
    return count;
}

/* By name among all four, as the broker does. */
static wn_value look_up(void *album, wn_bytes name)
{
    const property *properties = album;
    for (size_t i = 0; i < PROPERTIES; i++)
        if (wn_names_equal(properties[i].name, name))
            return properties[i].value;
    return (wn_value){0};
}

static double cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

/* Never inlined, so that callgrind can count it alone. */
__attribute__((noinline)) static size_t count_matches(const wn_selector *selector, size_t count,
                                                      size_t passes)
{
    size_t matches = 0;
    for (size_t pass = 0; pass < passes; pass++)
        for (size_t i = 0; i < count; i++)
            matches += wn_selector_evaluate(selector, look_up, albums[i]) == WN_TRUE;
    return matches;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        (void)fputs("usage: evaluate ROUNDS PASSES SELECTOR... <ALBUMS\n", stderr);
        return 2;
    }
    size_t rounds = strtoul(argv[1], NULL, 10);
    size_t passes = strtoul(argv[2], NULL, 10);
    size_t count = read_albums();
    for (size_t round = 0; round < rounds; round++) {
        for (int i = 3; i < argc; i++) {
            wn_selector_error error;
            wn_selector *selector = wn_selector_compile(argv[i], strlen(argv[i]), NULL, &error);
            if (!selector) {
                (void)fprintf(stderr, "%s: %s\n", argv[i], error.reason);
                return 2;
            }
            double before = cpu_ns();
            double matches = (double)count_matches(selector, count, passes);
            printf("%f %f\n", (cpu_ns() - before) / (double)(count * passes), matches / (double)passes);
            wn_selector_free(selector);
        }
    }
    return 0;
}
