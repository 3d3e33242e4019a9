#include "api/exposition.h"

#include "base/text.h"

static void start_family(Exposition *page, const char *name, const char *type, const char *help)
{
    page->family = name;
    buffer_printf(&page->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void expose_gauge(Exposition *page, const char *name, const char *help)
{
    start_family(page, name, "gauge", help);
}

void expose_counter(Exposition *page, const char *name, const char *help)
{
    start_family(page, name, "counter", help);
}

void expose_histogram(Exposition *page, const char *name, const char *help)
{
    start_family(page, name, "histogram", help);
}

const char *label_add(Arena *arena, const char *labels, const char *name, const char *value)
{
    if (!value) {
        return labels;
    }
    Buffer text = {.arena = arena};
    buffer_printf(&text, "%s%s%s=\"", labels ? labels : "", labels ? "," : "", name);
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n') {
            buffer_add_char(&text, '\\');
        }
        buffer_add(&text, *at == '\n' ? bytes_of("n") : (Bytes){at, 1});
    }
    buffer_add_char(&text, '"');
    return buffer_text(&text);
}

void expose_part(Exposition *page, const char *suffix, const char *labels, double value)
{
    if (labels) {
        buffer_printf(&page->text, "%s%s{%s} %.15g\n", page->family, suffix, labels, value);
    } else {
        buffer_printf(&page->text, "%s%s %.15g\n", page->family, suffix, value);
    }
}

void expose_sample(Exposition *page, const char *labels, double value)
{
    expose_part(page, "", labels, value);
}

void expose_value(Exposition *page, const char *name, const char *help, double value)
{
    start_family(page, name, text_ends_with(name, "_total") ? "counter" : "gauge", help);
    expose_sample(page, NULL, value);
}
