/* Reads any bytes as a manifest list and as a manifest. Seed it with tests/data/manifests. */
#include "base/text.h"
#include "iceberg/bounds.h"
#include "iceberg/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Error *use_entry(Arena *arena, void *context, const ManifestEntry *entry)
{
    (void)arena, (void)context;
    if (!*entry->path || !utf8_is_valid(bytes_of(entry->path))) {
        BUG("an entry has no valid path");
    }
    for (size_t i = 0; i < entry->partition_count; i++) {
        utf8_is_valid(entry->partition[i].value.bytes);
    }
    bound_time_ms(BOUND_TIMESTAMP, entry->upper_bound, 0);
    bound_time_ms(BOUND_INTEGER, entry->upper_bound, 1);
    return NULL;
}

static void check_kind(const Error *error)
{
    if (error && error->kind != ERROR_CORRUPT_FILE && error->kind != ERROR_TOO_LARGE) {
        BUG(error->message);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCRATCH_ARENA(arena);
    Bytes file = {(const char *)data, size};
    ManifestList list;
    check_kind(manifest_list_read(arena, file, &list));
    ManifestFile unlisted = manifest_file_unlisted("manifest");
    check_kind(manifest_read(arena, file, &unlisted, 2, use_entry, NULL));
    return 0;
}
