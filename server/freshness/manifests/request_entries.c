#include "freshness/manifests/request_entries.h"

#include "base/text.h"
#include "freshness/manifests/new_data_last.h"

static Summary summary_of(Arena *arena, const Snapshot *snapshot)
{
    return summary_read(arena, snapshot_summary(arena, snapshot), NULL, "");
}

const char *snapshot_operation(Arena *arena, const Snapshot *snapshot)
{
    return summary_of(arena, snapshot).operation;
}

bool request_continues(const UnreadEntry *entry)
{
    return entry->adds_snapshot && entry->revision == entry[-1].revision &&
           entry->at_ms == entry[-1].at_ms && entry->has_parent &&
           entry->parent_id == entry[-1].snapshot_id;
}

Request request_describe(Arena *arena, const Metadata *metadata, const UnreadEntry *first,
                         const UnreadEntry *last)
{
    Request request = {last->at_ms,           &last->progress,
                       .is_compaction = true, .is_append = first->has_parent,
                       .is_stream = true,     .replaces_table = !first->has_parent};
    for (const UnreadEntry *entry = first; entry <= last; entry++) {
        const json_t *fields =
            snapshot_summary(arena, metadata_snapshot(metadata, entry->snapshot_id));
        Summary summary = summary_read(arena, fields, NULL, "");
        request.needs_manifests |= entry->needs_manifests;
        request.is_compaction &=
            summary.kind == KIND_MAINTENANCE && !text_equal(summary.operation, "append");
        request.is_append &= text_equal(summary.operation, "append");
        request.is_stream &= summary.is_stream;
        request.is_overwrite |=
            text_equal(summary.operation, "overwrite") && summary.kind != KIND_DELETE;
        request.is_cherry_pick |= summary.has_source;
        request.claimed_rows = file_set_add((FileSet){request.claimed_rows, 0},
                                            (FileSet){summary_count(fields, "added-records", 0), 0})
                                   .rows;
        request.claims_data |= summary.kind == KIND_DATA;
        request.claims_empty =
            summary.empties_table || (!entry->has_parent && summary.kind == KIND_EMPTY);
    }
    return request;
}

void request_update_entries(Arena *arena, const Metadata *metadata, const Policy *policy,
                            const UnreadEntry *first, const UnreadEntry *last,
                            const SnapshotEvidence *before, const SnapshotEvidence *after,
                            EntryUpdates *updates)
{
    SCRATCH_ARENA(scratch);
    int64_t data_ms = new_data_last_commit(after, &last->progress, policy).at_ms;
    bool counts = !after->is_empty && data_ms != NO_TIME &&
                  (data_ms == last->progress.written.at_ms || data_ms == last->at_ms);
    bool keeps_files = before->has_files && after->has_files &&
                       before->live.fingerprint == after->live.fingerprint &&
                       before->delete_files == after->delete_files;
    bool has_data_entry = false;
    for (const UnreadEntry *entry = first; entry <= last; entry++) {
        Summary summary = summary_of(scratch, metadata_snapshot(metadata, entry->snapshot_id));
        SnapshotKind kind = summary.kind;
        if (counts && (kind == KIND_DATA || (entry == last && !has_data_entry))) {
            kind = KIND_DATA;
            has_data_entry = true;
        } else if (!counts && text_equal(summary.operation, "append") && first == last &&
                   first->has_parent && after->has_files) {
            kind = keeps_files ? KIND_EMPTY : KIND_REWRITE;
        } else if (kind == KIND_DATA) {
            kind = KIND_REWRITE;
        }
        bool is_decided =
            entry->needs_manifests || (summary.is_stream && keeps_files && !counts &&
                                       !first->evidence && last->progress.data.evidence);
        LIST_PUSH(arena, updates,
                  (EntryUpdate){entry->revision, entry->position, entry->at_ms,
                                is_decided ? snapshot_kind_name(kind) : NULL,
                                entry == last ? after : NULL});
    }
}
