#include "cli/service_access.h"

#include "base/log.h"
#include "base/text.h"

enum {
    STRONG_SECRET_BYTES = 16
};

Error *service_check_exposure(Arena *arena, const Service *service)
{
    const ServeOptions *options = service->options;
    if (options->admin_secret && !*text_trim(arena, options->admin_secret)) {
        return BAD_REQUEST(arena, "--admin-secret is blank");
    }
    if (options->admin_secret && options->allows_anonymous) {
        return BAD_REQUEST(arena, "--admin-secret turns authentication on and --allow-anonymous "
                                  "does without it; give only one of them");
    }
    if (options->admin_secret || options->allows_anonymous ||
        http_server_is_loopback(service->http)) {
        return NULL;
    }
    return BAD_REQUEST(arena,
                       "cannot listen on %s: other machines could then read and change every "
                       "table; give --admin-secret, or --allow-anonymous if that is meant",
                       options->listen);
}

Error *service_open_access(Arena *arena, Service *service)
{
    const ServeOptions *options = service->options;
    service->api.allows_anonymous = options->allows_anonymous;
    service->api.allowed_hosts = options->allowed_hosts;
    if (!options->admin_secret) {
        return NULL;
    }
    AuthOptions auth = {.admin_secret = text_trim(arena, options->admin_secret),
                        .token_lifetime_ms = options->token_lifetime_ms};
    if (strlen(auth.admin_secret) < STRONG_SECRET_BYTES) {
        LOG(LOG_WARN, "the admin secret is short enough to be guessed",
            LOG_INT("advised_length", STRONG_SECRET_BYTES));
    }
    return authenticator_new(arena, service->catalog.store, &auth, &service->api.authenticator);
}
