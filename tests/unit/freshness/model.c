/* The part of model.h that holds each contract against the rows. */
#include "model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/json/json_writer.h"
#include "base/text.h"
#include "freshness/output/render.h"

#define STALE_AFTER_MS (2 * HOUR_MS)

int64_t model_random(Model *model, int64_t limit)
{
    model->random = (uint64_t)digest_numbers((int64_t)model->random, 0);
    return (int64_t)(model->random % (uint64_t)limit);
}

bool model_chance(Model *model, int percent)
{
    return model_random(model, 100) < percent;
}

static void expect(const Model *model, const Contract *contract, bool holds, const char *fault,
                   int64_t true_ms)
{
    if (holds) {
        return;
    }
    JsonWriter writer = json_writer(model->arena);
    contract_write(&writer, NULL, contract);
    (void)fprintf(stderr, "%s\n\n%s; the rows say %s\n%s\n",
                  text_join(model->arena, &model->steps, "\n"), fault,
                  true_ms == NO_TIME ? "none" : timestamp_format(model->arena, true_ms),
                  json_written(&writer).data);
    abort();
}

/* As the table's column keeps it. */
static int64_t event_ms(const Model *model, int64_t time_ms)
{
    return model->time_kind == TIME_DATE || model->time_kind == TIME_PARTITION_WITHOUT_BOUNDS
               ? time_ms / DAY_MS * DAY_MS
               : time_ms;
}

/* The row that was dated ahead is an event like any other once real ones have overtaken it. */
static bool is_event(const Model *model, const Row *row)
{
    if (row->time_ms != model->future_ms) {
        return true;
    }
    LIST_EACH (arrival, &model->arrivals) {
        if (arrival->time_ms >= row->time_ms) {
            return true;
        }
    }
    return false;
}

static int64_t newest_of(const Model *model, const RowList *rows)
{
    int64_t newest_ms = NO_TIME;
    LIST_EACH (row, rows) {
        newest_ms = is_event(model, row) ? MAX(newest_ms, row->time_ms) : newest_ms;
    }
    return newest_ms;
}

typedef struct {
    size_t row_count;
    int64_t newest_ms;
    int64_t newest_in_files_ms; /* Deleted rows too, of the files that still have a live one. */
} Contents;

static Contents contents_of_main(Model *model)
{
    Contents contents = {0, NO_TIME, NO_TIME};
    Files files = lake_files(model->lake, lake_head(model->lake, "main"));
    LIST_EACH (file, &files) {
        RowList rows = file_live_rows(model->arena, *file, &files);
        contents.row_count += rows.count;
        contents.newest_ms = MAX(contents.newest_ms, newest_of(model, &rows));
        contents.newest_in_files_ms =
            MAX(contents.newest_in_files_ms,
                rows.count > 0 ? newest_of(model, &(*file)->rows) : NO_TIME);
    }
    if (contents.row_count > 0) {
        Truth truth = model->truths.items[lake_head(model->lake, "main")];
        contents.newest_in_files_ms = MAX(contents.newest_in_files_ms, truth.hidden_newest_ms);
    }
    return contents;
}

int64_t model_newest_in_files_ms(Model *model)
{
    return contents_of_main(model).newest_in_files_ms;
}

void model_note_arrivals(Model *model)
{
    /* With no event to go by, any change of rows counts. */
    Contents contents = contents_of_main(model);
    if (contents.row_count > 0 && contents.newest_in_files_ms == NO_TIME) {
        Truth *truth = &model->truths.items[lake_head(model->lake, "main")];
        truth->untimed_ms = MAX(truth->untimed_ms, truth->changed_ms);
    }
    Files files = lake_files(model->lake, lake_head(model->lake, "main"));
    LIST_EACH (file, &files) {
        RowList rows = file_live_rows(model->arena, *file, &files);
        LIST_EACH (row, &rows) {
            bool is_known = row->time_ms == model->future_ms;
            LIST_EACH (arrival, &model->arrivals) {
                is_known |= arrival->time_ms >= row->time_ms;
            }
            if (!is_known) {
                LIST_PUSH(model->arena, &model->arrivals,
                          (RowArrival){row->time_ms, row->written_ms});
            }
        }
    }
}

/* The latest commit that may count, going by the rows. */
static int64_t true_as_of_ms(const Model *model, int64_t newest_ms)
{
    Truth truth = model->truths.items[lake_head(model->lake, "main")];
    if (model->time_kind == TIME_NONE || newest_ms == NO_TIME) {
        return MAX(truth.changed_ms, truth.untimed_ms);
    }
    int64_t reached_ms = INT64_MAX;
    LIST_EACH (arrival, &model->arrivals) {
        if (event_ms(model, arrival->time_ms) >= event_ms(model, newest_ms)) {
            reached_ms = arrival->written_ms;
            break;
        }
    }
    LIST_EACH (write, &model->bucket_writes) {
        if (event_ms(model, write->time_ms) >= event_ms(model, newest_ms)) {
            reached_ms = MAX(reached_ms, write->written_ms);
        }
    }
    return MAX(reached_ms, truth.untimed_ms);
}

static void check_watermark(const Model *model, const Contract *contract, int64_t newest_ms)
{
    int64_t watermark_ms = contract->watermark.time_ms;
    if (!contract->watermark.is_declared) {
        expect(model, contract, watermark_ms <= newest_ms, "the watermark is past the newest event",
               newest_ms);
        return;
    }
    /* A day says nothing of which of its rows are there. */
    LIST_EACH (row, &model->source) {
        bool is_missing =
            newest_ms == NO_TIME || event_ms(model, row->time_ms) > event_ms(model, newest_ms);
        expect(model, contract, !is_missing || row->time_ms > watermark_ms,
               "the watermark covers an event that the table lacks", row->time_ms);
    }
}

void model_check(Model *model, ModelCounts *counts)
{
    Evidence evidence = lake_evidence(model->lake);
    Contract contract = lake_contract(model->lake);
    counts->contracts++;
    expect(model, &contract, (contract.status == STATUS_FRESH) == !contract.warning,
           "its warning does not fit its status", NO_TIME);
    if (evidence_needs_reading(&evidence) &&
        (contract.is_pending || evidence.state.progress.data.at_ms != NO_TIME)) {
        /* Requests that need the answer wait for it, and a stream is taken at its word. */
        return;
    }
    Contents contents = contents_of_main(model);
    counts->fresh += contract.status == STATUS_FRESH;
    counts->watermarks += contract.watermark.time_ms != NO_TIME;
    counts->undecidable +=
        model->time_kind != TIME_NONE && contents.newest_in_files_ms > contents.newest_ms;
    if (contents.row_count == 0) {
        expect(model, &contract, contract.status != STATUS_FRESH && contract.as_of.at_ms == NO_TIME,
               "the table is empty", NO_TIME);
    }
    int64_t true_ms = true_as_of_ms(model, contents.newest_in_files_ms);
    expect(model, &contract, contract.as_of.at_ms <= true_ms, "as-of is too late", true_ms);
    expect(model, &contract,
           contract.status != STATUS_FRESH || model->lake->now_ms - true_ms <= STALE_AFTER_MS,
           "it is falsely fresh", true_ms);
    if (model->time_kind != TIME_NONE || contents.row_count == 0) {
        check_watermark(model, &contract, contents.newest_in_files_ms);
    }
    if (model->has_just_loaded) {
        counts->loads++;
        expect(model, &contract, contract.as_of.at_ms == model->lake->state.changed_at_ms,
               "new rows did not count", model->lake->state.changed_at_ms);
    }
}

void model_commit(Model *model, const char *step, ModelCounts *counts)
{
    Lake *lake = model->lake;
    lake_commit(lake);
    model_note_arrivals(model);
    bool is_read = model_chance(model, 70);
    LIST_PUSH(model->arena, &model->steps,
              arena_printf(model->arena, "%s %s: head %" PRId64 "%s",
                           timestamp_format(model->arena, lake->now_ms), step,
                           lake_head(lake, "main"), is_read ? ", read" : ""));
    if (is_read) {
        lake_read(lake);
    }
    model_check(model, counts);
    model->has_just_loaded = false;
    lake->now_ms += 1 + model_random(model, 3 * SECOND_MS);
}

static void advance_source(Model *model)
{
    static const int64_t spans_ms[] = {MINUTE_MS, 20 * MINUTE_MS, 3 * HOUR_MS, 2 * DAY_MS};
    int64_t span_ms = 10 + model_random(model, spans_ms[model_random(model, COUNT_OF(spans_ms))]);
    model->is_source_dead = model_chance(model, model->is_source_dead ? 85 : 20);
    int64_t count = model->is_source_dead ? 0 : 1 + model_random(model, 3);
    for (int64_t i = 1; i <= count; i++) {
        int64_t time_ms = model->lake->now_ms + span_ms * i / (count + 1);
        /* An event on the minute could be a bucket, which the date tables cover. */
        time_ms += time_ms % MINUTE_MS == 0;
        LIST_PUSH(model->arena, &model->source,
                  (Row){++model->next_id, time_ms, .value = model_random(model, 1000)});
    }
    model->lake->now_ms += span_ms;
}

void model_run(uint64_t seed, ModelCounts *counts)
{
    SCRATCH_ARENA(arena);
    Model model = {arena, seed, .future_ms = NO_TIME};
    model.time_kind = (TimeKind)model_random(&model, TIME_KIND_COUNT);
    TimeKind kind = model.time_kind;
    LakeOptions options = {2 + model_chance(&model, 30),
                           {kind == TIME_DATE,
                            kind == TIME_PARTITION || kind == TIME_PARTITION_WITHOUT_BOUNDS,
                            kind == TIME_PARTITION_WITHOUT_BOUNDS, false},
                           kind == TIME_COLUMN || kind == TIME_DATE
                               ? "stale-after=2h,event-time-column=ts,time-zone=UTC"
                               : "stale-after=2h",
                           .is_stored_as_text = model_chance(&model, 5)};
    model.lake = lake_new(arena, options);
    LIST_PUSH(arena, &model.steps,
              arena_printf(arena, "seed %" PRIu64 ": format %d, time kind %d", seed,
                           options.format_version, kind));
    LIST_PUSH(arena, &model.truths, (Truth){NO_TIME, NO_TIME, NO_TIME, NULL});
    model_commit(&model, "create", counts);
    for (int64_t left = 3 + model_random(&model, 10); left > 0; left--) {
        advance_source(&model);
        model_act(&model, counts);
    }
    lake_read(model.lake);
    model.lake->now_ms += model_random(&model, 2 * STALE_AFTER_MS);
    model_check(&model, counts);
}
