#pragma once

#include <microhttpd.h>

#include "http/server.h"

/* Hands the response to the library, once the whole request has been read. False if it cannot be
 * sent, and the connection must close. */
bool response_queue(Arena *arena, struct MHD_Connection *connection, const HttpResponse *response);

/* Answers while the client may still be sending its body, which the library cannot do. The
 * connection must close afterwards. */
void response_interrupt(Arena *arena, int socket, const HttpResponse *response, bool with_body);
