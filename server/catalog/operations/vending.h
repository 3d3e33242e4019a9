/* Short-lived storage keys, or signatures, that reach one table's files, as far as the caller's
 * privilege does. */
#pragma once

#include "catalog/services.h"
#include "storage/issuer.h"
#include "storage/s3/s3_signer.h"

/* Keeps keys for reuse. Thread-safe, and ends with `arena`. `stores` has one for each scheme, with
 * no function where none are vended. */
CredentialIssuer *credential_issuer_new(Arena *arena, const KeyIssuer *stores, int64_t lifetime_ms);
int64_t credential_issuer_lifetime_ms(const CredentialIssuer *issuer);

typedef struct {
    const VendedKeys *keys;
    StorageFolders folders;
    const char *refresh_property;
} StoreKeys;

/* One for each kind of store in which the table keeps files. */
typedef LIST_OF(StoreKeys) Vended;

/* `table` may be a staged one. ERROR_UNAVAILABLE if the store's issuer fails; ERROR_BAD_REQUEST if
 * no keys can be confined to the table's locations; ERROR_FORBIDDEN if none of them is the caller's
 * to read. */
FALLIBLE Error *catalog_vend(Arena *arena, const Services *services, Db *db, const Actor *actor,
                             const Relation *table, Vended *out);

/* Signs what such keys would allow. ERROR_FORBIDDEN says why another request is refused. */
FALLIBLE Error *catalog_sign(Arena *arena, const Services *services, Db *db, const Actor *actor,
                             const Relation *table, const ClientRequest *request,
                             SignedRequest *out);

/* The table of that name or else the caller's own staged create, which has only an identifier and
 * a UUID. `uuid`, unless it is NULL, says which is meant. */
FALLIBLE Error *catalog_find_for_vending(Arena *arena, const Services *services, Db *db,
                                         const Actor *actor, Identifier identifier,
                                         const char *uuid, Relation *out);
