#include "db/catalog/swap.h"

#include "base/text.h"
#include "db/sql_rows.h"
#include "freshness/ledger/template.h"
#include "iceberg/id_map.h"

enum {
    ENTRY_COLUMNS = 17,
    TEMPLATE_COLUMNS = 3,
};

/* In the select list, `unnest` stores nothing, and steps through the arrays together. Expired
 * snapshots are looked up one by one: given a list, the planner reads all of the table's. */
#define SWAP_STEPS                                                                               \
    "WITH swapped AS ("                                                                          \
    "  UPDATE relations SET revision = revision + 1, metadata_location = $3, state = $4,"        \
    "    intervals = $5, upstreams = $6, is_registered = $7, registered_at_ms = $8"              \
    "  WHERE id = $1 AND revision = $2 AND checked_epoch = $9"                                   \
    "    AND ($10 OR checked_epoch = (SELECT id FROM current_epoch WHERE is_open))"              \
    "    AND (claimed_by IS NULL OR claimed_by = $11 OR claimed_until_ms <= now_ms())"           \
    "  RETURNING id, revision),"                                                                 \
    " live AS (INSERT INTO live_snapshots SELECT id, unnest($14::bigint[]) FROM swapped"         \
    "  ON CONFLICT DO NOTHING),"                                                                 \
    " expired AS (DELETE FROM live_snapshots WHERE ctid = ANY(ARRAY(SELECT (SELECT ctid"         \
    "  FROM live_snapshots WHERE table_id = id AND snapshot_id = expired_id)"                    \
    "  FROM (SELECT id, unnest($15::bigint[]) AS expired_id FROM swapped) AS ids))),"            \
    " templates AS (INSERT INTO ledger_templates SELECT id, revision / 4096,"                    \
    "  unnest($16::bigint[]), unnest($17::text[]), unnest($18::text[]) FROM swapped"             \
    "  ON CONFLICT DO NOTHING),"                                                                 \
    " appended AS (INSERT INTO ledger (table_id, sequence, position, committed_at_ms, kind,"     \
    "   snapshot_id, parent_id, added_records, added_bytes, added_files, added_delete_files,"    \
    "   declared_delay_ms, has_head, is_of_head, is_on_main, needs_manifests, is_compaction,"    \
    "   template_key, parameters)"                                                               \
    "  SELECT id, revision, unnest($19::integer[]), unnest($20::bigint[]), unnest($21::text[])," \
    "   unnest($22::bigint[]), unnest($23::bigint[]), unnest($24::bigint[]),"                    \
    "   unnest($25::bigint[]), unnest($26::bigint[]), unnest($27::bigint[]),"                    \
    "   unnest($28::bigint[]), unnest($29::boolean[]), unnest($30::boolean[]),"                  \
    "   unnest($31::boolean[]), unnest($32::boolean[]), unnest($33::boolean[]),"                 \
    "   unnest($34::bigint[]), unnest($35::text[]) FROM swapped)"

#define NOTE_CHANGE                                                        \
    "INSERT INTO changed_tables (table_id, changed_at_ms, awaits_reading)" \
    " SELECT id, $12, $13 FROM swapped RETURNING table_id"

/* Each step costs time even if it has no row, so most commits leave out the rarer ones. */
static const char usual_sql[] = SWAP_STEPS NOTE_CHANGE;
static const char whole_sql[] = SWAP_STEPS
    ", located AS (INSERT INTO locations (relation_id, prefix)"
    "  SELECT id, unnest($36::text[]) FROM swapped ON CONFLICT DO NOTHING),"
    " keyed AS (INSERT INTO idempotency_records (principal, key, fingerprint, relation_id)"
    "  SELECT $37, $38, $39, id FROM swapped WHERE $38::uuid IS NOT NULL),"
    " known AS (INSERT INTO ledger_evidence (table_id, sequence, position, template_key,"
    "  parameters) SELECT id, revision, unnest($40::integer[]), unnest($41::bigint[]),"
    "  unnest($42::text[]) FROM swapped)" NOTE_CHANGE;

typedef struct {
    SqlRows entries;
    SqlRows evidence;
    SqlRows templates;
    IdMap template_keys;
    IdList live_ids;
} LedgerRows;

static Template add_template(Arena *arena, LedgerRows *rows, const char *json,
                             const TemplateContext *context)
{
    Template template = template_split(arena, json, context);
    if (id_map_put(rows->templates.arena, &rows->template_keys, template.key, 0) == ID_MAP_ABSENT) {
        SQL_ADD_ROW(&rows->templates, sql_int(arena, template.key), context->writer, template.text);
    }
    return template;
}

static const char *entry_json(Arena *arena, const LedgerEntry *entry, const TableState *head)
{
    JsonWriter writer = json_writer(arena);
    buffer_reserve(&writer.buffer, 2 * KIB);
    write_value(&writer, NULL, entry->details);
    buffer_add_char(&writer.buffer, '\n');
    writer.needs_comma = false;
    if (head) {
        record_write(&writer, NULL, table_head_fields, head);
    }
    buffer_add_char(&writer.buffer, '\n');
    writer.needs_comma = false;
    if (entry->progress && !(head && head->has_head && entry->snapshot_id == head->head_id)) {
        record_write(&writer, NULL, progress_fields, entry->progress);
    }
    return json_written(&writer).data;
}

/* NULL for 0. */
static const char *count_of(Arena *arena, const LedgerEntry *entry, const char *key)
{
    int64_t count = field_int64_or(field_get(entry->details, "counts"), key, 0);
    return count != 0 ? sql_int(arena, count) : NULL;
}

static bool is_on_main(const LedgerEntry *entry)
{
    const char *ref = field_string_or(entry->details, "ref", NULL);
    if (text_equal(entry->kind, "metadata")) {
        return json_object_get(field_get(entry->details, "refs-moved"), "main") != NULL;
    }
    return ref ? text_equal(ref, "main") : field_get(entry->details, "was-main") != NULL;
}

static void add_entry(LedgerRows *rows, const Swap *swap, size_t position)
{
    SCRATCH_ARENA(arena);
    const LedgerRecord *record = swap->record;
    const LedgerEntry *entry = &record->entries.items[position];
    const TableState *head = position + 1 == record->entries.count ? &record->state : NULL;
    TemplateContext context = {.writer = entry->writer, .has_own_job = entry->needs_manifests};
    const char **columns = context.columns;
    columns[TEMPLATE_COMMIT_TIME] = sql_int(arena, entry->at_ms);
    columns[TEMPLATE_SNAPSHOT_ID] = entry->has_snapshot ? sql_int(arena, entry->snapshot_id) : NULL;
    columns[TEMPLATE_REVISION] = sql_int(arena, swap->base->revision + 1);
    columns[TEMPLATE_ADDED_RECORDS] = count_of(arena, entry, "added-records");
    columns[TEMPLATE_ADDED_BYTES] = count_of(arena, entry, "added-files-size");
    Template template = add_template(arena, rows, entry_json(arena, entry, head), &context);
    bool is_of_head = head && head->has_head == entry->has_snapshot &&
                      (!head->has_head || head->head_id == entry->snapshot_id);
    const char *place = sql_int(arena, (int64_t)position);
    SQL_ADD_ROW(
        &rows->entries, place, columns[TEMPLATE_COMMIT_TIME], entry->kind,
        columns[TEMPLATE_SNAPSHOT_ID], entry->has_parent ? sql_int(arena, entry->parent_id) : NULL,
        columns[TEMPLATE_ADDED_RECORDS], columns[TEMPLATE_ADDED_BYTES],
        count_of(arena, entry, "added-data-files"), count_of(arena, entry, "added-delete-files"),
        sql_ms(arena, field_int64_or(entry->details, "declared-delay-ms", NO_TIME)), sql_bool(head),
        sql_bool(is_of_head), sql_bool(is_on_main(entry)), sql_bool(entry->needs_manifests),
        sql_bool(text_equal(entry->kind, "maintenance") &&
                 count_of(arena, entry, "deleted-data-files")),
        sql_int(arena, template.key), template.parameters);
    if (entry->evidence) {
        context.writer = NULL;
        template = add_template(arena, rows,
                                record_to_text(arena, snapshot_evidence_fields, entry->evidence),
                                &context);
        SQL_ADD_ROW(&rows->evidence, place, sql_int(arena, template.key), template.parameters);
    }
}

static LedgerRows ledger_rows(Arena *arena, const Swap *swap)
{
    LedgerRows rows = {{.arena = arena}, {.arena = arena}, {.arena = arena}, {0}, {0}};
    IdMap expired = {0};
    LIST_EACH (id, &swap->expired_snapshot_ids) {
        id_map_put(arena, &expired, *id, 0);
    }
    LIST_EACH (entry, &swap->record->entries) {
        add_entry(&rows, swap, (size_t)(entry - swap->record->entries.items));
        if (entry->has_snapshot && !text_equal(entry->kind, "metadata") &&
            id_map_get(&expired, entry->snapshot_id) == ID_MAP_ABSENT) {
            LIST_PUSH(arena, &rows.live_ids, entry->snapshot_id);
        }
    }
    return rows;
}

Error *db_swap(Arena *arena, Db *db, const Swap *swap, Relation *out)
{
    const LedgerRecord *record = swap->record;
    const IdentifierList *upstreams = &record->policy->own_upstreams;
    LedgerRows rows = ledger_rows(arena, swap);
    *out = *swap->base;
    out->revision++;
    out->awaits_manifests = record->awaits_manifests;
    out->metadata_location = swap->metadata_location;
    out->state = record_to_text(arena, table_state_fields, &record->state);
    out->intervals = sql_json(arena, record->intervals);
    TextList parameters = {0};
    SQL_ADD_PARAMETERS(
        arena, &parameters, sql_int(arena, out->id), sql_int(arena, out->revision - 1),
        out->metadata_location, out->state, out->intervals,
        upstreams->count > 0 ? sql_identifiers(arena, upstreams) : NULL,
        sql_bool(out->is_registered), sql_int(arena, out->registered_at_ms),
        sql_int(arena, out->checked_epoch), sql_bool(swap->is_recovery), db_server_id(db),
        sql_int(arena, record->origin.now_ms), sql_bool(ledger_needs_reading(record)),
        sql_ids(arena, &rows.live_ids), sql_ids(arena, &swap->expired_snapshot_ids));
    sql_add_columns(arena, &parameters, &rows.templates, TEMPLATE_COLUMNS);
    sql_add_columns(arena, &parameters, &rows.entries, ENTRY_COLUMNS);
    bool is_usual = !swap->idempotency && swap->new_prefixes.count == 0 && rows.evidence.count == 0;
    if (!is_usual) {
        IdempotencyRecord keyed = swap->idempotency ? *swap->idempotency : (IdempotencyRecord){0};
        SQL_ADD_PARAMETERS(arena, &parameters, sql_texts(arena, &swap->new_prefixes),
                           keyed.principal, keyed.key, keyed.fingerprint);
        sql_add_columns(arena, &parameters, &rows.evidence, 3);
    }
    Rows swapped;
    TRY(sql_change(arena, db, is_usual ? usual_sql : whole_sql, &parameters, &swapped));
    return swapped.count > 0 ? NULL
                             : error_new(arena, ERROR_LOST_SWAP, "another commit came first");
}

Error *db_claim(Arena *arena, Db *db, const IdentifierList *names, int64_t duration_ms,
                bool *out_is_claimed)
{
    static const char sql[] =
        "WITH wanted AS MATERIALIZED ("
        "  SELECT id, claimed_by <> $2 AND claimed_until_ms > now_ms() AS is_taken FROM relations"
        "  WHERE id = ANY(ARRAY(SELECT (SELECT id FROM relations"
        "      WHERE namespace = named ->> 0 AND name = named ->> 1)"
        "    FROM jsonb_array_elements($1) AS named))"
        "  ORDER BY id FOR NO KEY UPDATE),"
        " claimed AS ("
        "  UPDATE relations SET claimed_by = CASE WHEN $3::bigint > 0 THEN $2 END,"
        "    claimed_until_ms = now_ms() + $3"
        "  WHERE id = ANY(ARRAY(SELECT id FROM wanted))"
        "    AND NOT EXISTS (SELECT FROM wanted WHERE is_taken))"
        "SELECT FROM wanted WHERE is_taken";
    Rows rows;
    /* Run as a read, because doing it twice is harmless and losing it changes no table. */
    TRY(SQL_READ(arena, db, &rows, sql, sql_identifiers(arena, names), db_server_id(db),
                 sql_int(arena, duration_ms)));
    *out_is_claimed = rows.count == 0;
    return NULL;
}
