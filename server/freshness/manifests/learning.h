/* Feeds each commit to `main` into what is learned of the table: its cadence, volume and lateness.
 */
#pragma once

#include "freshness/manifests/new_data.h"

/* `evidence` and `progress` are those of the new head. */
void learn_from_head(Arena *arena, EventHistory *history, const Policy *policy,
                     const SnapshotEvidence *evidence, const Progress *progress);

/* `before` is the evidence of the head that the request built on. */
void learn_lateness(Arena *arena, Lateness *lateness, const Policy *policy,
                    const SnapshotEvidence *before, const Request *request,
                    const AddedFiles *added);
