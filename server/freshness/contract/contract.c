#include "freshness/contract/contract.h"

#include "base/text.h"
#include "freshness/contract/rules.h"
#include "freshness/contract/view_contract.h"
#include "freshness/policy/policy_keys.h"

const char *status_name(Status status)
{
    static const char *const names[] = {"fresh", "unknown", "late", "stale"};
    return names[status];
}

Status status_named(const char *name)
{
    for (int status = 0; status < STATUS_COUNT; status++) {
        if (text_equal(name, status_name((Status)status))) {
            return (Status)status;
        }
    }
    return STATUS_UNKNOWN;
}

Error *word_set_parse(Arena *arena, const char *text, const TextList *names, unsigned *out)
{
    *out = 0;
    const char *typed = text_lower(arena, text_trim(arena, text));
    while (*typed) {
        size_t size = strcspn(typed, ",;| ");
        const char *word = arena_text(arena, (Bytes){typed, size});
        typed += size + (typed[size] != '\0');
        unsigned bit = 0;
        for (size_t i = 0; i < names->count; i++) {
            bit |= text_equal(word, names->items[i]) ? 1U << i : 0;
        }
        if (size > 0 && bit == 0) {
            word = text_shorten(arena, word, 40);
            return BAD_REQUEST(arena, "\"%s\" is not one of %s; did you mean \"%s\"?", word,
                               text_join(arena, names, ", "), text_nearest(word, names, false));
        }
        *out |= bit;
    }
    return *out ? NULL
                : BAD_REQUEST(arena, "it must list some of %s", text_join(arena, names, ", "));
}

Error *status_set_parse(Arena *arena, const char *text, unsigned *out)
{
    TextList names = {0};
    for (int status = 0; status < STATUS_COUNT; status++) {
        LIST_PUSH(arena, &names, status_name((Status)status));
    }
    return word_set_parse(arena, text, &names, out);
}

Error *health_set_parse(Arena *arena, const char *text, unsigned *out)
{
    TextList names = {0};
    for (int status = 0; status < SEVERITY_COUNT; status++) {
        LIST_PUSH(arena, &names, health_name((Severity)status));
    }
    return word_set_parse(arena, text, &names, out);
}

/* The measures, with no status and no health. */
static Contract measure(Arena *arena, const Evidence *evidence, int64_t now_ms)
{
    const Progress *progress = &evidence->state.progress;
    const Policy *policy = &evidence->policy;
    Arrival as_of = evidence_as_of(evidence);
    /* A time in the future vouches for nothing. */
    as_of = as_of.at_ms > now_ms ? NO_ARRIVAL : as_of;
    return (Contract){
        .name = evidence->name,
        .evaluated_at_ms = now_ms,
        .stale_at_ms = NO_TIME,
        .has_head = evidence->state.has_head,
        .head_id = evidence->state.head_id,
        .as_of = as_of,
        .is_pending = evidence->is_pending,
        .last_heartbeat_ms = progress->heartbeat.at_ms,
        .watermark = watermark_of(arena, evidence),
        .authority = policy->authority,
        .owner = policy->owner,
        .source_as_of_ms =
            as_of.source_as_of_ms == SOURCE_IS_STATIC ? NO_TIME : as_of.source_as_of_ms,
        .stale_after_ms = policy->stale_after_ms,
        .warn_after_ms = policy->warn_after_ms,
        .policy_from = policy->from,
        .is_static = policy->is_static,
        .orphan_interval_ms =
            policy->maintenance.removes_orphans ? policy->maintenance.orphan_interval_ms : NO_TIME,
        .changes_after_ms = INT64_MAX,
        .source_seen_at_ms = evidence->is_followed ? evidence->last_poll.seen_at_ms : NO_TIME,
        .poll_at_ms = INT64_MAX,
    };
}

Contract contract_by_own_limits(Arena *arena, const Evidence *evidence, int64_t now_ms)
{
    Contract contract = measure(arena, evidence, state_time_ms(&evidence->state, now_ms));
    rules_apply(arena, evidence, &contract);
    return contract;
}

/* Leaves the status and the times, which the tables made from this one take over as their own. */
static void conceal(Contract *contract)
{
    contract->warning = contract->warning ? "an administrator can tell you more." : NULL;
    contract->has_head = false;
    contract->owner = NULL;
    contract->policy_from = NULL;
    contract->watermark.source = NULL;
    contract->watermark.writer = NULL;
    contract->watermark.partition = NULL;
    contract->watermark.reason = contract->watermark.reason ? "there is none" : NULL;
    LIST_EACH (finding, &contract->health.findings) {
        *finding = (Finding){.code = finding->code,
                             .severity = finding->severity,
                             .message = "an administrator can tell you more"};
    }
}

static const char *advice_on_missing(Arena *arena, const Evidence *reader, const Contract *contract)
{
    if (!policy_lists_upstreams(&reader->policy)) {
        return arena_printf(arena,
                            "The SQL of %s names it. If that name starts with the engine's name "
                            "for this catalog, tell the server with spark-catalog; if it is in "
                            "another, list the view's tables in freshness.upstreams.",
                            reader->name);
    }
    return reader->name == contract->name
               ? "Check its freshness.upstreams property."
               : arena_printf(arena, "It is listed in the freshness.upstreams property of %s.",
                              reader->name);
}

static void report_missing(Arena *arena, const Upstream *upstream, const char *state,
                           Contract *contract)
{
    const Evidence *reader = upstream->needed_by;
    if (!reader) {
        return;
    }
    const char *advice = upstream->evidence && !policy_lists_upstreams(&reader->policy)
                             ? arena_printf(arena, "The SQL of %s names it.", reader->name)
                             : advice_on_missing(arena, reader, contract);
    contract_add_reason(arena, contract, STATUS_UNKNOWN, "upstream-missing",
                        arena_printf(arena, "%s is made from %s, which %s. %s", contract->name,
                                     upstream->name, state, advice));
}

static void report_view_problem(Arena *arena, const Evidence *view, Contract *contract)
{
    const char *problem = evidence_view_problem(view);
    if (!problem) {
        return;
    }
    const char *subject =
        view->name == contract->name
            ? arena_printf(arena, "The tables of %s are not known from its SQL", view->name)
            : arena_printf(arena, "%s is made from %s, whose tables are not known from its SQL",
                           contract->name, view->name);
    contract_add_reason(
        arena, contract, STATUS_UNKNOWN, "upstream-unknown",
        view->is_concealed
            ? arena_printf(arena, "%s.", subject)
            : arena_printf(arena,
                           "%s: %s. You can list them in the view's freshness.upstreams property.",
                           subject, problem));
}

/* What is wrong with the lineage itself, whatever the time. */
static void evaluate_links(Arena *arena, const Lineage *lineage, Contract *contract)
{
    if (lineage->cycle) {
        contract_add_reason(arena, contract, STATUS_UNKNOWN, "upstream-cycle",
                            arena_printf(arena,
                                         "The upstreams of %s form a cycle (%s), perhaps after a "
                                         "rename. Correct their freshness.upstreams properties.",
                                         contract->name, lineage->cycle));
    }
    if (lineage->is_too_large) {
        contract_add_reason(arena, contract, STATUS_UNKNOWN, "upstream-missing",
                            arena_printf(arena,
                                         "%s is made from more than %d tables, which is more than "
                                         "the catalog follows.",
                                         contract->name, LINEAGE_MAX_TABLES));
    }
    LIST_EACH (upstream, &lineage->upstreams) {
        const Evidence *evidence = upstream->evidence;
        if (!evidence) {
            report_missing(arena, upstream, "does not exist", contract);
        } else if (!evidence_has_contract(evidence) && policy_lists_upstreams(&evidence->policy)) {
            report_missing(arena, upstream, "is a view that lists no upstreams", contract);
        } else {
            report_view_problem(arena, evidence, contract);
        }
    }
}

static void evaluate_upstream(Arena *arena, const Upstream *upstream, Contract *contract)
{
    Contract own = contract_by_own_limits(arena, upstream->evidence, contract->evaluated_at_ms);
    if (upstream->evidence->is_concealed) {
        conceal(&own);
    }
    contract->changes_after_ms = MIN(contract->changes_after_ms, own.changes_after_ms);
    if (own.status == STATUS_STALE && !text_list_contains(&contract->reasons, "upstream-stale")) {
        contract->stale_upstream = upstream->identifier;
        /* A table that breaks its own limit may well be waiting for this one. */
        if (contract->status >= STATUS_LATE) {
            contract->warning = arena_printf(arena, "%s Its upstream %s is stale too.",
                                             contract->warning, own.name);
        }
        contract_add_reason(arena, contract, STATUS_LATE, "upstream-stale",
                            arena_printf(arena, "%s is made from %s, which is stale: %s",
                                         contract->name, own.name, own.warning));
    }
    if (text_list_contains(&own.reasons, "no-data")) {
        report_missing(arena, upstream, "has no data", contract);
    }
    if (text_list_contains(&own.reasons, "head-unreadable")) {
        report_missing(arena, upstream, "cannot be read", contract);
    }
    const char *doubt = upstream->evidence->doubt.reason;
    if (text_list_contains(&own.reasons, REASON_SOURCE_UNREACHABLE)) {
        doubt = REASON_SOURCE_UNREACHABLE;
    } else if (own.awaits_poll && own.stale_at_ms != NO_TIME &&
               own.stale_at_ms < own.evaluated_at_ms) {
        doubt = REASON_POLL_PENDING;
    }
    if (doubt) {
        contract->awaits_poll |= own.awaits_poll && contract->status == STATUS_FRESH;
        contract_add_reason(arena, contract, STATUS_UNKNOWN, doubt,
                            arena_printf(arena, "%s is made from %s, whose status is unknown: %s",
                                         contract->name, own.name, own.warning));
    }
}

static Contract evaluate_table(Arena *arena, const Evidence *evidence, const EvidenceList *known,
                               int64_t now_ms)
{
    Contract contract = contract_by_own_limits(arena, evidence, now_ms);
    bool awaits_own_poll = contract.awaits_poll;
    Lineage lineage = lineage_trace(arena, evidence, known);
    LIST_EACH (upstream, &lineage.upstreams) {
        if (upstream->evidence && !upstream->evidence->is_view) {
            evaluate_upstream(arena, upstream, &contract);
        }
    }
    evaluate_links(arena, &lineage, &contract);
    contract.awaits_poll &= awaits_own_poll || contract.status == STATUS_UNKNOWN;
    contract.health = health_check(arena, evidence, now_ms);
    contract.changes_after_ms = MIN(contract.changes_after_ms, contract.health.changes_after_ms);
    if (evidence->is_concealed) {
        conceal(&contract);
    }
    return contract;
}

/* Stands in for an upstream of which nothing is known. `evaluate_links` gives the reason. */
static Contract blank_contract(Arena *arena, const char *name, int64_t now_ms)
{
    Evidence nothing = {.name = name,
                        .state = state_start(now_ms),
                        .head_stats.evidence = snapshot_evidence_none(),
                        .policy = policy_defaults()};
    Contract blank = measure(arena, &nothing, now_ms);
    blank.watermark.reason = "it does not exist, or is a view whose tables are not known";
    return blank;
}

static Contract evaluate_view(Arena *arena, const Evidence *view, const EvidenceList *known,
                              int64_t now_ms)
{
    Lineage lineage = lineage_trace(arena, view, known);
    Contracts tables = {0};
    LIST_EACH (upstream, &lineage.upstreams) {
        const Evidence *evidence = upstream->evidence;
        if (!upstream->is_direct) {
            continue;
        }
        if (evidence && !evidence->is_view) {
            LIST_PUSH(arena, &tables, evaluate_table(arena, evidence, known, now_ms));
        } else if (!evidence || lineage_view_hides_tables(evidence)) {
            LIST_PUSH(arena, &tables, blank_contract(arena, upstream->name, now_ms));
        }
    }
    Contract contract = measure(arena, view, now_ms);
    contract.watermark.reason = "none of the view's upstreams is a table";
    contract.health = health_check(arena, view, now_ms);
    int64_t source_ms = lineage_source_as_of_ms(&lineage);
    contract.source_as_of_ms = source_ms == SOURCE_IS_STATIC ? NO_TIME : source_ms;
    view_contract_combine(arena, &tables, &contract);
    LIST_EACH (table, &tables) {
        contract.awaits_poll |= table->awaits_poll;
    }
    (void)rules_doubt_source(arena, view, &contract);
    report_view_problem(arena, view, &contract);
    evaluate_links(arena, &lineage, &contract);
    return contract;
}

Contract contract_evaluate(Arena *arena, const Evidence *evidence, const EvidenceList *known,
                           int64_t now_ms)
{
    now_ms = state_time_ms(&evidence->state, now_ms);
    return evidence->is_view ? evaluate_view(arena, evidence, known, now_ms)
                             : evaluate_table(arena, evidence, known, now_ms);
}
