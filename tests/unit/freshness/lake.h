/* A table in memory, with the catalog's own ledger, manifest reader and rules on top. Only the
 * database and the store are stood in for. Anything that fails aborts. */
#pragma once

#include "files.h"
#include "freshness/contract/contract.h"
#include "freshness/manifests/evidence_reader.h"

#define FLINK "flink.job-id=j,flink.operator-id=o"
/* 2026-12-25T10:00:00.123Z, a Friday. */
#define START_MS INT64_C(1798192800123)

typedef struct {
    int64_t id;
    Manifests manifests;
    const char *manifest_fault; /* "missing" or "closed", or NULL. */
} LakeSnapshot;

typedef struct {
    UnreadEntry entry;
    const char *kind;
    bool moves_main;
    Progress progress; /* With the heartbeats that came later. */
} LakeEntry;

typedef struct {
    int format_version;
    Layout layout;
    const char *properties;      /* `stale-after=1h,event-time-column=ts`. May be NULL. */
    const char *time_column;     /* Its name, if not `ts`. */
    const char *extra_column;    /* JSON, after a comma. May be NULL. */
    const char *partition_field; /* The name of an identity partition on `value`. May be NULL. */
    bool is_stored_as_text;      /* All state goes through its stored form. */
} LakeOptions;

typedef struct {
    Arena *arena;
    LakeOptions options;
    int64_t now_ms;
    int64_t serial;
    LIST_OF(LakeSnapshot) snapshots;
    LIST_OF(Manifest *) manifests;
    json_t *updates; /* Of the request that is being put together. */
    const Metadata *metadata;

    int64_t revision;
    TableState state;
    json_t *intervals;
    LIST_OF(LakeEntry) ledger;
    HeadStats head_stats;
    EventHistory history;
    ClockSteps clock_steps;
    StoredStatsList stats;
    StoredStatsList counted;
    ValueStates values;
    size_t values_read; /* By the last reading, to be changed. */
    const SnapshotEvidence *inherited;
    bool awaited_manifests; /* The last commit did. */
    int64_t fetch_count;
} Lake;

typedef struct {
    const char *operation; /* `append` by default. */
    Files added;
    Files removed;
    const char *summary; /* More keys, written as the properties are. May be NULL. */
    SummaryStyle style;
    const char *branch; /* `main` by default; empty to stage it. */
    bool replaces;      /* It has no parent. */
    bool merges_manifests;
    const char *manifest_fault;
} Write;

Lake *lake_new(Arena *arena, LakeOptions options);
const File *lake_file(Lake *lake, File file);

/* These add to the request. `lake_write` gives the snapshot's id. */
int64_t lake_write(Lake *lake, Write write);
void lake_set_branch(Lake *lake, const char *branch, int64_t snapshot_id);
void lake_drop_branch(Lake *lake, const char *branch);
void lake_expire(Lake *lake, int64_t snapshot_id);
void lake_set_properties(Lake *lake, const char *properties);

/* Its head with the request so far, or 0. */
int64_t lake_head(const Lake *lake, const char *branch);
Files lake_files(const Lake *lake, int64_t snapshot_id);
LakeSnapshot *lake_snapshot(const Lake *lake, int64_t snapshot_id);

/* The catalog's part. */
void lake_commit(Lake *lake);
void lake_heartbeat(Lake *lake, const char *writer, int64_t watermark_ms);
void lake_read(Lake *lake);
Evidence lake_evidence(const Lake *lake);
Contract lake_contract(const Lake *lake);
/* The same files and metadata, in a catalog that has never seen them. */
Lake *lake_register(const Lake *lake);
/* `successor` takes the name over, at its own time. */
void lake_succeed(Lake *successor, const Lake *predecessor);

void lake_require(const Error *error);
