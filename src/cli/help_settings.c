/* help_settings.c: the table of settings as text, as Markdown and as a commented settings file. */
#include "base/settings_table.h"
#include "cli/help.h"

void wn_write_settings_text(wn_buffer *out)
{
    const wn_setting *setting;
    for (size_t i = 0; (setting = wn_setting_at(i)); i++) {
        wn_buffer_printf(out, "  %s = %s\n      ", setting->name, setting->initial);
        wn_help_explain_setting(setting, out, "      ");
    }
}

void wn_help_explain_setting(const wn_setting *setting, wn_buffer *out, const char *indent)
{
    wn_buffer text = {0};
    wn_buffer_printf(&text, "%s Takes ", setting->help);
    wn_setting_describe(setting, &text);
    if (wn_setting_topic_key(setting))
        wn_buffer_printf(&text, ". In [topic:GLOB] it is %s", wn_setting_topic_key(setting));
    wn_write_u8(&text, '.');
    wn_help_wrap(out, wn_buffer_bytes(&text), indent);
    wn_buffer_free(&text);
}

void wn_write_settings_markdown(wn_buffer *out)
{
    wn_buffer_printf(out, "| Setting | Default | Takes | Meaning |\n|---|---|---|---|\n");
    const wn_setting *setting;
    for (size_t i = 0; (setting = wn_setting_at(i)); i++) {
        wn_buffer_printf(out, "| `%s` | `%s` | ", setting->name, setting->initial);
        wn_setting_describe(setting, out);
        wn_buffer_printf(out, " | %s", setting->help);
        if (wn_setting_topic_key(setting))
            wn_buffer_printf(out, " Per topic: `%s`.", wn_setting_topic_key(setting));
        wn_buffer_printf(out, " |\n");
    }
}

void wn_write_settings_file(wn_buffer *out)
{
    wn_buffer_printf(out, "# Winnow's settings. Each is shown with its default: to change one, remove the\n"
                          "# semicolon before it. Sizes and times take units, as in 512MiB and 90s.\n"
                          "# A change takes a restart, except that SIGHUP reloads the dispatcher plugins.\n");
    wn_bytes section = {0};
    const wn_setting *setting;
    for (size_t i = 0; (setting = wn_setting_at(i)); i++) {
        wn_bytes its_section = {(const uint8_t *)setting->name, strcspn(setting->name, ".")};
        if (!wn_bytes_equal(section, its_section))
            wn_buffer_printf(out, "\n[%.*s]", WN_SHOW(its_section));
        section = its_section;
        wn_buffer_printf(out, "\n# ");
        wn_help_explain_setting(setting, out, "# ");
        wn_buffer_printf(out, ";%s = %s\n", setting->name + section.len + 1, setting->initial);
    }
    wn_buffer_printf(out,
                     "\n# A section such as this sets keys for the topics that its glob fits. The first\n"
                     "# section that fits wins.\n"
                     ";[topic:audit-*]\n"
                     ";retention.time = 30d\n");
}
