/* Settings that the AWS tools keep in the environment and in their shared files. */
#pragma once

#include "base/error.h"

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

/* The variable, or else the profile's key, or NULL. */
const char *aws_setting(Arena *arena, const char *variable, const char *profile_key);

/* For "s3" or "sts": its own AWS_ENDPOINT_URL_*, or AWS_ENDPOINT_URL unless that is Amazon's
 * address of the other one, or NULL. */
const char *aws_endpoint_variable(Arena *arena, const char *service);
