#include "alerts/paging.h"

#include "alerts/gathering.h"
#include "alerts/words.h"
#include "freshness/contract/successor.h"

/* For so long after an alert has opened, it counts toward a storm. */
#define STORM_WINDOW_MS (5 * MINUTE_MS)
/* A storm that gets no table for so long is over, and the next table pages by itself. */
#define STORM_CALM_MS MINUTE_MS

enum {
    MOST_ALERTS_BEFORE_STORM = 5,
    MOST_IN_ONE_REQUEST = 1000,
};

static const RecordField alert_fields[] = {
    RECORD_NESTED_FIELD(Alert, subject, "subject", identifier_fields),
    RECORD_FIELD(Alert, status, "status", RECORD_TEXT),
    RECORD_FIELD(Alert, owner, "owner", RECORD_TEXT),
    RECORD_LIST_FIELD(Alert, tables, "tables", Identifier, identifier_fields),
    RECORD_FIELD(Alert, opened_ms, "opened", RECORD_MS),
    RECORD_FIELD(Alert, grown_ms, "grown", RECORD_MS),
    RECORD_FIELD(Alert, closed_ms, "closed", RECORD_MS),
    RECORD_FIELD(Alert, sent_ms, "sent", RECORD_MS),
    RECORD_FIELD(Alert, attempts, "attempts", RECORD_NUMBER),
    {0},
};

const RecordField alert_state_fields[] = {
    RECORD_LIST_FIELD(AlertState, alerts, "alerts", Alert, alert_fields),
    RECORD_FIELD(AlertState, waiting_count, "waiting", RECORD_NUMBER),
    RECORD_FIELD(AlertState, first_waiting_ms, "first-waiting", RECORD_NUMBER),
    RECORD_FIELD(AlertState, last_waiting_ms, "last-waiting", RECORD_NUMBER),
    {0},
};

typedef struct {
    Arena *arena;
    Paging *paging;
    const Situation *situation;
    int64_t now_ms;
    bool groups;    /* Alertmanager does its own grouping, and routes by each table's labels. */
    NameMap listed; /* The tables that are in an open alert. */
    json_t *recent; /* For each alert's identity, how often it has opened in the burst window. */
} Plan;

const char *alert_severity(const Alert *alert)
{
    return status_named(alert->status) == STATUS_STALE ? "critical" : "warning";
}

const char *alert_headline(Arena *arena, Identifier table, const char *status)
{
    return *table.name ? arena_printf(arena, "%s is %s", identifier_display(arena, table), status)
                       : arena_printf(arena, "The source of warehouse %s is unreachable",
                                      table.namespace_name);
}

const Trouble *paging_trouble(const Paging *paging, Identifier table)
{
    size_t position = name_map_get(&paging->positions, table);
    return position < paging->troubles.count ? &paging->troubles.items[position] : NULL;
}

static void choose_troubles(const Plan *plan)
{
    Paging *paging = plan->paging;
    const Filter *filter = &paging->webhook->filter;
    LIST_EACH (found, &plan->situation->troubles) {
        Trouble trouble = *found;
        const char *place = trouble.table.namespace_name;
        bool is_taken = *trouble.table.name ? filter_covers(filter, place) &&
                                                  filter_takes_status(filter, trouble.status) &&
                                                  !name_is_temporary(trouble.table.name)
                                            : filter_takes_source(filter, place);
        if (is_taken && !silences_mute(&plan->situation->silences, trouble.table, trouble.status,
                                       trouble.upstream)) {
            filter_conceal_trouble(plan->arena, filter, &trouble);
            const char *age = words_as_of(plan->arena, trouble.at_ms, plan->now_ms);
            if (trouble.warning && *age) {
                trouble.warning = arena_printf(plan->arena, "%s%s", trouble.warning, age);
            }
            name_map_add(plan->arena, &paging->positions, trouble.table, paging->troubles.count);
            LIST_PUSH(plan->arena, &paging->troubles, trouble);
        }
    }
}

/* The same for alerts that the receiver takes for one. */
static const char *identity_of(const Plan *plan, const Alert *alert)
{
    const char *subject = alert->subject.name ? identifier_key(plan->arena, alert->subject) : "";
    return arena_printf(plan->arena, "%s\n%s\n%s", alert->status, subject,
                        !plan->groups && alert->owner ? alert->owner : "");
}

static void review_by(const Plan *plan, int64_t at_ms)
{
    plan->paging->review_at_ms = MIN(plan->paging->review_at_ms, at_ms);
}

static bool is_changing_hands(const Plan *plan, Identifier table)
{
    LIST_EACH (name, &plan->situation->changing_names) {
        if (identifier_equal(*name, table)) {
            review_by(plan, plan->now_ms + SECOND_MS);
            return true;
        }
    }
    return false;
}

/* Each time that an alert opens, it costs two messages and wakes someone. */
static bool is_flapping(const Plan *plan, const Alert *alert)
{
    int64_t openings = field_int64_or(plan->recent, identity_of(plan, alert), 0);
    return openings > 1 && 2 * openings > plan->paging->webhook->burst;
}

static bool stays_in(const Plan *plan, const Alert *alert, Identifier table)
{
    const Webhook *webhook = plan->paging->webhook;
    const Trouble *trouble = paging_trouble(plan->paging, table);
    if (!trouble) {
        return webhook->removed_ms == NO_TIME &&
               !silences_mute(&plan->situation->silences, table, alert->status, (Identifier){0}) &&
               (is_changing_hands(plan, table) ||
                (alert->subject.name && is_flapping(plan, alert)));
    }
    /* If this webhook would not tell the new owner, nobody may, so the alert stays as it is. */
    if (!filter_takes_owner(&webhook->filter, trouble->owner)) {
        return true;
    }
    bool has_worsened = status_named(trouble->status) > status_named(alert->status);
    return !has_worsened && (plan->groups || text_equal(trouble->owner, alert->owner));
}

static void close_alerts(Plan *plan)
{
    AlertState *state = plan->paging->state;
    LIST_EACH (alert, &state->alerts) {
        if (alert->opened_ms > plan->now_ms - plan->paging->webhook->burst_window_ms) {
            const char *identity = identity_of(plan, alert);
            json_put_int(plan->recent, identity, field_int64_or(plan->recent, identity, 0) + 1);
        }
    }
    LIST_EACH (alert, &state->alerts) {
        size_t kept = 0;
        LIST_EACH (table, &alert->tables) {
            if (stays_in(plan, alert, *table)) {
                name_map_add(plan->arena, &plan->listed, *table, 0);
                alert->tables.items[kept++] = *table;
            }
        }
        alert->tables.count = kept;
        if (kept == 0 && alert_is_open(alert)) {
            alert->closed_ms = plan->now_ms;
            alert->sent_ms = NO_TIME;
        }
    }
}

/* The tables that are to be paged for now, worst first. */
static Troubles gather(const Plan *plan)
{
    AlertState *state = plan->paging->state;
    Troubles waiting = {0};
    for (int status = STATUS_STALE; status > STATUS_FRESH; status--) {
        LIST_EACH (trouble, &plan->paging->troubles) {
            if (status_named(trouble->status) == (Status)status &&
                name_map_get(&plan->listed, trouble->table) == ID_MAP_ABSENT &&
                filter_takes_owner(&plan->paging->webhook->filter, trouble->owner)) {
                LIST_PUSH(plan->arena, &waiting, *trouble);
            }
        }
    }
    if (state->waiting_count == 0 || state->first_waiting_ms > plan->now_ms) {
        state->first_waiting_ms = plan->now_ms;
    }
    if ((int64_t)waiting.count > state->waiting_count) {
        state->last_waiting_ms = plan->now_ms;
    }
    int64_t due_ms = gathering_due_ms(0, state->first_waiting_ms, state->last_waiting_ms);
    if (waiting.count > 0 && due_ms > plan->now_ms) {
        state->waiting_count = (int64_t)waiting.count;
        review_by(plan, due_ms);
        return (Troubles){0};
    }
    state->waiting_count = 0;
    return waiting;
}

static Identifier subject_of(const Plan *plan, const Trouble *trouble)
{
    return plan->groups && trouble->upstream.name ? trouble->upstream : trouble->table;
}

/* An open alert about that subject, or with no subject a storm that is going on. */
static Alert *find_alert(const Plan *plan, Identifier subject, const char *status)
{
    LIST_EACH (alert, &plan->paging->state->alerts) {
        bool fits = subject.name
                        ? alert->subject.name && identifier_equal(alert->subject, subject)
                        : !alert->subject.name && alert->grown_ms > plan->now_ms - STORM_CALM_MS;
        if (fits && alert_is_open(alert) && status_named(alert->status) >= status_named(status)) {
            return alert;
        }
    }
    return NULL;
}

static bool is_storm(const Plan *plan, const Troubles *waiting)
{
    size_t count = 0;
    LIST_EACH (alert, &plan->paging->state->alerts) {
        count += alert->subject.name && alert->opened_ms > plan->now_ms - STORM_WINDOW_MS;
    }
    NameMap subjects = {0};
    LIST_EACH (trouble, waiting) {
        Identifier subject = subject_of(plan, trouble);
        count += name_map_add(plan->arena, &subjects, subject, 0) &&
                 !find_alert(plan, subject, trouble->status);
    }
    return count > MOST_ALERTS_BEFORE_STORM || find_alert(plan, (Identifier){0}, "unknown");
}

static void open_alerts(const Plan *plan, const Troubles *waiting)
{
    AlertState *state = plan->paging->state;
    bool storms = plan->groups && is_storm(plan, waiting);
    LIST_EACH (trouble, waiting) {
        Identifier subject = subject_of(plan, trouble);
        Alert *alert = plan->groups ? find_alert(plan, subject, trouble->status) : NULL;
        if (!alert && storms && *subject.name) {
            subject = (Identifier){0};
            alert = find_alert(plan, subject, trouble->status);
        }
        if (!alert) {
            LIST_PUSH(plan->arena, &state->alerts,
                      (Alert){subject, trouble->status, trouble->owner, .opened_ms = plan->now_ms,
                              .closed_ms = NO_TIME});
            alert = &state->alerts.items[state->alerts.count - 1];
        }
        LIST_PUSH(plan->arena, &alert->tables, trouble->table);
        alert->grown_ms = plan->now_ms;
        /* Sent again, it opens anew if someone has resolved it by hand. */
        alert->sent_ms = NO_TIME;
    }
}

static void forget_closed(const Plan *plan)
{
    AlertState *state = plan->paging->state;
    json_t *open = JSON_OBJECT_IN(plan->arena);
    LIST_EACH (alert, &state->alerts) {
        if (alert_is_open(alert) && alert->subject.name) {
            json_put_bool(open, identity_of(plan, alert), true);
        }
    }
    int64_t memory_ms = MAX(plan->paging->webhook->burst_window_ms, STORM_WINDOW_MS);
    size_t kept = 0;
    LIST_EACH (alert, &state->alerts) {
        bool is_closed = !alert_is_open(alert);
        /* A resolve that is still unsent would close the alert that has opened since. */
        if (is_closed && field_get(open, identity_of(plan, alert))) {
            alert->sent_ms = plan->now_ms;
        }
        if (!is_closed || alert->sent_ms == NO_TIME ||
            alert->opened_ms > plan->now_ms - memory_ms) {
            state->alerts.items[kept++] = *alert;
        }
    }
    state->alerts.count = kept;
}

static bool is_alertmanager(const Webhook *webhook)
{
    return text_equal(webhook->destination.format, FORMAT_ALERTMANAGER);
}

static bool is_due(const Paging *paging, const Alert *alert)
{
    int64_t now_ms = paging->webhook->now_ms;
    return alert->sent_ms == NO_TIME ||
           (is_alertmanager(paging->webhook) && alert_is_open(alert) &&
            (alert->sent_ms <= now_ms - PAGING_REVIEW_MS / 2 || alert->sent_ms > now_ms));
}

/* A page before a resolve. But one that the receiver refuses must not hold up the rest. */
static bool goes_before(const Alert *a, const Alert *b)
{
    return a->attempts != b->attempts ? a->attempts < b->attempts
                                      : alert_is_open(a) && !alert_is_open(b);
}

static void choose_message(const Plan *plan)
{
    Paging *paging = plan->paging;
    size_t limit = plan->groups ? 1 : MOST_IN_ONE_REQUEST;
    LIST_EACH (alert, &paging->state->alerts) {
        if (!is_due(paging, alert)) {
            continue;
        }
        if (paging->to_send.count < limit) {
            LIST_PUSH(plan->arena, &paging->to_send, alert);
        } else if (goes_before(alert, paging->to_send.items[0])) {
            paging->to_send.items[0] = alert;
        }
    }
}

Paging paging_plan(Arena *arena, const Webhook *webhook, const Situation *situation,
                   AlertState *state)
{
    Paging paging = {webhook, state, .review_at_ms = webhook->now_ms + PAGING_REVIEW_MS};
    Plan plan = {arena,
                 &paging,
                 situation,
                 webhook->now_ms,
                 .groups = !is_alertmanager(webhook),
                 .recent = JSON_OBJECT_IN(arena)};
    if (webhook->removed_ms == NO_TIME) {
        choose_troubles(&plan);
    }
    close_alerts(&plan);
    Troubles waiting = gather(&plan);
    open_alerts(&plan, &waiting);
    forget_closed(&plan);
    choose_message(&plan);
    return paging;
}

void paging_record(const Paging *paging, bool is_delivered)
{
    LIST_EACH (sent, &paging->to_send) {
        Alert *alert = *sent;
        alert->attempts = is_delivered ? 0 : alert->attempts + 1;
        alert->sent_ms = is_delivered ? paging->webhook->now_ms : alert->sent_ms;
    }
}

AlertCounts paging_count(const Paging *paging)
{
    AlertCounts counts = {0};
    LIST_EACH (alert, &paging->state->alerts) {
        counts.open += alert_is_open(alert);
        counts.unsent += alert->sent_ms == NO_TIME;
        counts.has_due |= is_due(paging, alert);
    }
    return counts;
}
