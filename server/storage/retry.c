#include "storage/retry.h"

#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/random.h"
#include "base/text.h"

enum {
    MAX_ATTEMPTS = 5,
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 3200,
    /* No new attempt starts after this long: a client is waiting. */
    RETRY_WINDOW_MS = 20000,
    STALL_TIMEOUT_MS = 10000,
    ATTEMPT_TIMEOUT_MS = 120000,
};

Error *storage_retry(Arena *arena, HttpClient *http, StorageAttempt *attempt, void *context)
{
    int64_t deadline_ms = clock_monotonic_ms() + RETRY_WINDOW_MS;
    int64_t pause_ms = FIRST_PAUSE_MS;
    int failures = 0;
    for (int attempts = 1;; attempts++) {
        Reaction reaction = TRY_AGAIN;
        Error *error = attempt(arena, context, &reaction);
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        failures += reaction != SLOW_DOWN;
        if (!error || reaction == GIVE_UP || failures == MAX_ATTEMPTS || left_ms <= 0) {
            return error;
        }
        LOG(LOG_DEBUG, "storage request failed", LOG_INT("attempt", attempts),
            LOG_TEXT("error", error->message));
        /* The random part keeps requests that failed together from returning together. */
        int64_t spread_ms = (int64_t)random_below((uint64_t)pause_ms / 4);
        if (!http_client_pause(http, MIN(pause_ms - spread_ms, left_ms))) {
            return error;
        }
        pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS);
    }
}

Error *storage_call(Arena *arena, HttpClient *http, HttpCall call, HttpReply *out,
                    Reaction *out_reaction)
{
    call.timeout_ms = ATTEMPT_TIMEOUT_MS;
    call.stall_timeout_ms = STALL_TIMEOUT_MS;
    Error *error = http_client_call(arena, http, &call, out);
    if (error) {
        *out_reaction = error->kind == ERROR_UNAVAILABLE ? TRY_AGAIN : GIVE_UP;
        /* A key that cannot go in a header is the operator's fault, not the caller's. */
        error->kind = error->kind == ERROR_TOO_LARGE ? ERROR_TOO_LARGE : ERROR_UNAVAILABLE;
    }
    return error;
}

Reaction reaction_to_status(int status)
{
    if (status == 429 || status == 503) {
        return SLOW_DOWN;
    }
    return status == 408 || (status >= 500 && status != 501) ? TRY_AGAIN : GIVE_UP;
}

Error *endpoint_parse(Arena *arena, const char *text, HttpUrl *out)
{
    TRY(http_url_parse(arena, text_trim(arena, text), out));
    if (out->has_query || out->has_user) {
        return BAD_REQUEST(arena, "the URL must have no query, user name or password");
    }
    out->path = text_strip_trailing(arena, out->path, '/');
    return NULL;
}

const char *endpoint_text(Arena *arena, const HttpUrl *endpoint)
{
    return arena_printf(arena, "%s://%s%s", endpoint->scheme, endpoint->authority, endpoint->path);
}
