/* The OAuth2 token route, as RFC 6749 and RFC 8693 have it and as Iceberg's clients use it. */
#include <inttypes.h>

#include "api/guard.h"
#include "api/handlers.h"
#include "api/query.h"
#include "base/text.h"
#include "base/url.h"

#define TOKEN_EXCHANGE "urn:ietf:params:oauth:grant-type:token-exchange"
#define FORM_MAX_BYTES (64 * KIB)

typedef struct {
    Call *call;
    HttpFields form;
    const char *error_code; /* RFC 6749's name for the refusal, if there is one. */
} TokenRequest;

static const char *form_text(Arena *arena, const TokenRequest *request, const char *name)
{
    const char *value = fields_find(&request->form, name);
    value = value ? text_trim(arena, value) : "";
    return *value ? value : NULL;
}

/* `curl -d` sends a plus sign as it is, and a form reads that as a space. */
static const char *with_plus_signs(Arena *arena, const char *secret)
{
    TextList words = text_split(arena, secret, ' ');
    return text_join(arena, &words, "+");
}

/* The form wins, because Java sends a user's credentials there, under its catalog's header. */
static Login read_login(Arena *arena, const TokenRequest *request)
{
    const HttpRequest *http = request->call->request;
    Login login = {.client_id = form_text(arena, request, "client_id"),
                   .secret = form_text(arena, request, "client_secret"),
                   .address = http->peer_address};
    const char *basic = guard_credentials(arena, http, "Basic");
    if (login.secret) {
        login.other_spelling = with_plus_signs(arena, fields_find(&request->form, "client_secret"));
    }
    if (login.secret || !basic) {
        return login;
    }
    const char *pair = text_from_base64(arena, basic).data;
    const char *colon = strchr(pair, ':');
    const char *id =
        colon ? text_trim(arena, arena_text(arena, (Bytes){pair, (size_t)(colon - pair)})) : "";
    const char *decoded;
    login.client_id = !*id ? NULL : url_decode(arena, id, &decoded) ? id : decoded;
    login.secret = text_trim(arena, colon ? colon + 1 : pair);
    /* The RFC wants the secret form-encoded, and only some clients do that. */
    if (!url_decode(arena, login.secret, &decoded)) {
        login.other_spelling = decoded;
    }
    return login;
}

typedef struct {
    Authenticator *authenticator;
    const Client *client;
    Issued *out;
} Issuing;

static Error *issue_in(Arena *arena, Db *transaction, void *context)
{
    const Issuing *issuing = context;
    return authenticator_issue(arena, issuing->authenticator, transaction, issuing->client,
                               issuing->out);
}

static Error *issue_audited(Arena *arena, Call *call, const Client *client, Issued *out)
{
    call->actor.principal = client->name;
    guard_audit_change(arena, call);
    Issuing issuing = {call->api->authenticator, client, out};
    Error *error = request_in_transaction(arena, call->db, &call->actor, issue_in, &issuing);
    /* A token that nobody was told is as good as none, so the login may be tried again. */
    if (error_is(error, ERROR_OUTCOME_UNKNOWN)) {
        error->kind = ERROR_UNAVAILABLE;
    }
    return error;
}

static Error *log_in(Arena *arena, TokenRequest *request, const Login *login, Issued *out)
{
    Call *call = request->call;
    Client client;
    int64_t wait_ms = 0;
    Error *error =
        authenticator_check_login(arena, call->api->authenticator, login, &client, &wait_ms);
    error = error ? error : issue_audited(arena, call, &client, out);
    call->is_audited = error_is(error, ERROR_UNAUTHORIZED);
    if (error_is(error, ERROR_UNAUTHORIZED)) {
        request->error_code = "invalid_client";
        reply_header(arena, call, "WWW-Authenticate", "Bearer realm=\"freshberg\"");
    } else if (error_is(error, ERROR_OVERLOADED)) {
        reply_header(arena, call, "Retry-After",
                     arena_printf(arena, "%" PRId64, wait_ms / SECOND_MS + 1));
    }
    return error;
}

/* Beside an actor, the subject is a name that anyone can write, and proves nothing. */
static Error *exchange(Arena *arena, TokenRequest *request, Issued *out)
{
    const char *token = form_text(arena, request, "actor_token");
    token = token ? token : form_text(arena, request, "subject_token");
    if (!token) {
        return BAD_REQUEST(arena, "a token exchange needs subject_token");
    }
    Error *error = authenticator_exchange(arena, request->call->api->authenticator, token, out);
    if (error_is(error, ERROR_UNAUTHORIZED)) {
        request->error_code = "invalid_grant";
        error->kind = ERROR_BAD_REQUEST;
    }
    return error;
}

static Error *grant_token(Arena *arena, TokenRequest *request, Issued *out)
{
    Call *call = request->call;
    if (!call->api->authenticator) {
        return BAD_REQUEST(arena, "this catalog has no authentication; connect without a "
                                  "credential, or start it with --admin-secret");
    }
    Bytes body = call->request->body;
    /* The cause is left out, since it would quote a secret. */
    if (body.size > FORM_MAX_BYTES ||
        form_parse(arena, text_trim(arena, arena_text(arena, body)), &request->form)) {
        return BAD_REQUEST(arena, "the body must be a percent-encoded form of at most 64 KiB");
    }
    const char *type = form_text(arena, request, "grant_type");
    bool is_exchange = text_equal(type, TOKEN_EXCHANGE);
    if (!is_exchange && !text_equal(type, "client_credentials")) {
        request->error_code = type ? "unsupported_grant_type" : "invalid_request";
        return BAD_REQUEST(arena, "the body must be a form whose grant_type is client_credentials "
                                  "or " TOKEN_EXCHANGE);
    }
    /* Once its token has expired, Java repeats the exchange with its credentials. */
    Login login = read_login(arena, request);
    if (login.secret) {
        return log_in(arena, request, &login, out);
    }
    return is_exchange ? exchange(arena, request, out)
                       : BAD_REQUEST(arena, "the client's secret is missing");
}

Error *post_token(Arena *arena, Call *call)
{
    TokenRequest request = {.call = call, .error_code = "invalid_request"};
    Issued issued = {0};
    Error *error = grant_token(arena, &request, &issued);
    reply_header(arena, call, "Cache-Control", "no-store");
    if (error && error->kind != ERROR_BAD_REQUEST && error->kind != ERROR_UNAUTHORIZED) {
        return error;
    }
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    if (error) {
        write_string(&writer, "error", request.error_code);
        write_string(&writer, "error_description", error->message);
        call->is_error_rendered = true;
    } else {
        call->actor.principal = issued.principal;
        write_string(&writer, "access_token", issued.token);
        write_string(&writer, "token_type", "bearer");
        write_int(&writer, "expires_in", issued.lifetime_ms / SECOND_MS);
        write_string(&writer, "issued_token_type", "urn:ietf:params:oauth:token-type:access_token");
    }
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return error;
}

Error *delete_own_token(Arena *arena, Call *call)
{
    const char *token = guard_credentials(arena, call->request, "Bearer");
    Authenticator *authenticator = call->api->authenticator;
    return authenticator ? authenticator_revoke(arena, authenticator, call->db, token) : NULL;
}
