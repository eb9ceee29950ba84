#include "broker/scan.h"

#include "broker/absences.h"
#include "broker/building.h"
#include "broker/scan_job.h"

/* A scan holds at most about this much. Together they may have a share of limits.memory. */
enum { SCAN_MEMORY = 56 * 1024, MEMORY_SHARE = 40, NODES_PER_UNIT_OF_WORK = 16 };

struct wn_scan {
    wn_columns *columns;
    wn_waiter *waiter; /* NULL if it was freed while its job was out. */
    wn_selector *selectors[WN_SELECTOR_SLOTS];
    bool is_waiting, is_job_out;
    wn_build_order order;
    wn_link queued;
    wn_range offsets; /* Those that the job is for, and afterwards those that it has judged. */
    wn_job job;
    wn_scan_job work;
};

static void drop_findings(wn_scan *scan)
{
    for (wn_scan_part *part = scan->work.parts; part < scan->work.parts + scan->work.count; part++) {
        if (part->block)
            wn_held_block_unpin(part->block);
        free(part->verdicts);
    }
    scan->work.count = scan->work.done = 0;
    scan->offsets = (wn_range){0};
}

void wn_scan_free(wn_scan **freed)
{
    wn_scan *scan = *freed;
    *freed = NULL;
    if (!scan)
        return;
    scan->waiter = NULL;
    if (scan->is_job_out)
        return;
    drop_findings(scan);
    wn_link_remove(&scan->order.link);
    wn_link_remove(&scan->queued);
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
        wn_selector_free(scan->selectors[i]);
    scan->columns->scan_count--;
    free(scan);
}

static void end_wait(wn_scan *scan)
{
    scan->is_waiting = false;
    scan->waiter->wake(scan->waiter);
}

static void end_order(wn_build_order *order)
{
    end_wait(WN_CONTAINER(order, wn_scan, order));
}

/* The first row from `row` on at which the bits, once flipped by `flip`, have one set. */
static uint32_t next_set(const wn_rows *rows, uint64_t flip, uint32_t row, uint32_t end)
{
    for (; row < end; row = (row / 64 + 1) * 64) {
        uint64_t bits = (rows->words[row / 64] ^ flip) >> row % 64;
        if (bits)
            return WN_MIN(row + (uint32_t)__builtin_ctzll(bits), end);
    }
    return end;
}

/* ---- The job. One is out at a time, so that reads of the log always find a worker. ---- */

static void submit_next(wn_columns *columns);

static void run_job(wn_job *job)
{
    wn_scan_job_run(&WN_CONTAINER(job, wn_scan, job)->work);
}

/* A file may have been made after some messages were dropped, and a crash or a backup have brought them back.
 */
static bool omits_a_message(const wn_topic *topic, const wn_block *summary, uint64_t first_offset)
{
    for (uint32_t row = 0, end;
         (row = next_set(&summary->described, UINT64_MAX, row, summary->rows)) < summary->rows; row = end) {
        end = next_set(&summary->described, 0, row, summary->rows);
        if (wn_set_has_any(wn_stream_offsets(topic->stream),
                           (wn_range){first_offset + row, first_offset + end}))
            return true;
    }
    return false;
}

static void end_job(wn_job *job)
{
    wn_scan *scan = WN_CONTAINER(job, wn_scan, job);
    wn_columns *columns = scan->columns;
    wn_scan_job *work = &scan->work;
    columns->jobs_out--;
    columns->is_scanning = scan->is_job_out = false;
    scan->offsets.to = scan->offsets.from;
    for (size_t i = 0; i < work->count; i++) {
        wn_scan_part *part = &work->parts[i];
        wn_topic *topic = part->block->topic;
        if (part->summary_read &&
            (!topic || omits_a_message(topic, part->summary_read, part->file.first_offset))) {
            wn_held_block_forget(part->block);
            work->done = WN_MIN(work->done, i);
        }
        if (i < work->done)
            scan->offsets.to = part->file.first_offset + part->rows;
        if (i < work->done && topic)
            wn_absences_meet_block(topic, &work->query,
                                   part->summary_read ? part->summary_read : part->summary);
        if (part->summary_read)
            wn_held_block_remember(part->block, part->summary_read);
        if (i == work->done && work->is_damaged)
            wn_held_block_forget(part->block);
        wn_held_block_unpin(part->block);
        part->block = NULL;
    }
    if (scan->waiter)
        end_wait(scan);
    else
        wn_scan_free(&scan);
    submit_next(columns);
}

static void submit_next(wn_columns *columns)
{
    if (columns->is_scanning || columns->shard->is_stopping || wn_list_is_empty(&columns->scans))
        return;
    wn_scan *scan = WN_CONTAINER(wn_list_pop(&columns->scans), wn_scan, queued);
    columns->jobs_out++;
    columns->is_scanning = scan->is_job_out = true;
    scan->job = (wn_job){.work = run_job, .done = end_job};
    columns->shard->env->submit(columns->shard->env, WN_JOB_WORKER, &scan->job);
}

static uint64_t count_wanted(const wn_scan_request *request, wn_range offsets)
{
    return wn_set_count_within(request->wanted[0], offsets) +
           (request->wanted[1] ? wn_set_count_within(request->wanted[1], offsets) : 0);
}

static bool wants_any(const wn_scan_request *request, wn_range offsets)
{
    return wn_set_has_any(request->wanted[0], offsets) ||
           (request->wanted[1] && wn_set_has_any(request->wanted[1], offsets));
}

/* Takes the blocks that follow one another from `from` on. */
static void queue_job(wn_scan *scan, const wn_scan_request *request, uint64_t from)
{
    const wn_topic *topic = request->topic;
    wn_scan_job *work = &scan->work;
    scan->offsets = wn_block_around(topic, from);
    work->is_damaged = false;
    while (work->count < WN_BLOCKS_IN_A_JOB && from < request->end) {
        wn_range offsets = wn_block_around(topic, from);
        wn_held_block *block = wn_columns_find(topic, offsets.from);
        if (!wn_held_block_serves(block, from, &work->query) || !wants_any(request, offsets))
            break;
        block->pins++;
        wn_held_block_use(block);
        work->parts[work->count++] = (wn_scan_part){.block = block,
                                                    .file = block->file,
                                                    .rows = block->rows,
                                                    .is_stored = wn_held_block_is_stored(block),
                                                    .summary = block->bytes};
        from = scan->offsets.to = offsets.from + block->rows;
    }
    scan->is_waiting = true;
    wn_list_append(&scan->columns->scans, &scan->queued);
    submit_next(scan->columns);
}

/* ---- Findings ---- */

static wn_scan_step judged_run(const wn_scan *scan, uint64_t from)
{
    const wn_scan_part *part =
        &scan->work.parts[(from - scan->offsets.from) / scan->columns->shard->settings->column_rows];
    uint64_t first = part->file.first_offset;
    const wn_verdicts *verdicts = part->verdicts;
    if (!verdicts)
        return (wn_scan_step){WN_SCAN_MISSES, {from, first + part->rows}};
    const wn_rows *sets[] = {&verdicts->matches, &verdicts->type_misses, &verdicts->unjudged};
    static const wn_scan_finding findings[] = {WN_SCAN_MATCHES, WN_SCAN_TYPE_MISSES, WN_SCAN_UNJUDGED};
    uint32_t row = (uint32_t)(from - first);
    uint32_t end =
        WN_MIN(part->rows, (row / 512 + 2) * 512); /* So that no empty set is walked for each run. */
    for (size_t i = 0; i < WN_COUNT(sets); i++) {
        if (sets[i]->words[row / 64] >> row % 64 & 1)
            return (wn_scan_step){findings[i],
                                  {from, first + next_set(sets[i], UINT64_MAX, row, part->rows)}};
        end = next_set(sets[i], 0, row, end);
    }
    return (wn_scan_step){WN_SCAN_MISSES, {from, first + end}};
}

/* Where the blocks end, from `from` on, that their summaries in memory rule out. */
static uint64_t skip_blocks(wn_topic *topic, const wn_query *query, uint64_t from, uint64_t end)
{
    do {
        wn_held_block *block = wn_columns_find(topic, wn_block_around(topic, from).from);
        topic->shard->budget -= (int64_t)(1 + query->nodes / NODES_PER_UNIT_OF_WORK);
        if (!wn_held_block_serves(block, from, query) || !block->bytes ||
            wn_query_may_match(query, block->bytes))
            break;
        wn_absences_meet_block(topic, query, block->bytes);
        wn_held_block_use(block);
        from = block->file.first_offset + block->rows;
    } while (from < end && topic->shard->budget > 0);
    return from;
}

/* ---- Deciding ---- */

static bool is_for(const wn_scan *scan, const wn_scan_request *request)
{
    return scan && memcmp(scan->selectors, request->selectors, sizeof scan->selectors) == 0;
}

/* NULL if there is no room for another. */
static wn_scan *fresh_scan(const wn_scan_request *request, const wn_query *query)
{
    const wn_shard *shard = request->topic->shard;
    wn_scan_free(request->scan);
    if (shard->columns->scan_count > shard->settings->limits_memory / MEMORY_SHARE / SCAN_MEMORY)
        return NULL;
    wn_scan *scan = *request->scan = wn_calloc(1, sizeof *scan);
    scan->columns = shard->columns;
    scan->columns->scan_count++;
    scan->waiter = request->waiter;
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
        scan->selectors[i] = wn_selector_ref(request->selectors[i]);
    scan->work.env = shard->env;
    scan->work.folder = scan->columns->folder;
    scan->work.query = *query;
    return scan;
}

static bool is_worth_building(const wn_scan_request *request, wn_range block, wn_range left)
{
    wn_topic *topic = request->topic;
    if (request->place->built_to > left.from)
        return false;
    wn_held_block *held = wn_columns_find_or_add(topic, block.from);
    held->debt += count_wanted(request, left);
    return held->debt >= wn_fewest_for_columns(topic) &&
           held->debt >= wn_set_count_within(wn_stream_offsets(topic->stream), block) / 2;
}

static wn_scan_step plan_step(const wn_scan_request *request, uint64_t from)
{
    wn_topic *topic = request->topic;
    uint64_t end = WN_MIN(request->end, topic->visible_end);
    wn_query query;
    if (from + wn_fewest_for_columns(topic) > end || !topic->stream || topic->is_temporary ||
        !wn_query_init(&query, request->selectors))
        return (wn_scan_step){WN_SCAN_UNJUDGED, {from, request->end}};
    uint64_t skipped_to = skip_blocks(topic, &query, from, end);
    if (skipped_to > from)
        return (wn_scan_step){WN_SCAN_MISSES, {from, skipped_to}};

    wn_range block = wn_block_around(topic, from);
    wn_range left = {from, WN_MIN(block.to, end)};
    bool has_block = wn_held_block_serves(wn_columns_find(topic, block.from), from, &query);
    wn_scan *scan = has_block || is_worth_building(request, block, left) ? fresh_scan(request, &query) : NULL;
    if (!scan)
        return (wn_scan_step){WN_SCAN_UNJUDGED, left};
    if (has_block) {
        queue_job(scan, request, from);
    } else {
        request->place->built_to = block.to;
        scan->is_waiting = true;
        scan->order =
            (wn_build_order){.topic = topic, .offset = from, .query = &scan->work.query, .end = end_order};
        wn_building_order(&scan->order);
    }
    return (wn_scan_step){WN_SCAN_WAITS, {from, from}};
}

wn_scan_step wn_scan_from(const wn_scan_request *request, uint64_t from)
{
    if (from < request->place->unjudged_to)
        return (wn_scan_step){WN_SCAN_UNJUDGED, {from, request->place->unjudged_to}};
    const wn_scan *scan = is_for(*request->scan, request) ? *request->scan : NULL;
    if (scan && scan->is_waiting)
        return (wn_scan_step){WN_SCAN_WAITS, {from, from}};
    bool is_judged = scan && from >= scan->offsets.from && from < scan->offsets.to;
    wn_scan_step step = is_judged ? judged_run(scan, from) : plan_step(request, from);
    step.offsets.to = WN_MIN(step.offsets.to, request->end);
    if (step.finding == WN_SCAN_UNJUDGED)
        request->place->unjudged_to = step.offsets.to;
    else
        request->topic->shard->budget--;
    return step;
}

bool wn_scan_is_ahead(const wn_scan *scan, uint64_t from)
{
    return scan && (scan->is_waiting || from < scan->offsets.to);
}
