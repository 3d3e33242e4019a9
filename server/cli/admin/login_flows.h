/* The two ways in which a person signs in at an identity provider from a terminal. Each gives the
 * answer of the provider's token endpoint. */
#pragma once

#include "cli/login_file.h"

typedef struct {
    const SavedLogin *login;
    const char *endpoint; /* Where the flow starts. */
    const char *scope;
    int64_t port;
} LoginFlow;

/* An authorization code with PKCE, which the browser brings to a port on loopback: RFC 8252. */
FALLIBLE Error *login_by_browser(Arena *arena, const LoginFlow *flow, json_t **out);

/* A code to enter in a browser on any machine: RFC 8628. */
FALLIBLE Error *login_by_device(Arena *arena, const LoginFlow *flow, json_t **out);
