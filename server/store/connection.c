#include "store/connection.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timestamp.h"

#define SETUP_TIMEOUT_MS (3 * SECOND_MS)

struct Connection {
    Arena *memory;
    PGconn *handle;
    TextList prepared;
    bool is_broken;
};

/* Whatever the database's defaults, a commit is durable before it is acknowledged, and a server
 * that freezes inside a transaction loses its locks. Plans are made once, perhaps while a table is
 * still tiny, so they must not choose to scan it. */
static const char setup_sql[] = "SET search_path = freshberg;"
                                "SET default_transaction_isolation = 'read committed';"
                                "SET idle_in_transaction_session_timeout = '30s';"
                                "SET client_min_messages = error;"
                                "SET plan_cache_mode = force_generic_plan;"
                                "SET enable_seqscan = off;"
                                "SET jit = off;"
                                "SELECT set_config('synchronous_commit', 'on', false)"
                                " WHERE current_setting('synchronous_commit') = 'off'";

static const char *first_line(Arena *arena, const char *message)
{
    return message ? arena_text(arena, (Bytes){message, strcspn(message, "\n")}) : "";
}

Error *connection_check_string(Arena *arena, const char *connection_string)
{
    PQconninfoOption *options = PQconninfoParse(connection_string, NULL);
    if (!options) {
        return BAD_REQUEST(arena, "cannot read the database's address; write it as "
                                  "postgresql://user:password@host:port/name, with any of "
                                  "@ : / ? %% in the password percent-encoded");
    }
    PQconninfoFree(options);
    return NULL;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static void finish_handle(void *handle)
{
    PQfinish(handle);
}

static Error *set_up(Arena *arena, Connection *connection)
{
    PGconn *handle = connection->handle;
    if (PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, 1) != 0) {
        return error_new(arena, ERROR_UNAVAILABLE, "could not reach the database: %s",
                         first_line(arena, PQerrorMessage(handle)));
    }
    PQsetNoticeProcessor(handle, ignore_notice, NULL);
    Statement setup = {setup_sql, .is_script = true, .timeout_ms = SETUP_TIMEOUT_MS};
    PGresult *result;
    Error *error = connection_run(arena, connection, &setup, &result);
    return error ? error_new(arena, ERROR_UNAVAILABLE, "%s", error->message) : NULL;
}

Error *connection_open(Arena *arena, const char *connection_string, Connection **out)
{
    /* Those before `dbname` are defaults, which the connection string overrides. */
    const char *const keys[] = {"connect_timeout", "fallback_application_name", "keepalives_idle",
                                "dbname",          "client_encoding",           NULL};
    const char *const values[] = {"3", "freshberg", "30", connection_string, "UTF8", NULL};
    Arena *memory = arena_new();
    Connection *connection = ARENA_NEW(memory, Connection);
    *connection = (Connection){.memory = memory, .handle = PQconnectdbParams(keys, values, 1)};
    arena_defer(memory, finish_handle, connection->handle);
    Error *error = set_up(arena, connection);
    if (error) {
        connection_close(connection);
        return error;
    }
    *out = connection;
    return NULL;
}

void connection_close(Connection *connection)
{
    arena_release(connection->memory);
}

bool connection_is_reusable(Connection *connection)
{
    /* An idle connection has nothing to read but the server's farewell. */
    struct pollfd socket = {.fd = PQsocket(connection->handle), .events = POLLIN};
    return !connection->is_broken && PQtransactionStatus(connection->handle) == PQTRANS_IDLE &&
           poll(&socket, 1, 0) == 0;
}

static Error *lose(Arena *arena, Connection *connection, const char *cause)
{
    connection->is_broken = true;
    return error_new(arena, ERROR_OUTCOME_UNKNOWN, "lost the connection to the database: %s",
                     first_line(arena, cause));
}

/* Sends what is buffered, and reads until a result is whole. */
static Error *await_result(Arena *arena, Connection *connection, int64_t deadline_ms)
{
    PGconn *handle = connection->handle;
    for (;;) {
        int unsent = PQflush(handle);
        if (unsent == 0 && !PQisBusy(handle)) {
            return NULL;
        }
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        if (unsent < 0 || left_ms <= 0) {
            return lose(arena, connection,
                        unsent < 0 ? PQerrorMessage(handle) : "it did not answer in time");
        }
        struct pollfd socket = {PQsocket(handle), (short)(unsent ? POLLIN | POLLOUT : POLLIN), 0};
        if (poll(&socket, 1, (int)MIN(left_ms, MINUTE_MS)) < 0 && errno != EINTR) {
            return lose(arena, connection, errno_text(arena, errno));
        }
        if (!PQconsumeInput(handle)) {
            return lose(arena, connection, PQerrorMessage(handle));
        }
    }
}

static Error *explain_failure(Arena *arena, Connection *connection, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !text_equal(PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED), "ERROR")) {
        return lose(arena, connection, message ? message : PQresultErrorMessage(result));
    }
    if (text_equal(state, "23505")) {
        const char *constraint = PQresultErrorField(result, PG_DIAG_CONSTRAINT_NAME);
        return text_equal(constraint, "receipts_by_key")
                   ? error_new(arena, ERROR_REPEATED, "the idempotency key has been used")
                   : error_new(arena, ERROR_ALREADY_EXISTS, "the name is taken");
    }
    if (text_equal(state, "23503")) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "what it belongs to has been dropped");
    }
    /* After a failover this server is a standby, and a new connection may find the primary. */
    connection->is_broken = text_equal(state, "25006");
    /* A transaction's state or rollback, resources, locks, an operator, or the system; but not one
     * of the database's fixed limits. */
    bool may_pass = text_after(state, "25") || text_after(state, "40") ||
                    (state[0] == '5' && !text_after(state, "54"));
    return error_new(arena, may_pass ? ERROR_UNAVAILABLE : ERROR_INTERNAL,
                     "the database refused the request: %s (%s)", first_line(arena, message),
                     state);
}

static void clear_result(void *result)
{
    PQclear(result);
}

/* Keeps the last result, or the first failure. */
static Error *collect(Arena *arena, Connection *connection, int was_sent, int64_t deadline_ms,
                      PGresult **out)
{
    if (!was_sent) {
        return lose(arena, connection, PQerrorMessage(connection->handle));
    }
    Error *error = NULL;
    for (;;) {
        TRY(await_result(arena, connection, deadline_ms));
        PGresult *result = PQgetResult(connection->handle);
        if (!result) {
            return error;
        }
        arena_defer(arena, clear_result, result);
        *out = result;
        ExecStatusType status = PQresultStatus(result);
        if (!error && status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
            error = explain_failure(arena, connection, result);
        }
    }
}

static Error *prepare(Arena *arena, Connection *connection, const char *sql, int64_t deadline_ms,
                      const char **out_name)
{
    size_t index = 0;
    while (index < connection->prepared.count && connection->prepared.items[index] != sql) {
        index++;
    }
    *out_name = arena_printf(arena, "s%zu", index);
    if (index < connection->prepared.count) {
        return NULL;
    }
    PGresult *result;
    int was_sent = PQsendPrepare(connection->handle, *out_name, sql, 0, NULL);
    Error *error = collect(arena, connection, was_sent, deadline_ms, &result);
    if (error_is(error, ERROR_OUTCOME_UNKNOWN)) {
        error->kind = ERROR_UNAVAILABLE;
    }
    TRY(error);
    LIST_PUSH(connection->memory, &connection->prepared, sql);
    return NULL;
}

Error *connection_run(Arena *arena, Connection *connection, const Statement *statement,
                      PGresult **out)
{
    int64_t deadline_ms = clock_monotonic_ms() + statement->timeout_ms;
    if (connection->is_broken) {
        return error_new(arena, ERROR_UNAVAILABLE, "lost the connection to the database");
    }
    if (statement->is_script) {
        int was_sent = PQsendQuery(connection->handle, statement->sql);
        return collect(arena, connection, was_sent, deadline_ms, out);
    }
    const char *name;
    TRY(prepare(arena, connection, statement->sql, deadline_ms, &name));
    int was_sent = PQsendQueryPrepared(connection->handle, name, statement->parameter_count,
                                       statement->parameters, NULL, NULL, 0);
    return collect(arena, connection, was_sent, deadline_ms, out);
}
