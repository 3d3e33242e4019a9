/* `freshberg grant`, `revoke` and `grants`. */
#include <stdio.h>

#include "auth/access.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/commands.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"

#define GRANTS "/access/grants"

typedef struct {
    Remote remote;
    const char *privilege;
    const char *principal;
    bool is_on_catalog;
    const char *namespace_name;
    const char *table;
} GrantOptions;

/* clang-format off */
#define PRINCIPAL_SETTING(required)                                                 \
    {.name = "principal",                                                           \
     .placeholder = "PRINCIPAL",                                                    \
     .help = "A client's name, or user:NAME or group:NAME of the OIDC issuer.",     \
     .is_required = (required),                                                     \
     .is_positional = true,                                                         \
     .offset = offsetof(GrantOptions, principal)}

#define TARGET_SETTINGS                                                             \
    {.name = "catalog",                                                             \
     .help = "On the whole catalog.",                                               \
     .type = SETTING_SWITCH,                                                        \
     .offset = offsetof(GrantOptions, is_on_catalog)},                              \
    {.name = "namespace",                                                           \
     .placeholder = "NAME",                                                         \
     .help = "On this namespace, such as sales.eu, and all that is under it.",      \
     .name_kinds = NAME_NAMESPACE,                                                  \
     .offset = offsetof(GrantOptions, namespace_name)},                             \
    {.name = "table",                                                               \
     .placeholder = "NAME",                                                         \
     .help = "On this table or view, such as sales.orders.",                        \
     .name_kinds = NAME_TABLE | NAME_VIEW,                                          \
     .offset = offsetof(GrantOptions, table)}
/* clang-format on */

static const Setting grant_settings[] = {
    {.name = "privilege",
     .placeholder = "PRIVILEGE",
     .help = "monitor (freshness only), read, write or admin.",
     .choices = "monitor read write admin",
     .is_required = true,
     .is_positional = true,
     .offset = offsetof(GrantOptions, privilege)},
    PRINCIPAL_SETTING(true),
    TARGET_SETTINGS,
    REMOTE_SETTINGS,
    {0},
};

static const Setting revoke_settings[] = {
    PRINCIPAL_SETTING(true), TARGET_SETTINGS, REMOTE_SETTINGS, {0}};

static const Setting list_settings[] = {PRINCIPAL_SETTING(false), REMOTE_SETTINGS, {0}};

/* There is no default, or a forgotten flag would grant everything. */
static Error *read_target(Arena *arena, const GrantOptions *options, Target *out)
{
    *out = WHOLE_CATALOG;
    if (options->is_on_catalog + (options->namespace_name != NULL) + (options->table != NULL) !=
        1) {
        return BAD_REQUEST(arena, "give one of --catalog, --namespace NAME and --table NAME");
    }
    if (options->namespace_name) {
        return remote_read_namespace(arena, options->namespace_name,
                                     &out->identifier.namespace_name);
    }
    return options->table ? remote_read_table(arena, options->table, &out->identifier) : NULL;
}

static Error *target_of_grant(Arena *arena, const json_t *grant, Target *out)
{
    *out = target_named((Identifier){NULL, field_string_or(grant, "table", NULL)});
    return OPTIONAL(field_namespace, arena, grant, "namespace", &out->identifier.namespace_name);
}

static Error *print_change(Arena *arena, const GrantOptions *options, const char *verb,
                           const char *preposition, json_t *grant)
{
    Target target;
    TRY(target_of_grant(arena, grant, &target));
    const char *sentence =
        arena_printf(arena, "%s %s on %s %s %s.", verb, field_string_or(grant, "privilege", ""),
                     target_display(arena, target), preposition, options->principal);
    if (!remote_print_json(arena, &options->remote, grant)) {
        printf("%s\n", terminal_printable(arena, sentence));
    }
    return NULL;
}

static Error *run_grant(Arena *arena, const void *given)
{
    const GrantOptions *options = given;
    Privilege privilege;
    TRY(privilege_parse(arena, options->privilege, &privilege));
    Target target;
    TRY(read_target(arena, options, &target));
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "principal", options->principal);
    write_string(&writer, "privilege", privilege_name(privilege));
    if (target.identifier.namespace_name) {
        write_namespace(&writer, "namespace", target.identifier.namespace_name);
    }
    write_string(&writer, "table", target.identifier.name);
    write_object_end(&writer);
    json_t *body;
    TRY(json_parse(arena, json_written(&writer), &body));
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    RestReply reply;
    TRY(rest_post(arena, client, GRANTS, body, &reply));
    return print_change(arena, options, "Granted", "to", reply.body);
}

static Error *fetch_grants(Arena *arena, const GrantOptions *options, RestClient **out_client,
                           RestReply *out)
{
    TRY(remote_connect(arena, &options->remote.server, out_client));
    const char *path = options->principal ? arena_printf(arena, GRANTS "?principal=%s",
                                                         url_encode(arena, options->principal, ""))
                                          : GRANTS;
    return rest_list(arena, *out_client, path, "grants", out);
}

static Error *run_revoke(Arena *arena, const void *given)
{
    const GrantOptions *options = given;
    Target wanted;
    TRY(read_target(arena, options, &wanted));
    RestClient *client;
    RestReply held;
    TRY(fetch_grants(arena, options, &client, &held));
    /* A dropped table and a live one may share the name. */
    json_t *revoked = NULL;
    size_t index;
    json_t *grant;
    json_array_foreach (held.body, index, grant) {
        Target target;
        TRY(target_of_grant(arena, grant, &target));
        if (text_equal(target.identifier.namespace_name, wanted.identifier.namespace_name) &&
            text_equal(target.identifier.name, wanted.identifier.name)) {
            const char *id = url_encode(arena, field_string_or(grant, "id", ""), "");
            TRY(rest_send(arena, client, "DELETE", arena_printf(arena, GRANTS "/%s", id), NULL,
                          &(RestReply){0}));
            revoked = grant;
        }
    }
    if (revoked) {
        return print_change(arena, options, "Revoked", "from", revoked);
    }
    return error_new(arena, ERROR_NO_SUCH_OBJECT,
                     "%s has no grant on %s itself that you could revoke; see \"freshberg grants "
                     "%s\"",
                     options->principal, target_display(arena, wanted), options->principal);
}

static Error *run_list(Arena *arena, const void *given)
{
    const GrantOptions *options = given;
    RestClient *client;
    RestReply reply;
    TRY(fetch_grants(arena, options, &client, &reply));
    if (remote_print_json(arena, &options->remote, reply.body)) {
        return NULL;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "PRINCIPAL", "PRIVILEGE", "ON");
    size_t index;
    json_t *grant;
    json_array_foreach (reply.body, index, grant) {
        Target target;
        TRY(target_of_grant(arena, grant, &target));
        TERMINAL_ROW(arena, &rows, field_string_or(grant, "principal", NULL),
                     field_string_or(grant, "privilege", NULL),
                     arena_printf(arena, "%s%s", target_display(arena, target),
                                  json_is_true(field_get(grant, "dropped")) ? " (dropped)" : ""));
    }
    terminal_print_rows(arena, &rows);
    return NULL;
}

const Command grant_command = {
    .name = "grant",
    .summary = "Give a principal a privilege.",
    .settings = grant_settings,
    .options_size = sizeof(GrantOptions),
    .run = run_grant,
};

const Command revoke_command = {
    .name = "revoke",
    .summary = "Take a grant away.",
    .settings = revoke_settings,
    .options_size = sizeof(GrantOptions),
    .run = run_revoke,
};

const Command grants_command = {
    .name = "grants",
    .summary = "List the grants.",
    .settings = list_settings,
    .options_size = sizeof(GrantOptions),
    .run = run_list,
};
