/* Records what the manifest reader found, for many tables in one transaction. */
#pragma once

#include "db/freshness/manifest_reads.h"
#include "db/freshness/manifests.h"
#include "freshness/manifests/partition_reader.h"
#include "freshness/manifests/request_entries.h"

/* How one table's turn ended. */
typedef struct {
    WorkLease lease;
    int64_t retry_after_ms; /* NO_TIME if all was read. */
    int64_t probe_after_ms; /* NO_TIME for never. */
    int64_t rest_ms;        /* For so long, the table is read only if somebody waits. */
    NewManifests manifests;

    HeadStats *stats;    /* Each of these two may be NULL, to keep the last. */
    const char *history; /* JSON with `event_history_fields`. */
    EntryUpdates updates;
    ValueChanges value_changes;
    int64_t retirements;     /* As in its ManifestRead. */
    int64_t lateness_ms;     /* The policy's, or NO_TIME. */
    int64_t reread_revision; /* The first of the entries that it read again, or 0. */
    /* The evidence also goes on the table's last entry, so that earlier ones keep what was known at
     * their time. */
    bool notes_head;
    bool requests_sums;

    /* With this, the stats get their worst partitions, once the counts have been brought up to date
     * from the new manifests and these stored ones. */
    bool counts_partitions;
    IdList keys_to_count;
    IdList keys_to_idle;

    const char *stored_stats; /* Set if the stats were stored: the text that the row now has. */
} ManifestOutcome;

typedef LIST_OF(ManifestOutcome *) ManifestOutcomes;

/* Gives the leases up. Those that another server has taken over are passed over. */
FALLIBLE Error *db_record_manifest_outcomes(Arena *arena, Db *db, const ManifestOutcomes *outcomes);
