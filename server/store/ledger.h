/* Reading the ledger. store/swap.h appends to it. */
#pragma once

#include "freshness/ledger.h"
#include "store/relations.h"

/* What the table's ledger holds of these snapshots; with `from_twins`, also what the ledgers of
 * other tables with its UUID do. Those that none holds are left out. */
FALLIBLE Error *store_read_snapshots(Arena *arena, Store *store, const Relation *table,
                                     const IdList *ids, bool from_twins, KnownSnapshots *out);
/* After a file is adopted: exactly these snapshots are live. */
FALLIBLE Error *store_set_live_snapshots(Arena *arena, Store *transaction, int64_t table_id,
                                         const IdList *ids);
/* Follows recorded parents, which outlive expiry. */
FALLIBLE Error *store_is_ancestor(Arena *arena, Store *store, int64_t table_id, int64_t snapshot_id,
                                  int64_t ancestor_id, bool *out);

typedef struct {
    int64_t sequence;
    int64_t position;
    LedgerEntry entry; /* Its progress is the head's if it has none of its own. */
    int64_t newest_event_ms;
    int64_t observed_watermark_ms;
} HistoryEntry;

typedef LIST_OF(HistoryEntry) History;

/* Up to `limit` entries that come before the given one, newest first. */
FALLIBLE Error *store_read_history(Arena *arena, Store *store, int64_t table_id,
                                   int64_t before_sequence, int64_t before_position, int64_t limit,
                                   History *out);

/* The table's head after one commit. */
typedef struct {
    int64_t sequence;
    const char *state; /* JSON with `table_head_fields`. */
    /* The latest that was read from manifests by then, unless rows were removed since. */
    int64_t newest_event_ms;
} RecordedHead;

typedef LIST_OF(RecordedHead) RecordedHeads;

/* ERROR_NO_SUCH_OBJECT if the ledger does not reach back that far. */
FALLIBLE Error *store_read_head_at(Arena *arena, Store *store, int64_t table_id, int64_t at_ms,
                                   RecordedHead *out);
/* Up to `limit` heads with sequences in the range, both ends included, oldest first. Their newest
 * events are not read. */
FALLIBLE Error *store_read_heads(Arena *arena, Store *store, int64_t table_id, int64_t first,
                                 int64_t last, int64_t limit, RecordedHeads *out);

/* From the newest event of a data commit to the commit. NO_TIME if that is not known. */
int64_t history_delay_ms(const HistoryEntry *item);

/* Notes what the manifests of a snapshot showed: on its own entry and, unless `revision` is 0, on
 * that of the commit which had made it the head by then. */
FALLIBLE Error *store_note_newest_event(Arena *arena, Store *store, int64_t table_id,
                                        int64_t snapshot_id, int64_t revision,
                                        int64_t newest_event_ms, int64_t watermark_ms);
