/* Managing clients and grants, and reading the audit log. */
#include <inttypes.h>

#include "api/handlers.h"
#include "api/query.h"
#include "auth/audit.h"
#include "auth/clients.h"
#include "auth/grants.h"
#include "base/text.h"

/* Or anyone could plant an administrator, for when it is turned on. */
static Error *need_authentication(Arena *arena, const Call *call)
{
    return call->api->authenticator
               ? NULL
               : BAD_REQUEST(arena, "this catalog has no authentication, so it takes no clients or "
                                    "grants; start it with --admin-secret");
}

static void write_client(JsonWriter *writer, const Client *client, const char *secret)
{
    write_object_start(writer, NULL);
    write_string(writer, "name", client->name);
    write_time(writer, "created-at", client->created_at_ms);
    if (secret) {
        write_string(writer, "secret", secret);
    }
    write_object_end(writer);
}

static void reply_secret(Arena *arena, Call *call, const Client *client, const char *secret)
{
    JsonWriter writer = json_writer(arena);
    write_client(&writer, client, secret);
    reply_header(arena, call, "Cache-Control", "no-store");
    reply_written(arena, call, &writer);
}

Error *list_clients(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    Clients clients;
    TRY(client_list(arena, call->db, &call->actor, &page, &clients));
    size_t count = page_count(&page, clients.count);
    JsonWriter writer = page_writer(arena, "clients");
    for (size_t i = 0; i < count; i++) {
        write_client(&writer, &clients.items[i], NULL);
    }
    reply_page(arena, call, &writer, count < clients.count ? clients.items[count - 1].name : NULL);
    return NULL;
}

Error *create_client(Arena *arena, Call *call)
{
    static const char *const fields[] = {"name"};
    TRY(need_authentication(arena, call));
    TRY(fields_check_known(arena, call->body, fields, COUNT_OF(fields)));
    TRY(field_string(arena, call->body, "name", &call->subject));
    call->subject = text_trim(arena, call->subject);
    Client client;
    const char *secret;
    TRY(client_create(arena, call->db, &call->actor, call->subject, &client, &secret));
    reply_secret(arena, call, &client, secret);
    return NULL;
}

Error *rotate_secret(Arena *arena, Call *call)
{
    TRY(need_authentication(arena, call));
    bool keeps_tokens = false;
    TRY(query_bool(arena, call, "keep-tokens", &keeps_tokens));
    Client client;
    const char *secret;
    TRY(client_rotate_secret(arena, call->db, &call->actor, call->item, keeps_tokens, &client,
                             &secret));
    reply_secret(arena, call, &client, secret);
    return NULL;
}

Error *revoke_tokens(Arena *arena, Call *call)
{
    TRY(need_authentication(arena, call));
    return client_revoke_tokens(arena, call->db, &call->actor, call->item);
}

Error *delete_client(Arena *arena, Call *call)
{
    TRY(need_authentication(arena, call));
    return client_delete(arena, call->db, &call->actor, call->item);
}

static void write_grant(JsonWriter *writer, const Grant *grant, bool is_dormant)
{
    Identifier identifier = grant->target.identifier;
    write_object_start(writer, NULL);
    write_id(writer, "id", grant->id);
    write_string(writer, "principal", grant->principal);
    write_string(writer, "privilege", privilege_name(grant->privilege));
    write_namespace(writer, "namespace", identifier.namespace_name);
    write_string(writer, "table", identifier.name);
    write_bool(writer, "dropped", is_dormant);
    write_object_end(writer);
}

Error *get_caller(Arena *arena, Call *call)
{
    const Actor *actor = &call->actor;
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_string(&writer, "principal", call->actor.principal);
    if (actor->groups.count > 0) {
        write_strings(&writer, "groups", &actor->groups);
    }
    if (actor->warning) {
        write_string(&writer, "warning", actor->warning);
    }
    write_array_start(&writer, "grants");
    for (size_t i = 0; i < actor->grants.count; i++) {
        write_grant(&writer, &actor->grants.items[i], false);
    }
    write_array_end(&writer);
    write_object_end(&writer);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *list_grants(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    int64_t after_id = 0;
    TRY(page_numbers(arena, &page, &after_id, 1));
    ListedGrants grants;
    TRY(grant_list(arena, call->db, &call->actor, query_text(call, "principal"), &grants));
    JsonWriter writer = page_writer(arena, "grants");
    size_t index = 0;
    for (int64_t written = 0; index < grants.count && written < page.size; index++) {
        const ListedGrant *listed = &grants.items[index];
        if (listed->grant.id > after_id) {
            write_grant(&writer, &listed->grant, listed->is_dormant);
            after_id = listed->grant.id;
            written++;
        }
    }
    reply_page(arena, call, &writer,
               index < grants.count ? arena_printf(arena, "%" PRId64, after_id) : NULL);
    return NULL;
}

static Error *read_grant(Arena *arena, json_t *body, Grant *out)
{
    static const char *const fields[] = {"principal", "privilege", "namespace", "table"};
    TRY(fields_check_known(arena, body, fields, COUNT_OF(fields)));
    *out = (Grant){0};
    TRY(field_string(arena, body, "principal", &out->principal));
    out->principal = text_trim(arena, out->principal);
    const char *privilege;
    TRY(field_string(arena, body, "privilege", &privilege));
    TRY_IN(arena, privilege_parse(arena, privilege, &out->privilege), "field \"privilege\"");
    Identifier *identifier = &out->target.identifier;
    TRY(OPTIONAL(field_namespace, arena, body, "namespace", &identifier->namespace_name));
    TRY(OPTIONAL(field_string, arena, body, "table", &identifier->name));
    if (text_equal(identifier->namespace_name, "")) {
        return BAD_REQUEST(arena, "field \"namespace\" is empty; for the catalog, leave it out");
    }
    return identifier->name && !identifier->namespace_name
               ? BAD_REQUEST(arena, "field \"table\" needs field \"namespace\" beside it")
               : NULL;
}

Error *create_grant(Arena *arena, Call *call)
{
    TRY(need_authentication(arena, call));
    Grant grant;
    TRY(read_grant(arena, call->body, &grant));
    call->subject = grant_display(arena, &grant);
    TRY(grant_give(arena, call->db, &call->actor, &grant));
    JsonWriter writer = json_writer(arena);
    write_grant(&writer, &grant, false);
    reply_written(arena, call, &writer);
    return NULL;
}

Error *delete_grant(Arena *arena, Call *call)
{
    TRY(need_authentication(arena, call));
    int64_t id;
    if (!text_to_int64(call->item, &id)) {
        return BAD_REQUEST(arena, "a grant's id is a number; GET /v1/access/grants lists them");
    }
    Grant grant;
    TRY(grant_revoke(arena, call->db, &call->actor, id, &grant));
    call->subject = grant_display(arena, &grant);
    return NULL;
}

static void write_audit_entry(JsonWriter *writer, const AuditEntry *entry)
{
    write_object_start(writer, NULL);
    write_time(writer, "time", entry->at_ms);
    write_string(writer, "principal", entry->principal);
    write_string(writer, "address", entry->address);
    write_string(writer, "request-id", entry->request_id);
    write_string(writer, "method", entry->method);
    write_string(writer, "path", entry->path);
    write_string(writer, "subject", entry->subject);
    write_int(writer, "status", entry->status);
    write_object_end(writer);
}

Error *list_audit(Arena *arena, Call *call)
{
    Page page;
    TRY(query_page(arena, call, &page));
    int64_t before_id = INT64_MAX;
    TRY(page_numbers(arena, &page, &before_id, 1));
    AuditEntries entries;
    TRY(audit_list(arena, call->db, &call->actor, query_text(call, "principal"), before_id,
                   page.size + 1, &entries));
    size_t count = page_count(&page, entries.count);
    JsonWriter writer = page_writer(arena, "entries");
    for (size_t i = 0; i < count; i++) {
        write_audit_entry(&writer, &entries.items[i]);
    }
    reply_page(arena, call, &writer,
               count < entries.count ? arena_printf(arena, "%" PRId64, entries.items[count - 1].id)
                                     : NULL);
    return NULL;
}
