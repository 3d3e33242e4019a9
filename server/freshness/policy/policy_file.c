#include "freshness/policy/policy_file.h"

#include <stdlib.h>

#include "base/text.h"
#include "freshness/policy/named_policy.h"
#include "freshness/policy/policy_keys.h"

const char *const section_names[] = {"policies", "namespaces", "tables"};

static const char *const selection_keys[] = {"scope", "pattern", "exclude", "exclude-pattern",
                                             "priority"};

static const char *bare_key(const char *property)
{
    return text_after(property, POLICY_PREFIX) ? text_after(property, POLICY_PREFIX) : property;
}

static void add_problem(Arena *arena, FileProblems *problems, TextList path, const Error *error)
{
    if (problems->count++ < MAX_FILE_PROBLEMS) {
        LIST_PUSH(arena, &problems->first, (FileProblem){path, error_copy(arena, error)});
    }
}

void file_problems_add(Arena *arena, FileProblems *problems, const FileEntry *entry,
                       const char *property, const Error *error)
{
    if (!error) {
        return;
    }
    TextList path = {0};
    LIST_PUSH(arena, &path, section_names[entry->section]);
    LIST_PUSH(arena, &path, entry->typed ? entry->typed : file_entry_name(arena, entry));
    if (property && entry->section == SECTION_POLICIES) {
        LIST_PUSH(arena, &path, "settings");
    }
    if (property) {
        LIST_PUSH(arena, &path, bare_key(property));
    }
    add_problem(arena, problems, path, error);
}

static Error *read_name(Arena *arena, FileEntry *entry)
{
    TextList names;
    TRY(dotted_names_parse(arena, entry->typed, &names));
    if (names.count != 1) {
        return BAD_REQUEST(arena, "an entry takes one name; a named policy can cover several");
    }
    entry->key = names.items[0];
    if (strchr(entry->typed, '*') && !strpbrk(entry->typed, "\"`")) {
        return BAD_REQUEST(arena, "a name takes no wildcard; a named policy can have a pattern");
    }
    TRY(dotted_name_check_listed(arena, entry->key, entry->typed));
    Identifier table;
    if (entry->section == SECTION_NAMESPACES) {
        return namespace_check(arena, entry->key);
    }
    if (!identifier_from_key(arena, entry->key, &table)) {
        return BAD_REQUEST(arena, "it names no namespace; write a table as NAMESPACE.TABLE");
    }
    TRY(namespace_check(arena, table.namespace_name));
    return name_check(arena, "table", table.name);
}

static Error *read_setting(Arena *arena, const ZoneSource *zones, const char *key, json_t *value,
                           FileEntry *entry)
{
    if (json_is_object(value)) {
        return BAD_REQUEST(arena,
                           "\"%s\" takes a plain value; write a longer key whole, as in "
                           "maintenance.window",
                           text_shorten(arena, key, 100));
    }
    json_t *alone = JSON_OBJECT_IN(arena);
    json_put(alone, key, value);
    json_t *property;
    TextList empty;
    TRY(policy_read_request(arena, alone, &property, &empty));
    if (empty.count > 0) {
        return BAD_REQUEST(arena, "\"%s\" has no value; give it one, or take the line out",
                           text_shorten(arena, key, 100));
    }
    TRY(policy_check_change(arena, zones, NULL, property, entry->section != SECTION_TABLES));
    size_t count = json_object_size(entry->properties);
    json_object_update(entry->properties, property);
    return json_object_size(entry->properties) > count
               ? NULL
               : BAD_REQUEST(arena, "\"%s\" is set twice", bare_key(key));
}

/* Key by key, so that each problem has its own place. */
static void read_settings(Arena *arena, const ZoneSource *zones, json_t *settings, FileEntry *entry,
                          FileProblems *problems)
{
    entry->properties = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *value;
    json_object_foreach (settings, key, value) {
        SCRATCH_ARENA(scratch);
        file_problems_add(arena, problems, entry, key,
                          read_setting(scratch, zones, key, value, entry));
    }
    SCRATCH_ARENA(scratch);
    file_problems_add(arena, problems, entry, "warn-after",
                      policy_check_change(scratch, zones, NULL, entry->properties,
                                          entry->section != SECTION_TABLES));
}

static Error *read_entry(Arena *arena, const ZoneSource *zones, json_t *body, FileEntry *entry,
                         FileProblems *problems)
{
    if (!json_is_object(body) && !json_is_null(body)) {
        return BAD_REQUEST(arena, "it takes settings, each on a line of its own as \"key: value\"");
    }
    if (entry->section != SECTION_POLICIES) {
        TRY(read_name(arena, entry));
        read_settings(arena, zones, body, entry, problems);
        return NULL;
    }
    entry->key = entry->typed;
    int64_t known = problems->count;
    read_settings(arena, zones, field_get(body, "settings"), entry, problems);
    NamedPolicy policy = {0};
    TRY(problems->count > known ? NULL
                                : named_policy_read_new(arena, zones, entry->key, body, &policy));
    entry->document = policy.document;
    return NULL;
}

static int compare_entries(const void *a, const void *b)
{
    const FileEntry *left = a;
    const FileEntry *right = b;
    return left->section != right->section ? (int)left->section - (int)right->section
                                           : strcmp(left->key, right->key);
}

void file_entries_sort(FileEntries *entries)
{
    if (entries->count > 1) {
        qsort(entries->items, entries->count, sizeof(FileEntry), compare_entries);
    }
}

const FileEntry *file_entries_find(const FileEntries *entries, Section section, const char *key)
{
    return entries->count == 0 ? NULL
                               : bsearch(&(FileEntry){section, .key = key}, entries->items,
                                         entries->count, sizeof(FileEntry), compare_entries);
}

static Error *find_section(Arena *arena, const char *name, const json_t *body, Section *out)
{
    for (*out = SECTION_POLICIES; *out < SECTION_COUNT; ++*out) {
        if (text_equal(name, section_names[*out])) {
            return json_is_object(body) || json_is_null(body)
                       ? NULL
                       : BAD_REQUEST(
                             arena,
                             "it takes names, each with its settings beneath it, and no list");
        }
    }
    return BAD_REQUEST(arena, "a policy file has only tables, namespaces and policies at its top");
}

FileEntries policy_file_read(Arena *arena, const ZoneSource *zones, json_t *file,
                             FileProblems *problems)
{
    FileEntries entries = {0};
    const char *name;
    json_t *bodies;
    json_object_foreach (file, name, bodies) {
        Section section;
        Error *error = find_section(arena, name, bodies, &section);
        if (error) {
            TextList path = {0};
            LIST_PUSH(arena, &path, name);
            add_problem(arena, problems, path, error);
            continue;
        }
        const char *typed;
        json_t *body;
        json_object_foreach (bodies, typed, body) {
            FileEntry entry = {section, .typed = typed};
            error = read_entry(arena, zones, body, &entry, problems);
            file_problems_add(arena, problems, &entry, NULL, error);
            if (!error) {
                LIST_PUSH(arena, &entries, entry);
            }
        }
    }
    file_entries_sort(&entries);
    for (size_t i = 1; i < entries.count; i++) {
        if (compare_entries(&entries.items[i - 1], &entries.items[i]) == 0) {
            file_problems_add(
                arena, problems, &entries.items[i], NULL,
                BAD_REQUEST(arena, "it is the same name as %s", entries.items[i - 1].typed));
        }
    }
    return entries;
}

const char *file_entry_name(Arena *arena, const FileEntry *entry)
{
    return entry->section == SECTION_POLICIES ? entry->key : dotted_name_format(arena, entry->key);
}

/* In the order of the manual, so that the same settings always give the same text. */
static json_t *ordered_settings(Arena *arena, json_t *properties)
{
    json_t *given = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *value;
    json_object_foreach (properties, key, value) {
        json_put(given, bare_key(key), value);
    }
    json_t *ordered = JSON_OBJECT_IN(arena);
    for (const PolicyKey *known = policy_keys; known->name; known++) {
        json_put_string(ordered, known->name, field_string_or(given, known->name, NULL));
    }
    json_object_update(ordered, given);
    return ordered;
}

/* What a named policy says beside its settings, but for what it leaves at the default. */
static json_t *selection_of(Arena *arena, const FileEntry *entry)
{
    json_t *selection = JSON_OBJECT_IN(arena);
    for (size_t i = 0; i < COUNT_OF(selection_keys); i++) {
        json_t *value = field_get(entry->document, selection_keys[i]);
        if (json_is_string(value) || json_array_size(value) > 0 || json_integer_value(value) != 0) {
            json_put(selection, selection_keys[i], value);
        }
    }
    return selection;
}

json_t *policy_file_write(Arena *arena, FileEntries *entries)
{
    file_entries_sort(entries);
    json_t *file = JSON_OBJECT_IN(arena);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        json_put(file, section_names[i], JSON_OBJECT_IN(arena));
    }
    LIST_EACH (entry, entries) {
        json_t *body = ordered_settings(arena, entry->properties);
        if (entry->document) {
            json_t *policy = selection_of(arena, entry);
            json_put(policy, "settings", body);
            body = policy;
        }
        json_put(field_get(file, section_names[entry->section]), file_entry_name(arena, entry),
                 body);
    }
    return file;
}

static bool is_empty(const FileEntry *entry)
{
    return !entry->document && json_object_size(entry->properties) == 0;
}

EntryChanges policy_file_compare(Arena *arena, const FileEntries *present,
                                 const FileEntries *wanted, EntryChanges *out_unlisted)
{
    EntryChanges changes = {0};
    LIST_EACH (entry, wanted) {
        const FileEntry *before = file_entries_find(present, entry->section, entry->key);
        before = before && !is_empty(before) ? before : NULL;
        bool is_same = !before           ? is_empty(entry)
                       : entry->document ? json_equal(before->document, entry->document)
                                         : json_equal(before->properties, entry->properties);
        if (!is_same) {
            LIST_PUSH(arena, &changes, (EntryChange){entry, before, is_empty(entry)});
        }
    }
    *out_unlisted = (EntryChanges){0};
    LIST_EACH (before, present) {
        if (!is_empty(before) && !file_entries_find(wanted, before->section, before->key)) {
            FileEntry *none = ARENA_NEW(arena, FileEntry);
            *none = (FileEntry){before->section, before->key, .properties = JSON_OBJECT_IN(arena)};
            LIST_PUSH(arena, out_unlisted, (EntryChange){none, before, true});
        }
    }
    return changes;
}

bool entry_change_sets(const EntryChange *change, const char *property)
{
    const json_t *value = field_get(change->entry->properties, property);
    return value &&
           !(change->before && json_equal(value, field_get(change->before->properties, property)));
}

static json_t *keys_of(Arena *arena, const FileEntry *entry)
{
    json_t *keys = entry ? selection_of(arena, entry) : JSON_OBJECT_IN(arena);
    json_object_update(keys, ordered_settings(arena, entry ? entry->properties : NULL));
    return keys;
}

json_t *entry_change_keys(Arena *arena, const EntryChange *change)
{
    json_t *sides[] = {keys_of(arena, change->before), keys_of(arena, change->entry)};
    json_t *differences = JSON_OBJECT_IN(arena);
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        const char *key;
        json_t *value;
        json_object_foreach (sides[side], key, value) {
            json_t *from = field_get(sides[0], key);
            json_t *to = field_get(sides[1], key);
            if (!json_equal(from, to)) {
                json_t *difference = JSON_OBJECT_IN(arena);
                json_put(difference, "from", from ? from : json_null());
                json_put(difference, "to", to ? to : json_null());
                json_put(differences, key, difference);
            }
        }
    }
    return differences;
}
