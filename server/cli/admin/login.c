/* `freshberg login` and `freshberg logout`. */
#include "auth/keyring.h"
#include "base/system/files.h"
#include "base/text.h"
#include "cli/admin/login_flows.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/remote.h"
#include "cli/terminal.h"

typedef struct {
    RestOptions server;
    bool uses_device;
    int64_t port;
    const char *provider_ca_file;
    bool prints_token;
} LoginOptions;

static const Setting login_settings[] = {
    {.name = "device",
     .help = "Confirm a code in a browser on another machine, as over SSH.",
     .type = SETTING_SWITCH,
     .offset = offsetof(LoginOptions, uses_device)},
    {.name = "redirect-port",
     .placeholder = "PORT",
     .help = "Where on 127.0.0.1 the browser comes back. Default: any free port.",
     .type = SETTING_COUNT,
     .most = "65535",
     .offset = offsetof(LoginOptions, port)},
    {.name = "print-token",
     .help = "Only print the present token, for an engine or curl.",
     .type = SETTING_SWITCH,
     .offset = offsetof(LoginOptions, prints_token)},
    {.name = "provider-ca-cert",
     .placeholder = "FILE",
     .help = "Certificates to trust for the identity provider, in place of the system's.",
     .offset = offsetof(LoginOptions, provider_ca_file)},
    URL_SETTING(offsetof(LoginOptions, server)),
    CA_CERT_SETTING(offsetof(LoginOptions, server)),
    {0},
};

static const Setting logout_settings[] = {URL_SETTING(0), {0}};

static Error *read_provider(Arena *arena, const RestOptions *server, const char *base, json_t **out)
{
    HttpCall call = {.url = arena_printf(arena, "%s/access/sign-in", base),
                     .ca_file = server->ca_file};
    HttpReply reply;
    TRY(http_client_call(arena, http_client_new(arena), &call, &reply));
    TRY(rest_check_success(arena, &reply));
    json_t *answer;
    TRY_IN(arena, json_parse_object(arena, reply.body, &answer), "the answer is not a Freshberg's");
    *out = field_get(answer, "provider");
    return *out ? NULL
                : error_new(arena, ERROR_UNAUTHORIZED, "cannot sign in to %s: %s", server->url,
                            field_string_or(answer, "reason", "it names no identity provider"));
}

/* A code or a token must not travel in the clear, whatever the server says. */
static Error *read_endpoint(Arena *arena, const json_t *provider, const char *key, const char **out)
{
    *out = figure_text(provider, key);
    return *out && !keyring_check_url(arena, *out, true)
               ? NULL
               : error_new(arena, ERROR_UNAUTHORIZED,
                           "the identity provider has no %s that is https", key);
}

static Error *obtain(Arena *arena, const LoginOptions *options, SavedLogin *login)
{
    json_t *provider;
    TRY(read_provider(arena, &options->server, login->server, &provider));
    TRY(field_string(arena, provider, "client-id", &login->client_id));
    TRY(field_string(arena, provider, "token-field", &login->token_field));
    TRY(read_endpoint(arena, provider, "token-endpoint", &login->token_endpoint));
    if (read_endpoint(arena, provider, "revocation-endpoint", &login->revocation_endpoint)) {
        login->revocation_endpoint = NULL;
    }
    TRY(options->provider_ca_file
            ? files_absolute_path(arena, options->provider_ca_file, &login->ca_file)
            : NULL);
    LoginFlow flow = {login, .scope = field_string_or(provider, "scope", "openid"), options->port};
    TRY(read_endpoint(arena, provider,
                      options->uses_device ? "device-authorization-endpoint"
                                           : "authorization-endpoint",
                      &flow.endpoint));
    json_t *answer;
    TRY((options->uses_device ? login_by_device : login_by_browser)(arena, &flow, &answer));
    return login_take_tokens(arena, answer, login);
}

static Error *run_login(Arena *arena, const void *given)
{
    const LoginOptions *options = given;
    SavedLogin login = {0};
    TRY(rest_base_url(arena, options->server.url, &login.server));
    Buffer page = {.arena = arena};
    if (options->prints_token) {
        TRY(login_token(arena, login.server, &login.token));
        terminal_write_line(&page, "%s", login.token);
        return terminal_show(&page);
    }
    TRY(obtain(arena, options, &login));
    RestOptions server = options->server;
    server.token = login.token;
    RestClient *client;
    TRY_IN(arena, rest_connect(arena, &server, &client),
           "the catalog does not take the provider's token");
    json_t *caller;
    TRY(remote_get(arena, client, "/access/me", &caller));
    TRY(login_save(arena, &login));
    terminal_write_line(
        &page, "Signed in to %s as %s.%s", server.url, field_string_or(caller, "principal", "?"),
        json_array_size(field_get(caller, "grants")) > 0 ? "" : " You have no grants yet.");
    if (environment_get("FRESHBERG_CREDENTIAL") || environment_get("FRESHBERG_TOKEN")) {
        terminal_write_line(&page,
                            "FRESHBERG_CREDENTIAL and FRESHBERG_TOKEN win over it, so unset them.");
    }
    return terminal_show(&page);
}

static Error *run_logout(Arena *arena, const void *given)
{
    const RestOptions *options = given;
    const char *server;
    TRY(rest_base_url(arena, options->url, &server));
    SavedLogin login = {0};
    Error *error = login_read(arena, server, &login);
    Buffer page = {.arena = arena};
    if (error_is(error, ERROR_NO_SUCH_OBJECT)) {
        terminal_write_line(&page, "You were not signed in to %s.", options->url);
        return terminal_show(&page);
    }
    TRY(login_remove(arena, server));
    json_t *answer;
    if (!error && login.refresh_token && login.revocation_endpoint) {
        TRY_IN(
            arena,
            login_post(arena, &login, login.revocation_endpoint,
                       FORM({"token", login.refresh_token}, {"token_type_hint", "refresh_token"}),
                       &answer),
            "the login is removed here, but could not be ended at the provider");
    }
    terminal_write_line(&page, "Signed out of %s.", options->url);
    return terminal_show(&page);
}

const Command login_command = {
    .name = "login",
    .summary = "Sign in through the catalog's identity provider.",
    .details = "The other commands then use that login for this server, and renew it, unless they\n"
               "are given a credential or a token.",
    .examples = "freshberg login --url https://catalog.example.com\n"
                "freshberg login --device\n"
                "freshberg login --print-token",
    .settings = login_settings,
    .options_size = sizeof(LoginOptions),
    .run = run_login,
};

const Command logout_command = {
    .name = "logout",
    .summary = "End that login.",
    .settings = logout_settings,
    .options_size = sizeof(RestOptions),
    .run = run_logout,
};
