#include "storage/s3/s3_key_sources.h"

#include "base/json/json.h"
#include "base/system/files.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"
#include "storage/oauth.h"
#include "storage/s3/s3_profile.h"
#include "storage/xml.h"

/* Where ECS tasks and EKS pods are given their keys. */
#define ECS_AGENT "169.254.170.2"
static const char *const container_agents[] = {ECS_AGENT, "169.254.170.23", "[fd00:ec2::23]"};

/* A source that is not set up succeeds, and leaves the keys NULL. */
typedef struct {
    const char *name;
    Error *(*fetch)(Arena *arena, const AwsKeyOptions *context, IssuedKeys *out);
} KeySource;

static Error *from_settings(Arena *arena, const AwsKeyOptions *context, IssuedKeys *out)
{
    (void)arena;
    out->keys = context->given;
    return NULL;
}

static Error *from_environment(Arena *arena, const AwsKeyOptions *context, IssuedKeys *out)
{
    (void)context;
    out->keys = (AwsKeys){environment_text(arena, "AWS_ACCESS_KEY_ID"),
                          environment_text(arena, "AWS_SECRET_ACCESS_KEY"),
                          environment_text(arena, "AWS_SESSION_TOKEN")};
    if (!out->keys.access_key_id != !out->keys.secret_access_key) {
        return BAD_REQUEST(arena,
                           "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
    }
    return NULL;
}

static Error *from_profile(Arena *arena, const AwsKeyOptions *context, IssuedKeys *out)
{
    (void)context;
    static const char *const unsupported[] = {"role_arn", "credential_process", "sso_session",
                                              "sso_start_url"};
    const char *name = aws_profile_name(arena);
    AwsProfile profile;
    TRY(aws_profile_read(arena, &profile));
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        if (aws_profile_get(arena, &profile, unsupported[i])) {
            return BAD_REQUEST(arena,
                               "profile \"%s\" uses %s, which is not supported; export its keys "
                               "with `aws configure export-credentials`",
                               name, unsupported[i]);
        }
    }
    out->keys = (AwsKeys){aws_profile_get(arena, &profile, "aws_access_key_id"),
                          aws_profile_get(arena, &profile, "aws_secret_access_key"),
                          aws_profile_get(arena, &profile, "aws_session_token")};
    bool is_expected = out->keys.access_key_id || !text_equal(name, "default");
    if (is_expected && (!out->keys.access_key_id || !out->keys.secret_access_key)) {
        return BAD_REQUEST(
            arena, "no profile \"%s\" has both aws_access_key_id and aws_secret_access_key", name);
    }
    return NULL;
}

static Error *finish_temporary_keys(Arena *arena, const char *expiration, IssuedKeys *out)
{
    if (!out->keys.access_key_id || !out->keys.secret_access_key) {
        return BAD_REQUEST(arena, "the reply holds no keys");
    }
    return expiration ? timestamp_parse(arena, expiration, &out->expires_at_ms) : NULL;
}

static Error *web_identity_form(Arena *arena, const char *token_file, const char **out)
{
    const char *role = environment_text(arena, "AWS_ROLE_ARN");
    const char *session = environment_text(arena, "AWS_ROLE_SESSION_NAME");
    const char *token;
    if (!role) {
        return BAD_REQUEST(arena, "AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not");
    }
    TRY(token_file_read(arena, token_file, &token));
    NameValue form[] = {{"Action", "AssumeRoleWithWebIdentity"},
                        {"Version", "2011-06-15"},
                        {"RoleArn", role},
                        {"RoleSessionName", session ? session : "freshberg"},
                        {"WebIdentityToken", token}};
    *out = http_query(arena, &(NameValues){.items = form, .count = COUNT_OF(form)});
    return NULL;
}

static Error *from_web_identity(Arena *arena, const AwsKeyOptions *context, IssuedKeys *out)
{
    const char *token_file = environment_text(arena, "AWS_WEB_IDENTITY_TOKEN_FILE");
    if (!token_file) {
        return NULL;
    }
    const char *form;
    TRY(web_identity_form(arena, token_file, &form));
    HttpCall call = {.method = "POST",
                     .url = aws_endpoint_variable(arena, "sts"),
                     .body = bytes_of(form),
                     .timeout_ms = 10 * SECOND_MS,
                     .ca_file = environment_text(arena, "AWS_CA_BUNDLE")};
    if (!call.url) {
        call.url = aws_sts_url(arena, context->amazon);
    }
    LIST_PUSH(arena, &call.headers,
              (NameValue){"Content-Type", "application/x-www-form-urlencoded"});
    HttpReply reply;
    TRY(http_client_call(arena, context->http, &call, &reply));
    XmlDocument document = xml_read(arena, reply.body);
    if (!http_reply_is_success(&reply)) {
        const char *message = xml_find(&document, "Message");
        return BAD_REQUEST(arena, "STS answered %d: %s", reply.status,
                           message ? text_shorten(arena, message, 300) : "it gave no cause");
    }
    out->keys =
        (AwsKeys){xml_find(&document, "AccessKeyId"), xml_find(&document, "SecretAccessKey"),
                  xml_find(&document, "SessionToken")};
    return finish_temporary_keys(arena, xml_find(&document, "Expiration"), out);
}

/* Keys must not cross a network in the clear. */
static Error *check_container_url(Arena *arena, const char *text)
{
    HttpUrl url;
    TRY(http_url_parse(arena, text, &url));
    bool is_safe = url.is_loopback || text_equal(url.scheme, "https");
    for (size_t i = 0; i < COUNT_OF(container_agents); i++) {
        is_safe |= text_equal(url.host, container_agents[i]);
    }
    return is_safe
               ? NULL
               : BAD_REQUEST(arena, "\"%s\" is neither loopback nor a container agent; use https",
                             url.host);
}

/* A container's agent and an instance's metadata service answer alike. */
static Error *read_agent_reply(Arena *arena, const HttpReply *reply, IssuedKeys *out)
{
    if (!http_reply_is_success(reply)) {
        return BAD_REQUEST(arena, "it answered %d", reply->status);
    }
    json_t *document;
    /* The parser's own message quotes the text, which may be a key. */
    if (json_parse_object(arena, reply->body, &document)) {
        return BAD_REQUEST(arena, "the reply is not a JSON object");
    }
    const char *code = field_string_or(document, "Code", "Success");
    if (!text_equal(code, "Success")) {
        return BAD_REQUEST(arena, "it answered %s; check the role's trust policy",
                           text_shorten(arena, code, 64));
    }
    out->keys = (AwsKeys){field_string_or(document, "AccessKeyId", NULL),
                          field_string_or(document, "SecretAccessKey", NULL),
                          field_string_or(document, "Token", NULL)};
    return finish_temporary_keys(arena, field_string_or(document, "Expiration", NULL), out);
}

static Error *from_container(Arena *arena, const AwsKeyOptions *context, IssuedKeys *out)
{
    const char *relative = environment_text(arena, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    HttpCall call = {.url = relative
                                ? arena_printf(arena, "http://" ECS_AGENT "%s", relative)
                                : environment_text(arena, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
                     .timeout_ms = 5 * SECOND_MS,
                     .avoids_proxy = true};
    if (!call.url) {
        return NULL;
    }
    TRY(check_container_url(arena, call.url));
    const char *token = environment_text(arena, "AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_file = environment_text(arena, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (token_file) {
        TRY(token_file_read(arena, token_file, &token));
    }
    if (token) {
        LIST_PUSH(arena, &call.headers, (NameValue){"Authorization", token});
    }
    HttpReply reply;
    TRY(http_client_call(arena, context->http, &call, &reply));
    return read_agent_reply(arena, &reply, out);
}

/* NULL if it is not to be asked. */
static const char *instance_service(Arena *arena, const AwsKeyOptions *context)
{
    if (context->avoids_metadata_service ||
        text_equal_ignoring_case(environment_text(arena, "AWS_EC2_METADATA_DISABLED"), "true")) {
        return NULL;
    }
    const char *url =
        aws_setting(arena, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
    const char *mode = aws_setting(arena, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                   "ec2_metadata_service_endpoint_mode");
    return url                                      ? text_strip_trailing(arena, url, '/')
           : text_equal_ignoring_case(mode, "IPv6") ? "http://[fd00:ec2::254]"
                                                    : "http://169.254.169.254";
}

/* IMDSv2 alone: each request has a session token. Other clouds use the same address, and refuse the
 * request for one. */
static Error *from_instance(Arena *arena, const AwsKeyOptions *context, IssuedKeys *out)
{
    const char *service = instance_service(arena, context);
    if (!service) {
        return NULL;
    }
    NameValue header = {"X-aws-ec2-metadata-token-ttl-seconds", "60"};
    /* In a container that is one hop too far, the answer never comes. */
    HttpCall call = {.method = "PUT",
                     .url = arena_printf(arena, "%s/latest/api/token", service),
                     .headers = {.items = &header, .count = 1},
                     .timeout_ms = 2 * SECOND_MS};
    HttpReply reply;
    if (!metadata_service_call(arena, context->http, call, &reply) ||
        (reply.status != 200 && reaction_to_status(reply.status) == GIVE_UP)) {
        return NULL;
    }
    TRY(reply.status == 200 ? NULL : BAD_REQUEST(arena, "it answered %d", reply.status));
    header = (NameValue){"X-aws-ec2-metadata-token", reply.body.data};
    call.method = "GET";
    call.avoids_proxy = true;
    call.url = arena_printf(arena, "%s/latest/meta-data/iam/security-credentials/", service);
    TRY(http_client_call(arena, context->http, &call, &reply));
    if (reply.status == 404) {
        return NULL;
    }
    TRY(reply.status == 200 ? NULL : BAD_REQUEST(arena, "it answered %d", reply.status));
    const char *role = text_trim(arena, reply.body.data);
    call.url = arena_printf(arena, "%s%s", call.url, url_encode(arena, role, "+=,@"));
    TRY(http_client_call(arena, context->http, &call, &reply));
    return read_agent_reply(arena, &reply, out);
}

static const KeySource sources[] = {
    {"the warehouse's settings", from_settings},
    {"the environment", from_environment},
    {"the web identity", from_web_identity},
    {"the AWS profile", from_profile},
    {"the container's credentials endpoint", from_container},
    {"the instance profile", from_instance},
};

static Error *fetch(Arena *arena, const void *context, Expiring *out)
{
    IssuedKeys *issued = ARENA_NEW(arena, IssuedKeys);
    for (size_t i = 0; i < COUNT_OF(sources) && !issued->keys.access_key_id; i++) {
        *issued = (IssuedKeys){.expires_at_ms = INT64_MAX, .source = sources[i].name};
        TRY_IN(arena, sources[i].fetch(arena, context, issued), "could not get S3 keys from %s",
               sources[i].name);
    }
    *out = (Expiring){issued->keys.access_key_id ? issued : NULL, issued->expires_at_ms};
    return NULL;
}

Renewer *aws_keys_new(Arena *arena, AwsKeyOptions options)
{
    AwsKeyOptions *context = ARENA_NEW(arena, AwsKeyOptions);
    *context = options;
    return renewer_new(
        arena,
        (RenewerOptions){
            fetch, context,
            .remedy = "found no S3 keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                      "set up an AWS profile, a web identity, container credentials or an "
                      "instance profile, whose hop limit must be 2 for a container"});
}

Error *aws_keys_get(Arena *arena, Renewer *keys, const IssuedKeys **out, Reaction *out_reaction)
{
    const void *issued = NULL;
    TRY(renewer_get(arena, keys, &issued, out_reaction));
    *out = issued;
    return NULL;
}
