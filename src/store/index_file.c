/* index_file.c: an index as a file: a header, the directory, and then each page's slots. */
#include "base/hash.h"
#include "store/index.h"
#include "store/log_format.h"
#include "store/paths.h"

#define MAGIC WN_LITERAL("WINNOWIX")

enum { VERSION = 1, END_AT = 20, HEADER_SIZE = 40, CRC_SIZE = 4 };

static wn_path path_of(const wn_segment_site *site)
{
    return wn_path_of(site->folder, site->span.from, WN_INDEX_ENDING);
}

/* The checksum takes in the header: an empty directory's own is 0, which a half-written file would pass. */
static void put_header(uint8_t *header, wn_range span, wn_bytes directory)
{
    uint8_t *at = wn_put_u32(wn_put_bytes(header, MAGIC), VERSION);
    at = wn_put_u64(wn_put_u64(wn_put_u64(at, span.from), span.to), directory.len);
    wn_put_u32(at, wn_crc32c(wn_crc32c(0, (wn_bytes){header, HEADER_SIZE - CRC_SIZE}), directory));
}

/* Seeded, so that another page's slots fail. */
static uint32_t slots_crc(const wn_page_row *row, wn_bytes slots)
{
    return wn_crc32c((uint32_t)(row->stream_id << 16 ^ row->offsets.from), slots);
}

static void write_slots(wn_buffer *out, wn_indexed_page *page, uint64_t segment)
{
    size_t start = out->len;
    uint8_t *at = wn_buffer_reserve(out, (size_t)page->row.entries * 3 * WN_VARINT_MAX);
    wn_log_place last = {.sequence = segment};
    for (uint32_t i = 0; i < page->row.entries; i++) {
        wn_log_place slot = page->slots[i];
        at = wn_put_varint(at, slot.label - last.label);
        at = wn_put_varint(at, slot.sequence - last.sequence - last.size);
        at = wn_put_varint(at, slot.size);
        last = slot;
    }
    wn_buffer_commit(out, at);
    wn_write_u32(out, slots_crc(&page->row, (wn_bytes){out->data + start, out->len - start}));
    page->row.slots_len = (uint32_t)(out->len - start);
}

static bool parse_slots(wn_bytes bytes, const wn_page_row *row, uint64_t segment, wn_log_place *slots)
{
    bytes.len -= CRC_SIZE;
    if (wn_load_u32(bytes.data + bytes.len) != slots_crc(row, bytes))
        return false;
    wn_reader reader = wn_reader_of(bytes);
    wn_log_place slot = {.sequence = segment};
    uint64_t total = 0;
    for (uint32_t i = 0; i < row->entries; i++) {
        slot.label += (uint32_t)wn_read_varint(&reader);
        slot.sequence += slot.size + wn_read_varint(&reader);
        slot.size = (uint32_t)wn_read_varint(&reader);
        slots[i] = slot;
        total += slot.size;
    }
    return !reader.failed && reader.left == 0 && total == row->bytes;
}

static void write_row(wn_buffer *out, const wn_page_row *row)
{
    const uint64_t fields[] = {row->stream_id,
                               row->offsets.from,
                               row->offsets.to - row->offsets.from,
                               row->latest_ms[WN_STORED_TIME],
                               row->latest_ms[WN_PUBLISHED_TIME],
                               row->entries,
                               row->messages,
                               row->bytes,
                               row->slots_len};
    for (size_t i = 0; i < WN_COUNT(fields); i++)
        wn_write_varint(out, fields[i]);
}

static bool read_row(wn_reader *reader, wn_page_row *row)
{
    row->stream_id = wn_read_varint(reader);
    row->offsets.from = wn_read_varint(reader);
    row->offsets.to = row->offsets.from + (uint32_t)wn_read_varint(reader);
    row->latest_ms[WN_STORED_TIME] = wn_read_varint(reader);
    row->latest_ms[WN_PUBLISHED_TIME] = wn_read_varint(reader);
    row->entries = (uint32_t)wn_read_varint(reader);
    row->messages = (uint32_t)wn_read_varint(reader);
    row->bytes = (uint32_t)wn_read_varint(reader);
    row->slots_len = (uint32_t)wn_read_varint(reader);
    return !reader->failed && row->entries <= WN_PAGE_ENTRIES && row->messages > 0 &&
           row->slots_len > CRC_SIZE;
}

static void encode(const wn_page_index *index, wn_range span, wn_buffer *out)
{
    wn_buffer slots = {0};
    wn_buffer_commit(out, wn_buffer_reserve(out, HEADER_SIZE) + HEADER_SIZE);
    for (size_t i = 0; i < index->count; i++) {
        write_slots(&slots, index->pages[i], span.from);
        write_row(out, &index->pages[i]->row);
    }
    uint64_t at = out->len;
    for (size_t i = 0; i < index->count; i++) {
        index->pages[i]->row.slots_at = at;
        at += index->pages[i]->row.slots_len;
    }
    put_header(out->data, span, (wn_bytes){out->data + HEADER_SIZE, out->len - HEADER_SIZE});
    wn_write_bytes(out, wn_buffer_bytes(&slots));
    wn_buffer_free(&slots);
}

/* Two jobs may write one file at once: the bytes are the same, and the last to empty it writes them all. */
wn_status wn_page_index_write(const wn_page_index *index, const wn_segment_site *site, wn_error *error)
{
    wn_buffer bytes = {0};
    encode(index, site->span, &bytes);
    wn_env *env = site->env;
    wn_file *file = NULL;
    wn_status status = env->open(env, path_of(site).text, WN_FILE_CREATE, &file, error);
    if (status == WN_OK)
        status = env->write(file, 0, &(wn_bytes){bytes.data, bytes.len}, 1, error);
    env->close(file);
    wn_buffer_free(&bytes);
    return status;
}

wn_status wn_page_index_compare(const wn_page_index *index, const wn_segment_site *site, uint64_t *differs_at,
                                wn_error *error)
{
    wn_buffer expected = {0};
    encode(index, site->span, &expected);
    wn_env *env = site->env;
    wn_file *file = NULL;
    uint64_t size = 0;
    wn_status status = env->open(env, path_of(site).text, WN_FILE_READ, &file, error);
    if (status == WN_OK)
        status = env->size(file, &size, error);
    size_t len = (size_t)WN_MIN(size, expected.len);
    uint8_t *found = wn_malloc(expected.len);
    if (status == WN_OK)
        status = env->read(file, 0, found, len, error);
    size_t same = 0;
    while (status == WN_OK && same < len && found[same] == expected.data[same])
        same++;
    *differs_at = same == size && same == expected.len ? WN_NO_OFFSET : same;
    env->close(file);
    free(found);
    wn_buffer_free(&expected);
    return status;
}

/* Makes `into` the `len` bytes at `position`. */
static wn_status read_open_part(const wn_segment_site *site, wn_index_file *index, uint64_t position,
                                uint64_t len, wn_buffer *into, wn_error *error)
{
    wn_env *env = site->env;
    wn_status status = WN_OK;
    if (!index->file &&
        (status = env->open(env, path_of(site).text, WN_FILE_READ, &index->file, error)) == WN_OK)
        status = env->size(index->file, &index->size, error);
    if (status == WN_OK && (position > index->size || len > index->size - position))
        status = wn_fail_damaged(error, path_of(site).text, index->size, "the file is cut short");
    if (status == WN_OK)
        status = env->read(index->file, position, wn_buffer_reserve(into, (size_t)len), (size_t)len, error);
    if (status == WN_OK)
        into->len = (size_t)len;
    return status;
}

void wn_index_file_close(const wn_segment_site *site, wn_index_file *index)
{
    site->env->close(index->file);
    wn_buffer_free(&index->window);
    *index = (wn_index_file){0};
}

static wn_status read_part(const wn_segment_site *site, uint64_t position, uint64_t len, wn_buffer *into,
                           wn_error *error)
{
    wn_index_file index = {0};
    wn_status status = read_open_part(site, &index, position, len, into, error);
    wn_index_file_close(site, &index);
    return status;
}

wn_status wn_page_index_read_end(const wn_segment_site *site, uint64_t *end, wn_error *error)
{
    wn_buffer field = {0};
    wn_status status = read_part(site, END_AT, sizeof *end, &field, error);
    if (status == WN_OK)
        *end = wn_load_u64(field.data);
    wn_buffer_free(&field);
    return status;
}

static bool is_sound(const wn_segment_site *site, wn_bytes header, wn_bytes directory)
{
    uint8_t expected[HEADER_SIZE];
    put_header(expected, site->span, directory);
    bool sound = wn_bytes_equal(header, (wn_bytes){expected, sizeof expected});
    wn_page_row row;
    for (wn_reader reader = wn_reader_of(directory); sound && reader.left > 0;)
        sound = read_row(&reader, &row);
    return sound;
}

wn_status wn_page_index_read_rows(const wn_segment_site *site,
                                  void (*each)(void *context, const wn_page_row *), void *context,
                                  wn_error *error)
{
    wn_buffer header = {0};
    wn_buffer directory = {0};
    wn_status status = read_part(site, 0, HEADER_SIZE, &header, error);
    if (status == WN_OK) {
        uint64_t len = wn_load_u64(header.data + HEADER_SIZE - CRC_SIZE - sizeof len);
        status = read_part(site, HEADER_SIZE, len, &directory, error);
    }
    if (status == WN_OK && !is_sound(site, wn_buffer_bytes(&header), wn_buffer_bytes(&directory)))
        status = wn_fail_damaged(error, path_of(site).text, 0, "it is not this segment's directory");
    wn_page_row row = {.slots_at = HEADER_SIZE + directory.len};
    wn_reader reader = wn_reader_of(wn_buffer_bytes(&directory));
    for (; status == WN_OK && read_row(&reader, &row); row.slots_at += row.slots_len)
        each(context, &row);
    wn_buffer_free(&header);
    wn_buffer_free(&directory);
    return status;
}

wn_status wn_page_index_read_slots(const wn_segment_site *site, wn_index_file *index, const wn_page_row *row,
                                   wn_log_place *slots, wn_error *error)
{
    enum { READ_AHEAD = 2048 };
    if (row->slots_at < index->window_at ||
        row->slots_at + row->slots_len > index->window_at + index->window.len) {
        uint64_t left = index->size - WN_MIN(row->slots_at, index->size); /* None until it is open. */
        index->window.len = 0;
        index->window_at = row->slots_at;
        wn_status status =
            read_open_part(site, index, row->slots_at, WN_MAX(row->slots_len, WN_MIN(left, READ_AHEAD)),
                           &index->window, error);
        if (status != WN_OK)
            return status;
    }
    wn_bytes bytes = {index->window.data + (row->slots_at - index->window_at), row->slots_len};
    if (!parse_slots(bytes, row, site->span.from, slots))
        return wn_fail_damaged(error, path_of(site).text, row->slots_at, "a page fails its checksum");
    return WN_OK;
}
