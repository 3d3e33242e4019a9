/* Routes about the server itself. */
#include "api/handlers.h"
#include "api/idempotency.h"
#include "api/router.h"
#include "base/text.h"

Error *get_config(Arena *arena, Call *call)
{
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_value(&writer, "defaults", call->api->client_defaults);
    write_raw(&writer, "overrides", bytes_of("{}"));
    write_array_start(&writer, "endpoints");
    for (const Route *route = routes; route->method; route++) {
        /* Clients compare these with the specification's own spelling, which has the prefix. */
        if (route->flags & ROUTE_ICEBERG) {
            write_string(&writer, NULL,
                         arena_printf(arena, "%s /v1/{prefix}%s", route->method,
                                      text_after(route->path, "/v1")));
        }
    }
    write_array_end(&writer);
    write_string(&writer, "idempotency-key-lifetime", IDEMPOTENCY_KEY_LIFETIME);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *get_liveness(Arena *arena, Call *call)
{
    reply_bytes(arena, call, bytes_of("{\"status\":\"ok\"}\n"));
    return NULL;
}

Error *get_readiness(Arena *arena, Call *call)
{
    int64_t now_ms;
    TRY(store_now(arena, call->catalog->store, &now_ms));
    return get_liveness(arena, call);
}
