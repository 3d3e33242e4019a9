#include "cli/admin/login_flows.h"

#include <inttypes.h>
#include <spawn.h>
#include <unistd.h>

#include "api/query.h"
#include "base/digest.h"
#include "base/system/clock.h"
#include "base/system/files.h"
#include "base/system/random.h"
#include "base/system/sync.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "http/server.h"

#define PATIENCE_MS (10 * MINUTE_MS)
#define POLL_MS 50

extern char **environ;

typedef struct {
    pthread_mutex_t mutex;
    const char *state;
    Arena *memory;
    const char *code; /* Neither is set until the browser has come. */
    const char *refusal;
} Redirect;

static const char *random_text(Arena *arena)
{
    char bytes[32];
    random_fill(bytes, sizeof bytes);
    return text_base64url(arena, (Bytes){bytes, sizeof bytes});
}

static NameValues with_challenge(Arena *arena, const LoginFlow *flow, const char *verifier)
{
    NameValues form = {0};
    LIST_PUSH(arena, &form, (NameValue){"scope", flow->scope});
    LIST_PUSH(arena, &form, (NameValue){"code_challenge_method", "S256"});
    LIST_PUSH(arena, &form,
              (NameValue){"code_challenge",
                          text_base64url(arena, digest_sha256(arena, bytes_of(verifier)))});
    return form;
}

/* Any page can call this port, so only a request that knows the state counts. */
static void take_redirect(Arena *arena, void *context, const HttpRequest *request,
                          HttpResponse *response)
{
    Redirect *redirect = context;
    HttpFields query = {0};
    bool is_ours = !request->refusal && !form_parse(arena, request->query, &query) &&
                   text_equal(fields_find(&query, "state"), redirect->state);
    LOCK(&redirect->mutex);
    if (is_ours && !redirect->code && !redirect->refusal) {
        const char *cause = fields_find(&query, "error_description");
        cause = cause ? cause : fields_find(&query, "error");
        redirect->code = arena_strdup(redirect->memory, fields_find(&query, "code"));
        redirect->refusal = redirect->code
                                ? NULL
                                : arena_strdup(redirect->memory, cause ? cause : "it gave no code");
    }
    response->status = is_ours ? 200 : 404;
    response->content_type = "text/plain; charset=utf-8";
    LIST_PUSH(arena, &response->body,
              bytes_of(is_ours ? "You can close this tab, and go back to the terminal.\n"
                               : "This is not the sign-in that freshberg waits for.\n"));
}

static bool has_come(Redirect *redirect)
{
    LOCK(&redirect->mutex);
    return redirect->code || redirect->refusal;
}

/* If that fails, the address is on the screen. */
static void open_browser(Arena *arena, const char *url)
{
    const char *program = environment_get("BROWSER");
    if (!program && isatty(STDERR_FILENO) &&
        (environment_get("DISPLAY") || environment_get("WAYLAND_DISPLAY"))) {
        program = "xdg-open";
    }
    if (program) {
        char *arguments[] = {arena_strdup(arena, program), arena_strdup(arena, url), NULL};
        (void)posix_spawnp(&(pid_t){0}, program, NULL, NULL, arguments, environ);
    }
}

Error *login_by_browser(Arena *arena, const LoginFlow *flow, json_t **out)
{
    HttpServer *server;
    TRY(http_server_bind(arena, arena_printf(arena, "127.0.0.1:%" PRId64, flow->port), NULL,
                         &server));
    const char *redirect_uri = arena_printf(arena, "%s/", http_server_url(server));
    const char *verifier = random_text(arena);
    Redirect *redirect = ARENA_NEW(arena, Redirect);
    *redirect =
        (Redirect){PTHREAD_MUTEX_INITIALIZER, random_text(arena), .memory = arena_new_child(arena)};
    HttpOptions options = {
        16, MIB, 8 * MIB, 5 * SECOND_MS, 5 * SECOND_MS, take_redirect, .context = redirect};
    TRY(http_server_start(arena, server, &options));
    NameValues query = with_challenge(arena, flow, verifier);
    LIST_PUSH(arena, &query, (NameValue){"response_type", "code"});
    LIST_PUSH(arena, &query, (NameValue){"client_id", flow->login->client_id});
    LIST_PUSH(arena, &query, (NameValue){"redirect_uri", redirect_uri});
    LIST_PUSH(arena, &query, (NameValue){"state", redirect->state});
    const char *url =
        arena_printf(arena, "%s%c%s", flow->endpoint, strchr(flow->endpoint, '?') ? '&' : '?',
                     form_encode(arena, &query));
    terminal_note(arena, "to sign in, open this on this machine (or else use --device): %s", url);
    open_browser(arena, url);
    for (int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
         !has_come(redirect) && clock_monotonic_ms() < deadline_ms;) {
        clock_sleep_ms(POLL_MS);
    }
    http_server_stop(server, SECOND_MS);
    if (!redirect->code) {
        return error_new(arena, ERROR_UNAUTHORIZED, "could not sign in: %s",
                         redirect->refusal ? text_shorten(arena, redirect->refusal, 500)
                                           : "no browser came back in 10 minutes");
    }
    return login_post(arena, flow->login, flow->login->token_endpoint,
                      FORM({"grant_type", "authorization_code"}, {"code", redirect->code},
                           {"redirect_uri", redirect_uri}, {"code_verifier", verifier}),
                      out);
}

Error *login_by_device(Arena *arena, const LoginFlow *flow, json_t **out)
{
    /* A client that must use PKCE must do so here too, in Keycloak. Others ignore it. */
    const char *verifier = random_text(arena);
    NameValues form = with_challenge(arena, flow, verifier);
    json_t *begun;
    TRY(login_post(arena, flow->login, flow->endpoint, &form, &begun));
    const char *device_code;
    TRY_IN(arena, field_string(arena, begun, "device_code", &device_code),
           "the identity provider's answer");
    terminal_note(arena, "to sign in, open %s and confirm the code %s",
                  field_string_or(begun, "verification_uri_complete",
                                  field_string_or(begun, "verification_uri", "?")),
                  field_string_or(begun, "user_code", "?"));
    int64_t pause_ms = MIN(MAX(field_int64_or(begun, "interval", 5), 1), 60) * SECOND_MS;
    for (int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
         clock_monotonic_ms() < deadline_ms;) {
        clock_sleep_ms(pause_ms);
        Error *error =
            login_post(arena, flow->login, flow->login->token_endpoint,
                       FORM({"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
                            {"device_code", device_code}, {"code_verifier", verifier}),
                       out);
        const char *cause = field_string_or(*out, "error", NULL);
        if (text_equal(cause, "slow_down")) {
            pause_ms += 5 * SECOND_MS;
        } else if (!text_equal(cause, "authorization_pending")) {
            return error;
        }
    }
    return error_new(arena, ERROR_UNAUTHORIZED,
                     "could not sign in: the code was not confirmed in 10 minutes");
}
