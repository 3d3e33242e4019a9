#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>

#include "base/files.h"
#include "base/text.h"
#include "iceberg/bounds.h"
#include "iceberg/manifest.h"
#include "support.h"

enum {
    TS_COLUMN = 2,
    MARKER_BYTES = 16,
};

typedef LIST_OF(ManifestEntry) Entries;

/* `pattern` must match one file. */
static Bytes sample(const char *folder, const char *pattern)
{
    glob_t found;
    const char *path = arena_printf(arena, TEST_DATA "/manifests/%s/%s", folder, pattern);
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): one thread. */
    ck_assert_msg(glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1, "no file %s", path);
    AUTO(close_at) int descriptor = open(found.gl_pathv[0], O_RDONLY);
    globfree(&found);
    Bytes file;
    ck_assert(files_read_all(arena, descriptor, MIB, &file));
    return file;
}

/* A copy of its own, so that the sanitizer sees a read past the end. */
static Bytes copied(Bytes bytes)
{
    return (Bytes){bytes.data ? arena_text(arena, bytes) : NULL, bytes.size};
}

static Error *keep_entry(Arena *memory, void *context, const ManifestEntry *entry)
{
    ManifestEntry kept = *entry;
    kept.path = arena_strdup(memory, entry->path);
    kept.format = arena_strdup(memory, entry->format);
    kept.upper_bound = copied(entry->upper_bound);
    PartitionValue *partition = ARENA_ARRAY(memory, PartitionValue, entry->partition_count);
    for (size_t i = 0; i < entry->partition_count; i++) {
        partition[i] = entry->partition[i];
        partition[i].value.bytes = copied(partition[i].value.bytes);
    }
    kept.partition = partition;
    LIST_PUSH(memory, (Entries *)context, kept);
    return NULL;
}

static Error *read_entries(Bytes file, ManifestFile listed, Entries *out)
{
    *out = (Entries){0};
    return manifest_read(arena, file, &listed, TS_COLUMN, keep_entry, out);
}

static const struct {
    const char *folder;
    int32_t column_id;
} sample_sets[] = {{"py_v1", 2},    {"py_v2", 2}, {"trino_v1", 2},
                   {"trino_v2", 2}, {"orc", 1},   {"avro", 1}};

static json_t *added_bounds(const char *folder, int32_t column_id, int64_t snapshot_id)
{
    const char *list_name = arena_printf(arena, "snap-%" PRId64 "-*", snapshot_id);
    ManifestList list;
    assert_ok(manifest_list_read(arena, sample(folder, list_name), &list));
    Entries entries = {0};
    LIST_EACH (manifest, &list) {
        if (manifest->added_snapshot_id == snapshot_id) {
            Bytes file = sample(folder, strrchr(manifest->path, '/') + 1);
            assert_ok(manifest_read(arena, file, manifest, column_id, keep_entry, &entries));
        }
    }
    json_t *bounds = JSON_ARRAY_IN(arena);
    LIST_EACH (entry, &entries) {
        int64_t micros;
        if (entry->status == ENTRY_ADDED && entry->content == FILE_OF_DATA) {
            bool is_known = bound_decode(entry->upper_bound, &micros);
            json_push(bounds, json_own(arena, is_known ? json_integer(micros) : json_null()));
        }
    }
    return bounds;
}

START_TEST(bounds_equal_those_that_the_writer_recorded)
{
    const char *folder = sample_sets[_i].folder;
    json_t *snapshots;
    assert_ok(json_parse(arena, sample(folder, "decoded-bounds.json"), &snapshots));
    ck_assert_uint_gt(json_array_size(snapshots), 0);
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        json_t *snapshot = json_array_get(snapshots, i);
        int64_t id = field_int64_or(snapshot, "snapshot-id", 0);
        ck_assert_msg(json_equal(added_bounds(folder, sample_sets[_i].column_id, id),
                                 field_get(snapshot, "added-data-file-ts-upper-bounds-micros")),
                      "snapshot %" PRId64 " of %s", id, folder);
    }
}
END_TEST

START_TEST(a_list_tells_data_from_deletes)
{
    ManifestList list;
    assert_ok(manifest_list_read(arena, sample("trino_v2", "snap-8888926050300726541-*"), &list));
    ck_assert_int_eq(manifest_list_live_files(&list, MANIFEST_OF_DATA), 5);
    ck_assert_int_eq(manifest_list_live_files(&list, MANIFEST_OF_DELETES), 2);
    LIST_PUSH(arena, &list, manifest_file_unlisted("m"));
    ck_assert_int_eq(manifest_list_live_files(&list, MANIFEST_OF_DATA), MANIFEST_UNKNOWN);
}
END_TEST

/* The expected counts were read with fastavro. */
static const struct {
    const char *folder;
    int64_t data_files;
    int64_t delete_files;
    int64_t deletion_vectors;
    int64_t records;
} engines[] = {{"spark_v3", 2, 2, 2, 6}, {"flink", 2, 0, 0, 3}, {"duckdb", 2, 1, 0, 4}};

START_TEST(a_whole_snapshot_of_each_engine_is_read)
{
    ManifestList list;
    assert_ok(manifest_list_read(arena, sample(engines[_i].folder, "snap-*"), &list));
    Entries entries = {0};
    LIST_EACH (manifest, &list) {
        Bytes file = sample(engines[_i].folder, strrchr(manifest->path, '/') + 1);
        assert_ok(manifest_read(arena, file, manifest, -1, keep_entry, &entries));
    }
    int64_t files[FILE_OF_EQUALITY_DELETES + 1] = {0};
    int64_t vectors = 0;
    int64_t records = 0;
    LIST_EACH (entry, &entries) {
        files[entry->content]++;
        vectors += entry->vector_size_bytes > 0;
        records += entry->record_count;
    }
    ck_assert_int_eq(files[FILE_OF_DATA], engines[_i].data_files);
    ck_assert_int_eq(files[FILE_OF_POSITION_DELETES], engines[_i].delete_files);
    ck_assert_int_eq(vectors, engines[_i].deletion_vectors);
    ck_assert_int_eq(records, engines[_i].records);
}
END_TEST

static const char *const codecs[] = {"null.avro", "deflate.avro", "snappy.avro", "zstandard.avro"};

START_TEST(each_codec_gives_the_same_entries)
{
    Entries entries;
    assert_ok(read_entries(sample("rewritten", codecs[_i]), manifest_file_unlisted("m"), &entries));
    ck_assert_uint_eq(entries.count, 3);
    const ManifestEntry *first = &entries.items[0];
    ck_assert(first->status == ENTRY_ADDED && first->content == FILE_OF_DATA);
    ck_assert_int_eq(first->snapshot_id, 5821306460727089386);
    ck_assert_str_eq(first->format, "PARQUET");
    ck_assert(text_ends_with(first->path, ".parquet"));
    ck_assert(first->record_count == 2 && first->value_count == 2 && first->null_count == 0);
    ck_assert_int_eq(first->partition[0].field_id, 1000);
    ck_assert_int_eq(first->partition[0].value.integer, 1798177200000 / DAY_MS);
    ck_assert_int_eq(bound_time_ms(BOUND_TIMESTAMP, first->upper_bound, 0), 1798177200000);
    const ManifestEntry *all_null = &entries.items[2];
    ck_assert(!all_null->upper_bound.data && all_null->null_count == 1);
    ck_assert_int_eq(all_null->partition[0].value.kind, AVRO_NULL);
}
END_TEST

START_TEST(a_deletion_vector_and_its_partition_are_read)
{
    ManifestFile listed = manifest_file_unlisted("m");
    listed.has_added_snapshot_id = true;
    listed.added_snapshot_id = -42;
    Entries entries;
    assert_ok(read_entries(sample("rewritten", "deletion-vector.avro"), listed, &entries));
    ck_assert_uint_eq(entries.count, 1);
    const ManifestEntry *vector = &entries.items[0];
    ck_assert(vector->content == FILE_OF_POSITION_DELETES && vector->snapshot_id == -42);
    ck_assert(vector->size_bytes == 900 && vector->vector_size_bytes == 52);
    ck_assert_int_eq(vector->value_count, MANIFEST_UNKNOWN);
    const PartitionValue *values = vector->partition;
    ck_assert_uint_eq(vector->partition_count, 7);
    ck_assert(values[0].field_id == 1001 && values[0].value.integer == 1);
    ck_assert(values[1].value.real == 1.5 && values[2].value.real == -2.25);
    ck_assert_str_eq(values[3].value.bytes.data, "é");
    ck_assert_str_eq(values[5].value.bytes.data, "\x03\x04");
    ck_assert_int_eq(values[6].value.kind, AVRO_NULL);
}
END_TEST

START_TEST(every_cut_is_noticed_by_the_counts_or_the_length)
{
    Bytes file = sample("rewritten", codecs[_i]);
    ManifestFile counted = {.length_bytes = MANIFEST_UNKNOWN, .added_files = 3};
    Entries entries;
    assert_ok(read_entries(file, counted, &entries));
    for (size_t size = 0; size < file.size; size++) {
        Error *error = read_entries(copied((Bytes){file.data, size}), counted, &entries);
        assert_error(error, ERROR_CORRUPT_FILE, "it ");
    }
    ManifestFile measured = manifest_file_unlisted("m");
    measured.length_bytes = (int64_t)file.size + 1;
    assert_error(read_entries(file, measured, &entries), ERROR_CORRUPT_FILE, "manifest list says");
}
END_TEST

START_TEST(a_wrong_snappy_checksum_is_noticed)
{
    Bytes file = sample("rewritten", "snappy.avro");
    char *damaged = arena_text(arena, file);
    damaged[file.size - MARKER_BYTES - 1] ^= 1;
    Entries entries;
    assert_error(read_entries((Bytes){damaged, file.size}, manifest_file_unlisted("m"), &entries),
                 ERROR_CORRUPT_FILE, "snappy data is damaged");
}
END_TEST

START_TEST(one_kind_of_file_is_not_taken_for_the_other)
{
    ManifestList list;
    Entries entries;
    assert_error(manifest_list_read(arena, sample("rewritten", "null.avro"), &list),
                 ERROR_CORRUPT_FILE, "(manifest_path) is missing");
    assert_error(read_entries(sample("orc", "snap-*"), manifest_file_unlisted("m"), &entries),
                 ERROR_CORRUPT_FILE, "(status) is missing");
}
END_TEST

START_TEST(mutations_give_an_error_or_sound_entries)
{
    Bytes file = sample("rewritten", codecs[_i]);
    uint64_t random = (uint64_t)_i + 1;
    int refused = 0;
    for (int round = 0; round < 500; round++) {
        char *damaged = arena_text(arena, file);
        for (int change = 0; change <= round % 3; change++) {
            random = random * UINT64_C(6364136223846793005) + 1;
            /* Most rounds spare the schema, or few would get as far as the entries. */
            size_t span = round % 5 == 0 ? file.size : 700;
            damaged[file.size - 1 - (random >> 33) % span] = (char)(random >> 24);
        }
        Entries entries;
        Error *error =
            read_entries((Bytes){damaged, file.size}, manifest_file_unlisted("m"), &entries);
        refused += error != NULL;
        ck_assert(!error || error->kind == ERROR_CORRUPT_FILE || error->kind == ERROR_TOO_LARGE);
        LIST_EACH (entry, &entries) {
            ck_assert(*entry->path && utf8_is_valid(bytes_of(entry->path)) &&
                      entry->size_bytes >= 0);
        }
    }
    ck_assert_int_gt(refused, 100);
}
END_TEST

static const struct {
    const char *type;
    size_t size;
    int64_t stored;
    int64_t units_per_second;
    int64_t time_ms;
} bounds[] = {
    {"date", 4, -1, 0, -DAY_MS},
    {"date", 8, 1, 0, NO_TIME},
    {"date", 4, INT32_MAX, 0, LATEST_TIME_MS},
    {"timestamptz", 8, 1999, 0, 1},
    {"timestamp", 8, -1, 0, -1},
    {"timestamp", 4, 2, 0, 2 * DAY_MS},
    {"timestamp", 3, 2, 0, NO_TIME},
    {"timestamp", 0, 0, 0, NO_TIME},
    {"timestamptz_ns", 8, 5000000, 0, 5},
    {"int", 4, 7, 1, 7000},
    {"long", 4, -7, 1000, -7},
    {"long", 8, 7000, 1000000, 7},
    {"long", 8, INT64_MAX, 1, LATEST_TIME_MS},
    {"long", 8, INT64_MIN, 1000, EARLIEST_TIME_MS},
};

START_TEST(bounds_become_times)
{
    char bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)((uint64_t)bounds[_i].stored >> (8 * i));
    }
    BoundType type;
    ck_assert(!bound_type_of("string", &type) && bound_type_of(bounds[_i].type, &type));
    ck_assert_int_eq(
        bound_time_ms(type, (Bytes){bytes, bounds[_i].size}, bounds[_i].units_per_second),
        bounds[_i].time_ms);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, bounds_equal_those_that_the_writer_recorded, sample_sets);
    tcase_add_test(tests, a_list_tells_data_from_deletes);
    ADD_ROWS(tests, a_whole_snapshot_of_each_engine_is_read, engines);
    ADD_ROWS(tests, each_codec_gives_the_same_entries, codecs);
    tcase_add_test(tests, a_deletion_vector_and_its_partition_are_read);
    ADD_ROWS(tests, every_cut_is_noticed_by_the_counts_or_the_length, codecs);
    tcase_add_test(tests, a_wrong_snappy_checksum_is_noticed);
    tcase_add_test(tests, one_kind_of_file_is_not_taken_for_the_other);
    ADD_ROWS(tests, mutations_give_an_error_or_sound_entries, codecs);
    ADD_ROWS(tests, bounds_become_times, bounds);
}
