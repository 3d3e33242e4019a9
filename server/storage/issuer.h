/* What a kind of store implements to vend short-lived keys for some folders. Thread-safe. */
#pragma once

#include "base/name_values.h"
#include "storage/location.h"

typedef struct {
    Location place;
    bool is_writable;
} StorageFolder;

typedef LIST_OF(StorageFolder) StorageFolders;

/* Those that no other folder, as writable as they are, contains. All are different. */
StorageFolders folders_outermost(Arena *arena, const StorageFolders *folders);

typedef struct {
    NameValues config; /* Under the names that Iceberg's clients read. */
    int64_t expires_at_ms;
} VendedKeys;

typedef struct {
    void *self;
    /* ERROR_BAD_REQUEST if no keys can be confined to these folders, else ERROR_UNAVAILABLE. Either
     * has the cause and a remedy, and no key. `principal` may be NULL. */
    Error *(*issue)(Arena *arena, void *self, const char *principal, const StorageFolders *folders,
                    VendedKeys *out);
    const char *refresh_property; /* Tells Iceberg's Java client where to get new keys. */
    /* For the checks at start: why keys may be denied their own folder, or reach beyond it. */
    const char *denial_cause;
    const char *reach_cause;
} KeyIssuer;
