#include "api/handlers.h"
#include "catalog/relations.h"

Error *get_credentials(Arena *arena, Call *call)
{
    Relation table;
    TRY(catalog_find(arena, call->catalog, call->identifier, false, &table));
    reply_bytes(arena, call, bytes_of("{\"storage-credentials\":[]}"));
    return NULL;
}
