#include "freshness/policy/named_policy.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    PATTERN_MAX_BYTES = 500,
    /* Names are short, so only a pattern that backtracks without end comes near this. */
    PATTERN_MAX_STEPS = 100000,
    SELECTION_MAX_NAMES = 1000,
};

struct Pattern {
    pcre2_code *code;
    pcre2_match_context *limits;
};

typedef struct {
    const NamedPolicy *policy;
    size_t specificity;
} Match;

static const char *const field_names[] = {
    "name", "scope", "pattern", "exclude", "exclude-pattern", "priority", "settings",
};

static void release_pattern(void *resource)
{
    Pattern *pattern = resource;
    pcre2_match_context_free(pattern->limits);
    pcre2_code_free(pattern->code);
}

static Error *compile_pattern(Arena *arena, const char *text, Pattern **out)
{
    if (!*text) {
        return BAD_REQUEST(arena, "it is empty, and would match every table; leave it out");
    }
    if (strlen(text) > PATTERN_MAX_BYTES) {
        return BAD_REQUEST(arena, "it is longer than the limit of %d bytes", PATTERN_MAX_BYTES);
    }
    int cause;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(cause, message, sizeof message);
        return BAD_REQUEST(arena, "\"%s\" is not a regular expression: %s at byte %zu", text,
                           (const char *)message, offset);
    }
    *out = ARENA_NEW(arena, Pattern);
    **out = (Pattern){code, pcre2_match_context_create(NULL)};
    if (!(*out)->limits) {
        BUG("out of memory");
    }
    pcre2_set_match_limit((*out)->limits, PATTERN_MAX_STEPS);
    arena_defer(arena, release_pattern, *out);
    return NULL;
}

static bool pattern_matches(const Pattern *pattern, const char *name)
{
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    if (!match) {
        BUG("out of memory");
    }
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0, match,
                             pattern->limits);
    pcre2_match_data_free(match);
    return result >= 0;
}

/* One string of names, or an array of them. */
static Error *read_names(Arena *arena, const json_t *request, const char *key, json_t *document,
                         TextList *out)
{
    TextList typed = {0};
    if (json_is_string(field_get(request, key))) {
        LIST_PUSH(arena, &typed, field_string_or(request, key, ""));
    } else {
        TRY(OPTIONAL(field_strings, arena, request, key, &typed));
    }
    json_t *stored = JSON_ARRAY_IN(arena);
    LIST_EACH (text, &typed) {
        TextList names;
        TRY_IN(arena, dotted_names_parse(arena, *text, &names), "field \"%s\"", key);
        if (names.count == 0 || strchr(*text, '*')) {
            return BAD_REQUEST(arena,
                               "field \"%s\" takes names of namespaces and tables, not \"%s\"; "
                               "for wildcards, give a regular expression as the pattern",
                               key, text_shorten(arena, *text, 100));
        }
        LIST_EACH (name, &names) {
            LIST_PUSH(arena, out, *name);
        }
        json_push_string(stored, *text);
    }
    if (out->count > SELECTION_MAX_NAMES) {
        return BAD_REQUEST(arena, "field \"%s\" lists more than the limit of %d names", key,
                           SELECTION_MAX_NAMES);
    }
    json_put(document, key, stored);
    return NULL;
}

static Error *read_selection(Arena *arena, const json_t *request, const char *names_key,
                             const char *pattern_key, json_t *document, Selection *out)
{
    TRY(read_names(arena, request, names_key, document, &out->names));
    const char *pattern = NULL;
    TRY(OPTIONAL(field_string, arena, request, pattern_key, &pattern));
    if (pattern) {
        TRY_IN(arena, compile_pattern(arena, pattern, &out->pattern), "field \"%s\"", pattern_key);
    }
    json_put(document, pattern_key, pattern ? field_get(request, pattern_key) : json_null());
    return NULL;
}

Error *named_policy_read(Arena *arena, const char *name, json_t *request, NamedPolicy *out)
{
    /* A misspelt scope would otherwise apply the policy to every table. */
    TRY(fields_check_known(arena, request, field_names, COUNT_OF(field_names)));
    TRY(name_check(arena, "policy", name));
    *out = (NamedPolicy){.name = name, .document = JSON_OBJECT_IN(arena)};
    json_put_string(out->document, "name", name);
    TRY(read_selection(arena, request, "scope", "pattern", out->document, &out->scope));
    TRY(read_selection(arena, request, "exclude", "exclude-pattern", out->document,
                       &out->exclusions));
    TRY(OPTIONAL(field_int64, arena, request, "priority", &out->priority));
    json_put_int(out->document, "priority", out->priority);
    json_t *settings;
    TRY(field_object(arena, request, "settings", &settings));
    TextList unset;
    TRY(policy_read_request(arena, settings, &out->properties, &unset));
    json_t *stored = JSON_OBJECT_IN(arena);
    const char *key;
    json_t *value;
    json_object_foreach (out->properties, key, value) {
        const char *bare = text_after(key, POLICY_PREFIX);
        json_put(stored, bare ? bare : key, value);
    }
    json_put(out->document, "settings", stored);
    return NULL;
}

static Error *check_names(Arena *arena, const json_t *document, const char *key,
                          const TextList *names)
{
    TextList typed;
    TRY(field_strings(arena, document, key, &typed));
    const char *text = text_join(arena, &typed, ",");
    LIST_EACH (name, names) {
        TRY_IN(arena, dotted_name_check_listed(arena, *name, text), "field \"%s\"", key);
    }
    return NULL;
}

Error *named_policy_read_new(Arena *arena, const ZoneSource *zones, const char *name,
                             json_t *request, NamedPolicy *out)
{
    TRY(name_check(arena, "policy", name));
    TRY(named_policy_read(arena, name, request, out));
    TRY(policy_check_change(arena, zones, NULL, out->properties, true));
    TRY(check_names(arena, out->document, "scope", &out->scope.names));
    return check_names(arena, out->document, "exclude", &out->exclusions.names);
}

/* The length of the longest of the names that is the table or one of its namespaces, or 0. */
static size_t longest_covering(const TextList *names, const char *table_key)
{
    size_t longest = 0;
    LIST_EACH (name, names) {
        longest = namespace_contains(*name, table_key) ? MAX(longest, strlen(*name)) : longest;
    }
    return longest;
}

static int compare_matches(const void *a, const void *b)
{
    const Match *left = a;
    const Match *right = b;
    if (left->specificity != right->specificity) {
        return left->specificity > right->specificity ? -1 : 1;
    }
    if (left->policy->priority != right->policy->priority) {
        return left->policy->priority > right->policy->priority ? -1 : 1;
    }
    return strcmp(left->policy->name, right->policy->name);
}

void named_policies_add_layers(Arena *arena, const NamedPolicies *policies, Identifier table,
                               PolicyLayers *layers)
{
    const char *key = identifier_key(arena, table);
    const char *display = identifier_display(arena, table);
    LIST_OF(Match) matches = {0};
    LIST_EACH (policy, policies) {
        const Selection *scope = &policy->scope;
        const Selection *exclusions = &policy->exclusions;
        size_t covering = longest_covering(&scope->names, key);
        bool is_in_scope = (scope->names.count == 0 || covering > 0) &&
                           (!scope->pattern || pattern_matches(scope->pattern, display));
        bool is_excluded = longest_covering(&exclusions->names, key) > 0 ||
                           (exclusions->pattern && pattern_matches(exclusions->pattern, display));
        if (is_in_scope && !is_excluded) {
            LIST_PUSH(arena, &matches, (Match){policy, 2 * covering + (scope->pattern != NULL)});
        }
    }
    if (matches.count > 1) {
        qsort(matches.items, matches.count, sizeof(Match), compare_matches);
    }
    LIST_EACH (match, &matches) {
        const char *from = arena_printf(arena, "policy:%s", match->policy->name);
        LIST_PUSH(arena, layers, (PolicyLayer){from, match->policy->properties});
    }
}
