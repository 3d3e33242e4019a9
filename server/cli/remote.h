/* What the commands that call a running server share. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/time/timestamp.h"
#include "cli/settings.h"
#include "iceberg/identifier.h"
#include "remote/rest_client.h"

/* The rows for a `RestOptions` at `base` in a command's options. */
/* clang-format off */
#define URL_SETTING(base)                                                           \
    {.name = "url",                                                                 \
     .placeholder = "URL",                                                          \
     .help = "The running Freshberg.",                                              \
     .fallback = "http://127.0.0.1:8181",                                           \
     .offset = (base) + offsetof(RestOptions, url)}
#define CA_CERT_SETTING(base)                                                       \
    {.name = "ca-cert",                                                             \
     .placeholder = "FILE",                                                         \
     .help = "Certificates to trust for its TLS, in place of the system's.",        \
     .offset = (base) + offsetof(RestOptions, ca_file)}
#define SERVER_SETTINGS(base)                                                       \
    URL_SETTING(base),                                                              \
    {.name = "credential",                                                          \
     .placeholder = "ID:SECRET",                                                    \
     .help = "A client to sign in to it as.",                                       \
     .alternative = "token",                                                        \
     .is_secret = true,                                                             \
     .offset = (base) + offsetof(RestOptions, credential)},                         \
    {.name = "token",                                                               \
     .placeholder = "TOKEN",                                                        \
     .help = "A bearer token, in place of a credential.",                           \
     .alternative = "credential",                                                   \
     .yields = true,                                                                \
     .is_secret = true,                                                             \
     .offset = (base) + offsetof(RestOptions, token)},                              \
    CA_CERT_SETTING(base)

/* The rows for a `Remote`, which must be the first member of the command's options. */
#define REMOTE_SETTINGS                                                             \
    SERVER_SETTINGS(offsetof(Remote, server)),                                      \
    {.name = "json",                                                                \
     .help = "Print the answer as JSON.",                                           \
     .type = SETTING_SWITCH,                                                        \
     .offset = offsetof(Remote, wants_json)}
/* clang-format on */

/* For a command that someone, or a scheduler, waits on when things have gone wrong. */
#define REMOTE_PATIENCE_MS (30 * SECOND_MS)

typedef struct {
    RestOptions server;
    bool wants_json;
} Remote;

/* The rows above, for a bare `Remote`. */
extern const Setting remote_settings[];
/* How many arguments the flag takes up, with its value; 0 if it is none of those. */
size_t remote_flag_size(Arena *arena, const char *argument);
/* `freshberg --url URL status` means `freshberg status --url URL`. */
TextList remote_command_first(Arena *arena, const TextList *arguments);

/* With no credential and no token, it uses what `freshberg login` has kept. */
FALLIBLE Error *remote_connect(Arena *arena, const RestOptions *server, RestClient **out);

/* `rest_send`, with the server's own words for an error, and the kind that its status stands for.
 * ERROR_UNAVAILABLE is worth trying again. */
FALLIBLE Error *remote_call(Arena *arena, RestClient *client, const char *method, const char *path,
                            json_t *body, RestReply *out);
FALLIBLE Error *remote_get(Arena *arena, RestClient *client, const char *path, json_t **out);
/* The first page, with up to `limit` items of all pages under `key`. Its `next-page-token` gives
 * way to `more`, which says whether the limit left any out. */
FALLIBLE Error *remote_list(Arena *arena, RestClient *client, const char *path, const char *key,
                            int64_t limit, json_t **out);
/* Adds a parameter to a path, unless `value` is NULL. */
const char *remote_with_parameter(Arena *arena, const char *path, const char *name,
                                  const char *value);

/* One line. */
void remote_write_json(Buffer *page, json_t *value);
/* If JSON is wanted, prints it and gives true. */
bool remote_print_json(Arena *arena, const Remote *remote, json_t *value);

/* One name as SQL writes it, such as `sales.eu` or `sales."eu.rates"`. */
FALLIBLE Error *remote_read_namespace(Arena *arena, const char *typed, const char **out);
FALLIBLE Error *remote_read_table(Arena *arena, const char *typed, Identifier *out);

#define STATUS_CHOICES "fresh late stale unknown"
#define HEALTH_CHOICES "healthy warning critical"
/* The values of a repeated flag, with commas; NULL if there are none. */
const char *remote_joined(Arena *arena, const TextList *values);
/* Those values as a set of bits, which is 0 if there are none. */
FALLIBLE Error *remote_read_statuses(Arena *arena, const char *flag, const TextList *values,
                                     unsigned *out);
FALLIBLE Error *remote_read_healths(Arena *arena, const TextList *values, unsigned *out);
