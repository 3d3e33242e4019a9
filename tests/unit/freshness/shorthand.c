#include "shorthand.h"

#include "base/text.h"

Lake *lake;

void create_table(LakeOptions options)
{
    options.is_stored_as_text = true;
    lake = lake_new(arena, options);
    commit_request();
}

void pass_time(int64_t duration_ms)
{
    lake->now_ms += duration_ms;
}

Files files_from(const File *const *files, size_t count)
{
    Files list = {0};
    for (size_t i = 0; i < count; i++) {
        LIST_PUSH(arena, &list, files[i]);
    }
    return list;
}

const File *new_file(int64_t row_count, int64_t newest_ms)
{
    File file = {0};
    for (int64_t left = row_count; left > 0; left--) {
        LIST_PUSH(arena, &file.rows, (Row){.id = ++lake->serial, .time_ms = newest_ms - left + 1});
    }
    return lake_file(lake, file);
}

const File *same_file(const File *file)
{
    return lake_file(lake, *file);
}

static RowList rows_of(const File *file, size_t from, size_t to)
{
    RowList rows = {0};
    for (size_t i = from; i < to; i++) {
        LIST_PUSH(arena, &rows, file->rows.items[i]);
    }
    return rows;
}

const File *part_of(const File *file, size_t from, size_t to)
{
    return lake_file(lake, (File){.rows = rows_of(file, from, to)});
}

const File *corrected(const File *file)
{
    RowList rows = rows_of(file, 0, file->rows.count);
    LIST_EACH (row, &rows) {
        row->value += row == rows.items;
    }
    return lake_file(lake, (File){.rows = rows});
}

const File *position_deletes(const File *file, size_t from, size_t to)
{
    return lake_file(lake, (File){.rows = rows_of(file, from, to),
                                  .content = FILE_OF_POSITION_DELETES,
                                  .target = file});
}

int64_t commit_request(void)
{
    pass_time(SECOND_MS);
    lake_commit(lake);
    lake_read(lake);
    return lake->now_ms;
}

int64_t commit_unread(Write write)
{
    pass_time(SECOND_MS);
    lake_write(lake, write);
    lake_commit(lake);
    return lake->now_ms;
}

int64_t commit(Write write)
{
    commit_unread(write);
    lake_read(lake);
    return lake->now_ms;
}

int64_t append(const File *file)
{
    return commit((Write){.added = FILES(file)});
}

int64_t overwrite(const File *old, const File *replacement)
{
    return commit((Write){"overwrite", .added = FILES(replacement), .removed = FILES(old)});
}

int64_t set_properties(const char *properties)
{
    lake_set_properties(lake, properties);
    return commit_request();
}

const char *last_kind(void)
{
    return lake->ledger.items[lake->ledger.count - 1].kind;
}

int64_t load(void)
{
    return append(new_file(2, lake->now_ms));
}

Evidence *evidence_named(const char *name)
{
    Evidence *evidence = ARENA_NEW(arena, Evidence);
    *evidence = lake_evidence(lake);
    evidence->identifier.name = name;
    evidence_complete(arena, evidence);
    return evidence;
}

Evidence *table_named(const char *name, const char *properties, int64_t age_ms)
{
    create_table((LakeOptions){.properties = properties});
    if (age_ms != NO_TIME) {
        lake->now_ms = NOW_MS - age_ms - SECOND_MS;
        load();
    }
    return evidence_named(name);
}

const char *status_text(const Contract *contract)
{
    const char *status = status_name(contract->status);
    return contract->reasons.count == 0
               ? status
               : arena_printf(arena, "%s %s", status, text_join(arena, &contract->reasons, " "));
}

const char *verdict(void)
{
    Contract contract = lake_contract(lake);
    return status_text(&contract);
}

const char *finding_message(const char *code)
{
    Health health = lake_contract(lake).health;
    LIST_EACH (found, &health.findings) {
        if (text_equal(found->code, code)) {
            return found->message;
        }
    }
    return NULL;
}
