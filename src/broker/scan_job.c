#include "broker/scan_job.h"

#include "base/hash.h"

/* A few milliseconds, and a bound on the findings that wait to be used. */
enum { MOST_WORK = 100000, MOST_VERDICTS = 16 };

typedef struct {
    const wn_scan_job *job;
    const wn_scan_part *part;
    wn_file *file;
    wn_buffer *rooms; /* Used again for each block, so they stay in the processor's cache. */
    size_t rooms_used, room_count, room_capacity;
} reader;

static bool read_at(reader *r, uint64_t position, void *into, size_t len)
{
    wn_env *env = r->job->env;
    if (!r->file)
        r->file = wn_column_file_open(env, r->job->folder, r->part->file);
    wn_error ignored;
    return r->file && env->read(r->file, position, into, len, &ignored) == WN_OK;
}

static wn_block *read_summary(reader *r)
{
    wn_column_file file = r->part->file;
    wn_block head;
    if (!read_at(r, 0, &head, sizeof head) || head.magic != WN_BLOCK_MAGIC || head.rows != r->part->rows ||
        head.label[0] != file.stream_id || head.label[1] != file.first_offset ||
        head.summary_size < sizeof head || head.summary_size > file.size)
        return NULL;
    wn_block *summary = wn_malloc(head.summary_size);
    *summary = head;
    if (read_at(r, sizeof head, summary->columns, head.summary_size - sizeof head) &&
        wn_block_summary_crc(summary) == head.crc && wn_block_is_in_bounds(summary, file.size))
        return summary;
    free(summary);
    return NULL;
}

static const uint8_t *read_column(void *context, const wn_block_part *column)
{
    reader *r = context;
    if (!r->part->is_stored)
        return (const uint8_t *)r->part->summary + column->at;
    if (r->rooms_used == r->room_count) {
        r->rooms = wn_grow(r->rooms, &r->room_capacity, r->room_count + 1, sizeof *r->rooms);
        r->rooms[r->room_count++] = (wn_buffer){0};
    }
    uint8_t *bytes = wn_buffer_reserve(&r->rooms[r->rooms_used++], column->size);
    bool is_sound = read_at(r, column->at, bytes, column->size) &&
                    wn_crc32c(0, (wn_bytes){bytes, column->size}) == column->crc;
    return is_sound ? bytes : NULL;
}

static bool has_findings(const wn_verdicts *verdicts)
{
    uint64_t any = 0;
    for (size_t i = 0; i < WN_ROW_WORDS; i++)
        any |= verdicts->matches.words[i] | verdicts->type_misses.words[i] | verdicts->unjudged.words[i];
    return any != 0;
}

static bool scan_part(wn_scan_job *job, wn_scan_part *part, reader *r, size_t *work)
{
    if (!part->summary)
        part->summary = part->summary_read = read_summary(r);
    job->is_damaged = !part->summary;
    if (job->is_damaged || !wn_query_fits(&job->query, part->summary))
        return false;
    *work += job->query.nodes;
    if (!wn_query_may_match(&job->query, part->summary))
        return true;
    wn_verdicts verdicts;
    job->is_damaged = !wn_query_scan(&job->query, part->summary, read_column, r, &verdicts, work);
    if (!job->is_damaged && has_findings(&verdicts))
        part->verdicts = memcpy(wn_malloc(sizeof verdicts), &verdicts, sizeof verdicts);
    return !job->is_damaged;
}

void wn_scan_job_run(wn_scan_job *job)
{
    reader r = {.job = job};
    size_t work = 0;
    for (size_t verdicts = 0; job->done < job->count && work < MOST_WORK && verdicts < MOST_VERDICTS;
         job->done++) {
        wn_scan_part *part = &job->parts[job->done];
        r.part = part;
        r.rooms_used = 0;
        bool is_done = scan_part(job, part, &r, &work);
        job->env->close(r.file);
        r.file = NULL;
        if (!is_done)
            break;
        verdicts += part->verdicts != NULL;
    }
    for (size_t i = 0; i < r.room_count; i++)
        wn_buffer_free(&r.rooms[i]);
    free(r.rooms);
}
