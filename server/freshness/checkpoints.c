#include "freshness/checkpoints.h"

#include "base/text.h"

static const Snapshot *head_of(const Metadata *metadata, const char *branch)
{
    const json_t *ref = field_get(metadata->refs, branch ? branch : "main");
    return ref ? metadata_snapshot(metadata, field_int64_or(ref, "snapshot-id", 0)) : NULL;
}

/* `steps_left` ends the walk in a file whose parents form a cycle. */
static const Snapshot *step_back(const Metadata *metadata, const Snapshot *snapshot,
                                 size_t *steps_left)
{
    return snapshot->has_parent && (*steps_left)-- > 0
               ? metadata_snapshot(metadata, snapshot->parent_id)
               : NULL;
}

bool checkpoint_is_reachable(const Metadata *metadata, const char *branch, int64_t snapshot_id)
{
    size_t steps_left = metadata->snapshot_count;
    const Snapshot *at = head_of(metadata, branch);
    while (at && at->id != snapshot_id) {
        at = step_back(metadata, at, &steps_left);
    }
    return at != NULL;
}

const Snapshot *checkpoint_of(const Metadata *metadata, const WriterRecord *writer)
{
    if (writer->checkpoint_id != 0) {
        return checkpoint_is_reachable(metadata, writer->branch, writer->checkpoint_id)
                   ? metadata_snapshot(metadata, writer->checkpoint_id)
                   : NULL;
    }
    /* It has only sent heartbeats, or an earlier release recorded it. */
    size_t steps_left = metadata->snapshot_count;
    for (const Snapshot *at = head_of(metadata, NULL); at;
         at = step_back(metadata, at, &steps_left)) {
        SCRATCH_ARENA(scratch);
        Summary summary = summary_read(scratch, snapshot_summary(scratch, at), NULL, "");
        if (summary.writer.is_streaming && summary.kind != KIND_MAINTENANCE &&
            text_equal(summary.writer.name, writer->name)) {
            return at;
        }
    }
    return NULL;
}

void checkpoints_note_expiry(Arena *arena, LedgerRecord *record, const Metadata *before,
                             const Metadata *after)
{
    /* Earlier states share the list, so it is replaced and never changed. */
    WriterRecords writers = {0};
    LIST_EACH (known, &record->state.streaming_writers) {
        WriterRecord writer = *known;
        if (writer.checkpoint_id != 0 &&
            !checkpoint_is_reachable(after, writer.branch, writer.checkpoint_id) &&
            checkpoint_is_reachable(before, writer.branch, writer.checkpoint_id)) {
            writer.has_lost_checkpoint = true;
            record->stranded_writer = writer.name;
        }
        LIST_PUSH(arena, &writers, writer);
    }
    record->state.streaming_writers = writers;
}
