/* Partitions as people know them from paths: `event_day=2026-12-25/region=eu`. */
#pragma once

#include "iceberg/manifest/manifest.h"
#include "iceberg/metadata/columns.h"

/* Empty for a file of an unpartitioned spec. Long values are cut short. Always valid UTF-8. */
const char *partition_label(Arena *arena, const Metadata *metadata, int32_t spec_id,
                            const ManifestEntry *entry);

/* Of one field: `region=eu`. No two values have the same, so a very long one ends in its hash. */
const char *partition_value_label(Arena *arena, const Metadata *metadata,
                                  const PartitionField *field, const PartitionValue *value);

/* The same for all files of one partition. */
int64_t partition_key(int32_t spec_id, const ManifestEntry *entry);

/* A JSON object of the values by field id: nulls, numbers, booleans and short, plain strings. Any
 * other is left out. */
const char *partition_values(Arena *arena, const ManifestEntry *entry);
