/* `freshberg check`: a gate on several tables, as an exit code. */
#include <inttypes.h>

#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/duration.h"
#include "cli/commands.h"
#include "cli/commands/check_namespaces.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "freshness/contract/gate.h"

/* A long wait is many short ones, each within the server's limit and a proxy's usual timeout. */
#define LONGEST_REQUEST_WAIT_MS (25 * SECOND_MS)
#define RETRY_PAUSE_MS INT64_C(500)

enum {
    MOST_NAMES_REPEATED = 10
};

typedef struct {
    Remote remote;
    TextList tables;
    TextList statuses;
    const char *max_age;
    const char *watermark;
    const char *partition;
    TextList healths;
    int64_t wait_ms;
} CheckOptions;

static const Setting settings[] = {
    {.name = "tables",
     .placeholder = "TABLE",
     .help = "Tables, views, or namespaces with all the tables under them.",
     .name_kinds = NAME_TABLE | NAME_VIEW | NAME_NAMESPACE,
     .type = SETTING_LIST,
     .is_required = true,
     .is_positional = true,
     .offset = offsetof(CheckOptions, tables)},
    {.name = "require",
     .placeholder = "STATUSES",
     .help = "The statuses to accept, such as fresh,late.",
     .choices = STATUS_CHOICES,
     .type = SETTING_LIST,
     .offset = offsetof(CheckOptions, statuses)},
    {.name = "max-age",
     .placeholder = "DURATION",
     .help = "The data is at most this old, whatever the table's own limit.",
     .offset = offsetof(CheckOptions, max_age)},
    {.name = "watermark",
     .placeholder = "TIME",
     .help = "The watermark has reached this time, which is UTC unless it has an offset.",
     .offset = offsetof(CheckOptions, watermark)},
    {.name = "partition",
     .placeholder = "FIELD=VALUE",
     .help = "Test only this value of each table's partition-by field, such as region=eu.",
     .offset = offsetof(CheckOptions, partition)},
    {.name = "health",
     .placeholder = "HEALTHS",
     .help = "The healths to accept, such as healthy,warning.",
     .choices = HEALTH_CHOICES,
     .type = SETTING_LIST,
     .offset = offsetof(CheckOptions, healths)},
    {.name = "wait",
     .placeholder = "DURATION",
     .help = "Wait up to this long, in all, for the tables to pass together.",
     .type = SETTING_DURATION,
     .offset = offsetof(CheckOptions, wait_ms)},
    REMOTE_SETTINGS,
    {0},
};

typedef struct {
    RestClient *client;
    Gate gate;
    const char *ending; /* Of the route, with the conditions. */
    Names tables;
    size_t named_count; /* Those after these are of the namespaces. */
    Names namespaces;
    bool is_by_partition;
    int64_t deadline_ms; /* Monotonic. */
} Check;

typedef struct {
    json_t *contract;
    const char *refusal; /* NULL if the table passes. */
} Answer;

static Error *read_gate(Arena *arena, const CheckOptions *options, Check *check)
{
    Gate gate = GATE_OPEN;
    TextList statuses = options->statuses;
    if (statuses.count == 0 && !options->max_age && !options->watermark) {
        LIST_PUSH(arena, &statuses, status_name(STATUS_FRESH));
    }
    TRY(remote_read_statuses(arena, "--require", &statuses, &gate.statuses));
    TRY(remote_read_healths(arena, &options->healths, &gate.healths));
    if (options->max_age) {
        TRY_IN(arena, duration_parse(arena, options->max_age, &gate.max_age_ms), "--max-age");
    }
    if (options->watermark) {
        TRY_IN(arena, timestamp_parse(arena, options->watermark, &gate.watermark_ms),
               "--watermark");
    }
    const char *path =
        remote_with_parameter(arena, "/freshness", "require", remote_joined(arena, &statuses));
    path = remote_with_parameter(arena, path, "health", remote_joined(arena, &options->healths));
    path = remote_with_parameter(arena, path, "max-age", options->max_age);
    path = remote_with_parameter(arena, path, "partition", options->partition);
    check->ending = remote_with_parameter(arena, path, "watermark", options->watermark);
    check->gate = gate;
    check->is_by_partition = options->partition != NULL;
    return NULL;
}

/* An argument may be a list, as `freshness.upstreams` is. */
static Error *read_names(Arena *arena, const TextList *arguments, TextList *out)
{
    *out = (TextList){0};
    LIST_EACH (argument, arguments) {
        if (text_ends_with(*argument, ".")) {
            LIST_PUSH(arena, out, *argument);
            continue;
        }
        const char *shown = text_shorten(arena, *argument, 100);
        TextList keys;
        TRY_IN(arena, dotted_names_parse(arena, *argument, &keys), "cannot read the name %s",
               shown);
        if (keys.count == 0) {
            return BAD_REQUEST(arena, "\"%s\" names no table", shown);
        }
        LIST_EACH (key, &keys) {
            LIST_PUSH(arena, out, dotted_name_format(arena, *key));
        }
    }
    return NULL;
}

/* A 200 may come from a proxy that dropped the conditions, so the contract itself must pass. */
static bool contract_passes(Arena *arena, const Gate *gate, const json_t *contract)
{
    unsigned status;
    unsigned health;
    int64_t now_ms = figure_instant(arena, contract, "evaluated-at");
    if (now_ms == NO_TIME ||
        status_set_parse(arena, field_string_or(contract, "status", ""), &status) ||
        health_set_parse(arena, field_string_or(field_get(contract, "health"), "status", ""),
                         &health)) {
        return false;
    }
    int64_t as_of_ms = figure_instant(arena, field_get(contract, "as-of"), "committed-at");
    return (!gate->statuses || gate->statuses & status) &&
           (!gate->healths || gate->healths & health) &&
           (gate->max_age_ms == NO_TIME || as_of_ms >= now_ms - gate->max_age_ms) &&
           figure_instant(arena, field_get(contract, "watermark"), "time") >= gate->watermark_ms;
}

static const char *with_wait(Arena *arena, const char *path, int64_t wait_ms)
{
    const char *wait = wait_ms > 0 ? arena_printf(arena, "%" PRId64 "ms", wait_ms) : NULL;
    return remote_with_parameter(arena, path, "wait", wait);
}

/* A rebuild leaves a table's name free for a moment. The server holds a waiting request until the
 * successor has it, and answers at once for any other name. Every status passes. */
static Error *await_name(Arena *arena, const Check *check, Name table)
{
    int64_t wait_ms = MIN(check->deadline_ms - clock_monotonic_ms(), LONGEST_REQUEST_WAIT_MS);
    const char *path = name_path(arena, table, "/freshness?require=fresh,late,stale,unknown");
    json_t *contract;
    return remote_get(arena, check->client, with_wait(arena, path, wait_ms), &contract);
}

static bool may_wait(const Check *check)
{
    return clock_monotonic_ms() < check->deadline_ms;
}

/* "raw.eu.rates" may be what a shell left of raw."eu.rates". NULL if the key has no namespace to
 * spare. */
static const char *with_longer_name(Arena *arena, const char *key)
{
    char *joined = arena_strdup(arena, key);
    char *last = strrchr(joined, NAMESPACE_SEPARATOR[0]);
    if (last == strchr(joined, NAMESPACE_SEPARATOR[0])) {
        return NULL;
    }
    *last = '.';
    return joined;
}

/* A name that is free for a moment must not be refused, nor taken for a look-alike. */
static Error *find_table(Arena *arena, const Check *check, const char *typed, Name *out)
{
    if (text_ends_with(typed, ".")) {
        return name_find(arena, check->client, typed, NAME_NAMESPACE, out);
    }
    const char *key;
    TRY(remote_read_namespace(arena, typed, &key));
    Error *error =
        name_find(arena, check->client, typed, NAME_TABLE | NAME_VIEW | NAME_NAMESPACE, out);
    if (error_is(error, ERROR_UNAVAILABLE) || !strchr(key, NAMESPACE_SEPARATOR[0])) {
        return error;
    }
    for (; key && may_wait(check) && (error || !text_equal(out->key, key));
         key = with_longer_name(arena, key)) {
        if (!await_name(arena, check, (Name){NAME_TABLE, key})) {
            *out = (Name){NAME_TABLE, key};
            return NULL;
        }
        if (!error_is(error, ERROR_NO_SUCH_OBJECT)) {
            break;
        }
    }
    return error;
}

static Error *ask_once(Arena *arena, const Check *check, Name table, int64_t wait_ms, Answer *out)
{
    const char *path = with_wait(arena, name_path(arena, table, check->ending), wait_ms);
    RestReply reply;
    Error *error = remote_call(arena, check->client, "GET", path, NULL, &reply);
    json_t *refused = field_get(reply.body, "freshness");
    if (error_is(error, ERROR_STALE_TABLE) && refused) {
        *out = (Answer){refused, error->message};
        return NULL;
    }
    if (error && error->kind != ERROR_STALE_TABLE) {
        return error;
    }
    if (error || !contract_passes(arena, &check->gate, reply.body)) {
        return error_new(
            arena, ERROR_INTERNAL,
            "the answer for %s is no verdict on these conditions; is a proxy in the way?",
            name_described(arena, table));
    }
    *out = (Answer){reply.body, NULL};
    return NULL;
}

static Error *ask(Arena *arena, const Check *check, Name table, int64_t wait_ms, Answer *out)
{
    Error *error = ask_once(arena, check, table, wait_ms, out);
    while (error_is(error, ERROR_NO_SUCH_OBJECT) && table.kind == NAME_TABLE && may_wait(check)) {
        TRY(await_name(arena, check, table));
        error = ask_once(arena, check, table, 0, out);
    }
    return error;
}

/* Only the first to be asked is waited for. The others are asked after it, so that a table which
 * passed earlier and has since lapsed does not count. */
static Error *ask_all(Arena *arena, const Check *check, size_t first, int64_t wait_ms,
                      Answer *answers)
{
    size_t count = check->tables.count;
    TRY(ask(arena, check, check->tables.items[first], wait_ms, &answers[first]));
    json_t *listed = NULL;
    TRY(check->is_by_partition
            ? NULL
            : namespaces_read_contracts(arena, check->client, &check->namespaces, &listed));
    for (size_t i = 1; i < count; i++) {
        size_t index = (first + i) % count;
        Name table = check->tables.items[index];
        /* A list does not wait for unread manifests, nor say why a table fails. */
        answers[index] = (Answer){field_get(listed, table.key), NULL};
        if (!contract_passes(arena, &check->gate, answers[index].contract) ||
            json_is_true(field_get(field_get(answers[index].contract, "as-of"), "pending"))) {
            TRY(ask(arena, check, table, 0, &answers[index]));
        }
    }
    return NULL;
}

/* The count of tables, if all pass. */
static size_t first_refused(const Check *check, const Answer *answers)
{
    size_t index = 0;
    while (index < check->tables.count && !answers[index].refusal) {
        index++;
    }
    return index;
}

static Error *ask_until(Arena *arena, const Check *check, Answer *answers)
{
    size_t awaited = 0;
    int64_t wait_ms = 0;
    bool was_down = false;
    for (bool is_first = true;; is_first = false) {
        SCRATCH_ARENA(scratch);
        Error *error = ask_all(scratch, check, awaited, wait_ms, answers);
        bool is_down = error_is(error, ERROR_UNAVAILABLE);
        bool is_refused = !error && first_refused(check, answers) < check->tables.count;
        int64_t left_ms = check->deadline_ms - clock_monotonic_ms();
        if (left_ms <= 0 || !(is_down || is_refused)) {
            arena_keep(arena, scratch);
            return error;
        }
        if (is_down) {
            if (!was_down) {
                terminal_note(scratch, "%s; trying again", error->message);
            }
            clock_sleep_ms(MIN(left_ms, RETRY_PAUSE_MS));
        } else {
            awaited = first_refused(check, answers);
            if (is_first) {
                terminal_note(scratch, "waiting: %s", answers[awaited].refusal);
            }
        }
        was_down = is_down;
        wait_ms = MIN(check->deadline_ms - clock_monotonic_ms(), LONGEST_REQUEST_WAIT_MS);
        rest_set_patience(check->client, MAX(wait_ms, 0) + REMOTE_PATIENCE_MS);
    }
}

static const char *describe_pass(Arena *arena, const Check *check, Name table,
                                 const json_t *contract)
{
    int64_t now_ms = figure_instant(arena, contract, "evaluated-at");
    const json_t *as_of = field_get(contract, "as-of");
    const char *watermark = figure_text(field_get(contract, "watermark"), "time");
    const char *evidence = figure_evidence(arena, as_of);
    bool shows_watermark = watermark && check->gate.watermark_ms != NO_TIME;
    return arena_printf(
        arena, "%s is %s: snapshot %s, last data %s%s%s%s%s", dotted_name_format(arena, table.key),
        field_string_or(contract, "status", "?"), field_string_or(as_of, "snapshot-id", "none"),
        figure_or(figure_time(arena, as_of, "committed-at", now_ms), "none"),
        evidence ? ", evidence: " : "", figure_or(evidence, ""),
        shows_watermark ? ", watermark " : "", shows_watermark ? watermark : "");
}

static void write_verdicts(Buffer *page, const Check *check, const Answer *answers)
{
    Arena *arena = page->arena;
    TerminalRows rows = {0};
    for (size_t i = 0; i < check->tables.count; i++) {
        const Answer *answer = &answers[i];
        if (i >= check->named_count && !answer->refusal) {
            continue;
        }
        TERMINAL_ROW(arena, &rows, answer->refusal ? "fail" : "pass",
                     answer->refusal
                         ? answer->refusal
                         : describe_pass(arena, check, check->tables.items[i], answer->contract));
        terminal_tint_cell(arena, &rows, 0);
    }
    size_t others = check->tables.count - rows.count;
    if (others > 0) {
        TERMINAL_ROW(arena, &rows, "pass",
                     arena_printf(arena, "%s %stable%s", text_from_count(arena, (int64_t)others),
                                  others < check->tables.count ? "other " : "",
                                  others == 1 ? "" : "s"));
        terminal_tint_cell(arena, &rows, 0);
    }
    terminal_write_rows(page, &rows);
}

static void write_json(Buffer *page, const Check *check, const Answer *answers)
{
    Arena *arena = page->arena;
    json_t *tables = JSON_ARRAY_IN(arena);
    for (size_t i = 0; i < check->tables.count; i++) {
        const char *refusal = answers[i].refusal;
        json_t *entry = name_entry(arena, check->tables.items[i]);
        json_put_bool(entry, "holds", !refusal);
        json_put(entry, "message", refusal ? json_own(arena, json_string(refusal)) : json_null());
        json_put(entry, "freshness", answers[i].contract);
        json_push(tables, entry);
    }
    json_t *result = JSON_OBJECT_IN(arena);
    json_put_bool(result, "holds", first_refused(check, answers) == check->tables.count);
    json_put(result, "tables", tables);
    remote_write_json(page, result);
}

static Error *conclude(Arena *arena, const Check *check, const Answer *answers)
{
    TextList refused = {0};
    for (size_t i = 0; i < check->tables.count; i++) {
        if (answers[i].refusal) {
            LIST_PUSH(arena, &refused, dotted_name_format(arena, check->tables.items[i].key));
        }
    }
    if (refused.count > MOST_NAMES_REPEATED) {
        return error_new(arena, ERROR_STALE_TABLE, "the check fails for %s tables",
                         text_from_count(arena, (int64_t)refused.count));
    }
    return refused.count == 0 ? NULL
                              : error_new(arena, ERROR_STALE_TABLE, "the check fails for %s",
                                          text_join(arena, &refused, ", "));
}

static Error *run(Arena *arena, const void *given)
{
    const CheckOptions *options = given;
    Check check = {.deadline_ms = clock_monotonic_ms() + options->wait_ms};
    TRY(read_gate(arena, options, &check));
    TextList names;
    TRY(read_names(arena, &options->tables, &names));
    RestOptions server = options->remote.server;
    server.patience_ms = REMOTE_PATIENCE_MS;
    TRY(remote_connect(arena, &server, &check.client));
    LIST_EACH (name, &names) {
        Name table;
        TRY(find_table(arena, &check, *name, &table));
        Names *found = table.kind == NAME_NAMESPACE ? &check.namespaces : &check.tables;
        LIST_PUSH(arena, found, table);
    }
    check.named_count = check.tables.count;
    LIST_EACH (name, &check.namespaces) {
        TRY(namespace_list_tables(arena, check.client, *name, &check.tables));
    }
    if (options->wait_ms > 0) {
        rest_keep_token_alive(check.client);
    }
    Answer *answers = ARENA_ARRAY(arena, Answer, check.tables.count);
    TRY(ask_until(arena, &check, answers));
    Buffer page = {.arena = arena};
    (options->remote.wants_json ? write_json : write_verdicts)(&page, &check, answers);
    TRY(terminal_show(&page));
    return conclude(arena, &check, answers);
}

const Command check_command = {
    .name = "check",
    .summary = "Test that tables are fresh enough, for schedulers and CI.",
    .details = "It exits with 0 if every condition holds for every table, with 1 if not, and\n"
               "with 2 on any error. Without --require, --max-age or --watermark, each table's\n"
               "status must be fresh.",
    .examples = "freshberg check sales.orders sales.refunds\n"
                "freshberg check sales.orders --max-age 15m --health healthy,warning\n"
                "freshberg check sales --require fresh,late\n"
                "freshberg check sales.orders --partition region=eu\n"
                "freshberg check web.clicks --watermark 2026-12-25T10:00Z --wait 2h",
    .settings = settings,
    .is_gate = true,
    .options_size = sizeof(CheckOptions),
    .run = run,
};
