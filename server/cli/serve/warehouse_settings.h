/* What each warehouse has of its own. The default one's come from the flags, and a named one's from
 * its map in the file of settings. */
#pragma once

#include <stddef.h>

#include "catalog/source.h"
#include "cli/settings.h"
#include "storage/azure/azure.h"
#include "storage/gcs/gcs.h"

typedef struct {
    const char *root;
    TextList allowed_locations;
    const char *s3_endpoint;
    const char *s3_region;
    const char *s3_public_endpoint;
    const char *s3_addressing;
    const char *s3_encryption;
    const char *s3_kms_key;
    GcsOptions gcs;
    AzureOptions azure;
    bool signs_requests;
    bool vends_credentials;
    int64_t vended_lifetime_ms;
    const char *sts_role_arn;
    const char *sts_external_id;
    const char *sts_endpoint;
    AwsKeys s3_keys;
    const char *trino_catalog;
    const char *spark_catalog;
    SourceOptions source; /* It is followed if this has a URL. */
} WarehouseOptions;

/* `start` is the offset of the WarehouseOptions in the command's options. */
/* clang-format off */
#define WAREHOUSE_SETTINGS(start) \
    {.name = "warehouse", \
     .placeholder = "URI", \
     .help = "Where new tables go: a path, or an s3://, gs:// or abfss:// location. Default: " \
             "warehouse/ in the data folder", \
     .offset = (start) + offsetof(WarehouseOptions, root)}, \
    {.name = "allow-location", \
     .placeholder = "URI", \
     .help = "Another place where tables may keep files.", \
     .type = SETTING_LIST, \
     .offset = (start) + offsetof(WarehouseOptions, allowed_locations)}, \
    {.name = "s3-endpoint", \
     .placeholder = "URL", \
     .help = "The address of an S3-compatible store. Keys come from the AWS_* variables.", \
     .offset = (start) + offsetof(WarehouseOptions, s3_endpoint)}, \
    {.name = "s3-region", \
     .placeholder = "REGION", \
     .help = "The store's region.", \
     .offset = (start) + offsetof(WarehouseOptions, s3_region)}, \
    {.name = "s3-access-key-id", \
     .placeholder = "ID", \
     .help = "Keys of its own, in place of those of the AWS_* variables.", \
     .offset = (start) + offsetof(WarehouseOptions, s3_keys.access_key_id)}, \
    {.name = "s3-secret-access-key", \
     .placeholder = "SECRET", \
     .help = "The secret half of those keys.", \
     .is_secret = true, \
     .offset = (start) + offsetof(WarehouseOptions, s3_keys.secret_access_key)}, \
    {.name = "s3-public-endpoint", \
     .placeholder = "URL", \
     .help = "The store's address for clients, where theirs differs.", \
     .offset = (start) + offsetof(WarehouseOptions, s3_public_endpoint)}, \
    {.name = "s3-addressing", \
     .placeholder = "STYLE", \
     .help = "Where a request names its bucket: path, virtual-host or auto.", \
     .fallback = "auto", \
     .offset = (start) + offsetof(WarehouseOptions, s3_addressing)}, \
    {.name = "s3-sse", \
     .placeholder = "TYPE", \
     .help = "The encryption that every write asks for, engines' too: s3, kms or dsse-kms.", \
     .offset = (start) + offsetof(WarehouseOptions, s3_encryption)}, \
    {.name = "s3-kms-key", \
     .placeholder = "KEY", \
     .help = "The KMS key for it, by id, ARN or alias. It implies --s3-sse kms.", \
     .offset = (start) + offsetof(WarehouseOptions, s3_kms_key)}, \
    {.name = "gcs-credentials-file", \
     .placeholder = "FILE", \
     .help = "A key file for Google. Default: the application default credentials", \
     .offset = (start) + offsetof(WarehouseOptions, gcs.credentials_file)}, \
    {.name = "gcs-endpoint", \
     .placeholder = "URL", \
     .help = "Cloud Storage's address, where it is not Google's usual one.", \
     .offset = (start) + offsetof(WarehouseOptions, gcs.endpoint)}, \
    {.name = "gcs-sts-endpoint", \
     .placeholder = "URL", \
     .help = "Where to downscope tokens. Default: https://sts.googleapis.com/v1/token", \
     .offset = (start) + offsetof(WarehouseOptions, gcs.sts_endpoint)}, \
    {.name = "azure-account-key", \
     .placeholder = "KEY", \
     .help = "The Azure storage account's shared key, in place of an identity.", \
     .is_secret = true, \
     .offset = (start) + offsetof(WarehouseOptions, azure.account_key)}, \
    {.name = "azure-tenant-id", \
     .placeholder = "ID", \
     .help = "The tenant of the server's identity on Azure. Default: AZURE_TENANT_ID", \
     .offset = (start) + offsetof(WarehouseOptions, azure.tenant_id)}, \
    {.name = "azure-client-id", \
     .placeholder = "ID", \
     .help = "That identity's client id. Default: AZURE_CLIENT_ID", \
     .offset = (start) + offsetof(WarehouseOptions, azure.client_id)}, \
    {.name = "azure-client-secret", \
     .placeholder = "SECRET", \
     .help = "Its secret, unless it is a workload or a managed identity.", \
     .is_secret = true, \
     .offset = (start) + offsetof(WarehouseOptions, azure.client_secret)}, \
    {.name = "azure-endpoint", \
     .placeholder = "URL", \
     .help = "The address of the account's Blob API, where it is not the usual one.", \
     .offset = (start) + offsetof(WarehouseOptions, azure.endpoint)}, \
    {.name = "sign-requests", \
     .help = "Sign clients' requests to S3 for the tables that they may use.", \
     .type = SETTING_SWITCH, \
     .offset = (start) + offsetof(WarehouseOptions, signs_requests)}, \
    {.name = "vend-credentials", \
     .help = "Give clients short-lived storage keys for the tables that they load.", \
     .type = SETTING_SWITCH, \
     .offset = (start) + offsetof(WarehouseOptions, vends_credentials)}, \
    {.name = "vended-lifetime", \
     .placeholder = "DURATION", \
     .help = "How long those keys last.", \
     .type = SETTING_DURATION, \
     .fallback = "1h", \
     .least = "15m", \
     .most = "12h", \
     .offset = (start) + offsetof(WarehouseOptions, vended_lifetime_ms)}, \
    {.name = "sts-role-arn", \
     .placeholder = "ARN", \
     .help = "The role that keys for S3 assume. Amazon needs one.", \
     .offset = (start) + offsetof(WarehouseOptions, sts_role_arn)}, \
    {.name = "sts-external-id", \
     .placeholder = "ID", \
     .help = "The external id that the role's trust policy demands.", \
     .offset = (start) + offsetof(WarehouseOptions, sts_external_id)}, \
    {.name = "sts-endpoint", \
     .placeholder = "URL", \
     .help = "Where to get them. Default: Amazon's STS for Amazon's S3, else --s3-endpoint", \
     .offset = (start) + offsetof(WarehouseOptions, sts_endpoint)}, \
    {.name = "trino-catalog", \
     .placeholder = "NAME", \
     .help = "What Trino calls this catalog. Default: freshberg", \
     .offset = (start) + offsetof(WarehouseOptions, trino_catalog)}, \
    {.name = "spark-catalog", \
     .placeholder = "NAME", \
     .help = "What Spark calls it, in views and in maintenance plans. Default: lake", \
     .offset = (start) + offsetof(WarehouseOptions, spark_catalog)}, \
    {.name = "follow-every", \
     .placeholder = "DURATION", \
     .help = "How often to poll a followed table that is in use.", \
     .type = SETTING_DURATION, \
     .fallback = "1m", \
     .least = "100ms", \
     .most = "1d", \
     .offset = (start) + offsetof(WarehouseOptions, source.every_ms)}, \
    {.name = "follow-rate", \
     .placeholder = "N", \
     .help = "The most requests a second to a followed catalog, from all servers together.", \
     .type = SETTING_COUNT, \
     .fallback = "200", \
     .least = "1", \
     .most = "10000", \
     .offset = (start) + offsetof(WarehouseOptions, source.requests_per_second)}, \
    {.name = "follow-namespace", \
     .placeholder = "NAME", \
     .help = "Follow only this namespace, such as sales.eu, and those under it.", \
     .type = SETTING_LIST, \
     .keeps_quotes = true, \
     .offset = (start) + offsetof(WarehouseOptions, source.namespaces)}, \
    {.name = "follow-warehouse", \
     .placeholder = "NAME", \
     .help = "The warehouse to ask the followed catalog for.", \
     .offset = (start) + offsetof(WarehouseOptions, source.rest.warehouse)}, \
    {.name = "follow-token", \
     .placeholder = "TOKEN", \
     .help = "A bearer token for it.", \
     .is_secret = true, \
     .offset = (start) + offsetof(WarehouseOptions, source.rest.token)}, \
    {.name = "follow-credential", \
     .placeholder = "ID:SECRET", \
     .help = "OAuth2 client credentials for it.", \
     .is_secret = true, \
     .offset = (start) + offsetof(WarehouseOptions, source.rest.credential)}, \
    {.name = "follow-oauth-url", \
     .placeholder = "URL", \
     .help = "Where to exchange them for a token. Default: its /v1/oauth/tokens", \
     .offset = (start) + offsetof(WarehouseOptions, source.rest.oauth_url)}, \
    {.name = "follow-scope", \
     .placeholder = "SCOPE", \
     .help = "The OAuth2 scope to ask for.", \
     .fallback = "catalog", \
     .offset = (start) + offsetof(WarehouseOptions, source.rest.scope)}, \
    {.name = "follow-sigv4", \
     .placeholder = "SERVICE", \
     .help = "Sign its requests for this service of Amazon's, such as glue or s3tables.", \
     .offset = (start) + offsetof(WarehouseOptions, source.rest.signing.service)}, \
    {.name = "follow-ca-file", \
     .placeholder = "FILE", \
     .help = "The certificates to trust for it. Default: the system's", \
     .offset = (start) + offsetof(WarehouseOptions, source.rest.ca_file)}
/* clang-format on */
