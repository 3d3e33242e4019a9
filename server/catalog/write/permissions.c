#include "catalog/write/permissions.h"

#include <inttypes.h>

#include "base/text.h"
#include "catalog/read/owned_locations.h"
#include "db/catalog/external_folders.h"
#include "db/catalog/locations.h"
#include "db/catalog/namespaces.h"
#include "iceberg/metadata/metadata_name.h"

#define UPSTREAMS_KEY POLICY_PREFIX "upstreams"

static bool is_administrator(const Actor *actor)
{
    return access_allows(actor, PRIVILEGE_ADMIN, WHOLE_CATALOG);
}

static Error *folder_of_namespace(Arena *arena, const Services *services, const char *name,
                                  const json_t *properties, const char **out)
{
    const char *chosen = field_string_or(properties, "location", "");
    Location place;
    TRY(location_parse(arena, *chosen ? chosen : namespace_location(arena, services, name),
                       &place));
    *out = place.canonical;
    return NULL;
}

static Error *read_home(Arena *arena, const Services *services, Db *db, const char *name,
                        const char **out)
{
    json_t *properties;
    TRY(db_read_namespace(arena, db, name, &properties));
    return folder_of_namespace(arena, services, name, properties, out);
}

static bool lies_under(const char *folder, const char *place)
{
    return location_contains(folder, place) && !text_equal(folder, place);
}

/* A free location is not enough: another namespace's tables may come to lie inside it. */
static Error *check_confined(Arena *arena, const Services *services, Db *db, const Actor *actor,
                             const Relation *relation, const TextList *places)
{
    if (places->count == 0 || access_allows(actor, PRIVILEGE_WRITE, WHOLE_CATALOG)) {
        return NULL;
    }
    const char *name = relation->identifier.namespace_name;
    const char *home = NULL;
    if (access_allows(actor, PRIVILEGE_WRITE, target_namespace(name))) {
        TRY(read_home(arena, services, db, name, &home));
    }
    TextList own;
    TRY(db_read_prefixes(arena, db, relation->id, &own));
    LIST_EACH (place, places) {
        if (!(home && lies_under(home, *place)) && !locations_cover(&own, *place)) {
            return error_new(arena, ERROR_FORBIDDEN,
                             "cannot use location \"%s\": principal \"%s\" may only choose one "
                             "under %s",
                             *place, actor->principal,
                             home ? home : "the table's present locations");
        }
    }
    return NULL;
}

static const char *changed_maintenance_key(Arena *arena, json_t *first, const json_t *second)
{
    const char *key;
    json_t *value;
    json_object_foreach (first, key, value) {
        if (text_after(text_lower(arena, text_trim(arena, key)), POLICY_PREFIX "maintenance") &&
            !json_equal(value, field_get(second, key))) {
            return key;
        }
    }
    return NULL;
}

Error *permissions_check_maintenance(Arena *arena, const Actor *actor, Target target,
                                     json_t *before, json_t *after)
{
    const char *key = changed_maintenance_key(arena, after, before);
    key = key ? key : changed_maintenance_key(arena, before, after);
    TRY_IN(arena, key ? access_require(arena, actor, PRIVILEGE_ADMIN, target) : NULL,
           "cannot change property \"%s\"", text_shorten(arena, key, 100));
    return NULL;
}

/* Those that it had before stay, so that anyone who writes the table can still edit the list. */
Error *permissions_check_upstreams(Arena *arena, const Actor *actor, const json_t *before,
                                   const IdentifierList *upstreams)
{
    const char *former = field_string_or(before, UPSTREAMS_KEY, NULL);
    TextList kept;
    if (!former || dotted_names_parse(arena, former, &kept)) {
        kept = (TextList){0};
    }
    LIST_EACH (upstream, upstreams) {
        if (!text_list_contains(&kept, identifier_key(arena, *upstream))) {
            TRY_IN(arena, access_require(arena, actor, PRIVILEGE_MONITOR, target_named(*upstream)),
                   "cannot set property \"" UPSTREAMS_KEY "\"");
        }
    }
    return NULL;
}

static Error *check_upstreams(Arena *arena, const Actor *actor, const PendingChange *pending)
{
    const json_t *before = pending->evidence.state.properties;
    bool is_same = text_equal(field_string_or(before, UPSTREAMS_KEY, NULL),
                              field_string_or(pending->properties, UPSTREAMS_KEY, NULL));
    return is_same || !policy_lists_upstreams(&pending->policy)
               ? NULL
               : permissions_check_upstreams(arena, actor, before, &pending->policy.own_upstreams);
}

/* Whoever came to own the folder of a file outside them could rewrite the table. */
static Error *check_registered_file(Arena *arena, const PendingChange *pending)
{
    Location file;
    TRY(location_parse(arena, pending->registered_file, &file));
    return locations_cover(&pending->prefixes, file.canonical)
               ? NULL
               : error_new(arena, ERROR_FORBIDDEN,
                           "cannot register \"%s\": it lies outside the location that it names, "
                           "which takes the admin privilege on the catalog",
                           file.text);
}

/* A writer's storage keys can rewrite the table's metadata file, and so where it says to go on. */
static Error *check_next_folder(Arena *arena, Db *db, const PendingChange *pending)
{
    const char *last = pending->relation.metadata_location;
    const char *next =
        metadata_file_location(arena, pending->after.location, pending->after.properties, NULL, "");
    Bytes folder = {next, (size_t)(strrchr(next, '/') + 1 - next)};
    if (strncmp(last, folder.data, folder.size) == 0 && !strchr(last + folder.size, '/')) {
        return NULL;
    }
    Location place;
    TRY(location_parse(arena, arena_text(arena, folder), &place));
    TextList own;
    TRY(db_read_prefixes(arena, db, pending->relation.id, &own));
    return locations_cover(&own, place.canonical) ||
                   locations_cover(&pending->prefixes, place.canonical)
               ? NULL
               : error_new(arena, ERROR_FORBIDDEN,
                           "cannot write to \"%s\": it is outside the table's locations, so its "
                           "metadata file has been altered; register a sound one",
                           place.text);
}

/* A commit's manifests are read later, without the token that names the committer's groups. Each
 * server writes a user's groups down when they change, and otherwise once an hour. */
static Error *note_groups(Arena *arena, const Services *services, Db *db, const Actor *actor,
                          int64_t now_ms)
{
    TextList groups = {0};
    LIST_EACH (grant, &actor->grants) {
        if (text_after(grant->principal, "group:") &&
            !text_list_contains(&groups, grant->principal)) {
            LIST_PUSH(arena, &groups, grant->principal);
        }
    }
    if (groups.count == 0) {
        return NULL;
    }
    const char *key = arena_printf(arena, "groups of %s", actor->principal);
    Bytes stamp = bytes_of(
        arena_printf(arena, "%" PRId64 "\n%s", now_ms / HOUR_MS, text_join(arena, &groups, "\n")));
    if (!cache_get(arena, services->evidence_cache, key, stamp)) {
        TRY(db_add_committer_groups(arena, db, actor->principal, &groups));
        cache_put(services->evidence_cache, key, stamp, "noted", arena_new_child(arena));
    }
    return NULL;
}

Error *permissions_check_change(Arena *arena, const Services *services, Db *db, const Actor *actor,
                                const PendingChange *pending)
{
    bool has_grants = !actor_is_unrestricted(actor);
    TRY(has_grants ? note_groups(arena, services, db, actor, pending->relation.now_ms) : NULL);
    TRY(has_grants && pending->before && !pending->relation.last_poll
            ? check_next_folder(arena, db, pending)
            : NULL);
    if (is_administrator(actor) || pending->kind == CHANGE_UNDROP) {
        return NULL;
    }
    TRY(check_confined(arena, services, db, actor, &pending->relation, &pending->prefixes));
    TRY(pending->registered_file ? check_registered_file(arena, pending) : NULL);
    TRY(permissions_check_maintenance(arena, actor, target_relation(&pending->relation),
                                      pending->evidence.state.properties, pending->properties));
    return check_upstreams(arena, actor, pending);
}

bool permissions_guard_overlap(const Actor *actor, const PendingChange *pending)
{
    bool is_creation = pending->row == ROW_IS_NEW && !pending->registered_file;
    return !actor_is_unrestricted(actor) && pending->prefixes.count > 0 &&
           (is_creation || !is_administrator(actor));
}

/* The files of a dropped table go with the namespace that has custody of it. */
static bool yields(const Actor *actor, const Neighbour *neighbour)
{
    return neighbour->custodian
               ? access_allows(actor, PRIVILEGE_WRITE, target_namespace(neighbour->custodian))
               : text_equal(neighbour->reserved_by, actor->principal);
}

static Error *check_neighbours(Arena *arena, const Actor *actor, const Neighbours *neighbours,
                               const char *uuid)
{
    LIST_EACH (neighbour, neighbours) {
        if (yields(actor, neighbour)) {
            continue;
        }
        const char *fault =
            neighbour->place
                ? arena_printf(arena, "location \"%s\": it overlaps the files of", neighbour->place)
                : arena_printf(arena, "UUID %s: it belongs to", uuid);
        return error_new(arena, ERROR_FORBIDDEN,
                         "cannot use %s another table, and sharing takes the admin privilege on "
                         "the catalog",
                         fault);
    }
    return NULL;
}

/* An administrator may share a location on purpose. But a table that holds a namespace's whole
 * folder would get each table that is created there, and nobody would have chosen that. */
static Error *check_home_is_free(Arena *arena, const Services *services, Db *db,
                                 const PendingChange *pending)
{
    const Relation *relation = &pending->relation;
    Neighbours neighbours;
    TRY(db_read_neighbours(arena, db, relation->id, NULL, &pending->prefixes, &neighbours));
    const char *home = NULL;
    LIST_EACH (neighbour, &neighbours) {
        if (neighbour->custodian || !lies_under(neighbour->prefix, neighbour->place)) {
            continue;
        }
        TRY(home ? NULL
                 : read_home(arena, services, db, relation->identifier.namespace_name, &home));
        if (location_contains(neighbour->prefix, home) && lies_under(home, neighbour->place)) {
            return error_new(arena, ERROR_FORBIDDEN,
                             "cannot use location \"%s\": the namespace's folder lies within "
                             "\"%s\", which another table owns; give the namespace another "
                             "\"location\"",
                             neighbour->place, neighbour->prefix);
        }
    }
    return NULL;
}

/* A dropped table gains all its former prefixes back, and others may have moved in since. */
static Error *read_gained_prefixes(Arena *arena, Db *db, const PendingChange *pending,
                                   TextList *out)
{
    TextList own = {0};
    TRY(pending->row == ROW_IS_NEW ? NULL
                                   : db_read_prefixes(arena, db, pending->relation.id, &own));
    *out = pending->row == ROW_IS_DROPPED ? own : (TextList){0};
    LIST_EACH (prefix, &pending->prefixes) {
        if (!text_list_contains(&own, *prefix)) {
            LIST_PUSH(arena, out, *prefix);
        }
    }
    return NULL;
}

Error *permissions_check_overlap(Arena *arena, const Services *services, Db *db, const Actor *actor,
                                 const PendingChange *pending)
{
    if (!permissions_guard_overlap(actor, pending)) {
        return NULL;
    }
    if (is_administrator(actor)) {
        return check_home_is_free(arena, services, db, pending);
    }
    TextList gained;
    TRY(read_gained_prefixes(arena, db, pending, &gained));
    const Relation *relation = &pending->relation;
    const char *uuid = pending->row == ROW_EXISTS ? NULL : relation->uuid;
    Neighbours neighbours;
    TRY(db_read_neighbours(arena, db, relation->id, uuid, &gained, &neighbours));
    return check_neighbours(arena, actor, &neighbours, uuid);
}

Error *permissions_check_file(Arena *arena, const Services *services, Db *db, const Actor *actor,
                              const PendingChange *pending, const Relation *holder,
                              const char *file)
{
    if (is_administrator(actor)) {
        return NULL;
    }
    Location place;
    TRY(location_parse(arena, file, &place));
    TextList places = {.items = &place.canonical, .count = 1};
    const Relation *relation = holder ? holder : &pending->relation;
    Neighbours neighbours;
    TRY(db_read_neighbours(arena, db, relation->id, NULL, &places, &neighbours));
    /* A table that was moved, or placed by an administrator, lies outside its namespace's folder.
     */
    bool is_of_own_dropped_table = false;
    LIST_EACH (neighbour, &neighbours) {
        is_of_own_dropped_table |= neighbour->custodian && yields(actor, neighbour) &&
                                   location_contains(neighbour->prefix, place.canonical);
    }
    TRY(is_of_own_dropped_table ? NULL
                                : check_confined(arena, services, db, actor, relation, &places));
    return check_neighbours(arena, actor, &neighbours, NULL);
}

Error *permissions_check_move(Arena *arena, const Actor *actor, const Relation *relation,
                              const char *namespace_name)
{
    Target destination = target_namespace(namespace_name);
    TRY(access_require(arena, actor, PRIVILEGE_WRITE, destination));
    /* Or a grant on one table could be turned into ownership that no revocation ends. */
    TRY(access_require(arena, actor, PRIVILEGE_WRITE,
                       target_namespace(relation->identifier.namespace_name)));
    return access_require(arena, actor, access_privilege(actor, destination),
                          target_relation(relation));
}

bool permissions_allow_undrop(const Actor *actor, const Relation *dropped,
                              const char *namespace_name)
{
    Privilege needed = access_privilege(actor, target_namespace(namespace_name));
    return access_allows(actor, MAX(needed, PRIVILEGE_WRITE), target_namespace(dropped->custodian));
}

Error *permissions_check_namespace(Arena *arena, const Services *services, const Actor *actor,
                                   const char *name, json_t *before, json_t *after)
{
    TRY(permissions_check_maintenance(arena, actor, target_namespace(name), before, after));
    const char *chosen = field_string_or(after, "location", "");
    if (!*chosen || text_equal(chosen, field_string_or(before, "location", "")) ||
        access_allows(actor, PRIVILEGE_WRITE, WHOLE_CATALOG)) {
        return NULL;
    }
    const char *home;
    const char *usual;
    const char *wanted;
    TRY(folder_of_namespace(arena, services, name, before, &home));
    TRY(folder_of_namespace(arena, services, name, NULL, &usual));
    TRY(folder_of_namespace(arena, services, name, after, &wanted));
    TRY_IN(arena,
           location_contains(home, wanted) || location_contains(usual, wanted)
               ? NULL
               : access_require(arena, actor, PRIVILEGE_WRITE, WHOLE_CATALOG),
           "cannot set a location outside %s", home);
    return NULL;
}
