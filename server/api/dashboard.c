/* The dashboard's files. They hold no data, so they need no token. */
#include "api/handlers.h"
#include "base/digest.h"
#include "base/embedded.h"
#include "base/system/http_client.h"
#include "base/text.h"

extern const EmbeddedFile dashboard_files[];

static const HttpField content_types[] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static const HttpField headers[] = {
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    /* The names stay the same from one release to the next, so a browser must ask each time. */
    {"Cache-Control", "no-cache"},
};

/* The page trades its code for a token at the identity provider. */
static const char *provider_origins(Arena *arena, const Call *call)
{
    Provider provider = call->api->authenticator
                            ? authenticator_provider(arena, call->api->authenticator)
                            : (Provider){0};
    const char *urls[] = {provider.issuer, provider_endpoint(arena, &provider, "token_endpoint"),
                          provider_endpoint(arena, &provider, "revocation_endpoint")};
    const char *origins = "";
    for (size_t i = 0; provider.client_id && i < COUNT_OF(urls); i++) {
        HttpUrl url;
        if (urls[i] && !http_url_parse(arena, urls[i], &url) && !strpbrk(url.authority, " ;,'*")) {
            origins = arena_printf(arena, "%s %s://%s", origins, url.scheme, url.authority);
        }
    }
    return origins;
}

static void reply_file(Arena *arena, Call *call, const EmbeddedFile *file)
{
    /* With trusted types and no policy for them, no string can become markup. */
    reply_header(
        arena, call, "Content-Security-Policy",
        arena_printf(
            arena,
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
            "connect-src 'self'%s; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            "require-trusted-types-for 'script'; trusted-types 'none'",
            text_ends_with(file->name, ".html") ? provider_origins(arena, call) : ""));
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        reply_header(arena, call, headers[i].name, headers[i].value);
    }
    Bytes digest = digest_sha256(arena, file->content);
    const char *tag = arena_printf(arena, "\"%s\"", text_hex(arena, (Bytes){digest.data, 16}));
    reply_header(arena, call, "ETag", tag);
    const char *known = http_header(call->request, "If-None-Match");
    if (known && strstr(known, tag)) {
        call->response->status = 304;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(content_types); i++) {
        if (text_ends_with(file->name, content_types[i].name)) {
            call->response->content_type = content_types[i].value;
        }
    }
    LIST_PUSH(arena, &call->response->body, file->content);
}

Error *get_dashboard_file(Arena *arena, Call *call)
{
    const char *name = call->item ? call->item : "index.html";
    for (const EmbeddedFile *file = dashboard_files; file->name; file++) {
        if (text_equal(file->name, name)) {
            reply_file(arena, call, file);
            return NULL;
        }
    }
    return error_new(arena, ERROR_NO_SUCH_OBJECT, "the dashboard has no file \"%s\"; it is at /",
                     text_shorten(arena, name, 80));
}
