#include <stddef.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/admin/import_copy.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/terminal.h"

typedef struct {
    RestOptions source;
    RestOptions target;
    TextList namespaces;
    bool is_dry_run;
} ImportOptions;

static const Setting settings[] = {
    {.name = "from",
     .placeholder = "URL",
     .help = "The Iceberg REST catalog to import from, or a followed warehouse's name. It is only "
             "read.",
     .is_required = true,
     .offset = offsetof(ImportOptions, source.url)},
    {.name = "from-warehouse",
     .placeholder = "NAME",
     .help = "The warehouse to ask that catalog for.",
     .offset = offsetof(ImportOptions, source.warehouse)},
    {.name = "from-token",
     .placeholder = "TOKEN",
     .help = "A bearer token for that catalog.",
     .is_secret = true,
     .offset = offsetof(ImportOptions, source.token)},
    {.name = "from-credential",
     .placeholder = "ID:SECRET",
     .help = "OAuth2 client credentials for that catalog.",
     .is_secret = true,
     .offset = offsetof(ImportOptions, source.credential)},
    {.name = "from-oauth-url",
     .placeholder = "URL",
     .help = "Where to exchange them for a token. Default: that catalog's /v1/oauth/tokens",
     .offset = offsetof(ImportOptions, source.oauth_url)},
    {.name = "from-scope",
     .placeholder = "SCOPE",
     .help = "The OAuth2 scope to ask for.",
     .fallback = "catalog",
     .offset = offsetof(ImportOptions, source.scope)},
    SERVER_SETTINGS(offsetof(ImportOptions, target)),
    {.name = "into",
     .placeholder = "NAME",
     .help = "The warehouse to import into. Default: the default one",
     .offset = offsetof(ImportOptions, target.warehouse)},
    {.name = "namespace",
     .placeholder = "NAME",
     .help = "Import only this namespace, such as sales.eu, and those under it.",
     .keeps_quotes = true,
     .type = SETTING_LIST,
     .offset = offsetof(ImportOptions, namespaces)},
    {.name = "dry-run",
     .help = "Say what would happen, and change nothing.",
     .type = SETTING_SWITCH,
     .offset = offsetof(ImportOptions, is_dry_run)},
    {0},
};

static const struct {
    const char *done;
    const char *planned;
} outcome_words[IMPORT_OUTCOME_COUNT] = {
    [IMPORT_ADDED] = {"added", "to add"},
    [IMPORT_UPDATED] = {"updated", "to update"},
    [IMPORT_UNCHANGED] = {"unchanged", "unchanged"},
    [IMPORT_AHEAD] = {"newer here", "newer here"},
    [IMPORT_CONFLICT] = {"in conflict", "in conflict"},
    [IMPORT_FAILED] = {"failed", "failed"},
};

typedef struct {
    bool is_dry_run;
    size_t total;
    size_t done;
    size_t counts[IMPORT_OUTCOME_COUNT];
} Progress;

static const char *outcome_word(const Progress *progress, size_t outcome)
{
    return progress->is_dry_run ? outcome_words[outcome].planned : outcome_words[outcome].done;
}

/* An error takes the place of the result. */
static void report(Progress *progress, const char *noun, const char *name, const Error *error,
                   const ImportResult *result)
{
    SCRATCH_ARENA(arena);
    ImportOutcome outcome = error ? IMPORT_FAILED : result->outcome;
    const char *detail = error ? error->message : result->detail;
    progress->counts[outcome]++;
    printf("[%zu/%zu] %s %s: %s%s%s\n", ++progress->done, progress->total, noun,
           terminal_printable(arena, name), outcome_word(progress, outcome), detail ? ": " : "",
           terminal_printable(arena, detail ? detail : ""));
    (void)fflush(stdout);
}

static void import_all_of(Importer *importer, const ListedNamespace *namespace, Progress *progress)
{
    SCRATCH_ARENA(arena);
    ImportResult result;
    Error *error = import_namespace(arena, importer, &namespace->levels, &result);
    report(progress, "namespace", namespace->name, error, &result);
    LIST_EACH (failure, &namespace->failures) {
        report(progress, "namespace", namespace->name, *failure, &result);
    }
    LIST_EACH (object, &namespace->objects) {
        SCRATCH_ARENA(scratch);
        error = import_object(scratch, importer, namespace, object, &result);
        report(progress, object->kind->noun,
               arena_printf(scratch, "%s.%s", namespace->name, object->name), error, &result);
    }
}

static Error *summarize(Arena *arena, const Progress *progress)
{
    TextList parts = {0};
    for (size_t outcome = 0; outcome < IMPORT_OUTCOME_COUNT; outcome++) {
        if (progress->counts[outcome] > 0) {
            LIST_PUSH(arena, &parts,
                      arena_printf(arena, "%zu %s", progress->counts[outcome],
                                   outcome_word(progress, outcome)));
        }
    }
    printf("\n%s: %s.\n", progress->is_dry_run ? "Dry run, nothing was changed" : "Done",
           parts.count > 0 ? text_join(arena, &parts, ", ") : "the source is empty");
    printf("\nWriters must move over: two catalogs must not commit to one table. Stop a table's\n"
           "writers and maintenance at the source, run this once more, then point them here.\n"
           "Both catalogs name the same files, so never purge the table at the source.\n");
    (void)fflush(stdout);
    size_t left = progress->counts[IMPORT_CONFLICT] + progress->counts[IMPORT_FAILED];
    return left == 0 ? NULL
                     : error_new(arena, ERROR_UNAVAILABLE,
                                 "%zu of %zu could not be imported; mend the causes above and run "
                                 "this again",
                                 left, progress->total);
}

static Error *check_followed(Arena *arena, RestOptions server, const char *name)
{
    server.warehouse = NULL;
    RestClient *client;
    TRY(remote_connect(arena, &server, &client));
    json_t *answer;
    TRY(remote_get(arena, client, "/warehouses", &answer));
    const json_t *warehouses = field_get(answer, "warehouses");
    for (size_t i = 0; i < json_array_size(warehouses); i++) {
        const json_t *warehouse = json_array_get(warehouses, i);
        if (text_equal(field_string_or(warehouse, "name", NULL), name) &&
            field_get(warehouse, "source")) {
            return NULL;
        }
    }
    return BAD_REQUEST(arena, "\"%s\" is neither a URL nor a warehouse that the server follows",
                       name);
}

/* A followed warehouse is read through the server, which has the source's credentials. Each load
 * then polls the source, or a commit since the last poll would be lost. */
static Error *connect_source(Arena *arena, const ImportOptions *options, RestClient **out)
{
    const char *from = options->source.url;
    if (strpbrk(from, ":/.")) {
        return rest_connect(arena, &options->source, out);
    }
    TRY(check_followed(arena, options->target, from));
    RestOptions through = options->target;
    through.warehouse = from;
    through.header = (NameValue){"Freshberg-Poll", "true"};
    return remote_connect(arena, &through, out);
}

static Error *import_catalog(Arena *arena, const void *given)
{
    const ImportOptions *options = given;
    Importer importer = {.arena = arena, .is_dry_run = options->is_dry_run};
    TRY_IN(arena, remote_connect(arena, &options->target, &importer.target), "--url");
    TRY_IN(arena, connect_source(arena, options, &importer.source), "--from");
    printf("Listing the source catalog.\n");
    (void)fflush(stdout);
    Listing listing;
    TRY_IN(arena,
           listing_read(arena, importer.source, &(ListingRules){.wanted = options->namespaces},
                        &listing),
           "--from");
    TRY_IN(arena, listing_check_found(arena, &options->namespaces, &listing), "--namespace");
    Progress progress = {.is_dry_run = options->is_dry_run};
    LIST_EACH (namespace, &listing) {
        progress.total += 1 + namespace->failures.count + namespace->objects.count;
    }
    LIST_EACH (namespace, &listing) {
        import_all_of(&importer, namespace, &progress);
    }
    return summarize(arena, &progress);
}

const Command import_command = {
    .name = "import",
    .summary = "Register the namespaces, tables and views of another REST catalog.",
    .settings = settings,
    .options_size = sizeof(ImportOptions),
    .run = import_catalog,
};
