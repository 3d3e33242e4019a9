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
        if (text_equal(*segment, ".") || text_equal(*segment, "..")) {
            return BAD_REQUEST(arena, "it has a \"%s\" segment; give the path in full", *segment);
        }
        if (**segment) {
            LIST_PUSH(arena, &kept, *segment);
        } else if (scheme == SCHEME_S3 && segments.count > 1) {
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

static Error *parse_s3(Arena *arena, const char *rest, Location *out)
{
    size_t length = 0;
    while (is_letter(rest[length]) || is_digit(rest[length]) ||
           (length > 0 && rest[length] && strchr("-._", rest[length]))) {
        length++;
    }
    if (length == 0 || (rest[length] && rest[length] != '/')) {
        return BAD_REQUEST(arena, "it needs a valid bucket name, as in s3://bucket/path");
    }
    out->scheme = SCHEME_S3;
    out->bucket = arena_text(arena, (Bytes){rest, length});
    TRY(join_segments(arena, SCHEME_S3, rest + length + (rest[length] == '/'), &out->path));
    out->canonical =
        arena_printf(arena, "s3://%s%s%s", out->bucket, *out->path ? "/" : "", out->path);
    return NULL;
}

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
    bool is_s3 = text_equal(scheme, "s3") || text_equal(scheme, "s3a") || text_equal(scheme, "s3n");
    if (is_s3 && text_after(colon, "://")) {
        return parse_s3(arena, colon + 3, out);
    }
    return BAD_REQUEST(arena, "only file: and s3:// locations are supported");
}

Error *location_parse(Arena *arena, const char *text, Location *out)
{
    out->text = text;
    TRY_IN(arena, parse(arena, text, out), "cannot use location \"%s\"",
           text_shorten(arena, text, 300));
    return NULL;
}

bool location_contains(const char *outer, const char *inner)
{
    const char *rest = text_after(inner, outer);
    return rest && (*rest == '\0' || *rest == '/');
}
