#include "freshness/contract/successor.h"

#include "base/text.h"
#include "freshness/contract/ledger_begin.h"
#include "freshness/manifests/new_data.h"
#include "freshness/manifests/new_data_last.h"

bool name_is_temporary(const char *name)
{
    return strstr(name, "__dbt_tmp") || strstr(name, "__dbt_backup");
}

static void copy_settings(json_t *from, json_t *to)
{
    const char *key;
    json_t *value;
    json_object_foreach (from, key, value) {
        const char *name = text_after(key, POLICY_PREFIX);
        if (name && !text_after(name, "maintenance")) {
            json_put(to, key, value);
        }
    }
}

json_t *successor_settings(Arena *arena, const Evidence *last)
{
    const TableState *predecessor = &last->state;
    json_t *settings = JSON_OBJECT_IN(arena);
    copy_settings(predecessor->predecessor_properties, settings);
    /* The plain `owner` property stands for the setting. */
    if (!field_get(settings, POLICY_PREFIX "owner")) {
        json_put_string(settings, POLICY_PREFIX "owner",
                        field_string_or(predecessor->properties, "owner", NULL));
    }
    copy_settings(predecessor->properties, settings);
    /* The setting follows its column through a rename, and the successor has the new name. */
    if (field_get(settings, POLICY_PREFIX "event-time-column") && last->newest_event_stands) {
        json_put_string(settings, POLICY_PREFIX "event-time-column", last->head_stats.column);
    }
    return json_object_size(settings) > 0 ? settings : NULL;
}

json_t *successor_settings_without(Arena *arena, json_t *taken_over, json_t *own,
                                   const TextList *removed)
{
    json_t *left = taken_over ? JSON_OBJECT_IN(arena) : NULL;
    const char *key;
    json_t *value;
    json_object_foreach (taken_over, key, value) {
        bool is_owned = text_equal(key, POLICY_PREFIX "owner") && field_get(own, "owner");
        if (!field_get(own, key) && !is_owned && !text_list_contains(removed, key)) {
            json_put(left, key, value);
        }
    }
    return json_object_size(left) > 0 ? left : NULL;
}

SnapshotEvidence successor_evidence(const Evidence *predecessor, const SnapshotEvidence *unread)
{
    SnapshotEvidence evidence = unread ? *unread : predecessor->head_stats.evidence;
    const Progress *progress = &predecessor->state.progress;
    bool has_unread_rows =
        unread || (evidence_has_unread_commit(predecessor) &&
                   progress->written.at_ms >= predecessor->state.pending_since_ms);
    if (has_unread_rows && evidence.unreadable.at_ms == NO_TIME) {
        evidence.unreadable = progress->written;
    }
    if (new_data_is_vouched_since(&evidence, progress)) {
        evidence.newer_events = progress->data;
        evidence.changed_rows = progress->data;
    }
    evidence.revision = 0;
    evidence.declared_ms = NO_TIME;
    evidence.vouched_at_ms = NO_TIME;
    evidence.watermark_cap = (WatermarkCap){NO_TIME, NO_TIME};
    return evidence.has_files ? evidence : new_data_emptied(&evidence);
}

void successor_record(Arena *arena, LedgerRecord *record, const Evidence *predecessor,
                      int64_t succession_id, int64_t source_as_of_ms)
{
    TableState *state = &record->state;
    LedgerRecord last =
        ledger_begin(arena, predecessor, NULL, &predecessor->policy, record->origin);
    state->succession_id = succession_id;
    state->succession_source_ms = source_as_of_ms;
    state->progress.heartbeat = predecessor->state.progress.heartbeat;
    state->progress.started_at_ms =
        MIN(state->progress.started_at_ms, predecessor->state.progress.started_at_ms);
    state->progress.history_unknown |= predecessor->state.progress.history_unknown;
    state->last_watermark_ms = last.state.last_watermark_ms;
    state->stale_since_ms = last.state.stale_since_ms;
    state->stale_limits_key = last.state.stale_limits_key;
    ledger_await_manifests(record, true);
}
