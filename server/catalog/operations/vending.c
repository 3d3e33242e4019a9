#include "catalog/operations/vending.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "catalog/operations/delete_tickets.h"
#include "catalog/operations/relations.h"
#include "db/catalog/vending.h"

#define CACHE_BYTES (32 * MIB)
/* Java asks for new keys, without pause, once they have 5 minutes left. */
#define LEAST_LIFE_MS (6 * MINUTE_MS)
/* Keeps every load from waiting for an issuer that is down. */
#define RETRY_PAUSE_MS (10 * SECOND_MS)
/* An overlap that an administrator allows shows as soon as a change of grants does. */
#define SIGNED_FOLDERS_LIFE_MS SECOND_MS
#define OWN_KEYS_REMEDY \
    "use the client's own keys, and set its header X-Iceberg-Access-Delegation to \"none\""

struct CredentialIssuer {
    KeyIssuer stores[SCHEME_COUNT];
    int64_t lifetime_ms;
    Cache *stock;
    TableLocks *requests;
};

typedef struct {
    VendedKeys issued;
    int64_t renew_at_ms;
    const char *query_id; /* Of the Trino statement that was running when they were got, or NULL. */
} Stocked;

typedef struct {
    const char *principal;
    StorageFolders folders; /* Of one kind of store. */
    /* The catalog's own Trino statement that the keys may be for, or NULL. Trino never refreshes
     * keys, and a statement may run for as long as they last, so it gets none that are older. */
    const char *query_id;
} KeyRequest;

CredentialIssuer *credential_issuer_new(Arena *arena, const KeyIssuer *stores, int64_t lifetime_ms)
{
    CredentialIssuer *issuer = ARENA_NEW(arena, CredentialIssuer);
    *issuer = (CredentialIssuer){.lifetime_ms = lifetime_ms,
                                 .stock = cache_new(arena, CACHE_BYTES),
                                 .requests = table_locks_new(arena, 2 * SECOND_MS)};
    memcpy(issuer->stores, stores, sizeof issuer->stores);
    return issuer;
}

int64_t credential_issuer_lifetime_ms(const CredentialIssuer *issuer)
{
    return issuer->lifetime_ms;
}

/* No location holds a line break. */
static const char *stock_key(Arena *arena, const KeyRequest *request)
{
    Buffer key = {.arena = arena};
    LIST_EACH (folder, &request->folders) {
        buffer_printf(&key, "%c%s\n", folder->is_writable ? 'w' : 'r', folder->place.canonical);
    }
    buffer_printf(&key, "\n%s", request->principal ? request->principal : "");
    return buffer_text(&key);
}

static const Stocked *find_stocked(Arena *arena, const CredentialIssuer *issuer, const char *key)
{
    return cache_get(arena, issuer->stock, key, bytes_of(""));
}

static bool is_young(const Stocked *stocked, const KeyRequest *request)
{
    return stocked && clock_wall_ms() < stocked->renew_at_ms &&
           (!request->query_id || text_equal(request->query_id, stocked->query_id));
}

static const VendedKeys *stock(Arena *arena, const CredentialIssuer *issuer, const char *key,
                               Stocked fresh)
{
    Arena *memory = arena_new_child(arena);
    Stocked *stocked = ARENA_NEW(memory, Stocked);
    *stocked = fresh;
    stocked->query_id = arena_strdup(memory, fresh.query_id);
    stocked->issued.config = (NameValues){0};
    LIST_EACH (property, &fresh.issued.config) {
        LIST_PUSH(memory, &stocked->issued.config,
                  (NameValue){arena_strdup(memory, property->name),
                              arena_strdup(memory, property->value)});
    }
    cache_put(issuer->stock, key, bytes_of(""), stocked, memory);
    return &stocked->issued;
}

/* Keys are handed out for the first quarter of their life, as some clients never refresh them. */
static Error *obtain_keys(Arena *arena, const CredentialIssuer *issuer, const KeyRequest *request,
                          const VendedKeys **out)
{
    const char *key = stock_key(arena, request);
    const Stocked *stocked = find_stocked(arena, issuer, key);
    TABLE_LOCK(lock);
    /* A job's workers all ask at once. One that tires of waiting for the first asks too. */
    if (!is_young(stocked, request) &&
        !table_locks_acquire(arena, issuer->requests, &(Identifier){"", key}, 1, &lock)) {
        stocked = find_stocked(arena, issuer, key);
    }
    if (is_young(stocked, request)) {
        *out = &stocked->issued;
        return NULL;
    }
    const KeyIssuer *store = &issuer->stores[request->folders.items[0].place.scheme];
    VendedKeys issued;
    Error *error = store->issue(arena, store->self, request->principal, &request->folders, &issued);
    int64_t now_ms = clock_wall_ms();
    if (!error) {
        int64_t renew_at_ms = now_ms + (issued.expires_at_ms - now_ms) / 4;
        *out = stock(arena, issuer, key, (Stocked){issued, renew_at_ms, request->query_id});
        return NULL;
    }
    if (!stocked || stocked->issued.expires_at_ms < now_ms + LEAST_LIFE_MS) {
        return error;
    }
    LOG(LOG_WARN, "vended keys not renewed", LOG_TEXT("error", error->message));
    *out = stock(arena, issuer, key,
                 (Stocked){stocked->issued, now_ms + RETRY_PAUSE_MS, request->query_id});
    return NULL;
}

/* Keys cannot tell two tables' files apart, so a shared prefix gets the lesser privilege. */
static Error *choose_folders(Arena *arena, Db *db, const Actor *actor, const Relation *table,
                             StorageFolders *out, const char **out_query_id)
{
    TRY(access_require(arena, actor, PRIVILEGE_READ, target_relation(table)));
    bool may_write = access_allows(actor, PRIVILEGE_WRITE, target_relation(table));
    Holdings holdings;
    TRY(db_read_holdings(arena, db, table, access_visibility(arena, actor, PRIVILEGE_READ),
                         access_visibility(arena, actor, PRIVILEGE_WRITE), &holdings,
                         out_query_id));
    *out_query_id = may_write ? *out_query_id : NULL;
    StorageFolders folders = {0};
    const char *withheld = NULL;
    LIST_EACH (holding, &holdings) {
        StorageFolder folder = {.is_writable = may_write && holding->is_writable};
        TRY(location_parse(arena, holding->prefix, &folder.place));
        if (folder.place.scheme != SCHEME_FILE && holding->is_readable) {
            LIST_PUSH(arena, &folders, folder);
        } else if (folder.place.scheme != SCHEME_FILE) {
            withheld = holding->prefix;
        }
    }
    if (withheld && folders.count == 0) {
        return error_new(arena, ERROR_FORBIDDEN,
                         "location \"%s\" overlaps the files of another table, on which you need "
                         "the read privilege too",
                         withheld);
    }
    *out = folders_outermost(arena, &folders);
    return NULL;
}

static StorageFolders folders_in(Arena *arena, const StorageFolders *folders, Scheme scheme)
{
    StorageFolders found = {0};
    LIST_EACH (folder, folders) {
        if (folder->place.scheme == scheme) {
            LIST_PUSH(arena, &found, *folder);
        }
    }
    return found;
}

static Error *vend(Arena *arena, const CredentialIssuer *issuer, Db *db, const Actor *actor,
                   const Relation *table, Vended *out)
{
    KeyRequest request = {.principal = actor->principal};
    StorageFolders all = {0};
    TRY(choose_folders(arena, db, actor, table, &all, &request.query_id));
    for (Scheme scheme = 0; scheme < SCHEME_COUNT; scheme++) {
        request.folders = folders_in(arena, &all, scheme);
        if (request.folders.count == 0 || !issuer->stores[scheme].issue) {
            continue;
        }
        StoreKeys store = {NULL, request.folders, issuer->stores[scheme].refresh_property};
        Error *error = obtain_keys(arena, issuer, &request, &store.keys);
        TRY(error_is(error, ERROR_BAD_REQUEST)
                ? BAD_REQUEST(arena, "%s; " OWN_KEYS_REMEDY, error->message)
                : error);
        LIST_PUSH(arena, out, store);
    }
    return NULL;
}

Error *catalog_vend(Arena *arena, const Services *services, Db *db, const Actor *actor,
                    const Relation *table, Vended *out)
{
    *out = (Vended){0};
    const CredentialIssuer *issuer =
        warehouse_of(services, table->identifier.namespace_name)->issuer;
    Error *error = issuer && !table->last_poll ? vend(arena, issuer, db, actor, table, out) : NULL;
    return error ? error_prefixed(arena, error, "%s vend keys for table %s",
                                  error->kind == ERROR_UNAVAILABLE ? "could not" : "cannot",
                                  identifier_display(arena, table->identifier))
                 : NULL;
}

/* A table's locations, if they overlap no other table's, and so are the same for every caller. */
typedef struct {
    int64_t until_ms;
    bool is_alone;
    StorageFolders folders;
} OwnFolders;

/* A scan asks for a signature for each file, and the query would be most of its cost. */
static Error *find_own_folders(Arena *arena, Cache *cache, Db *db, const Relation *table,
                               const OwnFolders **out)
{
    const char *key = arena_printf(arena, "\nown folders %" PRId64 " %s", table->id, table->uuid);
    Bytes stamp = {(const char *)&table->revision, sizeof table->revision};
    int64_t now_ms = clock_monotonic_ms();
    *out = cache_get(arena, cache, key, stamp);
    if (*out && now_ms < (*out)->until_ms) {
        return NULL;
    }
    const Visibility nothing = {0};
    Holdings holdings;
    const char *unused;
    TRY(db_read_holdings(arena, db, table, &nothing, &nothing, &holdings, &unused));
    Arena *memory = arena_new_child(arena);
    OwnFolders *own = ARENA_NEW(memory, OwnFolders);
    *own = (OwnFolders){now_ms + SIGNED_FOLDERS_LIFE_MS, .is_alone = true};
    LIST_EACH (holding, &holdings) {
        StorageFolder folder = {0};
        TRY(location_parse(memory, arena_strdup(memory, holding->prefix), &folder.place));
        LIST_PUSH(memory, &own->folders, folder);
        own->is_alone &= holding->is_readable;
    }
    cache_put(cache, key, stamp, own, memory);
    *out = own;
    return NULL;
}

static Error *choose_signed_folders(Arena *arena, const Services *services, Db *db,
                                    const Actor *actor, const Relation *table, StorageFolders *out)
{
    TRY(access_require(arena, actor, PRIVILEGE_READ, target_relation(table)));
    const OwnFolders *own = NULL;
    TRY(find_own_folders(arena, services->evidence_cache, db, table, &own));
    if (!own->is_alone) {
        const char *unused;
        return choose_folders(arena, db, actor, table, out, &unused);
    }
    bool may_write = access_allows(actor, PRIVILEGE_WRITE, target_relation(table));
    LIST_EACH (folder, &own->folders) {
        LIST_PUSH(arena, out, (StorageFolder){folder->place, may_write});
    }
    return NULL;
}

Error *catalog_sign(Arena *arena, const Services *services, Db *db, const Actor *actor,
                    const Relation *table, const ClientRequest *request, SignedRequest *out)
{
    const Warehouse *warehouse = warehouse_of(services, table->identifier.namespace_name);
    if (!warehouse->signer || table->last_poll) {
        return BAD_REQUEST(
            arena, "no requests are signed for table %s: its warehouse lacks --sign-requests",
            identifier_display(arena, table->identifier));
    }
    StorageFolders all = {0};
    TRY(choose_signed_folders(arena, services, db, actor, table, &all));
    StorageFolders on_s3 = folders_in(arena, &all, SCHEME_S3);
    TRY_IN(arena, s3_signer_sign(arena, warehouse->signer, request, &on_s3, out),
           "cannot sign the request for table %s", identifier_display(arena, table->identifier));
    if (!out->uri) {
        NameValue ticket = {.name = TICKET_HEADER};
        TRY(delete_ticket_issue(arena, db, warehouse, &out->deletes_in, &ticket.value));
        LIST_PUSH(arena, &out->headers, ticket);
    }
    return NULL;
}

Error *catalog_find_for_vending(Arena *arena, const Services *services, Db *db, const Actor *actor,
                                Identifier identifier, const char *uuid, Relation *out)
{
    Error *error = catalog_find(arena, services, db, actor, identifier, false, out);
    if (error && !error_is(error, ERROR_NO_SUCH_TABLE)) {
        return error;
    }
    if (!error && !uuid) {
        return NULL;
    }
    const char *staged;
    TRY(db_find_staged(arena, db, identifier, actor->principal, uuid, &staged));
    if (!staged) {
        return error;
    }
    *out = (Relation){.identifier = identifier, .uuid = staged};
    return access_require(arena, actor, PRIVILEGE_WRITE,
                          target_namespace(identifier.namespace_name));
}
