#include "catalog/operations/namespace_report.h"

#include <stdlib.h>

#include "base/digest.h"
#include "base/text.h"
#include "catalog/operations/scan.h"
#include "db/freshness/policies.h"
#include "iceberg/id_map.h"

typedef struct {
    Arena *arena;
    const char *owner;
    TableTimesList times;
    IdMap table_positions;
    IdMap owner_positions;
    NamespaceReport *report;
} Summing;

static void add_to(ReportRow *sum, const ReportRow *table)
{
    sum->table_count++;
    sum->times.breach_count += table->times.breach_count;
    for (Status status = 0; status < STATUS_COUNT; status++) {
        sum->times.status_ms[status] += table->times.status_ms[status];
    }
}

static void visit(Arena *arena, void *context, Identifier table, const Contract *contract)
{
    Summing *summing = context;
    Arena *memory = summing->arena;
    NamespaceReport *report = summing->report;
    size_t position = id_map_get(&summing->table_positions, identifier_digest(table));
    if (position >= summing->times.count ||
        (summing->owner && !text_equal_ignoring_case(summing->owner, contract->owner))) {
        return;
    }
    const TableTimes *known = &summing->times.items[position];
    ReportRow row = {known->table, contract->status, arena_strdup(memory, contract->owner), 1,
                     known->times};
    LIST_PUSH(memory, &report->tables, row);
    add_to(&report->total, &row);
    int64_t owner_key = row.owner ? digest_key(0, bytes_of(text_lower(arena, row.owner))) : 0;
    if (id_map_get(&summing->owner_positions, owner_key) == ID_MAP_ABSENT) {
        id_map_put(memory, &summing->owner_positions, owner_key, report->owners.count);
        LIST_PUSH(memory, &report->owners, (ReportRow){{"", ""}, .owner = row.owner});
    }
    add_to(&report->owners.items[id_map_get(&summing->owner_positions, owner_key)], &row);
}

static int compare_rows(const void *a, const void *b)
{
    const ReportRow *left = a;
    const ReportRow *right = b;
    int order = 0;
    for (int status = STATUS_STALE; status > STATUS_FRESH && order == 0; status--) {
        order = ids_compare(&right->times.status_ms[status], &left->times.status_ms[status]);
    }
    order = order != 0 ? order : strcmp(left->table.namespace_name, right->table.namespace_name);
    order = order != 0 ? order : strcmp(left->table.name, right->table.name);
    return order != 0 ? order
                      : strcmp(left->owner ? left->owner : "", right->owner ? right->owner : "");
}

static void sort_rows(ReportRows *rows)
{
    if (rows->count > 1) {
        qsort(rows->items, rows->count, sizeof(ReportRow), compare_rows);
    }
}

Error *catalog_report_namespace(Arena *arena, const Services *services, Db *db, const Actor *actor,
                                const char *namespace_name, const char *owner, int64_t window_ms,
                                NamespaceReport *out)
{
    AUTO(share_release) Share place = {0};
    TRY(scan_take_place(arena, services, &place));
    *out = (NamespaceReport){0};
    const char *version;
    TRY(db_read_policy_version(arena, db, &version, &out->until_ms));
    Summing summing = {arena, owner, .report = out};
    TRY(db_read_status_times(arena, db, access_visibility(arena, actor, PRIVILEGE_MONITOR),
                             namespace_name, out->until_ms - window_ms, out->until_ms,
                             &summing.times));
    for (size_t i = 0; i < summing.times.count; i++) {
        id_map_put(arena, &summing.table_positions, identifier_digest(summing.times.items[i].table),
                   i);
    }
    TRY(scan_contracts(arena, services, db, actor, namespace_name, visit, &summing));
    sort_rows(&out->owners);
    sort_rows(&out->tables);
    return NULL;
}
