#include "freshness/manifests/new_data_last.h"

bool new_data_is_vouched_since(const SnapshotEvidence *evidence, const Progress *progress)
{
    return progress->data.at_ms != NO_TIME && progress->data.at_ms != evidence->vouched_at_ms;
}

Arrival new_data_last_commit(const SnapshotEvidence *evidence, const Progress *progress,
                             const Policy *policy)
{
    Arrival last = policy->counts_changed_rows ? evidence->changed_rows : evidence->newer_events;
    if (new_data_is_vouched_since(evidence, progress)) {
        last = progress->data;
    }
    if (policy->overwrite_is_data) {
        Arrival rewrite = progress->data;
        rewrite.at_ms = progress->rewrite.at_ms;
        rewrite.by_writer_clock = progress->rewrite.by_writer_clock;
        last = arrival_later(last, arrival_later(rewrite, evidence->overwrite));
    }
    return last;
}

Arrival new_data_last(const SnapshotEvidence *evidence, const Progress *progress,
                      const Policy *policy)
{
    Arrival last = new_data_last_commit(evidence, progress, policy);
    Arrival oldest = evidence->values.as_of;
    if (!policy->partition_by || !evidence->values.oldest || !arrival_is_before(oldest, last)) {
        return last;
    }
    oldest.writer = last.writer;
    oldest.source_as_of_ms = last.source_as_of_ms == SOURCE_IS_STATIC
                                 ? SOURCE_IS_STATIC
                                 : MIN(last.source_as_of_ms, oldest.at_ms);
    return oldest;
}
