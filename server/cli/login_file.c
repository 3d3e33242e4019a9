#include "cli/login_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/json/record.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/text.h"
#include "base/time/timestamp.h"
#include "base/url.h"
#include "cli/new_file.h"

static const RecordField login_fields[] = {
    RECORD_FIELD(SavedLogin, server, "server", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, client_id, "client-id", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, token_endpoint, "token-endpoint", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, revocation_endpoint, "revocation-endpoint", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, ca_file, "ca-file", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, token_field, "token-field", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, token, "token", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, refresh_token, "refresh-token", RECORD_TEXT),
    RECORD_FIELD(SavedLogin, renew_at_ms, "renew-at", RECORD_MS),
    {0},
};

static Error *find_folder(Arena *arena, const char **out)
{
    const char *home = environment_get("XDG_CONFIG_HOME");
    if (!(home && home[0] == '/') && !environment_get("HOME")) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT,
                         "there is no place for logins: HOME is not set");
    }
    return files_absolute_path(
        arena,
        arena_printf(arena, "%s/freshberg/logins", home && home[0] == '/' ? home : "~/.config"),
        out);
}

static Error *find_path(Arena *arena, const char *server, const char **out)
{
    const char *folder = NULL;
    TRY(find_folder(arena, &folder));
    *out = arena_printf(arena, "%s/%.32s.json", folder,
                        text_hex(arena, digest_sha256(arena, bytes_of(server))));
    return NULL;
}

Error *login_read(Arena *arena, const char *server, SavedLogin *out)
{
    const char *path;
    TRY(find_path(arena, server, &path));
    /* A home that cannot be entered, as a service's may be, holds no login either. */
    if (access(path, F_OK) != 0) {
        return error_new(arena, ERROR_NO_SUCH_OBJECT,
                         "you have not signed in there; run \"freshberg login\"");
    }
    const char *text;
    TRY(files_read_text(arena, path, &text));
    if (record_parse(arena, text, login_fields, out) || !out->token || !out->token_endpoint ||
        !out->client_id || !out->token_field) {
        return error_new(arena, ERROR_UNAUTHORIZED, "\"%s\" is damaged; run \"freshberg login\"",
                         path);
    }
    return NULL;
}

Error *login_save(Arena *arena, const SavedLogin *login)
{
    const char *folder = NULL;
    TRY(find_folder(arena, &folder));
    TRY(files_make_folders(arena, folder, 0700));
    const char *path;
    TRY(find_path(arena, login->server, &path));
    NewFile *file;
    TRY(new_file_open(arena, path, true, &file));
    if (!files_write_all(file->descriptor, bytes_of(record_to_text(arena, login_fields, login)))) {
        return error_new(arena, ERROR_INTERNAL, "cannot write \"%s\": %s", path,
                         errno_text(arena, errno));
    }
    return new_file_publish(arena, file);
}

Error *login_remove(Arena *arena, const char *server)
{
    const char *path;
    TRY(find_path(arena, server, &path));
    return unlink(path) == 0 ? NULL
                             : error_new(arena, ERROR_INTERNAL, "cannot remove \"%s\": %s", path,
                                         errno_text(arena, errno));
}

const char *form_encode(Arena *arena, const NameValues *form)
{
    TextList pairs = {0};
    LIST_EACH (field, form) {
        LIST_PUSH(arena, &pairs,
                  arena_printf(arena, "%s=%s", field->name, url_encode(arena, field->value, "")));
    }
    return text_join(arena, &pairs, "&");
}

Error *login_post(Arena *arena, const SavedLogin *login, const char *endpoint,
                  const NameValues *form, json_t **out)
{
    *out = NULL;
    HttpCall call = {.method = "POST",
                     .url = endpoint,
                     .ca_file = login->ca_file,
                     .body =
                         bytes_of(arena_printf(arena, "%s&client_id=%s", form_encode(arena, form),
                                               url_encode(arena, login->client_id, "")))};
    LIST_PUSH(arena, &call.headers,
              (NameValue){"Content-Type", "application/x-www-form-urlencoded"});
    LIST_PUSH(arena, &call.headers, (NameValue){"Accept", "application/json"});
    HttpReply reply;
    TRY(http_client_call(arena, http_client_new(arena), &call, &reply));
    json_t *answer;
    *out = json_parse_object(arena, reply.body, &answer) ? NULL : answer;
    const char *cause =
        field_string_or(*out, "error_description", field_string_or(*out, "error", NULL));
    return http_reply_is_success(&reply)
               ? NULL
               : error_new(arena,
                           cause && reply.status < 500 ? ERROR_UNAUTHORIZED : ERROR_UNAVAILABLE,
                           "the identity provider answered %d: %s", reply.status,
                           text_shorten(arena, cause ? cause : "it gave no reason", 500));
}

Error *login_take_tokens(Arena *arena, const json_t *answer, SavedLogin *login)
{
    login->token = field_string_or(answer, login->token_field, NULL);
    login->refresh_token = field_string_or(answer, "refresh_token", login->refresh_token);
    int64_t life_s = MIN(MAX(field_int64_or(answer, "expires_in", 60), 0), DAY_MS / SECOND_MS);
    login->renew_at_ms = clock_wall_ms() + life_s * SECOND_MS / 2;
    return login->token ? NULL
                        : error_new(arena, ERROR_UNAUTHORIZED, "the identity provider gave no %s",
                                    login->token_field);
}

/* A provider may take a refresh token only once, so commands that run together take turns. */
static Error *renew(Arena *arena, const char *server, SavedLogin *out)
{
    const char *folder = NULL;
    TRY(find_folder(arena, &folder));
    AUTO(close_at) int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) != 0) {
        return error_new(arena, ERROR_INTERNAL, "cannot lock \"%s\": %s", folder,
                         errno_text(arena, errno));
    }
    TRY(login_read(arena, server, out));
    if (clock_wall_ms() < out->renew_at_ms || !out->refresh_token) {
        return NULL;
    }
    json_t *answer;
    Error *error = login_post(
        arena, out, out->token_endpoint,
        FORM({"grant_type", "refresh_token"}, {"refresh_token", out->refresh_token}), &answer);
    if (error_is(error, ERROR_UNAUTHORIZED)) {
        return error_new(arena, error->kind, "your login has ended (%s); run \"freshberg login\"",
                         error->message);
    }
    /* While the provider is down, the old token may still be good. */
    TRY(error ? NULL : login_take_tokens(arena, answer, out));
    return error ? NULL : login_save(arena, out);
}

Error *login_token(Arena *arena, const char *server, const char **out)
{
    SavedLogin login;
    TRY(login_read(arena, server, &login));
    TRY(clock_wall_ms() < login.renew_at_ms ? NULL : renew(arena, server, &login));
    *out = login.token;
    return NULL;
}
