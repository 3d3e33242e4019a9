/* `freshberg backup` and `freshberg restore`. */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/new_file.h"
#include "cli/places.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "db/admin/backup.h"

enum {
    CONNECTIONS = 2,
    /* For a server that is starting or stopping. */
    SERVER_WAIT_MS = 5000,
    SERVER_POLL_MS = 50,
};

typedef struct {
    const char *file;
    const char *data_folder;
    const char *database;
    bool may_overwrite;
    bool keeps_purges;
} BackupOptions;

#define DATA_FOLDER_SETTING                                                        \
    {                                                                              \
        .name = "data-dir", .placeholder = "DIR",                                  \
        .help = "The data folder of the embedded database. Default: as for serve", \
        .offset = offsetof(BackupOptions, data_folder)                             \
    }
#define DATABASE_SETTING                                                          \
    {                                                                             \
        .name = "database", .placeholder = "URL",                                 \
        .help = "A PostgreSQL database, as for serve. Default: the embedded one", \
        .is_secret = true, .offset = offsetof(BackupOptions, database)            \
    }

static const Setting backup_settings[] = {
    {.name = "file",
     .placeholder = "FILE",
     .help = "The file to write. It holds the database, and not the tables' own files.",
     .is_positional = true,
     .is_required = true,
     .offset = offsetof(BackupOptions, file)},
    DATA_FOLDER_SETTING,
    DATABASE_SETTING,
    {.name = "overwrite",
     .help = "Replace FILE if it exists, once the new backup is whole.",
     .type = SETTING_SWITCH,
     .offset = offsetof(BackupOptions, may_overwrite)},
    {0},
};

static const Setting restore_settings[] = {
    {.name = "file",
     .placeholder = "FILE",
     .help = "A file that \"freshberg backup\" wrote.",
     .is_positional = true,
     .is_required = true,
     .offset = offsetof(BackupOptions, file)},
    DATA_FOLDER_SETTING,
    DATABASE_SETTING,
    {.name = "keep-purges",
     .help = "Still delete the files of dropped tables that awaited a purge, unless storage shows "
             "that they have been undropped.",
     .type = SETTING_SWITCH,
     .offset = offsetof(BackupOptions, keeps_purges)},
    {0},
};

typedef struct {
    DatabaseAddress address;
    const char *data_folder; /* NULL unless it is the embedded one. */
    const char *description;
} Database;

static Error *find_database(Arena *arena, const BackupOptions *options, Database *out)
{
    *out = (Database){{options->database, -1}, NULL, "the external database"};
    if (!options->database) {
        TRY(places_find_data_folder(arena, options->data_folder, &out->data_folder));
        out->description = arena_printf(arena, "the embedded database in \"%s\"", out->data_folder);
    }
    return NULL;
}

/* ERROR_OVERLOADED if a server has the data folder. */
static Error *start_embedded(Arena *arena, Database *database)
{
    const char *unused;
    TRY(places_claim_data_folder(arena, database->data_folder, &unused));
    TRY(cluster_start(arena, database->data_folder, CONNECTIONS, &unused));
    return cluster_address(arena, database->data_folder, &database->address);
}

/* Uses the running server's PostgreSQL, or runs it until `arena` ends. */
static Error *reach_embedded(Arena *arena, Database *database)
{
    if (!cluster_exists(database->data_folder)) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT,
                         "there is none; give the server's --data-dir or --database");
    }
    TRY(cluster_address(arena, database->data_folder, &database->address));
    int64_t deadline_ms = clock_monotonic_ms() + SERVER_WAIT_MS;
    do {
        Error *error = start_embedded(arena, database);
        if (!error_is(error, ERROR_OVERLOADED)) {
            return error;
        }
        if (cluster_is_ready(&database->address)) {
            return NULL;
        }
        clock_sleep_ms(SERVER_POLL_MS);
    } while (clock_monotonic_ms() < deadline_ms);
    return error_new(arena, ERROR_UNAVAILABLE,
                     "a server uses that folder, but the database does not answer; try again or, "
                     "if that server has --database, give the same here");
}

static Error *file_path(Arena *arena, const char *typed, const char **out)
{
    if (strstr(typed, "://") || text_equal(typed, "-")) {
        return BAD_REQUEST(arena, "FILE must be a file on this machine, not %s",
                           text_equal(typed, "-") ? "a stream" : "a URL");
    }
    if (text_ends_with(typed, "/")) {
        return BAD_REQUEST(arena, "\"%s\" is a folder; name a file", typed);
    }
    return files_absolute_path(arena, typed, out);
}

static Error *write_backup(Arena *arena, Database *database, int file)
{
    TRY(database->data_folder ? reach_embedded(arena, database) : NULL);
    return backup_write(arena, &database->address, file);
}

static Error *backup(Arena *arena, const void *given)
{
    const BackupOptions *options = given;
    Process *process;
    TRY(process_prepare(arena, &process));
    const char *path = NULL;
    TRY(file_path(arena, options->file, &path));
    Database database;
    TRY(find_database(arena, options, &database));
    NewFile *file;
    TRY(new_file_open(arena, path, options->may_overwrite, &file));
    TRY_IN(arena, write_backup(arena, &database, file->descriptor), "cannot back up %s",
           database.description);
    TRY(new_file_publish(arena, file));
    printf("Backed up %s to \"%s\" (%s).\n", database.description, path,
           text_from_size(arena, lseek(file->descriptor, 0, SEEK_END)));
    return NULL;
}

static Error *check_backup(Arena *arena, int file, const char *path)
{
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0) {
        return error_new(arena, ERROR_UNAVAILABLE, "cannot read \"%s\": %s", path,
                         errno_text(arena, errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return BAD_REQUEST(arena, "\"%s\" is not a plain file", path);
    }
    return backup_is_archive(file)
               ? NULL
               : error_new(arena, ERROR_CORRUPT_FILE,
                           "\"%s\" is not a file that \"freshberg backup\" wrote; if it was "
                           "compressed or encrypted afterwards, undo that first",
                           path);
}

static Error *load_backup(Arena *arena, Database *database, int file, bool keeps_purges,
                          Restored *out)
{
    Error *error = database->data_folder ? start_embedded(arena, database) : NULL;
    if (error_is(error, ERROR_OVERLOADED)) {
        return error_new(arena, error->kind, "a Freshberg server is using it; stop that first");
    }
    TRY(error);
    error = backup_restore(arena, &database->address, file, keeps_purges, out);
    if (!error_is(error, ERROR_ALREADY_EXISTS)) {
        return error;
    }
    return error_new(arena, error->kind, "%s; %s", error->message,
                     database->data_folder ? "move the folder \"postgres\" away from there first"
                                           : "create an empty database, and name that");
}

static const char *counted(Arena *arena, int64_t count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", text_from_count(arena, count), noun,
                        count == 1 ? "" : "s");
}

static void report(Arena *arena, const Database *database, const Restored *restored)
{
    printf("Restored %s and %s to %s.\n", counted(arena, restored->table_count, "table"),
           counted(arena, restored->view_count, "view"), database->description);
    LIST_EACH (table, &restored->spared) {
        printf("The purge of dropped table %s is called off. Its metadata file is %s\n",
               terminal_printable(arena, identifier_display(arena, table->identifier)),
               terminal_printable(arena, table->metadata_location));
    }
    printf(
        "The next server brings each forward to its last commit. Then run \"freshberg recover\"\n"
        "to see whether any needs your choice.\n");
}

static Error *restore(Arena *arena, const void *given)
{
    const BackupOptions *options = given;
    Process *process;
    TRY(process_prepare(arena, &process));
    const char *path = NULL;
    TRY(file_path(arena, options->file, &path));
    /* Opening a pipe must not wait for a writer. */
    AUTO(close_at) int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    TRY(check_backup(arena, file, path));
    Database database;
    TRY(find_database(arena, options, &database));
    Restored restored = {0};
    TRY_IN(arena, load_backup(arena, &database, file, options->keeps_purges, &restored),
           "cannot restore to %s", database.description);
    report(arena, &database, &restored);
    return NULL;
}

const Command backup_command = {
    .name = "backup",
    .summary = "Write the catalog to a file, whether or not the server is running.",
    .settings = backup_settings,
    .options_size = sizeof(BackupOptions),
    .run = backup,
};

const Command restore_command = {
    .name = "restore",
    .summary = "Load a backup into a database that holds no catalog.",
    .settings = restore_settings,
    .options_size = sizeof(BackupOptions),
    .run = restore,
};
