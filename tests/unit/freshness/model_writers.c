/* The part of model.h that writes: ordinary work, on a source that may be dead. */
#include <inttypes.h>

#include "base/text.h"
#include "model.h"

#define AUDIT_BRANCH "audit"

typedef enum {
    BRINGS_NOTHING,
    BRINGS_ROWS,
    /* The rows are old and their files are new, which without row lineage looks like an update. */
    RESHAPES,
} Effect;

static int64_t head_of(const Model *model, const char *branch)
{
    int64_t head = branch && *branch ? lake_head(model->lake, branch) : 0;
    return head != 0 ? head : lake_head(model->lake, "main");
}

static Files live_files(const Model *model)
{
    return lake_files(model->lake, head_of(model, NULL));
}

static RowList live_rows(const Model *model, const char *branch)
{
    Files files = lake_files(model->lake, head_of(model, branch));
    RowList all = {0};
    LIST_EACH (file, &files) {
        RowList rows = file_live_rows(model->arena, *file, &files);
        LIST_EACH (row, &rows) {
            LIST_PUSH(model->arena, &all, *row);
        }
    }
    return all;
}

/* One for each day, if the table is partitioned. */
static void add_files(Model *model, const RowList *rows, File like, Files *out)
{
    RowList rest = *rows;
    while (rest.count > 0) {
        RowList others = {0};
        like.rows = (RowList){0};
        LIST_EACH (row, &rest) {
            bool fits = !model->lake->options.layout.is_partitioned ||
                        row->time_ms / DAY_MS == rest.items[0].time_ms / DAY_MS;
            LIST_PUSH(model->arena, fits ? &like.rows : &others, *row);
        }
        LIST_PUSH(model->arena, out, lake_file(model->lake, like));
        rest = others;
    }
}

static RowList rewritten(const Model *model, const RowList *rows, bool is_copy)
{
    RowList copies = {0};
    LIST_EACH (row, rows) {
        LIST_PUSH(model->arena, &copies,
                  (Row){row->id, row->time_ms, row->value,
                        is_copy ? row->written_ms : model->lake->now_ms, is_copy});
    }
    return copies;
}

/* What a job that reads the same rows from the source again would write. */
static const File *written_again(Model *model, const File *file)
{
    return lake_file(model->lake, (File){.rows = rewritten(model, &file->rows, false),
                                         .padding_bytes = file->padding_bytes});
}

/* What copy-on-write makes: in format 3 it says which rows it merely copied. */
static File copy_style(Model *model)
{
    return (File){.padding_bytes = 1 + model_random(model, 1000),
                  .has_row_lineage = model->lake->options.format_version == 3};
}

static int64_t write(Model *model, Write write, Effect effect)
{
    Lake *lake = model->lake;
    Truth truth = model->truths.items[head_of(model, write.branch)];
    write.style = model_chance(model, 30) ? (SummaryStyle)model_random(model, SUMMARY_STYLE_COUNT)
                                          : SUMMARY_TRUE;
    write.merges_manifests = model_chance(model, 20);
    bool is_stream =
        write.summary && (text_after(write.summary, "flink") || text_after(write.summary, "kafka"));
    size_t batches = 0;
    LIST_EACH (file, &write.added) {
        bool has_rows = (*file)->content == FILE_OF_DATA && (*file)->rows.count > 0;
        batches += has_rows;
        truth.last_batch = has_rows && !text_equal(write.operation, "replace")
                               ? (batches == 1 ? *file : NULL)
                               : truth.last_batch;
        LIST_EACH (row, has_rows && effect != BRINGS_NOTHING ? &(*file)->rows : &(RowList){0}) {
            if ((is_stream || row->time_ms / DAY_MS == lake->now_ms / DAY_MS) &&
                (lake->options.layout.is_date || lake->options.layout.lacks_bounds)) {
                LIST_PUSH(model->arena, &model->bucket_writes,
                          (Arrival){row->time_ms, lake->now_ms});
            }
        }
    }
    truth.changed_ms = effect == BRINGS_NOTHING ? truth.changed_ms : lake->now_ms;
    truth.untimed_ms = is_stream && effect == BRINGS_ROWS ? lake->now_ms : truth.untimed_ms;
    LIST_PUSH(model->arena, &model->truths, truth);
    return lake_write(lake, write);
}

/* The next rows of the source after those that the branch has: all of them, or a backlog's first.
 */
static RowList next_rows(Model *model, const char *branch, int64_t *out_through_ms)
{
    int64_t newest_ms = NO_TIME;
    RowList live = live_rows(model, branch);
    LIST_EACH (row, &live) {
        newest_ms = row->time_ms == model->future_ms ? newest_ms : MAX(newest_ms, row->time_ms);
    }
    size_t limit = model_chance(model, 30) ? 1 : SIZE_MAX;
    RowList rows = {0};
    *out_through_ms = model->lake->now_ms;
    LIST_EACH (row, &model->source) {
        if (row->time_ms > newest_ms && rows.count == limit) {
            *out_through_ms = row->time_ms - 1;
            break;
        }
        if (row->time_ms > newest_ms) {
            LIST_PUSH(model->arena, &rows, *row);
        }
    }
    return rewritten(model, &rows, false);
}

static bool is_plainly_new(const Model *model, const RowList *rows)
{
    if (rows->count == 0 || model->future_ms != NO_TIME) {
        return false;
    }
    const Row *last = &rows->items[rows->count - 1];
    bool keeps_days =
        model->lake->options.layout.is_date || model->lake->options.layout.lacks_bounds;
    LIST_EACH (snapshot, &model->lake->snapshots) {
        Files files = lake_files(model->lake, snapshot->id);
        LIST_EACH (file, &files) {
            LIST_EACH (row, &(*file)->rows) {
                if (keeps_days
                        ? row->time_ms / DAY_MS > last->time_ms / DAY_MS || row->id == last->id
                        : row->time_ms >= last->time_ms) {
                    return false;
                }
            }
        }
    }
    LIST_EACH (arrival, &model->arrivals) {
        if (arrival->time_ms >= last->time_ms) {
            return false;
        }
    }
    return !keeps_days || last->time_ms / DAY_MS == model->lake->now_ms / DAY_MS;
}

/* With no new rows, some writers commit nothing, and some a file of none. */
static int64_t write_load(Model *model, const char *branch, const char *summary)
{
    int64_t through_ms;
    RowList rows = next_rows(model, branch, &through_ms);
    Write load = {.branch = branch, .summary = summary};
    add_files(model, &rows, (File){0}, &load.added);
    if (rows.count == 0 && model_chance(model, 50)) {
        LIST_PUSH(model->arena, &load.added, lake_file(model->lake, (File){0}));
    }
    if (!summary && rows.count > 0 && model_chance(model, 30)) {
        load.summary = arena_printf(model->arena, "freshness.watermark=%" PRId64, through_ms);
    }
    model->has_just_loaded = !branch && is_plainly_new(model, &rows);
    return write(model, load, rows.count > 0 ? BRINGS_ROWS : BRINGS_NOTHING);
}

static void load(Model *model, ModelCounts *counts)
{
    write_load(model, NULL, NULL);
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
        int64_t id = write_load(model, NULL, FLINK);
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
    write_load(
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
    add_files(model, &rows, (File){0}, &old.added);
    write(model, old, BRINGS_ROWS);
    model_commit(model, "backfill", counts);
}

static void append_again(Model *model, ModelCounts *counts)
{
    const File *last = model->truths.items[head_of(model, NULL)].last_batch;
    if (last) {
        Write again = {0};
        LIST_PUSH(model->arena, &again.added, written_again(model, last));
        int64_t id = write(model, again, BRINGS_NOTHING);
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
    Files files = live_files(model);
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
            RowList copies = rewritten(model, &kept, true);
            LIST_PUSH(model->arena, &out->removed, *file);
            add_files(model, &copies, copy_style(model), &out->added);
        }
    }
    out->operation = by_position || out->added.count == 0 ? "delete" : "overwrite";
    return deleted;
}

static int64_t some_time_ms(Model *model)
{
    RowList rows = live_rows(model, NULL);
    return rows.count > 0 ? rows.items[model_random(model, (int64_t)rows.count)].time_ms : 0;
}

static void delete_some(Model *model, ModelCounts *counts)
{
    int64_t time_ms = some_time_ms(model);
    Write deletion = {0};
    delete_range(model, model_chance(model, 70) ? time_ms : 0,
                 model_chance(model, 50) ? time_ms : INT64_MAX, model_chance(model, 50), &deletion);
    write(model, deletion, BRINGS_NOTHING);
    model_commit(model, "delete", counts);
}

/* A lookback window is loaded again: by MERGE, or by DELETE and INSERT in one request or two. */
static void reload_window(Model *model, ModelCounts *counts)
{
    Write deletion = {0};
    RowList deleted =
        delete_range(model, some_time_ms(model), INT64_MAX, model_chance(model, 50), &deletion);
    RowList rows = rewritten(model, &deleted, false);
    Write insertion = {0};
    int64_t way = model_random(model, 3);
    if (way == 0) {
        insertion = deletion;
        insertion.operation = "overwrite";
    } else {
        write(model, deletion, way == 1 && rows.count > 0 ? RESHAPES : BRINGS_NOTHING);
    }
    if (way == 2) {
        model_commit(model, "delete a window", counts);
        rows = rewritten(model, &deleted, false);
    }
    add_files(model, &rows, (File){0}, &insertion.added);
    int64_t id = write(model, insertion, rows.count > 0 ? RESHAPES : BRINGS_NOTHING);
    if (way == 1 && text_equal(deletion.operation, "overwrite")) {
        model->truths.items[id].last_batch = NULL;
    }
    model_commit(model, "reload a window", counts);
}

static void correct_row(Model *model, ModelCounts *counts)
{
    int64_t time_ms = some_time_ms(model);
    Write update = {0};
    RowList old = delete_range(model, time_ms, time_ms, model_chance(model, 50), &update);
    RowList rows = rewritten(model, &old, false);
    LIST_EACH (row, &rows) {
        row->value = ++model->next_id;
    }
    update.operation = "overwrite";
    add_files(model, &rows, copy_style(model), &update.added);
    write(model, update, rows.count > 0 ? BRINGS_ROWS : BRINGS_NOTHING);
    model_commit(model, "correct a row", counts);
}

static void copy_all(Model *model, const char *operation, Effect effect)
{
    RowList live = live_rows(model, NULL);
    RowList copies = rewritten(model, &live, true);
    Write copy = {operation, .removed = {0}};
    bool leaves_deletes = model_chance(model, 50);
    Files files = live_files(model);
    LIST_EACH (file, &files) {
        if ((*file)->content == FILE_OF_DATA || !leaves_deletes) {
            LIST_PUSH(model->arena, &copy.removed, *file);
        }
    }
    add_files(model, &copies, copy_style(model), &copy.added);
    write(model, copy, effect);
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
            LIST_PUSH(model->arena, out, written_again(model, &same));
        }
    }
    return effect;
}

static void rebuild(Model *model, ModelCounts *counts)
{
    Files files = live_files(model);
    Write again = {0};
    int64_t way = model_random(model, 4);
    if (way >= 2) {
        write(model, (Write){"delete", .removed = files}, BRINGS_NOTHING);
    } else {
        again = (Write){way == 0 || model_chance(model, 50) ? "overwrite" : "append",
                        .removed = way == 0 ? files : (Files){0}, .replaces = way == 1};
    }
    if (way == 3) {
        model_commit(model, "truncate", counts);
    }
    Effect effect = copy_files(model, &files, &again.added);
    write(model, again, effect);
    model_commit(model, arena_printf(model->arena, "rebuild %d", (int)way), counts);
}

static void empty_table(Model *model, ModelCounts *counts)
{
    int64_t way = model_random(model, 3);
    Write emptying = {way == 0 ? "append" : "delete", .replaces = way == 0};
    if (way > 0) {
        delete_range(model, 0, INT64_MAX, way == 1, &emptying);
    }
    write(model, emptying, BRINGS_NOTHING);
    model_commit(model, "empty the table", counts);
}

static void load_and_delete_bad_rows(Model *model, ModelCounts *counts)
{
    Truth before = model->truths.items[head_of(model, NULL)];
    int64_t time_ms = model->lake->now_ms - (model->lake->now_ms % MINUTE_MS == 0);
    RowList rows = {0};
    LIST_PUSH(model->arena, &rows,
              (Row){++model->next_id, time_ms, .written_ms = model->lake->now_ms});
    Write bad = {0};
    add_files(model, &rows, (File){0}, &bad.added);
    write(model, bad, BRINGS_ROWS);
    model_commit(model, "load a bad row", counts);
    Write deletion = {0};
    bool was_empty = live_rows(model, NULL).count == 1;
    delete_range(model, time_ms, time_ms, model_chance(model, 50), &deletion);
    int64_t id = write(model, deletion, BRINGS_NOTHING);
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
    RowList rows = next_rows(model, NULL, &through_ms);
    model->future_ms = (model->lake->now_ms + 10 * MINUTE_MS + model_random(model, DAY_MS)) | 1;
    LIST_PUSH(model->arena, &rows,
              (Row){++model->next_id, model->future_ms, .written_ms = model->lake->now_ms});
    Write ahead = {0};
    add_files(model, &rows, (File){0}, &ahead.added);
    write(model, ahead, BRINGS_ROWS);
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
        model_commit(model, "set the head", counts);
    }
}

static void write_branch(Model *model, ModelCounts *counts)
{
    if (lake_head(model->lake, "main") == 0) {
        return;
    }
    write_load(model, AUDIT_BRANCH, NULL);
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
    Files before = live_files(model);
    int64_t staged_id = write_load(model, "", NULL);
    model_commit(model, "stage a load", counts);
    model->lake->now_ms += model_random(model, 3 * HOUR_MS);
    Write pick = {.summary = arena_printf(model->arena, "source-snapshot-id=%" PRId64, staged_id)};
    Files staged = lake_files(model->lake, staged_id);
    LIST_EACH (file, &staged) {
        if (!files_contain(&before, *file)) {
            LIST_PUSH(model->arena, &pick.added, *file);
        }
    }
    int64_t id = write(model, pick, BRINGS_NOTHING);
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
    Files files = live_files(model);
    Truth truth = model->truths.items[head_of(model, NULL)];
    LakeOptions options = old->options;
    options.properties = model_chance(model, 50) ? options.properties : NULL;
    model->lake = lake_new(model->arena, options);
    model->lake->now_ms = old->now_ms;
    model->lake->serial = old->serial;
    model->truths.count = 0;
    LIST_PUSH(model->arena, &model->truths, truth);
    Write copy = {0};
    Effect effect = copy_files(model, &files, &copy.added);
    write(model, copy, effect);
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
