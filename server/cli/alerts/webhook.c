/* `freshberg webhook`: where alerts go. */
#include <stdio.h>

#include "alerts/webhook.h"
#include "base/url.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/names.h"
#include "cli/remote.h"
#include "cli/terminal.h"

#define WEBHOOKS "/freshness/webhooks"
#define ACTIONS "list add test remove"
#define FORMATS FORMAT_CLOUDEVENTS " " FORMAT_SLACK " " FORMAT_PAGERDUTY " " FORMAT_ALERTMANAGER

typedef struct {
    Remote remote;
    const char *action;
    const char *name;
    const char *url;
    const char *target;
    const char *receiver;
    const char *format;
    const char *owner;
    TextList statuses;
    TextList namespaces;
    TextList types;
    const char *routing_key;
    TextList headers;
    const char *signing_secret;
    bool is_shared;
    bool replaces;
} WebhookOptions;

static const Setting settings[] = {
    {.name = "action",
     .placeholder = "ACTION",
     .help = "list, add, test (send a message now) or remove.",
     .choices = ACTIONS,
     .fallback = "list",
     .is_positional = true,
     .offset = offsetof(WebhookOptions, action)},
    {.name = "name",
     .placeholder = "NAME",
     .help = "The webhook.",
     .is_positional = true,
     .offset = offsetof(WebhookOptions, name)},
    {.name = "address",
     .placeholder = "URL",
     .help = "Where its messages go.",
     .is_positional = true,
     .offset = offsetof(WebhookOptions, url)},
    {.name = "target",
     .placeholder = "URL",
     .help = "The same, for a URL that is a secret.",
     .alternative = "receiver",
     .is_secret = true,
     .offset = offsetof(WebhookOptions, target)},
    {.name = "receiver",
     .placeholder = "NAME",
     .help = "A shared webhook to send to, in place of a URL.",
     .offset = offsetof(WebhookOptions, receiver)},
    {.name = "format",
     .placeholder = "FORMAT",
     .help = "cloudevents, slack, pagerduty or alertmanager. Default: by the URL's host",
     .choices = FORMATS,
     .offset = offsetof(WebhookOptions, format)},
    {.name = "owner",
     .placeholder = "OWNER",
     .help = "Only this owner's tables.",
     .offset = offsetof(WebhookOptions, owner)},
    {.name = "status",
     .placeholder = "LIST",
     .help = "Only these statuses, and their recovery. Default: stale if the format pages",
     .type = SETTING_LIST,
     .choices = STATUS_CHOICES,
     .offset = offsetof(WebhookOptions, statuses)},
    {.name = "namespace",
     .placeholder = "NAME",
     .help = "Only these namespaces, and those under them.",
     .type = SETTING_LIST,
     .name_kinds = NAME_NAMESPACE,
     .offset = offsetof(WebhookOptions, namespaces)},
    {.name = "types",
     .placeholder = "LIST",
     .help = "The types of event. Default: status, and without --status also health",
     .type = SETTING_LIST,
     .offset = offsetof(WebhookOptions, types)},
    {.name = "routing-key",
     .placeholder = "KEY",
     .help = "The key of PagerDuty's integration.",
     .alternative = "receiver",
     .is_secret = true,
     .offset = offsetof(WebhookOptions, routing_key)},
    {.name = "header",
     .placeholder = "NAME:VALUE",
     .help = "A header for each request. A file has one on each line.",
     .type = SETTING_LIST,
     .alternative = "receiver",
     .is_secret = true,
     .offset = offsetof(WebhookOptions, headers)},
    {.name = "signing-secret",
     .placeholder = "SECRET",
     .help = "What signs each request. Default: a random one",
     .alternative = "receiver",
     .is_secret = true,
     .offset = offsetof(WebhookOptions, signing_secret)},
    {.name = "shared",
     .help = "Send nothing, but let the administrators of namespaces use it as a receiver.",
     .type = SETTING_SWITCH,
     .offset = offsetof(WebhookOptions, is_shared)},
    {.name = "replace",
     .help = "Let it take the place of the webhook of that name.",
     .type = SETTING_SWITCH,
     .offset = offsetof(WebhookOptions, replaces)},
    REMOTE_SETTINGS,
    {0},
};

static const char *webhook_path(Arena *arena, const WebhookOptions *options, const char *ending)
{
    return arena_printf(arena, WEBHOOKS "/%s%s", url_encode(arena, options->name, ""), ending);
}

static const char *joined_levels(Arena *arena, const json_t *levels)
{
    TextList names = {0};
    for (size_t i = 0; i < json_array_size(levels); i++) {
        LIST_PUSH(arena, &names, figure_or(json_string_value(json_array_get(levels, i)), ""));
    }
    return dotted_name_format(arena, text_join(arena, &names, NAMESPACE_SEPARATOR));
}

static const char *namespaces_of(Arena *arena, const json_t *webhook)
{
    const json_t *several = field_get(webhook, "namespaces");
    if (!several) {
        const json_t *one = field_get(webhook, "namespace");
        return one ? joined_levels(arena, one) : "all";
    }
    TextList names = {0};
    for (size_t i = 0; i < json_array_size(several); i++) {
        LIST_PUSH(arena, &names, joined_levels(arena, json_array_get(several, i)));
    }
    return names.count > 0 ? text_join(arena, &names, ",") : "none";
}

static Error *list(Arena *arena, RestClient *client, const WebhookOptions *options)
{
    json_t *answer;
    TRY(remote_list(arena, client, WEBHOOKS, "webhooks", INT32_MAX, &answer));
    json_t *webhooks = field_get(answer, "webhooks");
    if (remote_print_json(arena, &options->remote, webhooks)) {
        return NULL;
    }
    TerminalRows rows = {0};
    TERMINAL_ROW(arena, &rows, "NAME", "FORMAT", "TO", "NAMESPACES", "OWNER", "STATUS", "STATE",
                 "OPEN", "PENDING", "ERROR");
    size_t index;
    json_t *item;
    json_array_foreach (webhooks, index, item) {
        const json_t *delivery = field_get(item, "delivery");
        const char *format = figure_text(item, "format");
        TERMINAL_ROW(arena, &rows, figure_text(item, "name"), format,
                     figure_or(figure_text(item, "receiver"), figure_text(item, "url")),
                     namespaces_of(arena, item), figure_text(item, "owner"),
                     figure_words(arena, item, "status"),
                     json_is_true(field_get(item, "shared")) ? "shared"
                                                             : figure_text(delivery, "state"),
                     format_pages(format) ? figure_count(arena, delivery, "open-alerts") : NULL,
                     figure_count(arena, delivery, "pending"), figure_text(delivery, "last-error"));
    }
    terminal_print_rows(arena, &rows);
    return NULL;
}

static Error *put_text(Arena *arena, json_t *object, const char *key, const char *text)
{
    if (text && !(utf8_is_valid(bytes_of(key)) && utf8_is_valid(bytes_of(text)))) {
        return BAD_REQUEST(arena, "a value is not UTF-8");
    }
    json_put_string(object, key, text);
    return NULL;
}

static Error *put_headers(Arena *arena, const TextList *given, json_t *request)
{
    if (given->count == 0) {
        return NULL;
    }
    json_t *headers = JSON_OBJECT_IN(arena);
    /* A file has one on each line. */
    TextList lines = text_split(arena, text_join(arena, given, "\n"), '\n');
    LIST_EACH (line, &lines) {
        size_t size = strcspn(*line, ":=");
        if (!(*line)[size]) {
            return BAD_REQUEST(arena, "write a header as NAME:VALUE; in FRESHBERG_HEADER a comma "
                                      "starts the next, so a value with one needs --header-file");
        }
        const char *name = text_trim(arena, arena_text(arena, (Bytes){*line, size}));
        if (field_get(headers, name)) {
            return BAD_REQUEST(arena, "a header is given twice; join its values with a comma");
        }
        TRY(put_text(arena, headers, name, *line + size + 1));
    }
    json_put(request, "headers", headers);
    return NULL;
}

static Error *build_request(Arena *arena, const WebhookOptions *options, json_t *request)
{
    const char *url = options->url ? options->url : options->target;
    if (!url == !options->receiver) {
        return BAD_REQUEST(arena, "webhook add needs a URL or --receiver%s",
                           url ? ", not both" : "; --url names Freshberg itself");
    }
    /* The key may be left in its variable from the webhook before. */
    bool takes_key = options->format ? text_equal_ignoring_case(options->format, FORMAT_PAGERDUTY)
                                     : !url || !strstr(url, "//hooks.slack.com/");
    const NameValue fields[] = {
        {"name", options->name},
        {"url", url},
        {"receiver", options->receiver},
        {"format", options->format},
        {"owner", options->owner},
        {"status", remote_joined(arena, &options->statuses)},
        {"namespaces", remote_joined(arena, &options->namespaces)},
        {"types", remote_joined(arena, &options->types)},
        {"routing-key", takes_key ? options->routing_key : NULL},
        {"secret", options->signing_secret},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        TRY(put_text(arena, request, fields[i].name, fields[i].value));
    }
    json_put_bool(request, "shared", options->is_shared);
    return put_headers(arena, &options->headers, request);
}

/* A misspelt owner would never be paged. But the tables may also be yet to come. */
static void warn_of_unknown_owner(Arena *arena, RestClient *client, const char *owner)
{
    json_t *overview;
    const char *path = remote_with_parameter(arena, "/freshness?pageSize=1", "owner", owner);
    if (!remote_get(arena, client, path, &overview) &&
        field_int64_or(overview, "pending", 0) == 0 &&
        field_int64_or(field_get(overview, "matching"), "total", 1) == 0) {
        terminal_note(arena, "no table has the owner \"%s\" yet; check its spelling", owner);
    }
}

static Error *add(Arena *arena, RestClient *client, const WebhookOptions *options)
{
    json_t *request = JSON_OBJECT_IN(arena);
    TRY(build_request(arena, options, request));
    RestReply reply;
    Error *error =
        options->replaces
            ? remote_call(arena, client, "PUT", webhook_path(arena, options, ""), request, &reply)
            : remote_call(arena, client, "POST", WEBHOOKS, request, &reply);
    if (error_is(error, ERROR_ALREADY_EXISTS) && !options->replaces) {
        return error_new(arena, error->kind,
                         "webhook \"%s\" already exists; choose another name, or add --replace",
                         options->name);
    }
    TRY(error);
    if (options->owner) {
        warn_of_unknown_owner(arena, client, options->owner);
    }
    if (remote_print_json(arena, &options->remote, reply.body)) {
        return NULL;
    }
    Buffer page = {.arena = arena};
    const char *format = field_string_or(reply.body, "format", "");
    terminal_write_line(&page, "Added webhook %s, in the format %s.", options->name, format);
    /* Slack, PagerDuty and Alertmanager check no signature. */
    const char *secret = figure_text(reply.body, "secret");
    if (secret && text_equal(format, FORMAT_CLOUDEVENTS)) {
        terminal_write_line(&page, "Its signing secret is shown only once: %s", secret);
    }
    return terminal_show(&page);
}

static Error *test(Arena *arena, RestClient *client, const WebhookOptions *options)
{
    RestReply reply;
    TRY(remote_call(arena, client, "POST", webhook_path(arena, options, "/test"), NULL, &reply));
    bool is_delivered = json_is_true(field_get(reply.body, "delivered"));
    if (!remote_print_json(arena, &options->remote, reply.body) && is_delivered) {
        printf("The receiver took the test message.\n");
    }
    return is_delivered ? NULL
                        : error_new(arena, ERROR_UNAVAILABLE, "the test was not delivered: %s",
                                    field_string_or(reply.body, "reason", ""));
}

static Error *remove_webhook(Arena *arena, RestClient *client, const WebhookOptions *options)
{
    RestReply reply;
    TRY(remote_call(arena, client, "DELETE", webhook_path(arena, options, ""), NULL, &reply));
    if (!remote_print_json(arena, &options->remote, reply.body)) {
        printf("Removed webhook %s.\n", terminal_printable(arena, options->name));
    }
    return NULL;
}

typedef Error *Action(Arena *arena, RestClient *client, const WebhookOptions *options);

/* In the order of ACTIONS. */
static Action *const actions[] = {list, add, test, remove_webhook};

static Error *run(Arena *arena, const void *given)
{
    const WebhookOptions *options = given;
    size_t choice;
    TRY(settings_choose(arena, ACTIONS, options->action, &choice));
    Action *action = actions[choice];
    const char *typed = text_lower(arena, options->action);
    if (options->name && strstr(options->name, "://")) {
        return BAD_REQUEST(arena, "a URL is no name; write: freshberg webhook add NAME URL");
    }
    if ((action == list) == (options->name != NULL)) {
        return BAD_REQUEST(arena, "webhook %s %s", typed,
                           options->name ? "takes no name" : "needs the webhook's name");
    }
    if (action != add && options->url) {
        return BAD_REQUEST(arena, "webhook %s takes no URL", typed);
    }
    RestClient *client;
    TRY(remote_connect(arena, &options->remote.server, &client));
    return action(arena, client, options);
}

const Command webhook_command = {
    .name = "webhook",
    .summary = "Add, list, test and remove the places that alerts go to.",
    .details = "The formats pagerduty and alertmanager page: they open an alert while a table\n"
               "is stale, and resolve it. The formats slack and cloudevents pass events on.",
    .examples = "freshberg webhook add chat --target-file slack.url --namespace sales\n"
                "freshberg webhook add am http://am:9093 --format alertmanager\n"
                "freshberg webhook add sales --receiver pager --namespace sales\n"
                "freshberg webhook test chat",
    .settings = settings,
    .options_size = sizeof(WebhookOptions),
    .run = run,
};
