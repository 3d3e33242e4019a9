/* The tokens that `freshberg login` keeps for each server, in a file that only the user can read.
 */
#pragma once

#include "base/json/json.h"
#include "base/system/http_client.h"

typedef struct {
    const char *server; /* The catalog to which, alone, its token is sent. */
    const char *client_id;
    const char *token_endpoint;
    const char *revocation_endpoint; /* These two may be NULL. */
    const char *ca_file;
    const char *token_field; /* "access_token" or "id_token". */
    const char *token;
    const char *refresh_token; /* May be NULL. */
    int64_t renew_at_ms;
} SavedLogin;

/* ERROR_NO_SUCH_OBJECT if the user has not signed in to that server. */
FALLIBLE Error *login_read(Arena *arena, const char *server, SavedLogin *out);
FALLIBLE Error *login_save(Arena *arena, const SavedLogin *login);
FALLIBLE Error *login_remove(Arena *arena, const char *server);

/* Posts a form, with the client's id, to one of the provider's endpoints. If the provider refuses,
 * that is ERROR_UNAUTHORIZED, and `*out` has OAuth's `error`. */
FALLIBLE Error *login_post(Arena *arena, const SavedLogin *login, const char *endpoint,
                           const NameValues *form, json_t **out);
FALLIBLE Error *login_take_tokens(Arena *arena, const json_t *answer, SavedLogin *login);

/* The token for that server, which is renewed if it is past half its life. */
FALLIBLE Error *login_token(Arena *arena, const char *server, const char **out);

const char *form_encode(Arena *arena, const NameValues *form);

#define FORM(...)                                       \
    (&(NameValues){.items = (NameValue[]){__VA_ARGS__}, \
                   .count = COUNT_OF(((NameValue[]){__VA_ARGS__}))})
