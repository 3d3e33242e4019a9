#include "maintenance/statements.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    /* The rest are left to the next run. */
    MOST_COMPACTIONS = 20
};

typedef struct {
    Arena *arena;
    const Task *task;
    const char *catalog; /* Both are quoted. */
    const char *table;
    TextList statements;
} Script;

static const char *spark_string(Arena *arena, const char *text)
{
    Buffer literal = {.arena = arena};
    dialect_add_string(&literal, DIALECT_SPARK, text);
    return buffer_text(&literal);
}

/* `arguments` is empty, or starts with a comma. */
static void spark_call(Script *script, const char *procedure, const char *arguments)
{
    Arena *arena = script->arena;
    LIST_PUSH(arena, &script->statements,
              arena_printf(arena, "CALL %s.system.%s(table => %s%s)", script->catalog, procedure,
                           spark_string(arena, script->table), arguments));
}

static void trino_execute(Script *script, const char *call)
{
    LIST_PUSH(script->arena, &script->statements,
              arena_printf(script->arena, "ALTER TABLE %s EXECUTE %s", script->table, call));
}

static int64_t whole_seconds(int64_t age_ms)
{
    return (age_ms + SECOND_MS - 1) / SECOND_MS;
}

/* Trino refuses an age under 7 days unless the session allows it. `age` is SQL. */
static void trino_execute_with_age(Script *script, const char *procedure, int64_t least_seconds,
                                   const char *age)
{
    Arena *arena = script->arena;
    LIST_PUSH(arena, &script->statements,
              arena_printf(arena, "SET SESSION %s.%s_min_retention = '%" PRId64 "s'",
                           script->catalog, procedure, least_seconds));
    trino_execute(script, arena_printf(arena, "%s(retention_threshold => %s)", procedure, age));
}

static TextList conditions_of(const Script *script, Dialect dialect)
{
    const Task *task = script->task;
    TextList conditions = scopes_conditions(script->arena, task->scoping, &task->scopes, dialect);
    conditions.count = MIN(conditions.count, MOST_COMPACTIONS);
    return conditions;
}

static void spark_compact(Script *script)
{
    Arena *arena = script->arena;
    const Task *task = script->task;
    bool is_sorted = field_int64_or(task->metadata->fields, "default-sort-order-id", 0) != 0;
    TextList conditions = conditions_of(script, DIALECT_SPARK);
    LIST_EACH (condition, &conditions) {
        Buffer arguments = {.arena = arena};
        buffer_printf(&arguments, ", strategy => '%s'", is_sorted ? "sort" : "binpack");
        if (**condition) {
            buffer_printf(&arguments, ", where => %s", spark_string(arena, *condition));
        }
        buffer_printf(&arguments, ", options => map('min-input-files', '2'%s)",
                      task->applies_deletes
                          ? ", 'delete-file-threshold', '1', 'remove-dangling-deletes', 'true'"
                          : "");
        spark_call(script, "rewrite_data_files", buffer_text(&arguments));
    }
}

/* It follows the sort order and applies delete files unasked. */
static void trino_compact(Script *script)
{
    TextList conditions = conditions_of(script, DIALECT_TRINO);
    LIST_EACH (condition, &conditions) {
        trino_execute(script, arena_printf(script->arena,
                                           "optimize(file_size_threshold => '%" PRId64 "B')%s%s",
                                           script->task->small_file_bytes,
                                           **condition ? " WHERE " : "", *condition));
    }
}

static void spark_expire(Script *script)
{
    const Expiry *expiry = &script->task->expiry;
    const char *time = dialect_timestamp(script->arena, DIALECT_SPARK, expiry->older_than_ms, true);
    spark_call(script, "expire_snapshots",
               arena_printf(script->arena, ", older_than => %s, retain_last => %" PRId64, time,
                            expiry->keep_last));
}

/* Trino takes an age, not a time. A fixed one would reach a stream's last snapshot if the SQL were
 * run later, so the statement works the age out from the cut-off. */
static void trino_expire(Script *script)
{
    Arena *arena = script->arena;
    int64_t cutoff_ms = script->task->expiry.older_than_ms;
    int64_t seconds = whole_seconds(script->task->now_ms - cutoff_ms);
    const char *age = arena_printf(
        arena, "CAST(greatest(%" PRId64 ", date_diff('second', %s, now()) + 1) AS varchar) || 's'",
        seconds, dialect_timestamp(arena, DIALECT_TRINO, cutoff_ms, true));
    trino_execute_with_age(script, "expire_snapshots", seconds, age);
}

static void spark_rewrite_deletes(Script *script)
{
    spark_call(script, "rewrite_position_delete_files", ", options => map('rewrite-all', 'true')");
}

static void spark_rewrite_manifests(Script *script)
{
    spark_call(script, "rewrite_manifests", "");
}

static void trino_rewrite_manifests(Script *script)
{
    trino_execute(script, "optimize_manifests");
}

static void spark_remove_orphans(Script *script)
{
    const Task *task = script->task;
    const char *time = dialect_timestamp(script->arena, DIALECT_SPARK,
                                         MAX(task->now_ms - task->orphan_age_ms, 0), true);
    /* Otherwise it lists through Hadoop, which the usual set-up has no keys or library for. */
    /* Iceberg's FileIO for Azure lists bare paths, which the procedure cannot match. */
    bool lists_by_prefix =
        text_after(task->metadata->location, "s3") || text_after(task->metadata->location, "gs:");
    spark_call(script, "remove_orphan_files",
               arena_printf(script->arena, ", older_than => %s%s", time,
                            lists_by_prefix ? ", prefix_listing => true" : ""));
}

static void trino_remove_orphans(Script *script)
{
    int64_t seconds = whole_seconds(script->task->orphan_age_ms);
    trino_execute_with_age(script, "remove_orphan_files", seconds,
                           arena_printf(script->arena, "'%" PRId64 "s'", seconds));
}

typedef void Recipe(Script *script);

static Recipe *const recipes[OPERATION_COUNT][DIALECT_COUNT] = {
    [OPERATION_COMPACT] = {spark_compact, trino_compact},
    [OPERATION_EXPIRE] = {spark_expire, trino_expire},
    [OPERATION_REWRITE_DELETES] = {spark_rewrite_deletes, NULL},
    [OPERATION_REWRITE_MANIFESTS] = {spark_rewrite_manifests, trino_rewrite_manifests},
    [OPERATION_REMOVE_ORPHANS] = {spark_remove_orphans, trino_remove_orphans},
};

Error *statements_for(Arena *arena, const Task *task, Dialect dialect, const char *catalog,
                      TextList *out)
{
    Recipe *recipe = recipes[task->operation][dialect];
    if (!recipe) {
        return BAD_REQUEST(arena, "this engine has no statement for it");
    }
    Buffer quoted = {.arena = arena};
    dialect_add_name(&quoted, dialect, catalog);
    Script script = {.arena = arena, .task = task, .catalog = buffer_text(&quoted)};
    TRY(dialect_table_name(arena, dialect, catalog, task->table, &script.table));
    recipe(&script);
    *out = script.statements;
    return NULL;
}
