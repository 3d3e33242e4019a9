#pragma once

#include <microhttpd.h>

#include "http/channel.h"
#include "http/server.h"

/* Of its body. */
size_t response_size(const HttpResponse *response);

/* Hands the response to the library, once the whole request has been read. False if it cannot be
 * sent, and the connection must close. */
bool response_queue(Arena *arena, struct MHD_Connection *connection, const HttpResponse *response);

/* Answers while the client may still be sending its body, which the library cannot do. The
 * connection must close afterwards. */
void response_interrupt(Arena *arena, const Channel *channel, const HttpResponse *response,
                        bool with_body);
