/* When a table last got new data: which of the times in its stored evidence the policy goes by. */
#pragma once

#include "freshness/ledger/progress.h"
#include "freshness/ledger/snapshot_evidence.h"
#include "freshness/policy/policy.h"

/* The last commit that counts under this policy, heartbeats aside. It may be one that `progress`
 * vouches for and whose manifests are yet to be read. */
Arrival new_data_last_commit(const SnapshotEvidence *evidence, const Progress *progress,
                             const Policy *policy);

/* The same, or under `partition-by`, the last for the value that has waited longest. */
Arrival new_data_last(const SnapshotEvidence *evidence, const Progress *progress,
                      const Policy *policy);
/* Whether `progress` vouches for a commit whose manifests are yet to be read. */
bool new_data_is_vouched_since(const SnapshotEvidence *evidence, const Progress *progress);
