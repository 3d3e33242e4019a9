/* The part of model.h that writes: ordinary work, on a source that may be dead. */
#include <inttypes.h>

#include "base/text.h"
#include "model_writes.h"

#define AUDIT_BRANCH "audit"

static void load(Model *model, ModelCounts *counts)
{
    model_write_load(model, NULL, NULL);
    model_commit(model, "load", counts);
}

static void stream(Model *model, ModelCounts *counts)
{
    bool is_burst = model_chance(model, 10);
    for (int64_t left = is_burst ? 12 : 1; left > 0; left--) {
        Lake *lake = model->lake;
        if (is_burst) {
            LIST_PUSH(model->arena, &model->source,
                      (Row){++model->next_id, lake->now_ms - (lake->now_ms % MINUTE_MS == 0),
                            .value = 0});
        }
        int64_t id = model_write_load(model, NULL, FLINK);
        if (left > 1) {
            /* The reader passes these over. */
            model->truths.items[id].last_batch = NULL;
            lake_commit(lake);
            model_note_arrivals(model);
            lake->now_ms += 100;
        }
    }
    model_commit(model, "stream", counts);
    if (is_burst) {
        lake_read(model->lake);
    }
}

/* It declares when Kafka got the rows, whatever is still to come. */
static void sink(Model *model, ModelCounts *counts)
{
    bool declares = model->time_kind != TIME_NONE && model_chance(model, 80);
    model_write_load(
        model, NULL,
        declares ? arena_printf(model->arena,
                                "kafka.connect.commit-id=c,kafka.connect.valid-through-ts=%" PRId64,
                                model->lake->now_ms)
                 : "kafka.connect.commit-id=c");
    model_commit(model, "sink", counts);
}

static void backfill(Model *model, ModelCounts *counts)
{
    RowList rows = {0};
    int64_t time_ms = START_MS - 400 * DAY_MS - ++model->next_id * DAY_MS;
    LIST_PUSH(model->arena, &rows,
              (Row){model->next_id, time_ms, .written_ms = model->lake->now_ms});
    Write old = {.summary =
                     model_chance(model, 50)
                         ? arena_printf(model->arena, "freshness.watermark=%" PRId64, time_ms)
                         : NULL};
    model_add_files(model, &rows, (File){0}, &old.added);
    model_write(model, old, BRINGS_ROWS);
    model_commit(model, "backfill", counts);
}

static void append_again(Model *model, ModelCounts *counts)
{
    const File *last = model->truths.items[model_head(model, NULL)].last_batch;
    if (last) {
        Write again = {0};
        LIST_PUSH(model->arena, &again.added, model_write_again(model, last));
        int64_t id = model_write(model, again, BRINGS_NOTHING);
        Truth *truth = &model->truths.items[id];
        truth->changed_ms = MAX(truth->changed_ms, last->rows.items[0].written_ms);
        model_commit(model, "append the last batch again", counts);
    }
}

static void delete_by_position(Model *model, const File *file, const RowList *rows, Write *out)
{
    if (rows->count > 0) {
        LIST_PUSH(
            model->arena, &out->added,
            lake_file(model->lake,
                      (File){.rows = *rows, .content = FILE_OF_POSITION_DELETES, .target = file}));
    }
}

/* Takes out the rows in this range of time, and gives them. */
static RowList delete_range(Model *model, int64_t from_ms, int64_t to_ms, bool by_position,
                            Write *out)
{
    RowList deleted = {0};
    Files files = model_files(model);
    LIST_EACH (file, &files) {
        RowList rows = file_live_rows(model->arena, *file, &files);
        RowList kept = {0};
        RowList gone = {0};
        LIST_EACH (row, &rows) {
            bool goes = row->time_ms >= from_ms && row->time_ms <= to_ms;
            LIST_PUSH(model->arena, goes ? &gone : &kept, *row);
        }
        LIST_EACH (row, &gone) {
            LIST_PUSH(model->arena, &deleted, *row);
        }
        if (by_position) {
            delete_by_position(model, *file, &gone, out);
        } else if (gone.count > 0) {
            RowList copies = model_copy_rows(model, &kept, true);
            LIST_PUSH(model->arena, &out->removed, *file);
            model_add_files(model, &copies, model_copy_style(model), &out->added);
        }
    }
    out->operation = by_position || out->added.count == 0 ? "delete" : "overwrite";
    return deleted;
}

static int64_t some_time_ms(Model *model)
{
    RowList rows = model_rows(model, NULL);
    return rows.count > 0 ? rows.items[model_random(model, (int64_t)rows.count)].time_ms : 0;
}

static void delete_some(Model *model, ModelCounts *counts)
{
    int64_t time_ms = some_time_ms(model);
    Write deletion = {0};
    delete_range(model, model_chance(model, 70) ? time_ms : 0,
                 model_chance(model, 50) ? time_ms : INT64_MAX, model_chance(model, 50), &deletion);
    model_write(model, deletion, BRINGS_NOTHING);
    model_commit(model, "delete", counts);
}

/* A lookback window is loaded again: by MERGE, or by DELETE and INSERT in one request or two. */
static void reload_window(Model *model, ModelCounts *counts)
{
    Write deletion = {0};
    RowList deleted =
        delete_range(model, some_time_ms(model), INT64_MAX, model_chance(model, 50), &deletion);
    RowList rows = model_copy_rows(model, &deleted, false);
    Write insertion = {0};
    int64_t way = model_random(model, 3);
    if (way == 0) {
        insertion = deletion;
        insertion.operation = "overwrite";
    } else {
        model_write(model, deletion, way == 1 && rows.count > 0 ? RESHAPES : BRINGS_NOTHING);
    }
    if (way == 2) {
        model_commit(model, "delete a window", counts);
        rows = model_copy_rows(model, &deleted, false);
    }
    model_add_files(model, &rows, (File){0}, &insertion.added);
    int64_t id = model_write(model, insertion, rows.count > 0 ? RESHAPES : BRINGS_NOTHING);
    if (way == 1 && text_equal(deletion.operation, "overwrite")) {
        model->truths.items[id].last_batch = NULL;
        model->truths.items[id - 1].last_batch = NULL;
    }
    model_commit(model, "reload a window", counts);
}

static void correct_row(Model *model, ModelCounts *counts)
{
    int64_t time_ms = some_time_ms(model);
    Write update = {0};
    RowList old = delete_range(model, time_ms, time_ms, model_chance(model, 50), &update);
    RowList rows = model_copy_rows(model, &old, false);
    LIST_EACH (row, &rows) {
        row->value = ++model->next_id;
    }
    update.operation = "overwrite";
    model_add_files(model, &rows, model_copy_style(model), &update.added);
    model_write(model, update, rows.count > 0 ? BRINGS_ROWS : BRINGS_NOTHING);
    model_commit(model, "correct a row", counts);
}

static void copy_all(Model *model, const char *operation, Effect effect)
{
    RowList live = model_rows(model, NULL);
    RowList copies = model_copy_rows(model, &live, true);
    Write copy = {operation, .removed = {0}};
    bool leaves_deletes = model_chance(model, 50);
    Files files = model_files(model);
    LIST_EACH (file, &files) {
        if ((*file)->content == FILE_OF_DATA || !leaves_deletes) {
            LIST_PUSH(model->arena, &copy.removed, *file);
        }
    }
    model_add_files(model, &copies, model_copy_style(model), &copy.added);
    model_write(model, copy, effect);
}

static void compact(Model *model, ModelCounts *counts)
{
    int64_t newest_ms = model_newest_in_files_ms(model);
    copy_all(model, "replace", BRINGS_NOTHING);
    if (model->future_ms != NO_TIME) {
        model->truths.items[lake_head(model->lake, "main")].hidden_newest_ms = newest_ms;
    }
    model_commit(model, "compact", counts);
}

static void merge_nothing(Model *model, ModelCounts *counts)
{
    copy_all(model, "overwrite",
             model->lake->options.format_version == 3 ? BRINGS_NOTHING : RESHAPES);
    model_commit(model, "merge that changes no row", counts);
}

/* The same files again. They differ only if rows had been deleted from them by position. */
static Effect copy_files(Model *model, const Files *files, Files *out)
{
    Effect effect = BRINGS_NOTHING;
    LIST_EACH (file, files) {
        File same = **file;
        same.rows = file_live_rows(model->arena, *file, files);
        effect = (*file)->content == FILE_OF_DATA && same.rows.count < (*file)->rows.count
                     ? RESHAPES
                     : effect;
        if (same.rows.count > 0) {
            LIST_PUSH(model->arena, out, model_write_again(model, &same));
        }
    }
    return effect;
}

static void rebuild(Model *model, ModelCounts *counts)
{
    Files files = model_files(model);
    Write again = {0};
    int64_t way = model_random(model, 4);
    if (way >= 2) {
        model_write(model, (Write){"delete", .removed = files}, BRINGS_NOTHING);
    } else {
        again = (Write){way == 0 || model_chance(model, 50) ? "overwrite" : "append",
                        .removed = way == 0 ? files : (Files){0}, .replaces = way == 1};
    }
    if (way == 3) {
        model_commit(model, "truncate", counts);
    }
    Effect effect = copy_files(model, &files, &again.added);
    model_write(model, again, effect);
    model_commit(model, arena_printf(model->arena, "rebuild %d", (int)way), counts);
}

static void empty_table(Model *model, ModelCounts *counts)
{
    int64_t way = model_random(model, 3);
    Write emptying = {way == 0 ? "append" : "delete", .replaces = way == 0};
    if (way > 0) {
        delete_range(model, 0, INT64_MAX, way == 1, &emptying);
    }
    model_write(model, emptying, BRINGS_NOTHING);
    model_commit(model, "empty the table", counts);
}

static void load_and_delete_bad_rows(Model *model, ModelCounts *counts)
{
    Truth before = model->truths.items[model_head(model, NULL)];
    int64_t time_ms = model->lake->now_ms - (model->lake->now_ms % MINUTE_MS == 0);
    RowList rows = {0};
    LIST_PUSH(model->arena, &rows,
              (Row){++model->next_id, time_ms, .written_ms = model->lake->now_ms});
    Write bad = {0};
    model_add_files(model, &rows, (File){0}, &bad.added);
    model_write(model, bad, BRINGS_ROWS);
    model_commit(model, "load a bad row", counts);
    Write deletion = {0};
    bool was_empty = model_rows(model, NULL).count == 1;
    delete_range(model, time_ms, time_ms, model_chance(model, 50), &deletion);
    int64_t id = model_write(model, deletion, BRINGS_NOTHING);
    model->truths.items[id].changed_ms =
        was_empty ? model->truths.items[id].changed_ms : before.changed_ms;
    model_commit(model, "delete it", counts);
}

static void load_future_row(Model *model, ModelCounts *counts)
{
    if (model->future_ms != NO_TIME ||
        (model->time_kind != TIME_COLUMN && model->time_kind != TIME_PARTITION)) {
        return;
    }
    int64_t through_ms;
    RowList rows = model_next_rows(model, NULL, &through_ms);
    model->future_ms = (model->lake->now_ms + 10 * MINUTE_MS + model_random(model, DAY_MS)) | 1;
    LIST_PUSH(model->arena, &rows,
              (Row){++model->next_id, model->future_ms, .written_ms = model->lake->now_ms});
    Write ahead = {0};
    model_add_files(model, &rows, (File){0}, &ahead.added);
    model_write(model, ahead, BRINGS_ROWS);
    model_commit(model, "load a row that is dated ahead", counts);
}

static const Snapshot *some_snapshot(Model *model)
{
    const Metadata *metadata = model->lake->metadata;
    return metadata->snapshot_count > 0
               ? &metadata->snapshots[model_random(model, (int64_t)metadata->snapshot_count)]
               : NULL;
}

static void roll_back(Model *model, ModelCounts *counts)
{
    const Snapshot *target = some_snapshot(model);
    if (target) {
        lake_set_branch(model->lake, "main", target->id);
        model->has_rolled_back = true;
        model_commit(model, "set the head", counts);
    }
}

static void write_branch(Model *model, ModelCounts *counts)
{
    if (lake_head(model->lake, "main") == 0) {
        return;
    }
    model_write_load(model, AUDIT_BRANCH, NULL);
    model_commit(model, "load a branch", counts);
    if (model_chance(model, 50)) {
        model->lake->now_ms += model_random(model, 3 * HOUR_MS);
        lake_set_branch(model->lake, "main", lake_head(model->lake, AUDIT_BRANCH));
        lake_drop_branch(model->lake, AUDIT_BRANCH);
        model_commit(model, "publish it", counts);
    }
}

static void cherry_pick(Model *model, ModelCounts *counts)
{
    if (lake_head(model->lake, "main") == 0) {
        return;
    }
    Files before = model_files(model);
    int64_t staged_id = model_write_load(model, "", NULL);
    model_commit(model, "stage a load", counts);
    model->lake->now_ms += model_random(model, 3 * HOUR_MS);
    Write pick = {.summary = arena_printf(model->arena, "source-snapshot-id=%" PRId64, staged_id)};
    Files staged = lake_files(model->lake, staged_id);
    LIST_EACH (file, &staged) {
        if (!files_contain(&before, *file)) {
            LIST_PUSH(model->arena, &pick.added, *file);
        }
    }
    int64_t id = model_write(model, pick, BRINGS_NOTHING);
    model->truths.items[id] = model->truths.items[staged_id];
    model_commit(model, "pick it", counts);
}

/* The reader takes a moment, and snapshots expire after days. */
static void expire(Model *model, ModelCounts *counts)
{
    const Snapshot *old = some_snapshot(model);
    if (old && old->id != lake_head(model->lake, "main") &&
        old->id != lake_head(model->lake, AUDIT_BRANCH)) {
        lake_read(model->lake);
        lake_expire(model->lake, old->id);
        model->has_lost_history = true;
        model_commit(model, "expire", counts);
    }
}

static void move_to_new_catalog(Model *model, ModelCounts *counts)
{
    if (!model->has_lost_history) {
        model->lake = lake_register(model->lake);
        model_commit(model, "register", counts);
    }
}

/* As dbt does: a new table with no settings of its own is built, and renamed into place. */
static void swap_table(Model *model, ModelCounts *counts)
{
    Lake *old = model->lake;
    lake_read(old);
    Files files = model_files(model);
    Truth truth = model->truths.items[model_head(model, NULL)];
    LakeOptions options = old->options;
    options.properties = model_chance(model, 50) ? options.properties : NULL;
    model->lake = lake_new(model->arena, options);
    model->lake->now_ms = old->now_ms;
    model->lake->serial = old->serial;
    model->truths.count = 0;
    LIST_PUSH(model->arena, &model->truths, truth);
    Write copy = {0};
    Effect effect = copy_files(model, &files, &copy.added);
    model_write(model, copy, effect);
    lake_commit(model->lake);
    if (model_chance(model, 50)) {
        lake_read(model->lake);
    }
    model->lake->now_ms += SECOND_MS;
    lake_succeed(model->lake, old);
    model->has_lost_history = true;
    model_commit(model, "swap", counts);
}

void model_act(Model *model, ModelCounts *counts)
{
    static void (*const actions[])(Model *, ModelCounts *) = {
        load,
        load,
        load,
        load,
        load,
        stream,
        sink,
        backfill,
        append_again,
        delete_some,
        delete_some,
        reload_window,
        reload_window,
        correct_row,
        compact,
        merge_nothing,
        rebuild,
        rebuild,
        empty_table,
        load_and_delete_bad_rows,
        load_future_row,
        roll_back,
        write_branch,
        cherry_pick,
        expire,
        move_to_new_catalog,
        swap_table,
    };
    actions[model_random(model, COUNT_OF(actions))](model, counts);
}
