/* json_lines.c: what `winnow match` reads, in any encoding. The file is in memory. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "base/utf8.h"
#include "cli/lines.h"
#include "cli/row.h"
#include "mutation.h"

static void evaluate(wn_bytes line)
{
    static const char text[] = "n * 2 > 3 OR genre LIKE '%o_k' OR live OR n IN (1, 2.5)";
    static wn_selector *selector;
    if (!selector)
        selector = wn_selector_compile(text, sizeof text - 1, NULL, NULL);
    expect(selector);
    wn_bytes copy = exact_copy(line);
    wn_truth truth = WN_FALSE;
    wn_error error;
    wn_status status = wn_row_evaluate(copy, selector, &truth, &error);
    expect_reason(status, &error);
    expect(status == WN_OK || wn_utf8_is_plain(wn_bytes_of(error.text)));
    free_exact(copy);
}

static void run(wn_bytes input)
{
    wn_lines lines = {.descriptor = memfd_create("lines", 0)};
    expect(pwrite(lines.descriptor, input.data, input.len, 0) == (ssize_t)input.len);
    wn_error error;
    wn_status status = WN_OK;
    for (wn_bytes line; (status = wn_lines_next(&lines, &line, &error)) == WN_OK; evaluate(line))
        expect(wn_text_find(line, '\n') == line.len && lines.number <= input.len);
    if (status != WN_NOT_FOUND)
        expect_reason(status, &error);
    wn_lines_close(&lines);
}

static void sow(void)
{
    static const char *const files[] = {"{\"n\":1,\"genre\":\"rock\"}\n{\"n\":2.5e3,\"live\":true}\n",
                                        "{\"n\":-99999999999999999999,\"genre\":\"\\\"caf\xe9\"}\r\n[1]\r\n",
                                        "{\"genre\":\"\\ud83d\\ude00\",\"n\":null}\r{\"live\":{}}"};
    for (size_t i = 0; i < WN_COUNT(files); i++) {
        /* As it is, and in UTF-16 and UTF-32 of both byte orders. */
        for (size_t form = 1; form < 6; form++) {
            size_t width = (size_t)1 << form / 2;
            wn_buffer file = {0};
            for (const char *at = files[i]; *at; at++)
                for (size_t byte = 0; byte < width; byte++)
                    wn_write_u8(&file, byte == form % 2 * (width - 1) ? (uint8_t)*at : 0);
            add_seed_take(&file);
        }
    }
    add_words("\xef\xbb\xbf \xff\xfe \xfe\xff \\u0000 \\ud800 false 1e999 9223372036854775808 \"n\": \r \n");
}

const fuzz_target json_lines_target = {run, sow, mutate_bytes, splice_bytes};
