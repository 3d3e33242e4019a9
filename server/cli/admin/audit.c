/* `freshberg audit`. */
#include <inttypes.h>

#include "base/url.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/terminal.h"

typedef struct {
    Remote remote;
    const char *principal;
    int64_t limit;
} AuditOptions;

static const Setting settings[] = {
    {.name = "principal",
     .placeholder = "PRINCIPAL",
     .help = "Show only what this one did.",
     .is_positional = true,
     .offset = offsetof(AuditOptions, principal)},
    {.name = "limit",
     .placeholder = "N",
     .help = "How many entries to show.",
     .type = SETTING_COUNT,
     .fallback = "50",
     .least = "1",
     .most = "10000",
     .offset = offsetof(AuditOptions, limit)},
    REMOTE_SETTINGS,
    {0},
};

static Error *run(Arena *arena, const void *given)
{
    const AuditOptions *options = given;
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    const char *path = arena_printf(arena, "/access/audit?pageSize=%" PRId64, options->limit);
    if (options->principal) {
        path =
            arena_printf(arena, "%s&principal=%s", path, url_encode(arena, options->principal, ""));
    }
    RestReply reply;
    TRY(rest_get(arena, client, path, &reply));
    json_t *entries;
    TRY(field_array(arena, reply.body, "entries", &entries));
    if (remote_print_json(arena, &options->remote, entries)) {
        return NULL;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "TIME", "PRINCIPAL", "ADDRESS", "STATUS", "REQUEST");
    size_t index;
    json_t *entry;
    json_array_foreach (entries, index, entry) {
        const char *subject = field_string_or(entry, "subject", NULL);
        TERMINAL_ROW(arena, &rows, field_string_or(entry, "time", NULL),
                     field_string_or(entry, "principal", NULL),
                     field_string_or(entry, "address", NULL),
                     arena_printf(arena, "%" PRId64, field_int64_or(entry, "status", 0)),
                     arena_printf(arena, "%s %s%s%s", field_string_or(entry, "method", ""),
                                  field_string_or(entry, "path", ""), subject ? ": " : "",
                                  subject ? subject : ""));
    }
    terminal_print_rows(arena, &rows);
    return NULL;
}

const Command audit_command = {
    .name = "audit",
    .summary = "Show the audit log, newest first.",
    .settings = settings,
    .options_size = sizeof(AuditOptions),
    .run = run,
};
