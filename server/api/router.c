#include "api/router.h"

#include "base/text.h"
#include "base/url.h"

/* Both are the rest of a path, from a slash. A placeholder takes one whole segment. */
static bool matches(const char *pattern, const char *path)
{
    while (*pattern) {
        if (*pattern == '{' && *path && *path != '/') {
            pattern += strcspn(pattern, "/");
            path += strcspn(path, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*path || text_equal(path, "/");
}

/* The path is split before it is decoded, so `%2F` stays part of a name. */
static Error *read_placeholders(Arena *arena, const char *path, Call *call)
{
    TextList wanted = text_split(arena, call->route->path, '/');
    TextList given = text_split(arena, path, '/');
    for (size_t i = 0; i < wanted.count; i++) {
        const char *placeholder = wanted.items[i];
        const char **target = &call->item;
        if (text_equal(placeholder, "{namespace}")) {
            target = &call->identifier.namespace_name;
        } else if (text_equal(placeholder, "{table}") || text_equal(placeholder, "{view}")) {
            target = &call->identifier.name;
        }
        if (*placeholder == '{') {
            TRY_IN(arena, url_decode(arena, given.items[i], target), "the path's %s", placeholder);
        }
    }
    return NULL;
}

Error *route_find(Arena *arena, Call *call)
{
    const char *method = call->request->method;
    const char *path = call->request->path;
    /* A catalog URI that ends in a slash makes some clients double it. */
    while (text_after(path, "//")) {
        path++;
    }
    TextList methods = {0};
    for (const Route *route = routes; route->method; route++) {
        if (!matches(route->path, path)) {
            continue;
        }
        if (text_equal(route->method, method)) {
            call->route = route;
            break;
        }
        if (text_equal(route->method, "GET") && text_equal(method, "HEAD")) {
            call->route = route;
        }
        LIST_PUSH(arena, &methods, route->method);
    }
    if (call->route) {
        return read_placeholders(arena, path, call);
    }
    const char *shown = text_shorten(arena, path, 200);
    if (methods.count == 0) {
        return error_new(arena, ERROR_NO_SUCH_ROUTE,
                         "there is no route %s; the catalog's routes start with /v1/, and have no "
                         "prefix",
                         shown);
    }
    const char *allowed = text_join(arena, &methods, ", ");
    reply_header(arena, call, "Allow", allowed);
    return error_new(arena, ERROR_METHOD_NOT_ALLOWED, "%s takes %s, not %s", shown, allowed,
                     text_shorten(arena, method, 20));
}
