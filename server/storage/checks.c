#include "storage/checks.h"

#include "base/system/log.h"
#include "base/system/random.h"
#include "storage/objects.h"

#define PROBE_CONTENT "freshberg"

enum {
    /* One file that is closed to the server need not mean that all are. */
    FILES_TO_TRY = 5
};

/* Who makes a request. */
typedef struct {
    const StorageDriver *driver;
    const Location *root;
    const NameValues *keys;  /* NULL for the server's own. */
    const KeyIssuer *issuer; /* Of those keys. */
} Prober;

static StorageTarget target_of(Prober prober, const Location *place)
{
    return (StorageTarget){prober.root, *place, prober.keys};
}

/* A listing, unlike HEAD, fails with a body that says why. */
static Error *try_listing(Arena *arena, Prober prober, const Location *folder, StoragePage *out)
{
    StorageQuery query = {.prefix = "", .after = "", .page_size = FILES_TO_TRY};
    StorageTarget target = target_of(prober, folder);
    return objects_list(arena, prober.driver, &target, &query, out);
}

static Error *try_writing(Arena *arena, Prober prober, const Location *file)
{
    StorageTarget target = target_of(prober, file);
    Error *error =
        prober.driver->write(arena, prober.driver->self, &target, bytes_of(PROBE_CONTENT));
    return error_is(error, ERROR_ALREADY_EXISTS) ? NULL : error;
}

/* The start of a large file is enough. */
static Error *try_reading(Arena *arena, Prober prober, const Location *file)
{
    Bytes reply;
    StorageTarget target = target_of(prober, file);
    Error *error =
        prober.driver->read(arena, prober.driver->self, &target, sizeof PROBE_CONTENT, &reply);
    return error_is(error, ERROR_TOO_LARGE) ? NULL : error;
}

static void clean_up(Arena *arena, Prober prober, const Location *file)
{
    StorageTarget target = target_of(prober, file);
    Error *error = prober.driver->remove(arena, prober.driver->self, &target);
    if (error) {
        LOG(LOG_WARN, "files in the warehouse cannot be deleted", LOG_TEXT("file", file->text),
            LOG_TEXT("error", error->message));
    }
}

void probe_clean_up(Arena *arena, const StorageDriver *driver, const Location *root,
                    const Location *file)
{
    clean_up(arena, (Prober){.driver = driver, .root = root}, file);
}

static Error *try_writing_and_reading(Arena *arena, Prober prober, const Location *file)
{
    TRY(try_writing(arena, prober, file));
    Error *error = try_reading(arena, prober, file);
    clean_up(arena, prober, file);
    return error;
}

/* Fails only if every file that it tries is denied: one may also be archived, or just deleted. */
static Error *try_reading_some(Arena *arena, Prober prober, const StoragePage *page)
{
    Error *error = NULL;
    LIST_EACH (listed, &page->files) {
        Location file;
        TRY(location_parse(arena, listed->location, &file));
        error = try_reading(arena, prober, &file);
        if (!error_is(error, ERROR_FORBIDDEN)) {
            return NULL;
        }
    }
    return error;
}

Error *probe_location(Arena *arena, const Location *root, Location *out)
{
    return location_parse(
        arena, arena_printf(arena, "%s/.freshberg-probe-%s", root->canonical, random_uuid(arena)),
        out);
}

static Error *try_root(Arena *arena, Prober server, bool is_warehouse)
{
    StoragePage page;
    TRY(try_listing(arena, server, server.root, &page));
    if (!is_warehouse) {
        return try_reading_some(arena, server, &page);
    }
    Location file;
    TRY(probe_location(arena, server.root, &file));
    return try_writing_and_reading(arena, server, &file);
}

Error *check_own_keys(Arena *arena, const StorageDriver *driver, const Location *root,
                      bool is_warehouse)
{
    Error *error = try_root(arena, (Prober){.driver = driver, .root = root}, is_warehouse);
    return error ? error_new(arena, ERROR_UNAVAILABLE, "cannot use location \"%s\": %s", root->text,
                             error->message)
                 : NULL;
}

/* `outcome` is that of a request that the keys must be denied. */
static Error *expect_denial(Arena *arena, Prober vended, const Error *outcome, const char *deed)
{
    if (!outcome) {
        return BAD_REQUEST(arena, "keys for one folder could %s \"%s\": %s", deed,
                           vended.root->text, vended.issuer->reach_cause);
    }
    return outcome->kind == ERROR_FORBIDDEN
               ? NULL
               : error_prefixed(arena, outcome,
                                "could not learn whether keys for one folder can %s \"%s\"", deed,
                                vended.root->text);
}

static Error *expect_success(Arena *arena, Prober vended, const Error *outcome)
{
    if (error_is(outcome, ERROR_FORBIDDEN)) {
        return error_prefixed(arena, outcome, "vended keys are denied their own folder, so %s",
                              vended.issuer->denial_cause);
    }
    return outcome ? error_prefixed(arena, outcome, "vended keys do not work") : NULL;
}

/* `other` exists, so that a denial cannot stand for "not found". */
static Error *check_other_file(Arena *arena, Prober vended, const Location *own,
                               const Location *other)
{
    TRY(expect_denial(arena, vended, try_reading(arena, vended, other), "read other files in"));
    TRY(expect_denial(arena, vended, try_writing(arena, vended, other), "write other files in"));
    if (!vended.driver->copy) {
        return NULL;
    }
    StorageTarget target = target_of(vended, own);
    Error *outcome = vended.driver->copy(arena, vended.driver->self, other, &target);
    if (!outcome) {
        clean_up(arena, vended, own);
    }
    return expect_denial(arena, vended, outcome, "copy other files from");
}

static Error *check_files(Arena *arena, Prober vended, const Location *folder)
{
    Prober server = {.driver = vended.driver, .root = vended.root};
    Location own;
    Location other;
    TRY(location_parse(arena, arena_printf(arena, "%s/own", folder->canonical), &own));
    TRY(location_parse(arena, arena_printf(arena, "%s-other", folder->canonical), &other));
    TRY(expect_success(arena, vended, try_writing_and_reading(arena, vended, &own)));
    StorageTarget directory = target_of(server, folder);
    TRY(server.driver->remove_directory
            ? server.driver->remove_directory(arena, server.driver->self, &directory)
            : NULL);
    TRY(try_writing(arena, server, &other));
    Error *error = check_other_file(arena, vended, &own, &other);
    clean_up(arena, server, &other);
    return error;
}

Error *check_vended_keys(Arena *arena, const StorageDriver *driver, const KeyIssuer *issuer,
                         const Location *root, bool is_warehouse)
{
    StorageFolder probe = {.is_writable = true};
    TRY(probe_location(arena, root, &probe.place));
    VendedKeys keys;
    TRY(issuer->issue(arena, issuer->self, NULL, &(StorageFolders){.items = &probe, .count = 1},
                      &keys));
    Prober vended = {driver, root, &keys.config, issuer};
    StoragePage page;
    TRY(is_warehouse ? check_files(arena, vended, &probe.place) : NULL);
    TRY(expect_success(arena, vended, try_listing(arena, vended, &probe.place, &page)));
    return expect_denial(arena, vended, try_listing(arena, vended, root, &page), "list all of");
}
