#include "cli/service_vending.h"

Error *service_open_vending(Arena *arena, Service *service)
{
    return service->options->vends_credentials
               ? BAD_REQUEST(arena, "--vend-credentials: this build cannot vend credentials")
               : NULL;
}
