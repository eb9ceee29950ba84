/* help_manual.c: the table of commands as a man page and as Markdown. */
#include "cli/help.h"
#include "cli/options.h"

/* Moves `text` to `out` as roff's running text, and ends the line. `Code` becomes bold. */
static void move_as_roff(wn_buffer *text, wn_buffer *out)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    bool is_bold = false;
    for (size_t i = 0; i < text->len; i++) {
        uint8_t byte = text->data[i];
        if (byte == '.' && (i == 0 || text->data[i - 1] == '\n'))
            wn_buffer_printf(out, "\\&");
        if (byte == '`')
            wn_buffer_printf(out, "\\f%c", (is_bold = !is_bold) ? 'B' : 'R');
        else if (byte < 128 && escapes[byte])
            wn_buffer_printf(out, "%s", escapes[byte]);
        else
            wn_write_u8(out, byte);
    }
    if (out->data[out->len - 1] != '\n')
        wn_write_u8(out, '\n');
    text->len = 0;
}

static void write_command_as_roff(const wn_command *command, wn_buffer *text, wn_buffer *out)
{
    wn_bytes line;
    wn_option option;
    wn_buffer_printf(out, ".SS ");
    wn_help_write_usage(command, text);
    move_as_roff(text, out);
    for (const char *rest = command->description; wn_help_next_line(&rest, &line);) {
        wn_write_bytes(text, line);
        move_as_roff(text, out);
        wn_buffer_printf(out, "%s", *rest ? ".PP\n" : "");
    }
    for (size_t i = 0; wn_command_option_at(command, i, &option) && strcmp(option.name, "--help") != 0; i++) {
        wn_buffer_printf(out, ".TP\n.B ");
        wn_help_write_option(&option, text);
        move_as_roff(text, out);
        wn_option_describe(&option, text);
        move_as_roff(text, out);
    }
    wn_buffer_printf(out, ".PP\n");
    wn_buffer_printf(text, "Exit status: %s", command->statuses);
    move_as_roff(text, out);
    wn_buffer_printf(out, ".PP\nExamples:\n.RS 2\n.EX\n");
    wn_buffer_printf(text, "%s", command->examples);
    move_as_roff(text, out);
    wn_buffer_printf(out, ".EE\n.RE\n");
}

static const char man_page_end[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B WINNOW_URL\n"
    "The broker of publish, consume, browse, stats and explain: its pulsar:// URL, its http:// URL, or both\n"
    "with a space between them.\n"
    ".TP\n.BI WINNOW_ SECTION _ KEY\n"
    "A setting for serve, check and repair, as in WINNOW_LIMITS_MEMORY=1GiB.\n"
    ".SH FILES\n"
    "The Debian package's service uses these. The program itself reads only the file that \\-\\-config "
    "names.\n"
    ".TP\n.I /etc/winnow/winnow.ini\nThe settings.\n"
    ".TP\n.I /var/lib/winnow\nThe data.\n"
    ".SH SEE ALSO\n"
    "The manual, in\n.I share/doc/winnow\nunder the prefix of the installation.\n";

void wn_write_man_page(wn_buffer *out)
{
    wn_buffer text = {0};
    wn_buffer_printf(
        out, ".TH WINNOW 1 \"\" \"Winnow " WN_VERSION "\" \"User Commands\"\n.nr HY 0\n.nh\n.ad l\n"
             ".SH NAME\nwinnow \\- " WN_ABOUT "\n"
             ".SH SYNOPSIS\n.B winnow\n.I COMMAND\n.RI [ ARGUMENTS ]\n.br\n"
             ".B winnow\n.I COMMAND\n.B \\-\\-help\n.br\n.B winnow \\-\\-version\n"
             ".SH DESCRIPTION\n"
             "Stock Apache Pulsar clients and JMS clients (over AMQP 1.0) connect to Winnow unchanged, and\n"
             "share its data. A consumer with a JMS selector is sent only the messages that match.\n"
             ".SH COMMANDS\nAn option's default stands in brackets after it.\n");
    const wn_command *command;
    for (size_t i = 0; (command = wn_command_at(i)); i++)
        if (!command->is_hidden)
            write_command_as_roff(command, &text, out);
    wn_buffer_printf(out,
                     ".SH SETTINGS\nIn the settings file, SECTION.KEY is KEY = VALUE under [SECTION].\n");
    const wn_setting *setting;
    for (size_t i = 0; (setting = wn_setting_at(i)); i++) {
        wn_buffer_printf(out, ".TP\n");
        wn_buffer_printf(&text, "`%s` = %s\n", setting->name, setting->initial);
        wn_help_explain_setting(setting, &text, "");
        move_as_roff(&text, out);
    }
    wn_buffer_printf(out, "%s", man_page_end);
    wn_buffer_free(&text);
}

static void write_command_as_markdown(const wn_command *command, wn_buffer *out)
{
    wn_bytes line;
    wn_option option;
    wn_buffer_printf(out, "\n### winnow %s\n\n    ", command->name);
    wn_help_write_usage(command, out);
    for (const char *rest = command->description; wn_help_next_line(&rest, &line);)
        wn_buffer_printf(out, "\n\n%.*s", (int)line.len, (const char *)line.data);
    for (size_t i = 0; wn_command_option_at(command, i, &option) && strcmp(option.name, "--help") != 0; i++) {
        wn_buffer_printf(out, "%s\n| `", i == 0 ? "\n\n| Option | Meaning (default) |\n|---|---|" : "");
        wn_help_write_option(&option, out);
        wn_buffer_printf(out, "` | ");
        wn_option_describe(&option, out);
        wn_buffer_printf(out, " |");
    }
    wn_buffer_printf(out, "\n\n```sh\n%s\n```\n\nExit status: %s\n", command->examples, command->statuses);
}

void wn_write_commands_markdown(wn_buffer *out)
{
    wn_buffer_printf(out, "## Reference\n");
    const wn_command *command;
    for (size_t i = 0; (command = wn_command_at(i)); i++)
        if (!command->is_hidden && !command->run_alone)
            write_command_as_markdown(command, out);
}
