/* Which addresses the settings lead to. Nothing is contacted. */
#include "storage/s3/aws_partition.h"

#include <stdlib.h>

#include "base/text.h"
#include "storage/s3/sts.h"
#include "support.h"

#define ROLE(partition) "arn:" partition ":iam::123456789012:role/lake"

/* As botocore's endpoint rules give them. */
static const struct {
    AwsEndpointChoice choice;
    const char *s3;
    const char *sts;
} hosts[] = {
    {{"eu-west-1", false, false}, "s3.eu-west-1.amazonaws.com", "sts.eu-west-1.amazonaws.com"},
    {{"us-east-1", true, false},
     "s3-fips.us-east-1.amazonaws.com",
     "sts-fips.us-east-1.amazonaws.com"},
    {{"eu-west-1", false, true}, "s3.dualstack.eu-west-1.amazonaws.com", "sts.eu-west-1.api.aws"},
    {{"us-gov-west-1", true, false},
     "s3-fips.us-gov-west-1.amazonaws.com",
     "sts.us-gov-west-1.amazonaws.com"},
    {{"us-gov-west-1", true, true},
     "s3-fips.dualstack.us-gov-west-1.amazonaws.com",
     "sts-fips.us-gov-west-1.api.aws"},
    {{"cn-north-1", false, true},
     "s3.dualstack.cn-north-1.amazonaws.com.cn",
     "sts.cn-north-1.api.amazonwebservices.com.cn"},
    {{"eusc-de-east-1", false, false},
     "s3.eusc-de-east-1.amazonaws.eu",
     "sts.eusc-de-east-1.amazonaws.eu"},
    {{"us-iso-east-1", false, false},
     "s3.us-iso-east-1.c2s.ic.gov",
     "sts.us-iso-east-1.c2s.ic.gov"},
    {{"us-isob-east-1", false, false},
     "s3.us-isob-east-1.sc2s.sgov.gov",
     "sts.us-isob-east-1.sc2s.sgov.gov"},
    {{"eu-isoe-west-1", false, false},
     "s3.eu-isoe-west-1.cloud.adc-e.uk",
     "sts.eu-isoe-west-1.cloud.adc-e.uk"},
    {{"us-isof-south-1", false, false},
     "s3.us-isof-south-1.csp.hci.ic.gov",
     "sts.us-isof-south-1.csp.hci.ic.gov"},
};

START_TEST(each_partition_has_its_hosts_and_knows_them_again)
{
    AwsEndpointChoice choice = hosts[_i].choice;
    ck_assert_str_eq(text_after(aws_s3_url(arena, choice), "https://"), hosts[_i].s3);
    ck_assert_str_eq(text_after(aws_sts_url(arena, choice), "https://"), hosts[_i].sts);
    AwsEndpointChoice named = {0};
    ck_assert(aws_host_is_service(arena, hosts[_i].s3, "s3", &named));
    ck_assert_str_eq(aws_s3_url(arena, named), aws_s3_url(arena, choice));
    ck_assert(aws_host_is_service(arena, hosts[_i].sts, "sts", NULL));
}
END_TEST

static const char *const other_hosts[] = {
    "amazonaws.com",
    "s3.example.com",
    "s3.eu-west-1.notamazonaws.com",
    "s3.eu-west-1.amazonaws.com.example.com",
    "sts.eu-west-1.amazonaws.com",
    "ec2-1-2-3-4.eu-west-1.compute.amazonaws.com",
    "s3-minio-1.eu-west-1.elb.amazonaws.com",
    "s3-minio-1.elb.eu-west-1.amazonaws.com",
    "vpce-1-a.vpce-svc-2.eu-west-1.vpce.amazonaws.com",
};

START_TEST(what_amazon_only_hosts_is_not_its_s3)
{
    ck_assert(!aws_host_is_service(arena, other_hosts[_i], "s3", NULL));
}
END_TEST

/* `assignments` are NAME=value, with spaces between. */
static void set_variables(const char *assignments)
{
    TextList all = text_split(arena, assignments, ' ');
    LIST_EACH (assignment, &all) {
        TextList parts = text_split(arena, *assignment, '=');
        if (parts.count == 2) {
            /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread reads variables. */
            setenv(parts.items[0], parts.items[1], 1);
        }
    }
}

static void clear_variables(void)
{
    set_variables("AWS_REGION= AWS_DEFAULT_REGION= AWS_ENDPOINT_URL= AWS_ENDPOINT_URL_S3= "
                  "AWS_ENDPOINT_URL_STS= AWS_USE_FIPS_ENDPOINT= AWS_USE_DUALSTACK_ENDPOINT= "
                  "AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null");
}

static const struct {
    const char *variables;
    const char *endpoint;
    const char *role;
    const char *expected; /* The addressing, STS, the partition, and whether KMS is allowed. */
} set_ups[] = {
    {"", NULL, ROLE("aws"), "host https://sts.us-east-1.amazonaws.com/ aws kms"},
    {"", "https://bucket.vpce-1a-2b.s3.eu-west-1.vpce.amazonaws.com", ROLE("aws"),
     "host https://sts.eu-west-1.amazonaws.com/ aws kms"},
    {"", "https://s3-fips.us-east-2.amazonaws.com", ROLE("aws"),
     "host https://sts-fips.us-east-2.amazonaws.com/ aws kms"},
    {"AWS_REGION=eu-west-1", "https://s3.amazonaws.com", ROLE("aws"),
     "host https://sts.eu-west-1.amazonaws.com/ aws kms"},
    {"AWS_ENDPOINT_URL=https://s3.cn-north-1.amazonaws.com.cn", NULL, ROLE("aws-cn"),
     "host https://sts.cn-north-1.amazonaws.com.cn/ aws-cn kms"},
    {"AWS_ENDPOINT_URL=https://sts.amazonaws.com", NULL, ROLE("aws"),
     "host https://sts.amazonaws.com/ aws kms"},
    {"AWS_USE_FIPS_ENDPOINT=true AWS_USE_DUALSTACK_ENDPOINT=TRUE", NULL, ROLE("aws"),
     "host https://sts-fips.us-east-1.api.aws/ aws kms"},
    {"AWS_ENDPOINT_URL_STS=https://sts.test", NULL, ROLE("aws-eusc"),
     "host https://sts.test/ aws-eusc kms"},
    {"", "https://proxy.test", ROLE("aws-us-gov"), "path https://proxy.test/ aws-us-gov kms"},
    {"AWS_REGION=cn-north-1", "https://minio.test", NULL, "path https://minio.test/ aws -"},
    {"AWS_USE_FIPS_ENDPOINT=true", "https://minio.test", "arn:minio:iam:::role/a",
     "path https://minio.test/ aws -"},
};

START_TEST(the_endpoint_and_the_role_decide_where_sts_is_and_what_it_is_sent)
{
    set_variables(set_ups[_i].variables);
    StorageDriver driver;
    assert_ok(s3_driver_new(arena, http_client_new(arena),
                            &(S3Options){.endpoint = set_ups[_i].endpoint}, &driver));
    Sts *sts = NULL;
    assert_ok(sts_new(arena, &driver, &(StsOptions){.role_arn = set_ups[_i].role}, &sts));
    ck_assert_ptr_nonnull(sts);
    S3PolicyForm form = sts->form;
    const char *chosen =
        arena_printf(arena, "%s %s %s %s", s3_driver_settings(&driver).path_style ? "path" : "host",
                     sts->url, form.partition, form.allows_kms ? "kms" : "-");
    ck_assert_str_eq(chosen, set_ups[_i].expected);
}
END_TEST

START_TEST(clients_are_offered_a_fips_endpoint_and_impossible_settings_are_refused)
{
    StorageDriver driver;
    Sts *sts;
    set_variables("AWS_USE_FIPS_ENDPOINT=true");
    assert_ok(s3_driver_new(arena, http_client_new(arena), &(S3Options){0}, &driver));
    ck_assert_str_eq(s3_driver_settings(&driver).endpoint,
                     "https://s3-fips.us-east-1.amazonaws.com");
    assert_error(sts_new(arena, &driver, &(StsOptions){0}, &sts), ERROR_BAD_REQUEST,
                 "give --sts-role-arn");
    assert_error(
        s3_driver_new(arena, http_client_new(arena), &(S3Options){.region = "cn-north-1"}, &driver),
        ERROR_BAD_REQUEST, "no FIPS endpoint");
    set_variables("AWS_USE_FIPS_ENDPOINT=perhaps");
    assert_error(s3_driver_new(arena, http_client_new(arena), &(S3Options){0}, &driver),
                 ERROR_BAD_REQUEST, "AWS_USE_FIPS_ENDPOINT");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, clear_variables, NULL);
    ADD_ROWS(tests, each_partition_has_its_hosts_and_knows_them_again, hosts);
    ADD_ROWS(tests, what_amazon_only_hosts_is_not_its_s3, other_hosts);
    ADD_ROWS(tests, the_endpoint_and_the_role_decide_where_sts_is_and_what_it_is_sent, set_ups);
    tcase_add_test(tests, clients_are_offered_a_fips_endpoint_and_impossible_settings_are_refused);
}
