#include "auth/keyring.h"

#include "base/system/clock.h"
#include "base/system/http_client.h"
#include "base/system/log.h"
#include "base/system/sync.h"
#include "base/text.h"
#include "base/time/timestamp.h"

#define FETCH_TIMEOUT_MS (5 * SECOND_MS)
/* Between readings that callers ask for, and between attempts while the issuer is down. */
#define LEAST_PAUSE_MS (5 * SECOND_MS)
#define LOG_FAILURES_EVERY_MS MINUTE_MS

enum {
    REFRESHES_OUTLIVED = 12
};

struct Keyring {
    KeySource source;
    HttpClient *client;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t on_change;
    bool is_stopping;
    /* Readings are numbered from 1, and callers wait for the one that is wanted. */
    int64_t begun;
    int64_t ended;
    int64_t wanted;
    int64_t next_demand_at_ms;
    bool is_failing;
    int64_t quiet_until_ms;
    Arena *memory;
    const KeySet *set;
    int64_t trusted_until_ms;
};

Error *keyring_check_url(Arena *arena, const char *url, bool may_be_plain)
{
    HttpUrl parts;
    TRY(http_url_parse(arena, url, &parts));
    if (parts.has_user) {
        return BAD_REQUEST(arena, "the URL must not hold a user or a password");
    }
    return text_equal(parts.scheme, "https") || (may_be_plain && parts.is_loopback)
               ? NULL
               : BAD_REQUEST(arena, "the URL must be https, or anyone on the way could put in "
                                    "keys of their own; http is only for an issuer on loopback");
}

bool issuer_equal(Arena *arena, const char *a, const char *b)
{
    return text_equal(text_strip_trailing(arena, a, '/'), text_strip_trailing(arena, b, '/'));
}

static Error *fetch_object(Arena *arena, const Keyring *keyring, const char *url, json_t **out)
{
    HttpCall call = {
        .url = url, .timeout_ms = FETCH_TIMEOUT_MS, .ca_file = keyring->source.ca_file};
    LIST_PUSH(arena, &call.headers, (NameValue){"Accept", "application/json, */*"});
    HttpReply reply;
    TRY(http_client_call(arena, keyring->client, &call, &reply));
    if (!http_reply_is_success(&reply)) {
        return error_new(arena, ERROR_UNAVAILABLE, "the answer has status %d", reply.status);
    }
    return json_parse_object(arena, reply.body, out);
}

static Error *discover(Arena *arena, const Keyring *keyring, KeySet *set, const char **out_url)
{
    const char *issuer = keyring->source.issuer;
    const char *url = arena_printf(arena, "%s/.well-known/openid-configuration",
                                   text_strip_trailing(arena, issuer, '/'));
    json_t *document = NULL;
    TRY(fetch_object(arena, keyring, url, &document));
    set->discovery = document;
    TRY(field_string(arena, document, "issuer", &set->issuer));
    if (!issuer_equal(arena, set->issuer, issuer)) {
        return BAD_REQUEST(arena, "it names another issuer, \"%s\"",
                           text_shorten(arena, set->issuer, 200));
    }
    TRY(field_string(arena, document, "jwks_uri", out_url));
    HttpUrl home;
    TRY(http_url_parse(arena, issuer, &home));
    TRY_IN(arena, keyring_check_url(arena, *out_url, home.is_loopback), "field \"jwks_uri\"");
    return NULL;
}

static Error *fetch_keys(Arena *arena, const Keyring *keyring, KeySet *out)
{
    out->issuer = keyring->source.issuer;
    const char *url = keyring->source.keys_url;
    TRY_IN(arena, url ? NULL : discover(arena, keyring, out, &url), "the discovery document");
    json_t *set = NULL;
    TRY_IN(arena, fetch_object(arena, keyring, url, &set), "the key set");
    TRY_IN(arena, jwt_keys_read(arena, set, &out->keys), "the key set");
    return NULL;
}

static void log_reading(Keyring *keyring, const KeySet *set, const Error *error, int64_t now_ms)
{
    LogField issuer = LOG_TEXT("issuer", keyring->source.issuer);
    if (!error && set->keys.count > 0) {
        LOG(keyring->is_failing || !keyring->set ? LOG_INFO : LOG_DEBUG, "issuer's keys read",
            issuer, LOG_INT("count", (int64_t)set->keys.count));
    } else if (!keyring->is_stopping && now_ms >= keyring->quiet_until_ms) {
        LOG(LOG_ERROR, "issuer's keys not read", issuer,
            LOG_TEXT("error", error ? error->message : "it has no RSA or EC key for signing"));
        keyring->quiet_until_ms = now_ms + LOG_FAILURES_EVERY_MS;
    }
}

/* A set with no keys is an answer too: it withdraws them all. */
static void read_keys(Keyring *keyring, int64_t serial)
{
    SCRATCH_ARENA(arena);
    KeySet *set = ARENA_NEW(arena, KeySet);
    set->serial = serial;
    Error *error = fetch_keys(arena, keyring, set);
    int64_t now_ms = clock_monotonic_ms();
    LOCK(&keyring->mutex);
    log_reading(keyring, set, error, now_ms);
    if (!error) {
        arena_retain(arena);
        arena_release(keyring->memory);
        keyring->memory = arena;
        keyring->set = set;
        keyring->trusted_until_ms = now_ms + REFRESHES_OUTLIVED * keyring->source.refresh_ms;
    }
    keyring->is_failing = error || set->keys.count == 0;
    keyring->ended = serial;
    pthread_cond_broadcast(&keyring->on_change);
}

/* Gives the number of the next reading, or 0 to stop. */
static int64_t await_turn(Keyring *keyring)
{
    LOCK(&keyring->mutex);
    int64_t period_ms = keyring->source.refresh_ms;
    int64_t due_at_ms =
        clock_monotonic_ms() + (keyring->is_failing ? MIN(period_ms, LEAST_PAUSE_MS) : period_ms);
    while (!keyring->is_stopping && keyring->wanted <= keyring->begun &&
           condition_wait_until(&keyring->on_change, &keyring->mutex, due_at_ms)) {
    }
    return keyring->is_stopping ? 0 : ++keyring->begun;
}

static void *run(void *keyring)
{
    for (int64_t serial = await_turn(keyring); serial; serial = await_turn(keyring)) {
        read_keys(keyring, serial);
    }
    return NULL;
}

static void stop(void *resource)
{
    Keyring *keyring = resource;
    {
        LOCK(&keyring->mutex);
        keyring->is_stopping = true;
        pthread_cond_broadcast(&keyring->on_change);
    }
    http_client_cancel(keyring->client);
    pthread_join(keyring->thread, NULL);
    arena_release(keyring->memory);
}

Error *keyring_start(Arena *arena, const KeySource *source, Keyring **out)
{
    Keyring *keyring = ARENA_NEW(arena, Keyring);
    *keyring = (Keyring){.source = *source, .client = http_client_new(arena), .wanted = 1};
    pthread_mutex_init(&keyring->mutex, NULL);
    condition_init(&keyring->on_change);
    int cause = pthread_create(&keyring->thread, NULL, run, keyring);
    if (cause != 0) {
        return error_new(arena, ERROR_UNAVAILABLE, "could not start reading the issuer's keys: %s",
                         errno_text(arena, cause));
    }
    arena_defer(arena, stop, keyring);
    *out = keyring;
    return NULL;
}

/* The cause stays in the log, because the caller is not yet known. */
static Error *unavailable(Arena *arena)
{
    return error_new(arena, ERROR_UNAVAILABLE,
                     "could not check the token: the issuer's keys could not be read; the "
                     "server's log says why");
}

/* Nobody waits for an issuer that has just failed, so it cannot tie up the server's threads. */
static bool await_wanted(Keyring *keyring)
{
    int64_t wanted = keyring->wanted;
    int64_t deadline_ms = clock_monotonic_ms() + FETCH_TIMEOUT_MS;
    while (!keyring->is_failing && keyring->ended < wanted &&
           condition_wait_until(&keyring->on_change, &keyring->mutex, deadline_ms)) {
    }
    return !keyring->is_failing && keyring->ended >= wanted;
}

static Error *share(Arena *arena, const Keyring *keyring, const KeySet **out)
{
    if (!keyring->set || keyring->set->keys.count == 0 ||
        clock_monotonic_ms() >= keyring->trusted_until_ms) {
        return unavailable(arena);
    }
    arena_keep(arena, keyring->memory);
    *out = keyring->set;
    return NULL;
}

Error *keyring_get(Arena *arena, Keyring *keyring, const KeySet **out)
{
    LOCK(&keyring->mutex);
    return keyring->set || await_wanted(keyring) ? share(arena, keyring, out) : unavailable(arena);
}

Error *keyring_refresh(Arena *arena, Keyring *keyring, const KeySet **out)
{
    LOCK(&keyring->mutex);
    int64_t now_ms = clock_monotonic_ms();
    if (!keyring->is_failing && now_ms >= keyring->next_demand_at_ms) {
        keyring->next_demand_at_ms = now_ms + MIN(keyring->source.refresh_ms, LEAST_PAUSE_MS);
        /* One that is under way may have begun before the key was published. */
        keyring->wanted = keyring->begun + 1;
        pthread_cond_broadcast(&keyring->on_change);
    }
    return await_wanted(keyring) ? share(arena, keyring, out) : unavailable(arena);
}
