#include "storage/location.h"

#include "base/text.h"

static Error *check_length(Arena *arena, const char *text)
{
    if (strlen(text) > LOCATION_MAX_BYTES) {
        return BAD_REQUEST(arena, "it is longer than the limit of %d bytes", LOCATION_MAX_BYTES);
    }
    return NULL;
}

static Error *join_segments(Arena *arena, Scheme scheme, const char *path, const char **out)
{
    TextList segments = text_split(arena, text_strip_trailing(arena, path, '/'), '/');
    TextList kept = {0};
    LIST_EACH (segment, &segments) {
        /* Azure drops the dots and spaces at a segment's end. */
        bool is_dots = scheme == SCHEME_AZURE && **segment && !(*segment)[strspn(*segment, ". ")];
        if (is_dots || text_equal(*segment, ".") || text_equal(*segment, "..")) {
            return BAD_REQUEST(arena, "it has a \"%s\" segment; give the path in full", *segment);
        }
        if (**segment) {
            LIST_PUSH(arena, &kept, *segment);
        } else if (scheme != SCHEME_FILE && segments.count > 1) {
            /* In a file's path a doubled slash means nothing; object stores disagree about it. */
            return BAD_REQUEST(arena, "it has an empty segment");
        }
    }
    *out = text_join(arena, &kept, "/");
    return NULL;
}

static Error *parse_file(Arena *arena, const char *path, Location *out)
{
    const char *on_localhost = text_after(path, "//localhost/");
    if (on_localhost) {
        path = on_localhost - 1;
    }
    if (path[0] != '/' || (path[1] == '/' && path[2] != '/')) {
        return BAD_REQUEST(arena, "a local location needs an absolute path, as in file:///data");
    }
    out->scheme = SCHEME_FILE;
    out->bucket = "";
    TRY(join_segments(arena, SCHEME_FILE, path, &out->path));
    if (!*out->path) {
        return BAD_REQUEST(arena, "it is the whole file system; name a folder, as in file:///data");
    }
    out->canonical = arena_printf(arena, "file:///%s", out->path);
    /* This form can be the longer one, and is parsed again wherever it is used. */
    return check_length(arena, out->canonical);
}

/* How many letters, digits and, after the first, `punctuation` it starts with. */
static size_t name_length(const char *text, const char *punctuation)
{
    size_t length = 0;
    while (is_letter(text[length]) || is_digit(text[length]) ||
           (length > 0 && text[length] && strchr(punctuation, text[length]))) {
        length++;
    }
    return length;
}

/* `rest` is what follows the bucket or the host, and `start` is the canonical form of that. */
static Error *parse_path(Arena *arena, const char *start, const char *rest, Location *out)
{
    TRY(join_segments(arena, out->scheme, rest + (*rest == '/'), &out->path));
    out->canonical = arena_printf(arena, "%s%s%s", start, *out->path ? "/" : "", out->path);
    return check_length(arena, out->canonical);
}

static Error *parse_bucket(Arena *arena, const char *rest, Location *out)
{
    const char *scheme = out->scheme == SCHEME_S3 ? "s3" : "gs";
    size_t length = name_length(rest, "-._");
    if (length == 0 || (rest[length] && rest[length] != '/')) {
        return BAD_REQUEST(arena, "it needs a valid bucket name, as in %s://bucket/path", scheme);
    }
    out->bucket = arena_text(arena, (Bytes){rest, length});
    return parse_path(arena, arena_printf(arena, "%s://%s", scheme, out->bucket), rest + length,
                      out);
}

/* An account has one host for each API. Both reach the same files. */
static bool read_azure_host(Arena *arena, const char *host, Location *out)
{
    TextList labels = text_split(arena, host, '.');
    for (size_t i = 1; i + 1 < labels.count; i++) {
        if (text_equal(labels.items[i], "dfs") || text_equal(labels.items[i], "blob")) {
            out->account = labels.items[0];
            labels.items[i] = "dfs";
            out->dfs_host = text_join(arena, &labels, ".");
            labels.items[i] = "blob";
            out->blob_host = text_join(arena, &labels, ".");
            return true;
        }
    }
    return false;
}

static Error *parse_azure(Arena *arena, const char *rest, Location *out)
{
    size_t length = name_length(rest, "-_");
    const char *host = rest + length + (rest[length] == '@');
    const char *path = host + name_length(host, "-.");
    if (length == 0 || rest[length] != '@' || (*path && *path != '/') ||
        !read_azure_host(arena,
                         text_lower(arena, arena_text(arena, (Bytes){host, (size_t)(path - host)})),
                         out)) {
        return BAD_REQUEST(arena, "it needs a container and an account's host, as in "
                                  "abfss://container@account.dfs.core.windows.net/path");
    }
    if (strchr(path, '\\')) {
        return BAD_REQUEST(arena, "it has a backslash, which Azure would take for a slash");
    }
    out->bucket = arena_text(arena, (Bytes){rest, length});
    return parse_path(arena, arena_printf(arena, "abfss://%s@%s", out->bucket, out->dfs_host), path,
                      out);
}

static const struct {
    const char *name;
    Scheme scheme;
} object_stores[] = {
    {"s3", SCHEME_S3},       {"s3a", SCHEME_S3},      {"s3n", SCHEME_S3},
    {"gs", SCHEME_GCS},      {"abfss", SCHEME_AZURE}, {"abfs", SCHEME_AZURE},
    {"wasbs", SCHEME_AZURE}, {"wasb", SCHEME_AZURE},
};

static Error *parse(Arena *arena, const char *text, Location *out)
{
    TRY(check_length(arena, text));
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7F) {
            return BAD_REQUEST(arena, "it holds a control character");
        }
    }
    if (!utf8_is_valid(bytes_of(text))) {
        return BAD_REQUEST(arena, "it is not valid UTF-8");
    }
    const char *colon = strchr(text, ':');
    if (text[0] == '/' || !colon) {
        return parse_file(arena, text, out);
    }
    const char *scheme =
        text_lower(arena, arena_text(arena, (Bytes){text, (size_t)(colon - text)}));
    if (text_equal(scheme, "file")) {
        return parse_file(arena, colon + 1, out);
    }
    for (size_t i = 0; i < COUNT_OF(object_stores); i++) {
        if (text_equal(scheme, object_stores[i].name) && text_after(colon, "://")) {
            out->scheme = object_stores[i].scheme;
            return (out->scheme == SCHEME_AZURE ? parse_azure : parse_bucket)(arena, colon + 3,
                                                                              out);
        }
    }
    return BAD_REQUEST(arena,
                       "only file:, s3://, gs://, abfss:// and wasbs:// locations are supported");
}

Error *location_parse(Arena *arena, const char *text, Location *out)
{
    *out = (Location){.text = text};
    TRY_IN(arena, parse(arena, text, out), "cannot use location \"%s\"",
           text_shorten(arena, text, 300));
    return NULL;
}

bool location_contains(const char *outer, const char *inner)
{
    const char *rest = text_after(inner, outer);
    return rest && (*rest == '\0' || *rest == '/');
}
