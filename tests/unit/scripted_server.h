/* An HTTP server on loopback that gives prepared replies in turn, one connection at a time. */
#pragma once

#include "base/list.h"

typedef struct ScriptedServer ScriptedServer;

/* `replies` are raw HTTP and end with NULL. An empty one closes the connection, as does one with
 * `Connection: close`. After the last, requests get no answer. It ends with the test. */
ScriptedServer *scripted_server_start(const char *const *replies);
#define SCRIPTED_SERVER(...) scripted_server_start((const char *const[]){__VA_ARGS__, NULL})

const char *reply_with(int status, const char *body);

/* "http://127.0.0.1:PORT" */
const char *scripted_url(const ScriptedServer *server);
int scripted_connection_count(const ScriptedServer *server);
int scripted_request_count(const ScriptedServer *server);
/* The head and body as they came. */
const char *scripted_request(const ScriptedServer *server, int index);
