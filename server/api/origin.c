#include "api/origin.h"

#include <arpa/inet.h>

#include "base/text.h"

/* In lower case, with no port and no final dot. An IPv6 address keeps its first bracket. */
static const char *name_of(Arena *arena, const char *host)
{
    Bytes name = {host, strcspn(host, *host == '[' ? "]" : ":")};
    return text_strip_trailing(arena, text_lower(arena, arena_text(arena, name)), '.');
}

static bool is_known_host(Arena *arena, const Api *api, const char *name)
{
    /* An address is not looked up, so nobody can point it elsewhere. */
    struct in_addr address;
    if (*name == '[' || inet_pton(AF_INET, name, &address) == 1 || text_equal(name, "localhost") ||
        text_ends_with(name, ".localhost")) {
        return true;
    }
    /* Nor can a stranger register a name with no dot, such as that of a container. */
    if (api->allows_anonymous && !strchr(name, '.')) {
        return true;
    }
    LIST_EACH (allowed, &api->allowed_hosts) {
        const char *typed = text_trim(arena, *allowed);
        const char *after_scheme = strstr(typed, "://");
        typed = text_strip_trailing(arena, after_scheme ? after_scheme + 3 : typed, '/');
        if (text_equal(typed, "*") || text_equal(name_of(arena, typed), name)) {
            return true;
        }
    }
    return false;
}

const char *origin_if_foreign(const HttpRequest *request)
{
    const char *host = http_header(request, "Host");
    const char *origin = http_header(request, "Origin");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    return authority && host && text_equal_ignoring_case(authority + 3, host) ? NULL : origin;
}

Error *origin_check(Arena *arena, const Api *api, const HttpRequest *request)
{
    const char *host = http_header(request, "Host");
    if (host && !is_known_host(arena, api, name_of(arena, host))) {
        return error_new(arena, ERROR_FORBIDDEN,
                         "cannot answer for host name \"%s\" without authentication; start the "
                         "server with --admin-secret, or name it with --allow-host",
                         text_shorten(arena, name_of(arena, host), 100));
    }
    const char *origin = origin_if_foreign(request);
    if (origin) {
        return error_new(
            arena, ERROR_FORBIDDEN,
            "cannot answer a page from \"%s\" without authentication; start the server "
            "with --admin-secret",
            text_shorten(arena, origin, 100));
    }
    return NULL;
}
