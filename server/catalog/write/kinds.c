#include "catalog/write/kinds.h"

#define METADATA_STEPS .check = change_check, .record = record_metadata, .finish = finish_metadata
#define ROW_STEPS .before_swap = give_row, .after_swap = complete_row

static const KindRules rules[CHANGE_KIND_COUNT] = {
    [CHANGE_CREATE] = {FILE_NEW, METADATA_STEPS, ROW_STEPS},
    [CHANGE_COMMIT] = {FILE_NEW, METADATA_STEPS},
    [CHANGE_ASSERT] = {FILE_KEPT, .swaps_only_with_entries = true},
    [CHANGE_REGISTER] = {FILE_GIVEN, .is_dated_by_writers = true, METADATA_STEPS, ROW_STEPS},
    [CHANGE_UNDROP] = {FILE_GIVEN, .is_dated_by_writers = true, METADATA_STEPS, ROW_STEPS},
    [CHANGE_RECOVERY] = {FILE_GIVEN, .is_dated_by_writers = true, METADATA_STEPS, ROW_STEPS},
    [CHANGE_FOLLOW] = {FILE_GIVEN, .is_dated_by_writers = true, METADATA_STEPS, ROW_STEPS},
    [CHANGE_POLL] = {FILE_GIVEN, METADATA_STEPS, .after_swap = save_followed},
    [CHANGE_RENAME] = {FILE_KEPT, .swaps_only_with_entries = true, .check = check_rename,
                       .record = record_rename, .before_swap = vacate_name, .after_swap = take_name,
                       .finish = finish_rename},
    [CHANGE_HEARTBEAT] = {FILE_KEPT, .check = read_current_evidence, .record = record_heartbeat},
    [CHANGE_RETIREMENT] = {FILE_KEPT, .check = read_current_evidence, .record = record_retirement},
    [CHANGE_RUN_OUTCOME] = {FILE_KEPT, .swaps_only_with_entries = true,
                            .check = read_current_evidence, .record = record_run_outcome,
                            .before_swap = end_run_row, .after_swap = announce_run_outcome},
    [CHANGE_LINEAGE] = {FILE_KEPT, .check = check_lineage, .record = record_lineage},
};

const KindRules *kind_rules(ChangeKind kind)
{
    return &rules[kind];
}
