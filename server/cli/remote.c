#include "cli/remote.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "base/url.h"
#include "cli/login_file.h"
#include "cli/terminal.h"
#include "freshness/contract/contract.h"

enum {
    LARGEST_PAGE = 2000
};

const Setting remote_settings[] = {REMOTE_SETTINGS, {0}};

size_t remote_flag_size(Arena *arena, const char *argument)
{
    bool is_file;
    const Setting *flag = settings_find_flag(arena, remote_settings, argument, &is_file);
    if (!flag) {
        return 0;
    }
    return flag->type == SETTING_SWITCH || strchr(argument, '=') ? 1 : 2;
}

TextList remote_command_first(Arena *arena, const TextList *arguments)
{
    size_t place = 0;
    while (place < arguments->count && remote_flag_size(arena, arguments->items[place]) > 0) {
        place += remote_flag_size(arena, arguments->items[place]);
    }
    if (place >= arguments->count) {
        return *arguments;
    }
    TextList ordered = {0};
    LIST_PUSH(arena, &ordered, arguments->items[place]);
    for (size_t i = 0; i < arguments->count; i++) {
        if (i != place) {
            LIST_PUSH(arena, &ordered, arguments->items[i]);
        }
    }
    return ordered;
}

static Error *find_login(Arena *arena, const char *url, const char **out)
{
    const char *server;
    TRY(rest_base_url(arena, url, &server));
    Error *error = login_token(arena, server, out);
    return error_is(error, ERROR_NO_SUCH_OBJECT) ? NULL : error;
}

Error *remote_connect(Arena *arena, const RestOptions *server, RestClient **out)
{
    RestOptions options = *server;
    bool has_no_means = !server->credential && !server->token;
    options.find_token = has_no_means ? find_login : NULL;
    Error *error = rest_connect(arena, &options, out);
    if (error_is(error, ERROR_UNAUTHORIZED) && has_no_means) {
        const char *token = NULL;
        TRY(find_login(arena, server->url, &token));
        return error_new(arena, error->kind,
                         "%s needs you to sign in%s; run \"freshberg login\", or set "
                         "FRESHBERG_CREDENTIAL to ID:SECRET, or "
                         "FRESHBERG_TOKEN",
                         server->url, token ? " again" : "");
    }
    if (error_is(error, ERROR_UNAVAILABLE)) {
        return error_new(arena, error->kind, "%s; --url or FRESHBERG_URL names the server",
                         error->message);
    }
    return error;
}

static ErrorKind kind_of_status(int status)
{
    static const struct {
        int status;
        ErrorKind kind;
    } kinds[] = {
        {400, ERROR_BAD_REQUEST},    {401, ERROR_UNAUTHORIZED},   {403, ERROR_FORBIDDEN},
        {404, ERROR_NO_SUCH_OBJECT}, {409, ERROR_ALREADY_EXISTS}, {412, ERROR_STALE_TABLE},
        {429, ERROR_UNAVAILABLE},    {502, ERROR_UNAVAILABLE},    {503, ERROR_UNAVAILABLE},
        {504, ERROR_UNAVAILABLE},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].status == status) {
            return kinds[i].kind;
        }
    }
    return ERROR_INTERNAL;
}

Error *remote_call(Arena *arena, RestClient *client, const char *method, const char *path,
                   json_t *body, RestReply *out)
{
    Error *error = rest_send(arena, client, method, path, body, out);
    if (!error || out->status == 0) {
        return error;
    }
    return error_new(arena, kind_of_status(out->status), "%s",
                     field_string_or(field_get(out->body, "error"), "message", error->message));
}

Error *remote_get(Arena *arena, RestClient *client, const char *path, json_t **out)
{
    RestReply reply;
    TRY(remote_call(arena, client, "GET", path, NULL, &reply));
    *out = reply.body;
    return NULL;
}

const char *remote_with_parameter(Arena *arena, const char *path, const char *name,
                                  const char *value)
{
    return value ? arena_printf(arena, "%s%c%s=%s", path, strchr(path, '?') ? '&' : '?', name,
                                url_encode(arena, value, ""))
                 : path;
}

Error *remote_list(Arena *arena, RestClient *client, const char *path, const char *key,
                   int64_t limit, json_t **out)
{
    json_t *items = JSON_ARRAY_IN(arena);
    const char *token = NULL;
    *out = NULL;
    do {
        int64_t size = MIN(limit - (int64_t)json_array_size(items), LARGEST_PAGE);
        const char *sized =
            remote_with_parameter(arena, path, "pageSize", arena_printf(arena, "%" PRId64, size));
        json_t *page;
        TRY(remote_get(arena, client, remote_with_parameter(arena, sized, "pageToken", token),
                       &page));
        json_t *found = field_get(page, key);
        const char *next = field_string_or(page, "next-page-token", NULL);
        if (!json_is_array(found) || (next && text_equal(next, token))) {
            return error_new(arena, ERROR_INTERNAL, "the answer is not a Freshberg's");
        }
        json_array_extend(items, found);
        token = next;
        *out = *out ? *out : page;
    } while (token && (int64_t)json_array_size(items) < limit);
    json_put(*out, key, items);
    json_object_del(*out, "next-page-token");
    json_put_bool(*out, "more", token != NULL);
    return NULL;
}

void remote_write_json(Buffer *page, json_t *value)
{
    const char *text = json_to_bytes(page->arena, value).data;
    buffer_printf(page, "%s\n", terminal_printable_json(page->arena, text));
}

bool remote_print_json(Arena *arena, const Remote *remote, json_t *value)
{
    if (remote->wants_json) {
        printf("%s\n", terminal_printable_json(arena, json_to_bytes(arena, value).data));
    }
    return remote->wants_json;
}

Error *remote_read_namespace(Arena *arena, const char *typed, const char **out)
{
    if (!utf8_is_valid(bytes_of(typed))) {
        return BAD_REQUEST(arena, "the name is not UTF-8");
    }
    TextList names;
    TRY_IN(arena, dotted_names_parse(arena, typed, &names), "cannot read the name %s",
           text_shorten(arena, typed, 100));
    if (names.count != 1) {
        return BAD_REQUEST(arena, "\"%s\" is not one name", text_shorten(arena, typed, 100));
    }
    *out = names.items[0];
    return NULL;
}

Error *remote_read_table(Arena *arena, const char *typed, Identifier *out)
{
    const char *key;
    TRY(remote_read_namespace(arena, typed, &key));
    return identifier_from_key(arena, key, out)
               ? NULL
               : BAD_REQUEST(arena, "\"%s\" names no namespace; write a table as NAMESPACE.TABLE",
                             text_shorten(arena, typed, 100));
}

const char *remote_joined(Arena *arena, const TextList *values)
{
    return values->count > 0 ? text_join(arena, values, ",") : NULL;
}

Error *remote_read_statuses(Arena *arena, const char *flag, const TextList *values, unsigned *out)
{
    const char *text = remote_joined(arena, values);
    *out = 0;
    TRY_IN(arena, text ? status_set_parse(arena, text, out) : NULL, "%s", flag);
    return NULL;
}

Error *remote_read_healths(Arena *arena, const TextList *values, unsigned *out)
{
    const char *text = remote_joined(arena, values);
    *out = 0;
    TRY_IN(arena, text ? health_set_parse(arena, text, out) : NULL, "--health");
    return NULL;
}
