#include "catalog/alerts/destination.h"

#include "base/system/http_client.h"

enum {
    URL_MAX_BYTES = 2048,
    SECRET_MAX_BYTES = 1024,
    MAX_HEADERS = 20,
    HEADER_NAME_MAX_BYTES = 100,
    HEADER_VALUE_MAX_BYTES = 4096,
};

static const struct {
    const char *name;
    const char *host_ending; /* Of the hosts for which it is the default. */
    const char *path;        /* For a URL that has none. */
} formats[] = {
    {FORMAT_CLOUDEVENTS, NULL, NULL},
    {FORMAT_SLACK, "hooks.slack.com", NULL},
    {FORMAT_PAGERDUTY, ".pagerduty.com", "/v2/enqueue"},
    {FORMAT_ALERTMANAGER, NULL, "/api/v2/alerts"},
};

static const char *origin_of(Arena *arena, const HttpUrl *url)
{
    return arena_printf(arena, "%s://%s", url->scheme, url->authority);
}

const char *destination_masked_url(Arena *arena, const char *url)
{
    HttpUrl parts;
    if (http_url_parse(arena, url, &parts)) {
        return MASK;
    }
    bool has_more = parts.has_query || parts.has_user || !text_equal(parts.path, "/");
    return arena_printf(arena, "%s/%s", origin_of(arena, &parts), has_more ? MASK : "");
}

static Error *read_url(Arena *arena, const json_t *request, const Destination *old,
                       Destination *out, HttpUrl *out_parts)
{
    if (!field_get(request, "url")) {
        return BAD_REQUEST(arena, "field \"url\" is missing; give it, or a \"receiver\"");
    }
    TRY(field_string(arena, request, "url", &out->url));
    out->url = text_trim(arena, out->url);
    if (strlen(out->url) > URL_MAX_BYTES) {
        return BAD_REQUEST(arena, "field \"url\" is longer than the limit of %d bytes",
                           URL_MAX_BYTES);
    }
    if (old && text_equal(out->url, destination_masked_url(arena, old->url))) {
        out->url = old->url;
    } else if (strstr(out->url, "/" MASK)) {
        return BAD_REQUEST(arena, "field \"url\" has " MASK " in place of its path; give it whole");
    }
    TRY_IN(arena, http_url_parse(arena, out->url, out_parts), "field \"url\"");
    return NULL;
}

static Error *read_format(Arena *arena, const json_t *request, const HttpUrl *url, Destination *out)
{
    const char *typed = FORMAT_CLOUDEVENTS;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].host_ending && text_ends_with(url->host, formats[i].host_ending)) {
            typed = formats[i].name;
        }
    }
    TRY(OPTIONAL(field_string, arena, request, "format", &typed));
    typed = text_trim(arena, typed);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!text_equal_ignoring_case(typed, formats[i].name)) {
            continue;
        }
        out->format = formats[i].name;
        if (formats[i].path && text_equal(url->path, "/") && !strpbrk(out->url, "?#")) {
            out->url = arena_printf(arena, "%s%s", text_strip_trailing(arena, out->url, '/'),
                                    formats[i].path);
        }
        return NULL;
    }
    return BAD_REQUEST(arena, "field \"format\" must be \"pagerduty\", \"alertmanager\", "
                              "\"cloudevents\" or \"slack\"");
}

static bool is_token(const char *text, const char *others)
{
    for (const char *character = text; *character; character++) {
        if (!is_letter(*character) && !is_digit(*character) && !strchr(others, *character)) {
            return false;
        }
    }
    return *text;
}

/* No message quotes a malformed name, which may be a whole line with its secret. */
static Error *check_header_name(Arena *arena, const char *name, json_t *earlier)
{
    static const char *const ours[] = {"Content-Type",       "Content-Length", "Content-Encoding",
                                       "Transfer-Encoding",  "Connection",     "Expect",
                                       "Freshberg-Signature"};
    if (!is_token(name, "-_.") || strlen(name) > HEADER_NAME_MAX_BYTES) {
        return BAD_REQUEST(arena, "a name must have from 1 to %d letters, digits and dashes",
                           HEADER_NAME_MAX_BYTES);
    }
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (text_equal_ignoring_case(name, ours[i])) {
            return BAD_REQUEST(arena, "the server sets %s itself", ours[i]);
        }
    }
    const char *other;
    json_t *value;
    json_object_foreach (earlier, other, value) {
        if (text_equal_ignoring_case(name, other)) {
            return BAD_REQUEST(arena, "%s is given twice", name);
        }
    }
    return NULL;
}

static Error *add_header(Arena *arena, const char *name, const char *typed, json_t *kept,
                         json_t *headers)
{
    TRY(check_header_name(arena, name, headers));
    const char *value = text_trim_lines(arena, typed);
    value = text_equal(value, MASK) ? field_string_or(kept, name, "") : value;
    bool is_plain = *value && strlen(value) <= HEADER_VALUE_MAX_BYTES;
    for (const char *character = value; *character; character++) {
        is_plain &= (unsigned char)*character >= ' ' && *character != 0x7f;
    }
    if (!is_plain) {
        return BAD_REQUEST(arena, "%s needs its value, as one line of at most %d bytes", name,
                           HEADER_VALUE_MAX_BYTES);
    }
    json_put_string(headers, name, value);
    return NULL;
}

static Error *read_headers(Arena *arena, const json_t *request, json_t *kept, json_t **out)
{
    *out = kept;
    if (!field_get(request, "headers")) {
        return NULL;
    }
    json_t *given = field_get(request, "headers");
    if (!json_is_object(given) || json_object_size(given) > MAX_HEADERS) {
        return BAD_REQUEST(arena, "it must be an object of at most %d names and values",
                           MAX_HEADERS);
    }
    *out = JSON_OBJECT_IN(arena);
    const char *name;
    json_t *value;
    json_object_foreach (given, name, value) {
        const char *typed = json_is_string(value) ? json_string_value(value) : "";
        TRY(add_header(arena, text_trim(arena, name), typed, kept, *out));
    }
    return NULL;
}

static Error *read_routing_key(Arena *arena, const json_t *request, const char *kept,
                               Destination *out)
{
    const char *key = NULL;
    TRY(OPTIONAL(field_string, arena, request, "routing-key", &key));
    if (!text_equal(out->format, FORMAT_PAGERDUTY)) {
        return key ? BAD_REQUEST(arena, "field \"routing-key\" is only for format \"pagerduty\"")
                   : NULL;
    }
    out->routing_key = key && !text_equal(key, MASK) ? text_unquote(arena, key) : kept;
    if (!out->routing_key || !is_token(out->routing_key, "-_") ||
        strlen(out->routing_key) > SECRET_MAX_BYTES) {
        return BAD_REQUEST(arena,
                           "format \"pagerduty\" needs a \"routing-key\": the 32 letters and "
                           "digits of an Events API v2 integration's key");
    }
    return NULL;
}

/* A secret that nobody can read back must not be had by pointing the webhook at another host. */
static Error *choose_kept(Arena *arena, const json_t *request, const Destination *old,
                          const HttpUrl *url, Destination *out)
{
    *out = (Destination){0};
    HttpUrl before;
    if (!old || http_url_parse(arena, old->url, &before)) {
        return NULL;
    }
    if (text_equal(origin_of(arena, &before), origin_of(arena, url))) {
        *out = *old;
    } else if (json_object_size(old->headers) > 0 && !field_get(request, "headers")) {
        return BAD_REQUEST(arena, "the headers do not follow a webhook to another host; give "
                                  "field \"headers\" again, or {} for none");
    }
    return NULL;
}

Error *destination_read(Arena *arena, const json_t *request, const Destination *old,
                        Destination *out)
{
    *out = (Destination){.secret = old ? old->secret : NULL};
    HttpUrl url;
    TRY(read_url(arena, request, old, out, &url));
    TRY(read_format(arena, request, &url, out));
    TRY(OPTIONAL(field_string, arena, request, "secret", &out->secret));
    if (out->secret && (!*out->secret || strlen(out->secret) > SECRET_MAX_BYTES)) {
        return BAD_REQUEST(arena, "field \"secret\" must have from 1 to %d bytes",
                           SECRET_MAX_BYTES);
    }
    Destination kept;
    TRY(choose_kept(arena, request, old, &url, &kept));
    TRY_IN(arena, read_headers(arena, request, kept.headers, &out->headers), "field \"headers\"");
    return read_routing_key(arena, request, kept.routing_key, out);
}

bool destination_equal(const Destination *a, const Destination *b)
{
    return text_equal(a->url, b->url) && text_equal(a->format, b->format) &&
           text_equal(a->routing_key, b->routing_key);
}
