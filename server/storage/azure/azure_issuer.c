#include <inttypes.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/system/cache.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "storage/azure/azure_request.h"
#include "storage/xml.h"

/* A delegation key signs for this long, and then lasts until the last of its tokens has ended. */
#define KEY_USE_MS HOUR_MS
/* Azure's clock may be behind ours. */
#define CLOCK_MARGIN_MS (15 * MINUTE_MS)

typedef struct {
    const AzureClient *client;
    int64_t lifetime_ms;
    Cache *keys; /* By account. */
} Delegator;

typedef struct {
    NameValues fields; /* Those that a SAS repeats, in the order in which it signs them. */
    Bytes secret;
    int64_t use_until_ms;
} DelegationKey;

/* Whole seconds, as Azure demands. */
static const char *azure_time(Arena *arena, int64_t time_ms)
{
    return arena_printf(arena, "%.19sZ", timestamp_format(arena, time_ms));
}

static Error *read_key(Arena *memory, Bytes reply, DelegationKey *out)
{
    static const NameValue names[] = {{"skoid", "SignedOid"},   {"sktid", "SignedTid"},
                                      {"skt", "SignedStart"},   {"ske", "SignedExpiry"},
                                      {"sks", "SignedService"}, {"skv", "SignedVersion"}};
    XmlDocument document = xml_read(memory, reply);
    const char *value = xml_find(&document, "Value");
    out->secret = text_from_base64(memory, value ? value : "");
    bool is_whole = out->secret.size > 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        NameValue field = {names[i].name, xml_find(&document, names[i].value)};
        LIST_PUSH(memory, &out->fields, field);
        is_whole &= field.value != NULL;
    }
    return is_whole ? NULL : BAD_REQUEST(memory, "the answer holds none");
}

static Error *get_key(Arena *arena, const Delegator *delegator, const Location *place,
                      const DelegationKey **out)
{
    int64_t now_ms = clock_wall_ms();
    *out = cache_get(arena, delegator->keys, place->blob_host, bytes_of(""));
    if (*out && now_ms < (*out)->use_until_ms) {
        return NULL;
    }
    NameValue query[] = {{"restype", "service"}, {"comp", "userdelegationkey"}};
    NameValue header = {"content-type", "application/xml"};
    AzureRequest request = {
        .method = "POST",
        .path = "",
        .query = {.items = query, .count = COUNT_OF(query)},
        .headers = {.items = &header, .count = 1},
        .body = bytes_of(arena_printf(
            arena,
            "<?xml version=\"1.0\" encoding=\"utf-8\"?>"
            "<KeyInfo><Start>%s</Start><Expiry>%s</Expiry></KeyInfo>",
            azure_time(arena, now_ms - CLOCK_MARGIN_MS),
            azure_time(arena, now_ms + KEY_USE_MS + delegator->lifetime_ms + CLOCK_MARGIN_MS)))};
    HttpReply reply;
    TRY(azure_send(arena, delegator->client, &(StorageTarget){.place = *place}, &request, &reply));
    Arena *memory = arena_new_child(arena);
    DelegationKey *key = ARENA_NEW(memory, DelegationKey);
    key->use_until_ms = now_ms + KEY_USE_MS;
    TRY(read_key(memory, reply.body, key));
    cache_put(delegator->keys, place->blob_host, bytes_of(""), key, memory);
    *out = key;
    return NULL;
}

static const char *sign_directory(Arena *arena, const DelegationKey *key,
                                  const StorageFolder *folder, const char *protocols,
                                  int64_t expires_at_ms)
{
    const Location *place = &folder->place;
    const char *permissions = folder->is_writable ? "racwdl" : "rl";
    const char *expiry = azure_time(arena, expires_at_ms);
    Buffer text = {.arena = arena};
    /* With no start, it holds at once, whatever the clocks say. */
    buffer_printf(&text, "%s\n\n%s\n/blob/%s/%s/%s\n", permissions, expiry, place->account,
                  place->bucket, place->path);
    NameValue own[] = {
        {"sp", permissions},
        {"se", expiry},
        {"spr", protocols},
        {"sv", AZURE_API_VERSION},
        {"sr", "d"},
        {"sdd", arena_printf(arena, "%zu", text_split(arena, place->path, '/').count)}};
    NameValues fields = name_values_given(arena, own, COUNT_OF(own));
    LIST_EACH (field, &key->fields) {
        buffer_printf(&text, "%s\n", field->value);
        LIST_PUSH(arena, &fields, *field);
    }
    /* Empty are two object ids, a correlation id and an address; and after the resource a snapshot,
     * an encryption scope and five headers of the response. */
    buffer_printf(&text, "\n\n\n\n%s\n" AZURE_API_VERSION "\nd\n\n\n\n\n\n\n", protocols);
    Bytes signature = digest_hmac_sha256(arena, key->secret, buffer_bytes(&text));
    LIST_PUSH(arena, &fields, (NameValue){"sig", text_base64(arena, signature)});
    return http_query(arena, &fields);
}

static Error *issue(Arena *arena, void *self, const char *principal, const StorageFolders *folders,
                    VendedKeys *out)
{
    (void)principal;
    const Delegator *delegator = self;
    const Location *place = &folders->items[0].place;
    if (folders->count > 1) {
        return BAD_REQUEST(arena,
                           "it has %zu locations on Azure, where a token is for one directory and "
                           "clients take one token",
                           folders->count);
    }
    if (!*place->path) {
        return BAD_REQUEST(arena,
                           "its location is a whole container, and no token is given for that");
    }
    const DelegationKey *key = NULL;
    Error *error = get_key(arena, delegator, place, &key);
    if (error) {
        return error_new(arena, ERROR_UNAVAILABLE, "could not get a user delegation key: %s",
                         error->message);
    }
    const AzureClient *client = delegator->client;
    bool is_plain = client->has_endpoint && text_equal(client->endpoint.scheme, "http");
    int64_t expires_at_ms = (clock_wall_ms() + delegator->lifetime_ms) / SECOND_MS * SECOND_MS;
    const char *sas = sign_directory(arena, key, folders->items, is_plain ? "https,http" : "https",
                                     expires_at_ms);
    *out = (VendedKeys){.expires_at_ms = expires_at_ms};
    /* Iceberg's Java client looks under the host that a location names, and others under the
     * account. */
    const char *names[] = {place->dfs_host, place->blob_host, place->account};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        LIST_PUSH(arena, &out->config,
                  (NameValue){arena_printf(arena, AZURE_SAS_PROPERTY ".%s", names[i]), sas});
        LIST_PUSH(arena, &out->config,
                  (NameValue){arena_printf(arena, AZURE_SAS_PROPERTY "-expires-at-ms.%s", names[i]),
                              arena_printf(arena, "%" PRId64, expires_at_ms)});
    }
    return NULL;
}

Error *azure_issuer_new(Arena *arena, const StorageDriver *azure, int64_t lifetime_ms,
                        KeyIssuer *out)
{
    const AzureClient *client = azure->self;
    if (!client->tokens) {
        return BAD_REQUEST(arena, "--vend-credentials: on Azure it needs an identity of Entra's in "
                                  "place of --azure-account-key");
    }
    Delegator *delegator = ARENA_NEW(arena, Delegator);
    *delegator = (Delegator){client, lifetime_ms, cache_new(arena, 4 * MIB)};
    LOG(LOG_INFO, "vending keys", LOG_TEXT("store", "azure"));
    *out = (KeyIssuer){
        delegator, issue, "adls.refresh-credentials-endpoint",
        "the account may lack a hierarchical namespace, without which it may be unable to "
        "confine a token to a directory",
        "the account does not confine a token to a directory"};
    return NULL;
}
