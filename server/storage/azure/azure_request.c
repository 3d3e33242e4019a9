#include "storage/azure/azure_request.h"

#include <time.h>

#include "base/buffer.h"
#include "base/digest.h"
#include "base/system/clock.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"
#include "storage/xml.h"

typedef struct {
    const char *code;
    ErrorKind kind;
    const char *remedy;
} KnownFailure;

static const KnownFailure known_failures[] = {
    {"BlobAlreadyExists", ERROR_ALREADY_EXISTS, NULL},
    {"PathAlreadyExists", ERROR_ALREADY_EXISTS, NULL},
    {"ConditionNotMet", ERROR_ALREADY_EXISTS, NULL},
    {"DirectoryIsNotEmpty", ERROR_BAD_REQUEST, NULL},
    {"DirectoryNotEmpty", ERROR_BAD_REQUEST, NULL},
    {"AuthorizationPermissionMismatch", ERROR_FORBIDDEN,
     "give the server's identity the role Storage Blob Data Contributor on the container and, to "
     "vend, Storage Blob Delegator on the account"},
    {"BlobImmutableDueToPolicy", ERROR_FORBIDDEN, NULL},
    {"BlobImmutableDueToLegalHold", ERROR_FORBIDDEN, NULL},
    {"SnapshotsPresent", ERROR_FORBIDDEN, "delete the blob's snapshots first"},
    {"LeaseIdMissing", ERROR_FORBIDDEN, "break the blob's lease"},
    {"ContainerNotFound", ERROR_UNAVAILABLE, "create the container, or check its name"},
    {"AuthenticationFailed", ERROR_UNAVAILABLE,
     "check --azure-account-key or the identity's tenant, and this machine's clock"},
    {"InvalidAuthenticationInfo", ERROR_UNAVAILABLE,
     "check that the identity is in the account's tenant"},
    {"AuthorizationFailure", ERROR_UNAVAILABLE,
     "check that the account's firewall lets this machine in"},
    {"KeyBasedAuthenticationNotPermitted", ERROR_UNAVAILABLE,
     "use an identity in place of --azure-account-key"},
};

typedef struct {
    const AzureClient *client;
    const StorageTarget *target;
    const AzureRequest *request;
    HttpReply *out;
} Sending;

/* Clients name the account in any of these ways. */
const char *azure_sas_among(Arena *arena, const NameValues *properties, const Location *place)
{
    const char *names[] = {place->dfs_host, place->blob_host, place->account};
    const char *sas = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !sas; i++) {
        sas = name_values_get(properties, arena_printf(arena, AZURE_SAS_PROPERTY ".%s", names[i]));
    }
    return sas ? sas + (*sas == '?') : NULL;
}

static const char *http_date(Arena *arena, int64_t time_ms)
{
    enum {
        SIZE = sizeof "Thu, 01 Jan 1970 00:00:00 GMT"
    };
    char *text = arena_alloc(arena, SIZE, 1);
    time_t seconds = time_ms / SECOND_MS;
    struct tm parts;
    return strftime(text, SIZE, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&seconds, &parts)) ? text
                                                                                         : "";
}

/* `path` is the whole of the URL's, as it is sent. */
static NameValue shared_key_header(Arena *arena, const Sending *sending, const char *path,
                                   NameValues *headers)
{
    static const char *const standard[] = {"content-md5",         "content-type", "date",
                                           "if-modified-since",   "if-match",     "if-none-match",
                                           "if-unmodified-since", "range"};
    const AzureRequest *request = sending->request;
    const char *account = sending->target->place.account;
    Buffer text = {.arena = arena};
    /* The two empty lines are for the content's encoding and language. */
    buffer_printf(&text, "%s\n\n\n%s\n", request->method,
                  request->body.size > 0 ? arena_printf(arena, "%zu", request->body.size) : "");
    for (size_t i = 0; i < COUNT_OF(standard); i++) {
        const char *value = name_values_get(headers, standard[i]);
        buffer_printf(&text, "%s\n", value ? value : "");
    }
    name_values_sort(headers);
    LIST_EACH (header, headers) {
        if (text_after(header->name, "x-ms-")) {
            buffer_printf(&text, "%s:%s\n", header->name, header->value);
        }
    }
    buffer_printf(&text, "/%s%s", account, path);
    NameValues query = name_values_given(arena, request->query.items, request->query.count);
    name_values_sort(&query);
    LIST_EACH (parameter, &query) {
        buffer_printf(&text, "\n%s:%s", parameter->name, parameter->value);
    }
    Bytes signature = digest_hmac_sha256(arena, sending->client->account_key, buffer_bytes(&text));
    return (NameValue){"Authorization", arena_printf(arena, "SharedKey %s:%s", account,
                                                     text_base64(arena, signature))};
}

static const KnownFailure *find_known_failure(const char *code)
{
    static const KnownFailure unknown = {.kind = ERROR_UNAVAILABLE};
    for (size_t i = 0; i < COUNT_OF(known_failures); i++) {
        if (text_equal(code, known_failures[i].code)) {
            return &known_failures[i];
        }
    }
    return &unknown;
}

static Error *explain_refusal(Arena *arena, const Sending *sending, const char *authority)
{
    const HttpReply *reply = sending->out;
    XmlDocument document = xml_read(arena, reply->body);
    const char *code = http_reply_header(reply, "x-ms-error-code");
    code = code ? code : xml_find(&document, "Code");
    if (!code) {
        return error_new(arena, ERROR_UNAVAILABLE, "%s answered %d%s", authority, reply->status,
                         reaction_to_status(reply->status) == GIVE_UP
                             ? "; check that it is the address of a Blob API"
                             : "");
    }
    if (reply->status == 404 &&
        (text_equal(code, "BlobNotFound") || text_equal(code, "PathNotFound"))) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT, "there is no such file");
    }
    KnownFailure known = *find_known_failure(code);
    /* Outside its directory, a SAS is not so much forbidden as wrongly signed or malformed. */
    if (sending->target->keys && (reply->status == 403 || reply->status == 400) &&
        !text_equal(code, "AuthorizationFailure")) {
        known = (KnownFailure){.kind = ERROR_FORBIDDEN};
    }
    bool hides_denial = known.kind == ERROR_FORBIDDEN && !sending->request->tells_denial;
    /* Its later lines hold only ids, and the details after it may quote a signature. */
    const char *message = xml_find(&document, "Message");
    message = message ? arena_text(arena, (Bytes){message, strcspn(message, "\r\n")}) : code;
    return error_new(arena, hides_denial ? ERROR_UNAVAILABLE : known.kind,
                     "%s answered %d %s (%s)%s%s", authority, reply->status,
                     text_shorten(arena, code, 64), text_shorten(arena, message, 300),
                     known.remedy ? "; " : "", known.remedy ? known.remedy : "");
}

static Error *attempt(Arena *arena, void *context, Reaction *out_reaction)
{
    const Sending *sending = context;
    const AzureClient *client = sending->client;
    const AzureRequest *request = sending->request;
    const StorageTarget *target = sending->target;
    HttpUrl base =
        client->has_endpoint
            ? client->endpoint
            : (HttpUrl){.scheme = "https", .authority = target->place.blob_host, .path = ""};
    const char *path =
        arena_printf(arena, "%s/%s", base.path, url_encode(arena, request->path, "/"));
    const char *query = http_query(arena, &request->query);
    HttpCall call = {.method = request->method,
                     .headers =
                         name_values_given(arena, request->headers.items, request->headers.count),
                     .body = request->body,
                     .limit_bytes = request->limit_bytes};
    LIST_PUSH(arena, &call.headers, (NameValue){"x-ms-version", AZURE_API_VERSION});
    LIST_PUSH(arena, &call.headers, (NameValue){"x-ms-date", http_date(arena, clock_wall_ms())});
    const AccessToken *own = NULL;
    const char *sas = target->keys ? azure_sas_among(arena, target->keys, &target->place) : NULL;
    if (sas) {
        query = arena_printf(arena, "%s%s%s", query, *query ? "&" : "",
                             url_encode(arena, sas, "%&=:/+,"));
    } else if (client->tokens) {
        TRY(token_authorize(arena, client->tokens, &call, &own, out_reaction));
    } else {
        NameValue authorization = shared_key_header(arena, sending, path, &call.headers);
        LIST_PUSH(arena, &call.headers, authorization);
    }
    call.url = arena_printf(arena, "%s://%s%s%s%s", base.scheme, base.authority, path,
                            *query ? "?" : "", query);
    TRY(storage_call(arena, client->http, call, sending->out, out_reaction));
    if (http_reply_is_success(sending->out)) {
        return NULL;
    }
    *out_reaction = reaction_to_status(sending->out->status);
    if (sending->out->status == 401 && own) {
        renewer_reject(client->tokens, own);
        *out_reaction = RENEW_KEYS;
    }
    return explain_refusal(arena, sending, base.authority);
}

Error *azure_send(Arena *arena, const AzureClient *client, const StorageTarget *target,
                  const AzureRequest *request, HttpReply *out)
{
    return storage_retry(arena, client->http, attempt, &(Sending){client, target, request, out});
}
