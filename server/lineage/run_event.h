/* Reads OpenLineage's events, as far as they bear on upstreams. */
#pragma once

#include "base/json/json.h"

/* The `producer` of the events that are made from dbt's manifest. */
#define DBT_PRODUCER "urn:freshberg:dbt-manifest"

enum {
    RUN_MAX_DATASETS = 2000,
    RUN_MAX_TEXT_BYTES = 2048, /* Of a run's id, and of a dataset's namespace or name. */
};

typedef enum {
    RUN_EVENT_IGNORED,     /* It is about a dataset alone. */
    RUN_EVENT_DECLARATION, /* A job's inputs and outputs, with no run. */
    RUN_EVENT_PROGRESS,
    RUN_EVENT_STREAMING, /* Progress of a run that is not meant to end. */
    RUN_EVENT_COMPLETE,
    RUN_EVENT_FAILED,
} RunEventKind;

typedef struct {
    RunEventKind kind;
    const char *origin;
    const char *run_id;
    const char *job;
    int64_t at_ms; /* By the sender's clock. */
    /* The events of a run add up. These are in a form to be stored: two are joined as objects are,
     * and where both have a key, the earlier one's value stands. */
    json_t *datasets;
} RunEvent;

/* ERROR_BAD_REQUEST names the field. What is not needed is not checked. */
FALLIBLE Error *run_event_read(Arena *arena, const json_t *body, RunEvent *out);

typedef struct {
    const char *namespace_name; /* OpenLineage's: the system that holds it. */
    const char *name;
} DatasetName;

typedef struct {
    bool is_output;
    DatasetName id;
    LIST_OF(DatasetName) symlinks;
    const char *warehouse; /* What its engine asked its catalog for. May be NULL. */
    bool has_snapshot;     /* The one that was read, or the one that was made. */
    int64_t snapshot_id;
} Dataset;

typedef LIST_OF(Dataset) Datasets;

/* From the stored form. ERROR_TOO_LARGE past RUN_MAX_DATASETS. */
FALLIBLE Error *run_datasets(Arena *arena, json_t *stored, Datasets *out);
