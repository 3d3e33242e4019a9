#include "storage/renewer.h"

#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/sync.h"
#include "base/time/timestamp.h"

/* Keys are renewed this long before they expire, or halfway through a shorter life. Those with no
 * expiry are read again this often, since a profile's file may be rewritten. */
#define RENEWAL_MARGIN_MS (5 * MINUTE_MS)
/* Keeps a failing source from being asked by every request. */
#define RETRY_PAUSE_MS SECOND_MS

struct Renewer {
    RenewerOptions options;

    pthread_mutex_t mutex; /* Guards all that follows. It is not held during a fetch. */
    pthread_cond_t on_fetched;
    bool is_fetching;
    bool lacks_source;
    Arena *memory; /* Holds `current`. */
    const void *current;
    int64_t usable_until_ms;
    int64_t renew_at_ms;
    Arena *failure_memory;
    const Error *failure; /* Of the last fetch. */
};

static void free_renewer(void *resource)
{
    Renewer *renewer = resource;
    arena_release(renewer->memory);
    arena_release(renewer->failure_memory);
    pthread_cond_destroy(&renewer->on_fetched);
    pthread_mutex_destroy(&renewer->mutex);
}

Renewer *renewer_new(Arena *arena, RenewerOptions options)
{
    Renewer *renewer = ARENA_NEW(arena, Renewer);
    renewer->options = options;
    pthread_mutex_init(&renewer->mutex, NULL);
    condition_init(&renewer->on_fetched);
    arena_defer(arena, free_renewer, renewer);
    return renewer;
}

static bool is_usable(const Renewer *renewer)
{
    return renewer->current && clock_wall_ms() < renewer->usable_until_ms;
}

/* Whether the caller is the one to fetch. It waits for another's fetch only if it has no keys. */
static bool claim_fetch(Renewer *renewer)
{
    LOCK(&renewer->mutex);
    while (renewer->is_fetching && !is_usable(renewer)) {
        pthread_cond_wait(&renewer->on_fetched, &renewer->mutex);
    }
    if (renewer->is_fetching || clock_wall_ms() < renewer->renew_at_ms) {
        return false;
    }
    renewer->is_fetching = true;
    return true;
}

static int64_t time_to_renewal_ms(const Renewer *renewer, Expiring fetched, int64_t now_ms)
{
    if (fetched.expires_at_ms == INT64_MAX) {
        return RENEWAL_MARGIN_MS;
    }
    int64_t life_ms = fetched.expires_at_ms - now_ms;
    return renewer->options.renews_early ? life_ms / 4
                                         : life_ms - MIN(life_ms / 2, RENEWAL_MARGIN_MS);
}

static void fetch(Renewer *renewer)
{
    Arena *memory = arena_new();
    Expiring fetched = {0};
    Error *error = renewer->options.fetch(memory, renewer->options.context, &fetched);
    int64_t now_ms = clock_wall_ms();

    LOCK(&renewer->mutex);
    renewer->lacks_source = !error && !fetched.value && !renewer->current;
    if (!error && !fetched.value) {
        error = error_new(memory, ERROR_UNAVAILABLE, "%s", renewer->options.remedy);
    }
    Arena **slot = error ? &renewer->failure_memory : &renewer->memory;
    arena_release(*slot);
    *slot = memory;
    renewer->failure = error;
    int64_t wait_ms = 0;
    if (!error) {
        wait_ms = time_to_renewal_ms(renewer, fetched, now_ms);
        renewer->current = fetched.value;
        renewer->usable_until_ms = fetched.expires_at_ms;
    } else if (is_usable(renewer)) {
        LOG(LOG_WARN, "storage keys not renewed", LOG_TEXT("error", error->message));
    }
    renewer->renew_at_ms = now_ms + MAX(wait_ms, RETRY_PAUSE_MS);
    renewer->is_fetching = false;
    pthread_cond_broadcast(&renewer->on_fetched);
}

Error *renewer_get(Arena *arena, Renewer *renewer, const void **out, Reaction *out_reaction)
{
    if (claim_fetch(renewer)) {
        fetch(renewer);
    }
    LOCK(&renewer->mutex);
    if (renewer->lacks_source && out_reaction) {
        *out_reaction = GIVE_UP;
    }
    if (renewer->failure && !is_usable(renewer)) {
        return error_new(arena, ERROR_UNAVAILABLE, "%s", renewer->failure->message);
    }
    arena_keep(arena, renewer->memory);
    *out = renewer->current;
    return NULL;
}

bool renewer_has_source(Renewer *renewer)
{
    SCRATCH_ARENA(scratch);
    const void *unused;
    Reaction reaction = TRY_AGAIN;
    return !renewer_get(scratch, renewer, &unused, &reaction) || reaction != GIVE_UP;
}

void renewer_reject(Renewer *renewer, const void *value)
{
    LOCK(&renewer->mutex);
    if (renewer->current == value) {
        renewer->usable_until_ms = 0;
        renewer->renew_at_ms = 0;
    }
}
