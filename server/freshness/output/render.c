#include "freshness/output/render.h"

#include <math.h>

enum {
    CONTRACT_VERSION = 1
};

int64_t contract_age_ms(const Contract *contract, int64_t time_ms)
{
    return time_ms == NO_TIME ? NO_TIME : MAX(contract->evaluated_at_ms - time_ms, 0);
}

int64_t contract_lag_ms(const Contract *contract)
{
    const Watermark *watermark = &contract->watermark;
    return watermark->time_ms == NO_TIME ? NO_TIME
                                         : contract_age_ms(contract, watermark->lag_from_ms);
}

void write_measure(JsonWriter *writer, const char *key, double value)
{
    if (value == floor(value) && fabs(value) < 1e15) {
        write_int(writer, key, (int64_t)value);
    } else {
        write_real(writer, key, value);
    }
}

void findings_write(JsonWriter *writer, const char *key, const Health *health)
{
    write_array_start(writer, key);
    LIST_EACH (finding, &health->findings) {
        write_object_start(writer, NULL);
        write_string(writer, "code", finding->code);
        write_string(writer, "severity", severity_name(finding->severity));
        write_measure(writer, "value", finding->value);
        write_measure(writer, "threshold", finding->threshold);
        write_string(writer, "message", finding->message);
        write_object_end(writer);
    }
    write_array_end(writer);
}

static void write_as_of(JsonWriter *writer, const Contract *contract, bool has_ages)
{
    write_object_start(writer, "as-of");
    if (contract->has_head) {
        write_id(writer, "snapshot-id", contract->head_id);
    } else {
        write_null(writer, "snapshot-id");
    }
    write_time(writer, "committed-at", contract->as_of.at_ms);
    if (has_ages) {
        write_ms(writer, "age-ms", contract_age_ms(contract, contract->as_of.at_ms));
    }
    const char *clock = contract->as_of.by_writer_clock ? "writer" : "catalog";
    write_string(writer, "clock", contract->as_of.at_ms == NO_TIME ? NULL : clock);
    write_string(writer, "evidence", contract->as_of.evidence);
    write_bool(writer, "pending", contract->is_pending);
    write_object_end(writer);
}

static void write_watermark(JsonWriter *writer, const Contract *contract, bool has_ages)
{
    const Watermark *watermark = &contract->watermark;
    write_object_start(writer, "watermark");
    write_time(writer, "time", watermark->time_ms);
    if (has_ages) {
        write_ms(writer, "lag-ms", contract_lag_ms(contract));
    }
    write_string(writer, "kind", watermark->kind);
    write_string(writer, "source", watermark->source);
    write_time(writer, "newest-event-at", watermark->newest_event_ms);
    bool allows = watermark->time_ms != NO_TIME && !watermark->is_declared;
    write_ms(writer, "allowed-lateness-ms", allows ? watermark->lateness_ms : NO_TIME);
    write_bool(writer, "lateness-learned", watermark->is_lateness_learned);
    write_bool(writer, "pending", watermark->is_pending);
    write_string(writer, "reason", watermark->reason);
    write_object_end(writer);
}

static void write_contract(JsonWriter *writer, const char *key, const Contract *contract,
                           bool has_ages)
{
    write_object_start(writer, key);
    write_int(writer, "version", CONTRACT_VERSION);
    write_string(writer, "status", status_name(contract->status));
    write_strings(writer, "reasons", &contract->reasons);
    if (has_ages) {
        write_string(writer, "warning", contract->warning);
        write_time(writer, "evaluated-at", contract->evaluated_at_ms);
    }
    write_time(writer, "stale-at", contract->stale_at_ms);
    write_as_of(writer, contract, has_ages);
    write_time(writer, "last-heartbeat-at", contract->last_heartbeat_ms);
    write_watermark(writer, contract, has_ages);
    write_object_start(writer, "health");
    write_string(writer, "status", health_name(contract->health.status));
    findings_write(writer, "findings", &contract->health);
    write_object_end(writer);
    write_string(writer, "authority", contract->authority);
    write_string(writer, "owner", contract->owner);
    write_time(writer, "source-as-of", contract->source_as_of_ms);
    if (has_ages && contract->source_seen_at_ms != NO_TIME) {
        write_time(writer, "source-seen-at", contract->source_seen_at_ms);
    }
    write_object_start(writer, "policy");
    write_ms(writer, "stale-after-ms", contract->stale_after_ms);
    write_ms(writer, "warn-after-ms", contract->warn_after_ms);
    write_string(writer, "from", contract->policy_from);
    write_object_end(writer);
    write_object_end(writer);
}

void contract_write(JsonWriter *writer, const char *key, const Contract *contract)
{
    write_contract(writer, key, contract, true);
}

void contract_write_without_ages(JsonWriter *writer, const char *key, const Contract *contract)
{
    write_contract(writer, key, contract, false);
}

static void write_time_label(JsonWriter *writer, const char *key, int64_t time_ms)
{
    if (time_ms != NO_TIME) {
        write_time(writer, key, time_ms);
    }
}

void contract_write_labels(JsonWriter *writer, const Contract *contract)
{
    write_string(writer, "freshness.status", status_name(contract->status));
    write_time_label(writer, "freshness.as-of", contract->as_of.at_ms);
    write_time_label(writer, "freshness.stale-at", contract->stale_at_ms);
    write_time_label(writer, "freshness.watermark", contract->watermark.time_ms);
    write_string(writer, "freshness.health", health_name(contract->health.status));
    if (contract->warning) {
        write_string(writer, "freshness.warning", contract->warning);
    }
}

Health findings_read(Arena *arena, const json_t *findings)
{
    Health health = {.changes_after_ms = INT64_MAX};
    size_t index;
    const json_t *item;
    json_array_foreach (findings, index, item) {
        Finding finding = {.code = field_string_or(item, "code", ""),
                           .value = json_number_value(field_get(item, "value")),
                           .threshold = json_number_value(field_get(item, "threshold")),
                           .message = field_string_or(item, "message", "")};
        for (int level = 0; level < SEVERITY_COUNT; level++) {
            if (strcmp(field_string_or(item, "severity", ""), severity_name((Severity)level)) ==
                0) {
                finding.severity = (Severity)level;
            }
        }
        health.status = MAX(health.status, finding.severity);
        LIST_PUSH(arena, &health.findings, finding);
    }
    return health;
}
