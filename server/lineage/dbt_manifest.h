/* Reads dbt's `manifest.json`: which relations each of its models is made from. */
#pragma once

#include "base/json/json.h"

typedef struct {
    const char *id;       /* Such as "model.shop.revenue". */
    const char *relation; /* Its database if it has one, schema and name, as SQL writes them. */
    TextList inputs;      /* Likewise. An ephemeral model gives way to its own. */
} DbtModel;

typedef struct {
    const char *adapter;
    LIST_OF(DbtModel) models; /* And snapshots, but not those that are ephemeral. */
} DbtManifest;

/* ERROR_BAD_REQUEST says what is wrong with it. */
FALLIBLE Error *dbt_manifest_read(Arena *arena, Bytes text, DbtManifest *out);

/* The model as an OpenLineage event that states a job's inputs and outputs. */
json_t *dbt_model_event(Arena *arena, const DbtManifest *manifest, const DbtModel *model,
                        int64_t now_ms);
