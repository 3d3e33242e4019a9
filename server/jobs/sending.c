#include "jobs/sending.h"

#include "alerts/alertmanager.h"
#include "alerts/cloud_event.h"
#include "alerts/gathering.h"
#include "alerts/pagerduty.h"
#include "alerts/slack.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/random.h"
#include "db/alerts/troubles.h"
#include "db/freshness/outbox.h"

#define LEASE_MS (WEBHOOK_TIMEOUT_MS + 5 * SECOND_MS)
#define LONGEST_BACKOFF_MS (5 * MINUTE_MS)
#define GIVE_UP_AFTER_MS DAY_MS
/* A review reads every trouble, and in a storm each batch of the evaluator calls for one. */
#define REVIEW_REST_MS 400

enum {
    /* A message that the receiver finds fault with must not hold up the rest for a day. */
    MAX_ATTEMPTS_IF_REJECTED = 5,
    MOST_EVENTS_IN_MESSAGE = 10000,
};

typedef struct {
    Db *db;
    const Messenger *messenger;
    Worker *worker;
    WorkLease lease;
    Webhook webhook;
    bool has_more;
} Turn;

static bool has_format(const Turn *turn, const char *format)
{
    return text_equal(turn->webhook.destination.format, format);
}

static const char *state_after(const Webhook *webhook, const Delivery *delivery,
                               SendOutcome outcome)
{
    if (!outcome.error) {
        return "delivered";
    }
    bool is_rejected = outcome.status == 400 || outcome.status == 413 || outcome.status == 422;
    bool is_hopeless = (is_rejected && delivery->attempts + 1 >= MAX_ATTEMPTS_IF_REJECTED) ||
                       webhook->now_ms > delivery->scheduled_ms + GIVE_UP_AFTER_MS;
    return is_hopeless ? "failed" : "pending";
}

static int64_t backoff_ms(const Webhook *webhook, SendOutcome outcome)
{
    int64_t pause_ms = MIN(SECOND_MS << MIN(webhook->failures, 20), LONGEST_BACKOFF_MS);
    pause_ms -= (int64_t)random_below((uint64_t)pause_ms / 4);
    return MAX(pause_ms, MIN(outcome.retry_after_s, LONGEST_BACKOFF_MS / SECOND_MS) * SECOND_MS);
}

static bool is_stopping(Arena *arena, const Turn *turn)
{
    return worker_check_running(arena, turn->worker) != NULL;
}

/* A call that we cut off says nothing of the receiver. */
static bool was_cut_off(Arena *arena, const Turn *turn, SendOutcome outcome)
{
    return outcome.status == 0 && is_stopping(arena, turn);
}

static int64_t gathered_by_ms(const Deliveries *due, int64_t streak)
{
    int64_t first_ms = INT64_MAX;
    int64_t last_ms = NO_TIME;
    LIST_EACH (delivery, due) {
        first_ms = MIN(first_ms, delivery->scheduled_ms);
        last_ms = MAX(last_ms, delivery->scheduled_ms);
    }
    return gathering_due_ms(streak, first_ms, last_ms);
}

static Error *send_events(Arena *arena, Turn *turn)
{
    const Webhook *webhook = &turn->webhook;
    bool gathers = has_format(turn, FORMAT_SLACK);
    Deliveries due;
    TRY(db_read_due_deliveries(arena, turn->db, webhook, gathers ? MOST_EVENTS_IN_MESSAGE : 1,
                               &due));
    if (due.count == 0) {
        return db_release_work(arena, turn->db, &turn->lease);
    }
    int64_t streak =
        gathering_streak(webhook->streak, webhook->last_success_ms, due.items[0].scheduled_ms);
    int64_t due_ms = gathers && webhook->failures == 0 ? gathered_by_ms(&due, streak) : NO_TIME;
    if (due_ms > webhook->now_ms) {
        return db_finish_work(arena, turn->db, &turn->lease, due_ms);
    }
    Bytes body = gathers ? slack_message(arena, webhook, turn->messenger->public_url, &due)
                         : cloud_event_message(arena, webhook, &due.items[0]);
    SendOutcome outcome = webhook_send(arena, turn->messenger->client, &webhook->destination, body);
    if (was_cut_off(arena, turn, outcome)) {
        return db_release_work(arena, turn->db, &turn->lease);
    }
    bool will_retry = false;
    LIST_EACH (delivery, &due) {
        delivery->state = state_after(webhook, delivery, outcome);
        will_retry |= text_equal(delivery->state, "pending");
    }
    if (outcome.error) {
        LOG(LOG_WARN, "webhook failed", LOG_TEXT("webhook", webhook->name),
            LOG_INT("event", due.items[0].event.id), LOG_TEXT("state", due.items[0].state),
            LOG_TEXT("error", outcome.error));
    }
    turn->has_more = !will_retry;
    SendRecord record = {outcome.error, due, will_retry ? backoff_ms(webhook, outcome) : 0,
                         streak + !outcome.error};
    return db_finish_sending(arena, turn->db, &turn->lease, &record);
}

static Bytes alert_message(Arena *arena, const Turn *turn, const Paging *paging)
{
    const char *site = turn->messenger->public_url;
    return has_format(turn, FORMAT_PAGERDUTY)
               ? pagerduty_message(arena, paging, paging->to_send.items[0], site)
               : alertmanager_message(arena, paging, site, clock_wall_ms());
}

static Error *send_alerts(Arena *arena, Turn *turn)
{
    const Webhook *webhook = &turn->webhook;
    Db *db = turn->db;
    StoredAlerts stored;
    TRY(db_read_alerts(arena, db, webhook, &stored));
    Paging paging = paging_plan(arena, webhook, &stored.situation, &stored.state);
    if (webhook->removed_ms != NO_TIME &&
        (paging.to_send.count == 0 || webhook->now_ms > webhook->removed_ms + GIVE_UP_AFTER_MS)) {
        return db_delete_webhook(arena, db, webhook->id);
    }
    /* Stored before it is sent, so that no crash leaves an alert open that nobody knows of. */
    bool is_stored;
    TRY(db_write_alerts(arena, db, &turn->lease, LEASE_MS, &paging, stored.version, &is_stored));
    if (!is_stored) {
        return db_release_work(arena, db, &turn->lease);
    }
    if (paging.to_send.count == 0) {
        return db_finish_work(arena, db, &turn->lease, webhook->now_ms + REVIEW_REST_MS);
    }
    SendOutcome outcome = webhook_send(arena, turn->messenger->client, &webhook->destination,
                                       alert_message(arena, turn, &paging));
    if (was_cut_off(arena, turn, outcome)) {
        return db_release_work(arena, db, &turn->lease);
    }
    if (outcome.error) {
        LOG(LOG_WARN, "webhook failed", LOG_TEXT("webhook", webhook->name),
            LOG_TEXT("state", "pending"), LOG_TEXT("error", outcome.error));
    }
    paging_record(&paging, !outcome.error);
    /* A removed webhook has one more turn, in which it is deleted. */
    paging.review_at_ms = webhook->removed_ms == NO_TIME ? paging.review_at_ms : 0;
    TRY(db_write_alerts(arena, db, &turn->lease, LEASE_MS, &paging, stored.version, &is_stored));
    turn->has_more = !outcome.error;
    SendRecord record = {outcome.error,
                         .pause_ms = outcome.error ? backoff_ms(webhook, outcome) : 0};
    return db_finish_sending(arena, db, &turn->lease, &record);
}

Error *sending_turn(Arena *arena, Db *db, const Messenger *messenger, Worker *worker,
                    int64_t webhook_id, bool *out_has_more)
{
    *out_has_more = false;
    Turn turn = {.db = db, .messenger = messenger, .worker = worker};
    TRY(db_take_webhook(arena, db, webhook_id, LEASE_MS, &turn.lease, &turn.webhook));
    if (turn.lease.subject_id == 0) {
        return NULL;
    }
    TRY_IN(arena,
           format_pages(turn.webhook.destination.format) ? send_alerts(arena, &turn)
                                                         : send_events(arena, &turn),
           "webhook \"%s\"", turn.webhook.name);
    *out_has_more = turn.has_more && !is_stopping(arena, &turn);
    return NULL;
}
