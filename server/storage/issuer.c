#include "storage/issuer.h"

StorageFolders folders_outermost(Arena *arena, const StorageFolders *folders)
{
    StorageFolders kept = {0};
    LIST_EACH (inner, folders) {
        bool is_covered = false;
        LIST_EACH (outer, folders) {
            is_covered |= outer != inner && (outer->is_writable || !inner->is_writable) &&
                          location_contains(outer->place.canonical, inner->place.canonical);
        }
        if (!is_covered) {
            LIST_PUSH(arena, &kept, *inner);
        }
    }
    return kept;
}
