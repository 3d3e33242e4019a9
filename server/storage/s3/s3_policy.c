#include "storage/s3/s3_policy.h"

#include "base/json/json.h"
#include "base/text.h"

#define READ_ACTIONS "s3:GetObject"
#define WRITE_ACTIONS                                                     \
    READ_ACTIONS " s3:PutObject s3:DeleteObject s3:AbortMultipartUpload " \
                 "s3:ListMultipartUploadParts"

static const char *bucket_arn(Arena *arena, S3PolicyForm form, const char *bucket)
{
    return arena_printf(arena, "arn:%s:s3:::%s", form.partition, bucket);
}

/* The slash keeps `orders2` out of the reach of `orders`. */
static const char *key_pattern(Arena *arena, const Location *place)
{
    return *place->path ? arena_printf(arena, "%s/*", place->path) : "*";
}

static json_t *array_of(Arena *arena, const TextList *texts)
{
    json_t *array = JSON_ARRAY_IN(arena);
    LIST_EACH (text, texts) {
        json_push_string(array, *text);
    }
    return array;
}

/* `actions` has spaces between. */
static json_t *allow(Arena *arena, json_t *statements, const char *actions,
                     const TextList *resources)
{
    json_t *statement = JSON_OBJECT_IN(arena);
    TextList names = text_split(arena, actions, ' ');
    json_put_string(statement, "Effect", "Allow");
    json_put(statement, "Action", array_of(arena, &names));
    json_put(statement, "Resource", array_of(arena, resources));
    json_push(statements, statement);
    return statement;
}

static void allow_if_like(Arena *arena, json_t *statements, const char *actions,
                          const char *resource, const char *key, const TextList *patterns)
{
    json_t *likeness = JSON_OBJECT_IN(arena);
    json_t *condition = JSON_OBJECT_IN(arena);
    json_put(likeness, key, array_of(arena, patterns));
    json_put(condition, "StringLike", likeness);
    json_put(allow(arena, statements, actions, &(TextList){.items = &resource, .count = 1}),
             "Condition", condition);
}

static void allow_objects(Arena *arena, json_t *statements, S3PolicyForm form,
                          const StorageFolders *folders, bool is_writable)
{
    TextList resources = {0};
    LIST_EACH (folder, folders) {
        if (folder->is_writable == is_writable) {
            LIST_PUSH(arena, &resources,
                      arena_printf(arena, "%s/%s", bucket_arn(arena, form, folder->place.bucket),
                                   key_pattern(arena, &folder->place)));
        }
    }
    if (resources.count > 0) {
        allow(arena, statements, is_writable ? WRITE_ACTIONS : READ_ACTIONS, &resources);
    }
}

/* A statement for each bucket, or one bucket's prefixes could be listed in another. */
static void allow_listing(Arena *arena, json_t *statements, S3PolicyForm form,
                          const StorageFolders *folders)
{
    TextList buckets = {0};
    LIST_EACH (folder, folders) {
        if (!text_list_contains(&buckets, folder->place.bucket)) {
            LIST_PUSH(arena, &buckets, folder->place.bucket);
        }
    }
    LIST_EACH (bucket, &buckets) {
        TextList patterns = {0};
        LIST_EACH (folder, folders) {
            if (text_equal(folder->place.bucket, *bucket)) {
                LIST_PUSH(arena, &patterns, key_pattern(arena, &folder->place));
            }
        }
        allow_if_like(arena, statements, "s3:ListBucket", bucket_arn(arena, form, *bucket),
                      "s3:prefix", &patterns);
    }
}

/* Amazon uses a bucket's KMS key in the caller's name. The role says which keys it may use. */
static void allow_encryption(Arena *arena, json_t *statements)
{
    const char *service = "s3.*";
    allow_if_like(arena, statements, "kms:Decrypt kms:GenerateDataKey", "*", "kms:ViaService",
                  &(TextList){.items = &service, .count = 1});
}

Error *s3_policy_write(Arena *arena, S3PolicyForm form, const StorageFolders *folders,
                       const char **out)
{
    LIST_EACH (folder, folders) {
        const char *special = strpbrk(folder->place.canonical, "*?$");
        if (special) {
            return BAD_REQUEST(arena,
                               "location \"%s\" has a \"%c\", which a policy would take for a "
                               "pattern",
                               folder->place.canonical, *special);
        }
    }
    json_t *statements = JSON_ARRAY_IN(arena);
    allow_objects(arena, statements, form, folders, false);
    allow_objects(arena, statements, form, folders, true);
    allow_listing(arena, statements, form, folders);
    if (form.allows_kms) {
        allow_encryption(arena, statements);
    }
    json_t *policy = JSON_OBJECT_IN(arena);
    json_put_string(policy, "Version", "2012-10-17");
    json_put(policy, "Statement", statements);

    /* Amazon takes no character above U+00FF unescaped. */
    char *text = arena_alloc(arena, S3_POLICY_MAX_BYTES + 1, 1);
    size_t size = json_dumpb(policy, text, S3_POLICY_MAX_BYTES, JSON_COMPACT | JSON_ENSURE_ASCII);
    if (size == 0 || size > S3_POLICY_MAX_BYTES) {
        return BAD_REQUEST(arena,
                           "its locations, %zu in all, need a policy of %zu characters, and STS "
                           "takes at most %d",
                           folders->count, size, S3_POLICY_MAX_BYTES);
    }
    *out = text;
    return NULL;
}
