#include "cli/remote.h"

#include <stdio.h>

#include "base/text.h"

Error *remote_connect(Arena *arena, const RestOptions *server, RestClient **out)
{
    Error *error = rest_connect(arena, server, out);
    if (error_is(error, ERROR_UNAUTHORIZED) && !server->credential && !server->token) {
        return error_new(arena, error->kind,
                         "%s needs you to sign in; set FRESHBERG_CREDENTIAL to ID:SECRET, or "
                         "FRESHBERG_TOKEN",
                         server->url);
    }
    return error;
}

bool remote_print_json(Arena *arena, const Remote *remote, json_t *value)
{
    if (remote->wants_json) {
        printf("%s\n", json_to_bytes(arena, value).data);
    }
    return remote->wants_json;
}

Error *remote_read_namespace(Arena *arena, const char *typed, const char **out)
{
    TextList names;
    TRY(dotted_names_parse(arena, typed, &names));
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
