/* Short ways to write to one lake and to check its contract, for tests of single rules. */
#pragma once

#include "lake.h"
#include "support.h"

#define BY_TIME "stale-after=1h,event-time-column=ts"
#define BY_FILES "stale-after=1h"

#define FILES(...)                            \
    files_from((const File *[]){__VA_ARGS__}, \
               sizeof((const File *[]){__VA_ARGS__}) / sizeof(void *))

extern Lake *lake;

/* Creates the table, and makes it `lake`. */
void create_table(LakeOptions options);
void pass_time(int64_t duration_ms);

Files files_from(const File *const *files, size_t count);
/* Rows with new ids, a millisecond apart, the last at that time. */
const File *new_file(int64_t row_count, int64_t newest_ms);
/* The same rows in a file of the same size, as a job that runs again writes them. */
const File *same_file(const File *file);
/* Rows `from` to `to`, less one, of the file. */
const File *part_of(const File *file, size_t from, size_t to);
/* The same rows but for the first one's value. */
const File *corrected(const File *file);
const File *position_deletes(const File *file, size_t from, size_t to);

/* Each of these gives the commit's time, and lets the manifest reader run. */
int64_t commit(Write write);
int64_t commit_request(void);
int64_t append(const File *file);
int64_t overwrite(const File *old, const File *replacement);
int64_t set_properties(const char *properties);
/* This one does not let it run. */
int64_t commit_unread(Write write);

/* Appends two rows whose events are of this instant. */
int64_t load(void);

/* A new table `sales.<name>`, which at NOW_MS last got data `age_ms` ago, or never for NO_TIME. */
#define NOW_MS (START_MS + 10 * DAY_MS)
Evidence *table_named(const char *name, const char *properties, int64_t age_ms);
/* The present evidence of `lake`, under that name. */
Evidence *evidence_named(const char *name);

/* What the history calls the last snapshot. */
const char *last_kind(void);
/* The status and the reasons, as in `stale data-too-old`. */
const char *status_text(const Contract *contract);
/* The same of `lake`. */
const char *verdict(void);

/* That of `lake`'s finding with this code, or NULL. */
const char *finding_message(const char *code);

#define assert_no_finding(code) ck_assert_pstr_eq(finding_message(code), NULL)
#define assert_verdict(expected) ck_assert_str_eq(verdict(), expected)
#define assert_warning(part) assert_contains(lake_contract(lake).warning, part)
#define assert_watermark(expected_ms) \
    ck_assert_int_eq(lake_contract(lake).watermark.time_ms, expected_ms)
#define assert_as_of(expected_ms, expected_evidence)                              \
    do {                                                                          \
        ck_assert_int_eq(lake_contract(lake).as_of.at_ms, expected_ms);           \
        ck_assert_pstr_eq(lake_contract(lake).as_of.evidence, expected_evidence); \
    } while (0)
