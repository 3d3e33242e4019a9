/* A policy file: the settings of named policies, namespaces and tables, in one document. */
#pragma once

#include "freshness/policy/policy.h"

typedef enum {
    SECTION_POLICIES,
    SECTION_NAMESPACES,
    SECTION_TABLES,
    SECTION_COUNT,
} Section;

extern const char *const section_names[SECTION_COUNT];

typedef struct {
    Section section;
    const char *key;   /* A policy's name, or the parts of another joined by 0x1F. */
    const char *typed; /* As the file writes it. */
    json_t *properties;
    json_t *document; /* Of a named policy, in its stored form. Else NULL. */
} FileEntry;

typedef LIST_OF(FileEntry) FileEntries;

typedef struct {
    TextList path; /* The keys that lead to it in the file. */
    const Error *error;
} FileProblem;

enum {
    MAX_FILE_PROBLEMS = 20
};

typedef struct {
    LIST_OF(FileProblem) first;
    int64_t count;
} FileProblems;

/* Does nothing if `error` is NULL. `property`, with its prefix, may be NULL. */
void file_problems_add(Arena *arena, FileProblems *problems, const FileEntry *entry,
                       const char *property, const Error *error);

/* The entries, sorted. All that can be checked without the catalog is. */
FileEntries policy_file_read(Arena *arena, const ZoneSource *zones, json_t *file,
                             FileProblems *problems);
/* The reverse. It sorts the entries, and the keys of each. */
json_t *policy_file_write(Arena *arena, FileEntries *entries);

void file_entries_sort(FileEntries *entries);
/* Among sorted entries. NULL if there is none. */
const FileEntry *file_entries_find(const FileEntries *entries, Section section, const char *key);
/* As a file would write it. */
const char *file_entry_name(Arena *arena, const FileEntry *entry);

typedef struct {
    const FileEntry *entry;  /* The file's. For a removal, one with no settings. */
    const FileEntry *before; /* NULL if it is new. */
    bool is_removal;
} EntryChange;

typedef LIST_OF(EntryChange) EntryChanges;

/* What it takes to make the present entries as the wanted ones. Both lists are sorted. The present
 * ones that the file does not name go to `out_unlisted`, as removals. */
EntryChanges policy_file_compare(Arena *arena, const FileEntries *present,
                                 const FileEntries *wanted, EntryChanges *out_unlisted);

/* Whether it gives the property a value that it did not have. */
bool entry_change_sets(const EntryChange *change, const char *property);
/* Each key that differs, as `{"stale-after": {"from": "1h", "to": null}}`. */
json_t *entry_change_keys(Arena *arena, const EntryChange *change);
