#include "freshness/progress.h"

#include "base/text.h"

/* Past this, further writers share one entry that keeps their least watermark. */
enum {
    MAX_NAMED_WATERMARKS = 100
};
static const char overflow_writer[] = "(others)";

static const RecordField moment_fields[] = {
    RECORD_FIELD(Moment, at_ms, "at", RECORD_MS),
    RECORD_FIELD(Moment, by_writer_clock, "writer-clock", RECORD_FLAG),
    {0},
};

static const RecordField watermark_fields[] = {
    RECORD_FIELD(DeclaredWatermark, writer, "writer", RECORD_TEXT),
    RECORD_FIELD(DeclaredWatermark, source, "source", RECORD_TEXT),
    RECORD_FIELD(DeclaredWatermark, time_ms, "time", RECORD_MS),
    RECORD_FIELD(DeclaredWatermark, declared_at_ms, "declared-at", RECORD_MS),
    {0},
};

const RecordField progress_fields[] = {
    RECORD_FIELD(Progress, started_at_ms, "started-at", RECORD_MS),
    RECORD_NESTED_FIELD(Progress, data, "data", moment_fields),
    RECORD_NESTED_FIELD(Progress, rewrite, "rewrite", moment_fields),
    RECORD_NESTED_FIELD(Progress, heartbeat, "heartbeat", moment_fields),
    RECORD_FIELD(Progress, data_writer, "data-writer", RECORD_TEXT),
    RECORD_FIELD(Progress, source_as_of_ms, "source-as-of", RECORD_MS),
    RECORD_FIELD(Progress, history_unknown, "history-unknown", RECORD_FLAG),
    RECORD_FIELD(Progress, content_id, "content-id", RECORD_NUMBER),
    RECORD_LIST_FIELD(Progress, watermarks, "watermarks", DeclaredWatermark, watermark_fields),
    {0},
};

Progress progress_start(int64_t now_ms)
{
    return (Progress){
        .started_at_ms = now_ms,
        .data.at_ms = NO_TIME,
        .rewrite.at_ms = NO_TIME,
        .heartbeat.at_ms = NO_TIME,
        .source_as_of_ms = NO_TIME,
    };
}

Progress progress_unknown(int64_t now_ms)
{
    Progress progress = progress_start(now_ms);
    progress.history_unknown = true;
    return progress;
}

static Moment later(Moment a, Moment b)
{
    return b.at_ms >= a.at_ms ? b : a;
}

static bool may_hold_data(const Progress *progress)
{
    return progress->history_unknown || progress->data.at_ms != NO_TIME ||
           progress->rewrite.at_ms != NO_TIME;
}

Progress progress_advance(const Progress *parent, const Summary *summary, Moment commit,
                          int64_t source_as_of_ms)
{
    /* An idle stream commits to an empty table for ever, and must not restart its wait for data. */
    bool starts_anew = summary->empties_table && may_hold_data(parent);
    Progress next = starts_anew ? progress_start(commit.at_ms) : *parent;
    if (summary->kind == KIND_DATA) {
        next.data = later(next.data, commit);
        next.data_writer = summary->writer.name;
        next.history_unknown = false;
        next.source_as_of_ms = source_as_of_ms;
    } else if (summary->kind == KIND_REWRITE && !summary->kind_is_declared) {
        next.rewrite = later(next.rewrite, commit);
    } else if (summary->kind == KIND_EMPTY) {
        next.heartbeat = later(next.heartbeat, commit);
    }
    return next;
}

static DeclaredWatermark *find_watermark(const Progress *progress, const char *writer)
{
    LIST_EACH (watermark, &progress->watermarks) {
        if (text_equal(watermark->writer, writer)) {
            return watermark;
        }
    }
    return NULL;
}

/* Other snapshots share the list, so it is replaced and never changed. */
static void remove_watermark(Arena *arena, Progress *progress, const char *writer)
{
    Progress before = *progress;
    memset(&progress->watermarks, 0, sizeof progress->watermarks);
    LIST_EACH (watermark, &before.watermarks) {
        if (!text_equal(watermark->writer, writer)) {
            LIST_PUSH(arena, &progress->watermarks, *watermark);
        }
    }
}

static void raise_watermark(Arena *arena, Progress *progress, DeclaredWatermark watermark)
{
    if (!find_watermark(progress, watermark.writer) &&
        progress->watermarks.count >= MAX_NAMED_WATERMARKS) {
        watermark.writer = overflow_writer;
    }
    const DeclaredWatermark *known = find_watermark(progress, watermark.writer);
    if (known) {
        bool is_shared = text_equal(watermark.writer, overflow_writer);
        if (is_shared ? watermark.time_ms >= known->time_ms : watermark.time_ms <= known->time_ms) {
            return;
        }
    }
    remove_watermark(arena, progress, watermark.writer);
    LIST_PUSH(arena, &progress->watermarks, watermark);
}

void progress_keep_heartbeats(Arena *arena, Progress *progress, const Progress *other)
{
    progress->heartbeat = later(progress->heartbeat, other->heartbeat);
    LIST_EACH (watermark, &other->watermarks) {
        raise_watermark(arena, progress, *watermark);
    }
}

Progress progress_merge(Arena *arena, const Progress *parent, const Progress *source)
{
    Progress next = *parent;
    if (source->data.at_ms > parent->data.at_ms) {
        next.data = source->data;
        next.data_writer = source->data_writer;
        next.history_unknown = false;
    }
    next.rewrite = later(parent->rewrite, source->rewrite);
    next.source_as_of_ms = MAX(parent->source_as_of_ms, source->source_as_of_ms);
    next.history_unknown |= source->history_unknown && next.data.at_ms == NO_TIME;
    progress_keep_heartbeats(arena, &next, source);
    return next;
}

bool progress_declare(Arena *arena, Progress *progress, DeclaredWatermark watermark)
{
    if (watermark.time_ms > watermark.declared_at_ms + FUTURE_TOLERANCE_MS) {
        return false;
    }
    watermark.time_ms = MIN(watermark.time_ms, watermark.declared_at_ms);
    raise_watermark(arena, progress, watermark);
    return true;
}

bool progress_retire(Arena *arena, Progress *progress, const char *writer, int64_t retired_at_ms)
{
    const DeclaredWatermark *watermark = find_watermark(progress, writer);
    if (!watermark || watermark->declared_at_ms > retired_at_ms) {
        return false;
    }
    remove_watermark(arena, progress, writer);
    return true;
}

const DeclaredWatermark *progress_watermark(const Progress *progress)
{
    const DeclaredWatermark *least = NULL;
    LIST_EACH (watermark, &progress->watermarks) {
        if (!least || watermark->time_ms < least->time_ms) {
            least = watermark;
        }
    }
    return least;
}
