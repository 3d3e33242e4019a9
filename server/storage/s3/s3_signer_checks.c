/* Makes a signer, once it is known how far the store holds a client to a signature. */
#include "base/digest.h"
#include "base/text.h"
#include "base/url.h"
#include "storage/checks.h"
#include "storage/objects.h"
#include "storage/s3/s3_signer.h"
#include "storage/xml.h"

#define OTHER_CONTENT "another table's"

typedef struct {
    S3Signer *signer;
    const StorageDriver *driver;
    StorageFolder folder;
    StorageTarget own;
    StorageTarget other; /* It exists, beside the folder. */
} Probe;

typedef struct {
    const S3Client *client;
    HttpCall call;
    int status;
} Trial;

static Error *attempt(Arena *arena, void *context, Reaction *out_reaction)
{
    Trial *trial = context;
    HttpReply reply;
    TRY(storage_call(arena, trial->client->http, trial->call, &reply, out_reaction));
    trial->status = reply.status;
    *out_reaction = reaction_to_status(reply.status);
    return *out_reaction == GIVE_UP
               ? NULL
               : error_new(arena, ERROR_UNAVAILABLE, "the store answered %d", reply.status);
}

/* Has `asked` signed, and then sends it as a client would, but with this body and this header. */
static Error *send_altered(Arena *arena, const Probe *probe, S3Request asked, const char *body,
                           NameValue header, int *out_status)
{
    const S3Client *client = probe->signer->client;
    asked.bucket = probe->own.place.bucket;
    AwsRequest addressed = s3_address(arena, client, &asked);
    ClientRequest request = {asked.method, s3_url_of(arena, client->endpoint.scheme, &addressed),
                             .body = asked.body.data};
    LIST_EACH (usual, &addressed.headers) {
        if (text_after(usual->name, "x-amz-server-side-encryption")) {
            LIST_PUSH(arena, &request.headers, *usual);
        }
    }
    StorageFolder folder = probe->folder;
    SignedRequest signed_request;
    TRY(s3_signer_sign(arena, probe->signer, &request,
                       &(StorageFolders){.items = &folder, .count = 1}, &signed_request));
    Trial trial = {client,
                   {.method = asked.method,
                    .url = signed_request.uri,
                    .headers = signed_request.headers,
                    .body = bytes_of(body),
                    .ca_file = client->ca_file},
                   0};
    if (*header.value) {
        LIST_PUSH(arena, &trial.call.headers, header);
    }
    TRY(storage_retry(arena, client->http, attempt, &trial));
    *out_status = trial.status;
    return NULL;
}

static NameValue md5_header(Arena *arena, const char *body)
{
    return (NameValue){"content-md5", text_base64(arena, digest_md5(arena, bytes_of(body)))};
}

static Error *holds_other_content(Arena *arena, const Probe *probe, const StorageTarget *file,
                                  bool *out)
{
    Bytes content;
    Error *error = probe->driver->read(arena, probe->driver->self, file, KIB, &content);
    *out = !error && text_equal(content.data, OTHER_CONTENT);
    return error_is(error, ERROR_NO_SUCH_OBJECT) ? NULL : error;
}

static Error *try_upload(Arena *arena, const Probe *probe, bool *out_can_copy)
{
    S3Request upload = {.method = "PUT", .key = probe->own.place.path};
    int status = 0;
    TRY(send_altered(arena, probe, upload, "own", md5_header(arena, "own"), &status));
    if (status != 200) {
        return BAD_REQUEST(arena, "the store answered %d to a signed upload", status);
    }
    const Location *other = &probe->other.place;
    const char *source =
        url_encode(arena, arena_printf(arena, "%s/%s", other->bucket, other->path), "/");
    TRY(send_altered(arena, probe, upload, "", (NameValue){"x-amz-copy-source", source}, &status));
    return holds_other_content(arena, probe, &probe->own, out_can_copy);
}

static const char *deletion_of(Arena *arena, const StorageTarget *file)
{
    return arena_printf(arena, "<Delete><Object><Key>%s</Key></Object></Delete>",
                        xml_escape(arena, file->place.path));
}

static Error *try_altering(Arena *arena, const Probe *probe)
{
    bool can_copy = false;
    TRY(try_upload(arena, probe, &can_copy));
    probe->signer->needs_guards = can_copy;
    TRY(can_copy ? try_upload(arena, probe, &can_copy) : NULL);
    if (can_copy) {
        return BAD_REQUEST(arena,
                           "the store lets a client turn a signed upload into a copy of any file");
    }
    NameValue query = {"delete", ""};
    S3Request deletion = {.method = "POST",
                          .key = "",
                          .query = {.items = &query, .count = 1},
                          .body = bytes_of(deletion_of(arena, &probe->own))};
    const char *altered = deletion_of(arena, &probe->other);
    int status = 0;
    bool is_kept = false;
    TRY(send_altered(arena, probe, deletion, altered, md5_header(arena, altered), &status));
    TRY(holds_other_content(arena, probe, &probe->other, &is_kept));
    probe->signer->makes_deletes = !is_kept;
    return NULL;
}

static Error *check_store(Arena *arena, S3Signer *signer, const StorageDriver *driver,
                          const Location *root)
{
    Probe probe = {signer, driver, {.is_writable = true}, {.root = root}, {.root = root}};
    TRY(probe_location(arena, root, &probe.folder.place));
    const char *folder = probe.folder.place.canonical;
    TRY(location_parse(arena, arena_printf(arena, "%s/own", folder), &probe.own.place));
    TRY(location_parse(arena, arena_printf(arena, "%s-other", folder), &probe.other.place));
    TRY(objects_write(arena, driver, &probe.other, bytes_of(OTHER_CONTENT)));
    Error *error = try_altering(arena, &probe);
    probe_clean_up(arena, driver, root, &probe.own.place);
    probe_clean_up(arena, driver, root, &probe.other.place);
    return error;
}

Error *s3_signer_new(Arena *arena, const StorageDriver *s3, const Location *root, S3Signer **out)
{
    const S3Client *client = s3->self;
    S3Signer *signer = ARENA_NEW(arena, S3Signer);
    signer->client = client;
    /* A store that goes by path would take a virtual host's first folder for the bucket. */
    signer->addresses.has_virtual_hosts = !client->settings.path_style;
    LIST_PUSH(arena, &signer->addresses.endpoints, client->endpoint);
    /* Some SDKs send this one region's requests to Amazon's global address. */
    bool has_global_address =
        !client->settings.endpoint && text_equal(client->settings.region, "us-east-1");
    const char *others[] = {client->public_endpoint,
                            has_global_address ? "https://s3.amazonaws.com" : NULL};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        HttpUrl url;
        if (others[i]) {
            TRY(endpoint_parse(arena, others[i], &url));
            LIST_PUSH(arena, &signer->addresses.endpoints, url);
        }
    }
    *out = signer;
    return check_store(arena, signer, s3, root);
}
