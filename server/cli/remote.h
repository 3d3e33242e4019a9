/* What the commands that call a running server share. */
#pragma once

#include <stddef.h>

#include "cli/rest_client.h"
#include "cli/settings.h"
#include "iceberg/identifier.h"

/* The rows for a `RestOptions` at `base` in a command's options. */
/* clang-format off */
#define SERVER_SETTINGS(base)                                                       \
    {.name = "url",                                                                 \
     .placeholder = "URL",                                                          \
     .help = "The running Freshberg.",                                              \
     .fallback = "http://127.0.0.1:8181",                                           \
     .offset = (base) + offsetof(RestOptions, url)},                                \
    {.name = "credential",                                                          \
     .placeholder = "ID:SECRET",                                                    \
     .help = "A client to sign in to it as.",                                       \
     .is_secret = true,                                                             \
     .offset = (base) + offsetof(RestOptions, credential)},                         \
    {.name = "token",                                                               \
     .placeholder = "TOKEN",                                                        \
     .help = "A bearer token, in place of a credential.",                           \
     .is_secret = true,                                                             \
     .offset = (base) + offsetof(RestOptions, token)},                              \
    {.name = "ca-cert",                                                             \
     .placeholder = "FILE",                                                         \
     .help = "Certificates to trust for its TLS, in place of the system's.",        \
     .offset = (base) + offsetof(RestOptions, ca_file)}

/* The rows for a `Remote`, which must be the first member of the command's options. */
#define REMOTE_SETTINGS                                                             \
    SERVER_SETTINGS(offsetof(Remote, server)),                                      \
    {.name = "json",                                                                \
     .help = "Print the answer as JSON.",                                           \
     .type = SETTING_SWITCH,                                                        \
     .offset = offsetof(Remote, wants_json)}
/* clang-format on */

typedef struct {
    RestOptions server;
    bool wants_json;
} Remote;

FALLIBLE Error *remote_connect(Arena *arena, const RestOptions *server, RestClient **out);

/* If JSON is wanted, prints it and gives true. */
bool remote_print_json(Arena *arena, const Remote *remote, json_t *value);

/* One name as SQL writes it, such as `sales.eu` or `sales."eu.rates"`. */
FALLIBLE Error *remote_read_namespace(Arena *arena, const char *typed, const char **out);
FALLIBLE Error *remote_read_table(Arena *arena, const char *typed, Identifier *out);
