#include "storage/s3/s3_signer.h"

#include "base/system/clock.h"
#include "base/text.h"

/* Amazon refuses an x-amz- header that is not signed. MinIO and others obey it, so a client could
 * turn the upload of its own file into a copy of any, have an archive unpacked anywhere, or delete
 * every version. These are signed in such a header's way. */
static void add_guards(Arena *arena, AwsRequest *request)
{
    NameValues *headers = &request->headers;
    if (text_equal(request->method, "DELETE")) {
        LIST_PUSH(arena, headers, (NameValue){"x-minio-force-delete", "false"});
    } else if (text_equal(request->method, "PUT")) {
        /* No source has that ETag. */
        if (!name_values_get(headers, "x-amz-copy-source")) {
            LIST_PUSH(arena, headers, (NameValue){"x-amz-copy-source-if-match", "\"none\""});
        }
        LIST_PUSH(arena, headers, (NameValue){"x-amz-meta-snowball-auto-extract", "false"});
    }
}

static Error *find_writable(Arena *arena, const StorageFolders *folders, const char *bucket,
                            StorageFolders *out)
{
    LIST_EACH (folder, folders) {
        if (folder->is_writable && text_equal(folder->place.bucket, bucket)) {
            LIST_PUSH(arena, out, *folder);
        }
    }
    return out->count > 0 ? NULL
                          : error_new(arena, ERROR_FORBIDDEN,
                                      "it deletes in a bucket where you may change nothing");
}

Error *s3_signer_sign(Arena *arena, const S3Signer *signer, const ClientRequest *request,
                      const StorageFolders *folders, SignedRequest *out)
{
    UnderstoodRequest understood;
    TRY(client_request_read(arena, &signer->addresses, request, &understood));
    TRY(client_request_check(arena, &understood, folders));
    if (understood.is_batch_delete && (signer->makes_deletes || !request->body)) {
        *out = (SignedRequest){0};
        return find_writable(arena, folders, understood.bucket, &out->deletes_in);
    }
    AwsRequest *aws = &understood.request;
    aws->service = "s3";
    aws->region = signer->client->settings.region;
    if (signer->needs_guards) {
        add_guards(arena, aws);
    }
    const IssuedKeys *issued = NULL;
    TRY(aws_keys_get(arena, signer->client->credentials, &issued, NULL));
    *out = (SignedRequest){s3_url_of(arena, understood.scheme, aws),
                           aws_sign(arena, aws, &issued->keys, clock_wall_ms()),
                           .is_reusable = understood.is_object_read};
    return NULL;
}
