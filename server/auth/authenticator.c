#include "auth/authenticator.h"

#include <stdatomic.h>

#include "auth/secret.h"
#include "auth/throttle.h"
#include "base/digest.h"
#include "base/system/cache.h"
#include "base/system/clock.h"
#include "base/system/sync.h"
#include "base/text.h"
#include "base/time/duration.h"

#define CACHE_BYTES (8 * MIB)
#define RECALL_MS (15 * MINUTE_MS)
/* For a request that was sent just in time: Java does not resend one that gets 401. */
#define EXPIRY_GRACE_MS (2 * SECOND_MS)
#define LOGIN_INTERVAL_MS (6 * SECOND_MS)

enum {
    LOGIN_BURST = 10
};

typedef struct {
    Actor actor;
    int64_t read_at_ms;
} Reading;

struct Authenticator {
    Db *db;
    AuthOptions options;
    Oidc *oidc;
    Cache *accesses;
    Cache *last_accesses;
    Throttle *logins;
    pthread_mutex_t admin_logins;
    atomic_int_fast64_t generation;
};

Error *authenticator_new(Arena *arena, Db *db, const AuthOptions *options, Authenticator **out)
{
    Authenticator *authenticator = ARENA_NEW(arena, Authenticator);
    authenticator->db = db;
    authenticator->options = *options;
    authenticator->accesses = cache_new(arena, CACHE_BYTES);
    authenticator->last_accesses = cache_new(arena, CACHE_BYTES);
    authenticator->logins = throttle_new(arena, LOGIN_BURST, LOGIN_INTERVAL_MS);
    pthread_mutex_init(&authenticator->admin_logins, NULL);
    *out = authenticator;
    return options->oidc ? oidc_new(arena, options->oidc, &authenticator->oidc) : NULL;
}

static bool is_outside_token(const Authenticator *authenticator, const char *token)
{
    return authenticator->oidc && !text_after(token, TOKEN_PREFIX) && strchr(token, '.');
}

/* Keyed by the token, which is not stored, so the seal gives no way to guess at the secret. */
static const char *seal_of(Arena *arena, const Authenticator *authenticator, const Client *client,
                           const char *token)
{
    if (!text_equal(client->name, ADMIN_CLIENT)) {
        return NULL;
    }
    Bytes secret = bytes_of(authenticator->options.admin_secret);
    return text_hex(arena, digest_hmac_sha256(arena, bytes_of(token), secret));
}

static Error *not_a_token(Arena *arena)
{
    return error_new(arena, ERROR_UNAUTHORIZED,
                     "the bearer token is not one that this catalog issued; if it is a client's "
                     "secret, give it as the \"credential\" instead");
}

static Error *find_bearer(Arena *arena, const Authenticator *authenticator, Db *db,
                          const char *token, Client *out)
{
    if (!text_after(token, TOKEN_PREFIX)) {
        return not_a_token(arena);
    }
    StoredToken stored;
    Error *error = db_read_token(arena, db, secret_hash(arena, token), &stored);
    if (error_is(error, ERROR_NO_SUCH_OBJECT) ||
        (!error &&
         !text_equal(stored.seal, seal_of(arena, authenticator, &stored.client, token)))) {
        return error_new(arena, ERROR_UNAUTHORIZED,
                         "the token has expired or been revoked; sign in again");
    }
    TRY(error);
    *out = stored.client;
    return NULL;
}

/* Every principal here has a prefix with a colon, so none can be taken for a client. */
static Error *read_outsider(Arena *arena, const Authenticator *authenticator, Db *db,
                            const char *token, Actor *out)
{
    SCRATCH_ARENA(scratch);
    Identity identity;
    TRY(error_copy(arena, oidc_identify(scratch, authenticator->oidc, token, &identity)));
    out->principal = arena_strdup(arena, identity.principals.items[0]);
    for (size_t i = 1; i < identity.principals.count; i++) {
        LIST_PUSH(arena, &out->groups, arena_strdup(arena, identity.principals.items[i]));
    }
    out->warning = arena_strdup(arena, identity.warning);
    return db_read_grants(arena, db, &identity.principals, &out->grants);
}

static Error *find_secret_holder(Arena *arena, Db *db, const char *secret, Client *out)
{
    Error *error = db_find_client(arena, db, secret_hash(arena, secret), out);
    return error_is(error, ERROR_NO_SUCH_OBJECT)
               ? error_new(arena, ERROR_UNAUTHORIZED,
                           "no client has this secret; it may have been replaced")
               : error;
}

static Error *read_access(Arena *arena, const Authenticator *authenticator, Db *db,
                          const char *token, Actor *out)
{
    out->kind = ACTOR_PRINCIPAL;
    if (is_outside_token(authenticator, token)) {
        return read_outsider(arena, authenticator, db, token, out);
    }
    Client client;
    TRY(text_after(token, SECRET_PREFIX) ? find_secret_holder(arena, db, token, &client)
                                         : find_bearer(arena, authenticator, db, token, &client));
    out->principal = client.name;
    if (text_equal(client.name, ADMIN_CLIENT)) {
        LIST_PUSH(arena, &out->grants, (Grant){0, ADMIN_CLIENT, PRIVILEGE_ADMIN, WHOLE_CATALOG});
        return NULL;
    }
    TextList principals = {0};
    LIST_PUSH(arena, &principals, client.name);
    return db_read_grants(arena, db, &principals, &out->grants);
}

Error *authenticator_identify(Arena *arena, Authenticator *authenticator, Db *db, const char *token,
                              bool may_be_secret, const Actor **out)
{
    if (!may_be_secret && text_after(token, SECRET_PREFIX)) {
        return not_a_token(arena);
    }
    /* Taken before the database is asked, so an entry is never younger than its stamp says. */
    int64_t moment[] = {authenticator->generation, clock_monotonic_ms() / SECOND_MS};
    Bytes stamp = {(const char *)moment, sizeof moment};
    *out = cache_get(arena, authenticator->accesses, token, stamp);
    if (*out) {
        return NULL;
    }
    Arena *memory = arena_new_child(arena);
    Reading *reading = ARENA_NEW(memory, Reading);
    reading->read_at_ms = clock_monotonic_ms();
    Error *error = read_access(memory, authenticator, db, token, &reading->actor);
    if (error_is(error, ERROR_UNAUTHORIZED)) {
        cache_remove(authenticator->last_accesses, token);
    }
    TRY(error);
    *out = &reading->actor;
    cache_put(authenticator->accesses, token, stamp, *out, memory);
    cache_put(authenticator->last_accesses, token, bytes_of(""), reading, memory);
    return NULL;
}

const Actor *authenticator_recall(Arena *arena, Authenticator *authenticator, const char *token)
{
    const Reading *last = cache_get(arena, authenticator->last_accesses, token, bytes_of(""));
    return last && clock_monotonic_ms() - last->read_at_ms < RECALL_MS ? &last->actor : NULL;
}

void authenticator_forget(Authenticator *authenticator)
{
    authenticator->generation++;
}

Error *authenticator_issue(Arena *arena, const Authenticator *authenticator, Db *db,
                           const Client *client, Issued *out)
{
    int64_t lifetime_ms = authenticator->options.token_lifetime_ms;
    *out = (Issued){.token = secret_new(arena, TOKEN_PREFIX),
                    .principal = client->name,
                    .lifetime_ms = lifetime_ms};
    StoredToken stored = {secret_hash(arena, out->token), *client,
                          seal_of(arena, authenticator, client, out->token)};
    Error *error = db_add_token(arena, db, &stored, lifetime_ms + EXPIRY_GRACE_MS);
    return error_is(error, ERROR_NO_SUCH_OBJECT)
               ? error_new(arena, ERROR_UNAUTHORIZED, "the client has been deleted")
               : error;
}

/* A job that keeps trying an old secret of ours, with no id, must not lock out the administrator.
 */
static bool is_admin_login(const Authenticator *authenticator, const Login *login)
{
    if (login->client_id) {
        return text_equal(login->client_id, ADMIN_CLIENT);
    }
    return !text_after(login->secret, SECRET_PREFIX) ||
           text_after(authenticator->options.admin_secret, SECRET_PREFIX);
}

/* The secrets that we make cannot be guessed, so only the administrator's, which a person chose,
 * must be refused unseen. Other clients can therefore not be locked out by a neighbour. */
static Error *check_admin_secret(Arena *arena, Authenticator *authenticator, const Login *login,
                                 int64_t *out_wait_ms)
{
    bool is_for_admin = is_admin_login(authenticator, login);
    const char *key = arena_printf(arena, "%d%s", is_for_admin, login->address);
    /* Or many right logins at once would use up the allowance before any was refunded. */
    LOCK(&authenticator->admin_logins);
    *out_wait_ms = throttle_take(authenticator->logins, key, clock_monotonic_ms());
    if (*out_wait_ms > 0) {
        return error_new(arena, ERROR_OVERLOADED,
                         "too many logins from this address have failed; try again in %s",
                         duration_format(arena, (*out_wait_ms / SECOND_MS + 1) * SECOND_MS));
    }
    const char *secret = authenticator->options.admin_secret;
    /* A client may read it from the same file of variables as we do, quotes and all. */
    bool is_right = secret_equal(arena, login->secret, secret) ||
                    secret_equal(arena, text_unquote(arena, login->secret), secret) ||
                    (login->other_spelling && secret_equal(arena, login->other_spelling, secret));
    if (!is_for_admin || !is_right) {
        return error_new(arena, ERROR_UNAUTHORIZED, "the client id or the secret is wrong");
    }
    throttle_refund(authenticator->logins, key);
    return NULL;
}

Error *authenticator_check_login(Arena *arena, Authenticator *authenticator, const Login *login,
                                 Client *out, int64_t *out_wait_ms)
{
    if (text_after(login->secret, SECRET_PREFIX)) {
        const char *hash = secret_hash(arena, login->secret);
        Error *error = db_find_client(arena, authenticator->db, hash, out);
        if (!error && (!login->client_id || text_equal(login->client_id, out->name))) {
            return NULL;
        }
        TRY(error_is(error, ERROR_NO_SUCH_OBJECT) ? NULL : error);
    }
    TRY(check_admin_secret(arena, authenticator, login, out_wait_ms));
    return db_read_client(arena, authenticator->db, ADMIN_CLIENT, out);
}

Error *authenticator_exchange(Arena *arena, Authenticator *authenticator, const char *token,
                              Issued *out)
{
    /* Ours could be exchanged for ever, long after the provider had disowned its user. */
    if (is_outside_token(authenticator, token)) {
        return error_new(arena, ERROR_UNAUTHORIZED,
                         "an identity provider's token is not exchanged: use it as it is until it "
                         "expires, and point \"oauth2-server-uri\" at the provider for new ones");
    }
    Client client;
    TRY(find_bearer(arena, authenticator, authenticator->db, token, &client));
    return authenticator_issue(arena, authenticator, authenticator->db, &client, out);
}

Error *authenticator_revoke(Arena *arena, Authenticator *authenticator, Db *db, const char *token)
{
    if (is_outside_token(authenticator, token)) {
        return BAD_REQUEST(arena, "cannot revoke an identity provider's token: it stays good here "
                                  "until it expires, so take away its grants if need be");
    }
    return db_delete_token(arena, db, secret_hash(arena, token));
}

Provider authenticator_provider(Arena *arena, const Authenticator *authenticator)
{
    return authenticator->oidc ? oidc_provider(arena, authenticator->oidc) : (Provider){0};
}
