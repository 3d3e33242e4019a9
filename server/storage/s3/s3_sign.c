#include "storage/s3/s3_sign.h"

#include "base/buffer.h"
#include "base/digest.h"
#include "base/text.h"
#include "base/time/timestamp.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

/* 20261225T101200Z */
static const char *compact_time(Arena *arena, int64_t now_ms)
{
    Buffer compact = {.arena = arena};
    for (const char *at = timestamp_format(arena, now_ms); *at != '.'; at++) {
        if (*at != '-' && *at != ':') {
            buffer_add_char(&compact, *at);
        }
    }
    buffer_add_char(&compact, 'Z');
    return buffer_text(&compact);
}

/* The key is the secret, signed in turn with each part of the scope. */
static const char *signature(Arena *arena, const char *secret, const char *scope, const char *text)
{
    Bytes key = bytes_of(arena_printf(arena, "AWS4%s", secret));
    TextList parts = text_split(arena, scope, '/');
    LIST_EACH (part, &parts) {
        key = digest_hmac_sha256(arena, key, bytes_of(*part));
    }
    return text_hex(arena, digest_hmac_sha256(arena, key, bytes_of(text)));
}

NameValues aws_sign(Arena *arena, const AwsRequest *request, const AwsKeys *keys, int64_t now_ms)
{
    const char *time = compact_time(arena, now_ms);
    const char *body_hash = request->body_hash
                                ? request->body_hash
                                : text_hex(arena, digest_sha256(arena, request->body));
    NameValues headers = {0};
    LIST_EACH (header, &request->headers) {
        LIST_PUSH(arena, &headers, *header);
    }
    LIST_PUSH(arena, &headers, (NameValue){"host", request->authority});
    LIST_PUSH(arena, &headers, (NameValue){"x-amz-content-sha256", body_hash});
    LIST_PUSH(arena, &headers, (NameValue){"x-amz-date", time});
    if (keys->session_token) {
        LIST_PUSH(arena, &headers, (NameValue){"x-amz-security-token", keys->session_token});
    }
    name_values_sort(&headers);

    Buffer canonical = {.arena = arena};
    TextList names = {0};
    buffer_printf(&canonical, "%s\n%s\n%s\n", request->method, request->path, request->query);
    LIST_EACH (header, &headers) {
        buffer_printf(&canonical, "%s:%s\n", header->name, header->value);
        LIST_PUSH(arena, &names, header->name);
    }
    const char *signed_names = text_join(arena, &names, ";");
    buffer_printf(&canonical, "\n%s\n%s", signed_names, body_hash);

    const char *scope =
        arena_printf(arena, "%.8s/%s/%s/aws4_request", time, request->region, request->service);
    const char *text =
        arena_printf(arena, ALGORITHM "\n%s\n%s\n%s", time, scope,
                     text_hex(arena, digest_sha256(arena, buffer_bytes(&canonical))));
    const char *authorization = arena_printf(
        arena, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s", keys->access_key_id,
        scope, signed_names, signature(arena, keys->secret_access_key, scope, text));
    LIST_PUSH(arena, &headers, (NameValue){"authorization", authorization});
    return headers;
}
