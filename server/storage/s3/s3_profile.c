#include "storage/s3/s3_profile.h"

#include "base/buffer.h"
#include "base/system/files.h"
#include "base/system/http_client.h"
#include "base/text.h"
#include "storage/s3/aws_partition.h"

const char *aws_profile_name(Arena *arena)
{
    const char *name = environment_text(arena, "AWS_PROFILE");
    return name ? name : "default";
}

/* The config file writes `[profile name]` where the credentials file writes `[name]`. */
static const char *section_name(Arena *arena, const char *line)
{
    const char *name =
        text_trim(arena, arena_text(arena, (Bytes){line + 1, strcspn(line + 1, "]")}));
    const char *rest = text_after(name, "profile ");
    return rest ? text_trim(arena, rest) : name;
}

static Error *add_profile_lines(Arena *arena, const char *variable, const char *usual_path,
                                Buffer *lines)
{
    const char *path = environment_text(arena, variable);
    const char *text;
    TRY(files_absolute_path(arena, path ? path : usual_path, &path));
    Error *error = files_read_text(arena, path, &text);
    if (error) {
        return error_is(error, ERROR_NO_SUCH_OBJECT) ? NULL : error;
    }
    const char *wanted = aws_profile_name(arena);
    bool is_inside = false;
    TextList file = text_split(arena, text, '\n');
    LIST_EACH (item, &file) {
        const char *line = text_trim(arena, *item);
        if (*line == '[') {
            is_inside = text_equal(section_name(arena, line), wanted);
        } else if (is_inside) {
            buffer_printf(lines, "%s\n", line);
        }
    }
    return NULL;
}

Error *aws_profile_read(Arena *arena, AwsProfile *out)
{
    Buffer lines = {.arena = arena};
    TRY(add_profile_lines(arena, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &lines));
    TRY(add_profile_lines(arena, "AWS_CONFIG_FILE", "~/.aws/config", &lines));
    out->lines = buffer_text(&lines);
    return NULL;
}

const char *aws_profile_get(Arena *arena, const AwsProfile *profile, const char *key)
{
    TextList lines = text_split(arena, profile->lines, '\n');
    LIST_EACH (line, &lines) {
        const char *rest = *line + strcspn(*line, "= \t");
        const char *name = arena_text(arena, (Bytes){*line, (size_t)(rest - *line)});
        rest += strspn(rest, "= \t");
        if (text_equal_ignoring_case(name, key) && *rest) {
            /* No key or region holds a space, so what follows one is a comment. */
            return arena_text(arena, (Bytes){rest, strcspn(rest, " \t")});
        }
    }
    return NULL;
}

const char *aws_setting(Arena *arena, const char *variable, const char *profile_key)
{
    const char *value = environment_text(arena, variable);
    AwsProfile profile;
    /* A file that cannot be read is reported if its keys are needed. */
    if (!value && !aws_profile_read(arena, &profile)) {
        value = aws_profile_get(arena, &profile, profile_key);
    }
    return value;
}

const char *aws_endpoint_variable(Arena *arena, const char *service)
{
    const char *own = environment_text(arena, text_equal(service, "s3") ? "AWS_ENDPOINT_URL_S3"
                                                                        : "AWS_ENDPOINT_URL_STS");
    const char *shared = environment_text(arena, "AWS_ENDPOINT_URL");
    const char *other = text_equal(service, "s3") ? "sts" : "s3";
    HttpUrl url;
    bool is_for_the_other = shared && !http_url_parse(arena, shared, &url) &&
                            aws_host_is_service(arena, url.host, other, NULL);
    return own ? own : is_for_the_other ? NULL : shared;
}
