#include "freshness/manifests/learning.h"

#include "base/text.h"
#include "freshness/manifests/new_data_last.h"

void learn_from_head(Arena *arena, EventHistory *history, const Policy *policy,
                     const SnapshotEvidence *evidence, const Progress *progress)
{
    Arrival last = new_data_last_commit(evidence, progress, policy);
    table_cadence_add(arena, &history->cadence, last.at_ms);
    volume_add(arena, &history->volume, evidence->last_load,
               text_equal(last.evidence, EVIDENCE_STREAM));
}

/* Only an append shows how late rows come. Whatever else adds files may be copying old rows. */
void learn_lateness(Arena *arena, Lateness *lateness, const Policy *policy,
                    const SnapshotEvidence *before, const Request *request, const AddedFiles *added)
{
    Append append = {
        request->at_ms,          NO_TIME, added->newest_bound_ms > before->newest_bound_ms,
        before->newest_event_ms, NO_TIME, policy->has_allowed_lateness};
    if (request->is_append && before->newest_event_ms != NO_TIME) {
        append.oldest_event_ms = added->oldest_bound_ms;
        append.watermark_ms =
            before->newest_event_ms -
            (policy->has_allowed_lateness ? policy->allowed_lateness_ms : lateness->allowed_ms);
    }
    if (before->declared_ms != NO_TIME && policy->watermark_source != WATERMARK_OBSERVED) {
        append.watermark_ms = MIN(before->declared_ms, before->newest_event_ms);
        /* Kafka Connect's is a time of arrival, and promises nothing of event times. */
        append.is_watermark_promised = !request->is_stream;
    }
    lateness_add(arena, lateness, append);
}
