/* run.h: the run in progress: its dice, its clock, its trace, and how it fails.
 * All chance comes from the fake environment, so a seed replays exactly. */
#ifndef WN_SIM_RUN_H
#define WN_SIM_RUN_H

#include "base/memory.h"
#include "support/fake_env.h"

/* What runs have met with, to show that they do meet with it. */
#define EVENTS(X)                                  \
    X(SENT, "messages sent")                       \
    X(DELIVERED, "deliveries")                     \
    X(REFUSAL, "refusals")                         \
    X(COMMIT, "commits")                           \
    X(UNANSWERED_COMMIT, "commits with no answer") \
    X(DEAD_LETTER, "dead letters")                 \
    X(SEEK, "seeks")                               \
    X(SELECTOR_CHANGE, "selector changes")         \
    X(PLUGIN_LOAD, "plugin loads")                 \
    X(AUDIT, "backlogs counted")                   \
    X(INDEXED, "selectors found in an index")      \
    X(COLUMNS, "topics found with columns")        \
    X(CLEAN_STOP, "clean stops")                   \
    X(KILL, "kills")                               \
    X(POWER_LOSS, "power losses")                  \
    X(BROKEN_RECOVERY, "recoveries broken off")    \
    X(DISK_FAILURE, "stops by a failed write")     \
    X(TORN_TAIL, "torn tails")                     \
    X(DAMAGE_REPORT, "reports of damage")          \
    X(SEGMENT_DELETED, "segments deleted")         \
    X(PAST_32_BITS, "topics that ran through 2^32")

#define AS_NAME(name, text) name,
typedef enum { EVENTS(AS_NAME) KINDS_OF_EVENT } event;
#undef AS_NAME

typedef struct {
    uint64_t seed;
    bool prints_trace;
    wn_buffer *trace;                /* If set, the trace is appended to it. */
    bool ignores_syncs;              /* The disk lies, so the run ought to fail. */
    uint64_t events[KINDS_OF_EVENT]; /* The run adds to these. */
} plan;

const char *event_name(event);

/* From here on a crash of the program also prints the command that replays the seed. */
fake_env *run_begin(plan *planned);
void run_end(void);

uint32_t below(size_t bound);
bool one_in(uint32_t odds);
void count(event);

/* Rises at every call, and so orders all that the clients do and hear. */
uint64_t next_moment(void);
uint64_t wall_ms(void);

bool is_tracing(void);
__attribute__((format(printf, 1, 2))) void write_trace(const char *format, ...);
#define TRACE(...) (is_tracing() ? write_trace(__VA_ARGS__) : (void)0)

/* Prints the reason and the command that replays the run, and ends the program. */
__attribute__((format(printf, 1, 2))) _Noreturn void run_fail(const char *format, ...);

#define REQUIRE(condition, ...) ((condition) ? (void)0 : run_fail(__VA_ARGS__))

#endif
