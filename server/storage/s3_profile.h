/* Settings that the AWS tools keep in the environment and in their shared files. */
#pragma once

#include "base/error.h"

/* The variable without the white space around it, or NULL if that leaves nothing. */
const char *aws_variable(Arena *arena, const char *name);

/* AWS_PROFILE, or "default". */
const char *aws_profile_name(Arena *arena);

/* A profile's lines of the credentials file, then those of the config file. */
typedef struct {
    const char *lines;
} AwsProfile;

/* A missing file counts as empty. */
FALLIBLE Error *aws_profile_read(Arena *arena, AwsProfile *out);
/* NULL if it is unset or empty. */
const char *aws_profile_get(Arena *arena, const AwsProfile *profile, const char *key);

/* The domain of a region's services. */
const char *aws_domain(const char *region);
/* The endpoint in AWS_ENDPOINT_URL_<service> or AWS_ENDPOINT_URL, or NULL. */
const char *aws_endpoint_variable(Arena *arena, const char *service);
