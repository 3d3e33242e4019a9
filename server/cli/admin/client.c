/* `freshberg client`: managing OAuth2 clients. */
#include <stdio.h>

#include "base/text.h"
#include "base/url.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/terminal.h"

#define CLIENTS "/access/clients"
#define ACTIONS "list create rotate revoke delete"

typedef struct {
    Remote remote;
    const char *action;
    const char *name;
    bool keeps_tokens;
} ClientOptions;

static const Setting settings[] = {
    {.name = "action",
     .placeholder = "ACTION",
     .help = "list, create, rotate (a new secret), revoke (all its tokens) or delete.",
     .choices = ACTIONS,
     .is_required = true,
     .is_positional = true,
     .offset = offsetof(ClientOptions, action)},
    {.name = "name",
     .placeholder = "NAME",
     .help = "The client.",
     .is_positional = true,
     .offset = offsetof(ClientOptions, name)},
    {.name = "keep-tokens",
     .help = "With rotate: let running jobs go on refreshing the tokens that they have.",
     .type = SETTING_SWITCH,
     .offset = offsetof(ClientOptions, keeps_tokens)},
    REMOTE_SETTINGS,
    {0},
};

static const char *client_path(Arena *arena, const ClientOptions *options, const char *ending)
{
    return arena_printf(arena, CLIENTS "/%s%s", url_encode(arena, options->name, ""), ending);
}

static Error *list(Arena *arena, RestClient *client, const ClientOptions *options)
{
    RestReply reply;
    TRY(rest_list(arena, client, CLIENTS, "clients", &reply));
    if (remote_print_json(arena, &options->remote, reply.body)) {
        return NULL;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "CLIENT", "CREATED");
    size_t index;
    json_t *item;
    json_array_foreach (reply.body, index, item) {
        TERMINAL_ROW(arena, &rows, field_string_or(item, "name", NULL),
                     field_string_or(item, "created-at", NULL));
    }
    terminal_print_rows(arena, &rows);
    return NULL;
}

/* Alone on standard output, so that a script can capture it. */
static void print_credential(Arena *arena, const ClientOptions *options, json_t *client)
{
    if (!remote_print_json(arena, &options->remote, client)) {
        (void)fputs("This credential is shown only once:\n", stderr);
        printf("%s:%s\n", terminal_printable(arena, field_string_or(client, "name", "")),
               terminal_printable(arena, field_string_or(client, "secret", "")));
    }
}

static Error *create(Arena *arena, RestClient *client, const ClientOptions *options)
{
    json_t *body = JSON_OBJECT_IN(arena);
    json_put_string(body, "name", options->name);
    RestReply reply;
    TRY(rest_post(arena, client, CLIENTS, body, &reply));
    print_credential(arena, options, reply.body);
    return NULL;
}

static Error *rotate(Arena *arena, RestClient *client, const ClientOptions *options)
{
    const char *ending = options->keeps_tokens ? "/secret?keep-tokens=true" : "/secret";
    RestReply reply;
    TRY(rest_send(arena, client, "POST", client_path(arena, options, ending), NULL, &reply));
    print_credential(arena, options, reply.body);
    return NULL;
}

static Error *remove_part(Arena *arena, RestClient *client, const ClientOptions *options,
                          const char *ending, const char *done)
{
    RestReply reply;
    TRY(rest_send(arena, client, "DELETE", client_path(arena, options, ending), NULL, &reply));
    if (!remote_print_json(arena, &options->remote, reply.body)) {
        printf("%s %s.\n", done, options->name);
    }
    return NULL;
}

static Error *revoke_tokens(Arena *arena, RestClient *client, const ClientOptions *options)
{
    return remove_part(arena, client, options, "/tokens", "Revoked the tokens of");
}

static Error *delete_client(Arena *arena, RestClient *client, const ClientOptions *options)
{
    return remove_part(arena, client, options, "", "Deleted client");
}

typedef Error *Action(Arena *arena, RestClient *client, const ClientOptions *options);

/* In the order of ACTIONS. */
static Action *const actions[] = {list, create, rotate, revoke_tokens, delete_client};

static Error *run(Arena *arena, const void *given)
{
    const ClientOptions *options = given;
    size_t choice;
    TRY(settings_choose(arena, ACTIONS, options->action, &choice));
    Action *action = actions[choice];
    if ((action == list) == (options->name != NULL)) {
        return BAD_REQUEST(arena, "client %s %s", text_lower(arena, options->action),
                           options->name ? "takes no name" : "needs the client's name");
    }
    if (options->keeps_tokens && action != rotate) {
        return BAD_REQUEST(arena, "--keep-tokens goes only with rotate");
    }
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    return action(arena, client, options);
}

const Command client_command = {
    .name = "client",
    .summary = "Manage the clients that may sign in.",
    .settings = settings,
    .options_size = sizeof(ClientOptions),
    .run = run,
};
