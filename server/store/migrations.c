#include "store/migrations.h"

#include "base/embedded.h"
#include "base/log.h"
#include "base/text.h"
#include "store/sql.h"

extern const EmbeddedFile migration_files[];

/* The lock's number spells "freshber". The schema is looked for first, because creating one needs
 * a privilege that a role with a schema made for it may lack. */
static const char prepare_sql[] =
    "SELECT pg_advisory_xact_lock(7382074579815130482);"
    "DO $$ BEGIN"
    "  IF to_regnamespace('freshberg') IS NULL THEN CREATE SCHEMA freshberg; END IF;"
    "  IF to_regclass('freshberg.migrations') IS NULL THEN"
    "    CREATE TABLE freshberg.migrations (version integer PRIMARY KEY, name text NOT NULL,"
    "      release text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now());"
    "  END IF;"
    " END $$;"
    "SELECT coalesce(max(version), 0) AS version,"
    "  (SELECT release FROM migrations ORDER BY version DESC LIMIT 1) AS release FROM migrations";

static Error *run_script(Arena *arena, Store *transaction, const char *sql, Rows *out)
{
    Statement script = {sql, .is_script = true, .timeout_ms = DAY_MS};
    return sql_run(arena, transaction, &script, true, out);
}

static Error *check_database(Arena *arena, Store *store)
{
    static const char sql[] = "SELECT current_setting('server_encoding') AS encoding,"
                              " current_setting('server_version_num')::int / 10000 AS version";
    Rows rows;
    TRY(SQL_READ(arena, store, &rows, sql));
    const char *encoding = row_text(rows, 0, "encoding");
    if (row_int(rows, 0, "version") < 13) {
        return BAD_REQUEST(arena, "cannot use PostgreSQL %s: version 13 or later is needed",
                           row_text(rows, 0, "version"));
    }
    if (!text_equal(encoding, "UTF8") && !text_equal(encoding, "SQL_ASCII")) {
        return BAD_REQUEST(arena,
                           "cannot use the database: its encoding is %s, which cannot hold every "
                           "name; create one with ENCODING 'UTF8'",
                           encoding);
    }
    return NULL;
}

Error *migrations_apply(Arena *arena, Store *store)
{
    static const char record_sql[] =
        "INSERT INTO migrations (version, name, release) VALUES ($1, $2, $3)";
    TRY(check_database(arena, store));
    TRANSACTION(transaction);
    TRY(store_begin(arena, store, &transaction));
    Rows rows;
    TRY_IN(arena, run_script(arena, transaction, prepare_sql, &rows),
           "cannot set up schema \"freshberg\"");
    int64_t applied = row_int(rows, 0, "version");
    int64_t known = 0;
    while (migration_files[known].name) {
        known++;
    }
    if (applied > known) {
        return error_new(arena, ERROR_UNAVAILABLE,
                         "cannot use the database: a newer release (%s) has taken it to schema "
                         "version %d, and this one (" FRESHBERG_VERSION ") knows only %d; "
                         "upgrade Freshberg",
                         row_text(rows, 0, "release"), (int)applied, (int)known);
    }
    for (int64_t index = applied; index < known; index++) {
        const EmbeddedFile *file = &migration_files[index];
        TRY_IN(arena, run_script(arena, transaction, file->content.data, NULL),
               "cannot apply migration %s", file->name);
        TRY(SQL_CHANGE(arena, transaction, NULL, record_sql, sql_int(arena, index + 1), file->name,
                       FRESHBERG_VERSION));
    }
    TRY(store_commit(arena, transaction));
    if (applied < known) {
        LOG(LOG_INFO, "database migrated", LOG_INT("from", applied), LOG_INT("to", known));
    }
    return NULL;
}
