#include "lineage/sql_tables.h"

#include <inttypes.h>

#include "base/text.h"
#include "iceberg/name_map.h"
#include "lineage/sql_tokens.h"

#define QUERY_STARTS "SELECT WITH VALUES TABLE FROM"
#define SET_OPERATORS "UNION INTERSECT EXCEPT MINUS"
#define SET_OPTIONS "ALL DISTINCT CORRESPONDING"
/* Their arguments hold a FROM that starts no clause. */
#define FUNCTIONS_WITH_FROM "EXTRACT SUBSTRING SUBSTR TRIM OVERLAY"
/* They make rows of their arguments alone. Any other function may read anything. */
#define GENERATORS                                                                              \
    "UNNEST EXPLODE EXPLODE_OUTER POSEXPLODE POSEXPLODE_OUTER INLINE INLINE_OUTER STACK RANGE " \
    "SEQUENCE JSON_TUPLE JSON_TABLE VARIANT_EXPLODE VARIANT_EXPLODE_OUTER"
#define VERSION_WORDS "VERSION TIMESTAMP SYSTEM_VERSION SYSTEM_TIME"

typedef struct {
    Arena *arena;
    const SqlToken *first;
    const SqlToken *at;
    TextList named_queries; /* Those that are in scope. */
    NameMap seen;
    SqlNames tables;
} Reader;

/* What a comma means. */
typedef enum {
    IN_EXPRESSIONS,
    IN_TABLES,
    IN_ROWS, /* Those of Spark's `FROM VALUES`, which needs no brackets around them. */
} Place;

/* The tokens between two brackets, or the whole query. */
typedef struct {
    Place place;
    bool is_arguments; /* Of one of FUNCTIONS_WITH_FROM. */
    bool expects_query;
    bool has_select; /* These two are about the query since the last set operator. */
    bool has_from;
} Group;

static Error *read_group(Reader *reader, Group group);

/* Past the end, it is the end. */
static const SqlToken *ahead(const Reader *reader, size_t count)
{
    const SqlToken *token = reader->at;
    while (count-- > 0 && token->kind != SQL_END) {
        token++;
    }
    return token;
}

static const SqlToken *behind(const Reader *reader, size_t count)
{
    static const SqlToken none = {.kind = SQL_END};
    return (size_t)(reader->at - reader->first) >= count ? reader->at - count : &none;
}

static bool take(Reader *reader, const char *words)
{
    bool is_there = sql_is_keyword(reader->at, words);
    reader->at += is_there;
    return is_there;
}

static bool take_symbol(Reader *reader, char symbol)
{
    bool is_there = sql_is_symbol(reader->at, symbol);
    reader->at += is_there;
    return is_there;
}

static Error *expected(const Reader *reader, const char *what)
{
    Arena *arena = reader->arena;
    const SqlToken *token = reader->at;
    if (token->kind == SQL_END) {
        return BAD_REQUEST(arena, "it ends where %s should be", what);
    }
    /* The message is shown to callers who may not read the SQL. */
    const char *found =
        token->kind == SQL_STRING
            ? "a string"
            : arena_printf(arena, "\"%s\"", text_shorten(arena, sql_name(arena, token), 40));
    return BAD_REQUEST(arena, "line %" PRIu32 " has %s where %s should be", token->line, found,
                       what);
}

/* From an opening bracket to just past the one that closes it. */
static Error *read_brackets(Reader *reader, Place place)
{
    Group group = {place, sql_is_keyword(behind(reader, 1), FUNCTIONS_WITH_FROM),
                   .expects_query = true};
    reader->at++;
    TRY(read_group(reader, group));
    reader->at++;
    return NULL;
}

static bool is_named_query(const Reader *reader, const char *name)
{
    LIST_EACH (defined, &reader->named_queries) {
        if (text_equal_ignoring_case(*defined, name)) {
            return true;
        }
    }
    return false;
}

static Error *add_table(Reader *reader, TextList parts)
{
    Arena *arena = reader->arena;
    if (parts.count == 1 && is_named_query(reader, parts.items[0])) {
        return NULL;
    }
    /* With the count, since a quoted part may hold the separator. */
    Identifier key = {arena_printf(arena, "%zu", parts.count),
                      text_join(arena, &parts, NAMESPACE_SEPARATOR)};
    if (name_map_add(arena, &reader->seen, key, 0)) {
        LIST_PUSH(arena, &reader->tables, parts);
    }
    return reader->tables.count <= SQL_MAX_TABLES
               ? NULL
               : BAD_REQUEST(arena, "it names more than the limit of %d tables", SQL_MAX_TABLES);
}

static bool is_at_time_travel(const Reader *reader)
{
    size_t skipped = sql_is_keyword(reader->at, "FOR");
    return sql_is_keyword(ahead(reader, skipped), VERSION_WORDS) &&
           sql_is_keyword(ahead(reader, skipped + 1), "AS");
}

static Error *read_table(Reader *reader)
{
    Arena *arena = reader->arena;
    uint32_t line = reader->at->line;
    TextList parts = {0};
    do {
        TRY(sql_is_name(reader->at) ? NULL : expected(reader, "a table's name"));
        LIST_PUSH(arena, &parts, sql_name(arena, reader->at++));
    } while (take_symbol(reader, '.'));
    if (sql_is_symbol(reader->at, '(')) {
        return BAD_REQUEST(arena, "line %" PRIu32 " calls \"%s\", which may read any table", line,
                           text_shorten(arena, text_join(arena, &parts, "."), 80));
    }
    if (is_at_time_travel(reader)) {
        return BAD_REQUEST(arena,
                           "line %" PRIu32 " reads a table AS OF a version or a time, of which the "
                           "table's own status says nothing",
                           line);
    }
    /* Such as the rest of a name with a hyphen. */
    bool has_ended = reader->at->kind != SQL_SYMBOL || sql_is_symbol(reader->at, ',') ||
                     sql_is_symbol(reader->at, ';');
    return has_ended ? add_table(reader, parts) : expected(reader, "the end of a table's name");
}

static bool is_at_call(const Reader *reader, size_t skipped, const char *functions)
{
    return sql_is_keyword(ahead(reader, skipped), functions) &&
           sql_is_symbol(ahead(reader, skipped + 1), '(');
}

/* One thing that a FROM clause reads, without its alias. */
static Error *read_relation(Reader *reader, Group *group)
{
    group->place = IN_TABLES;
    if (!sql_is_symbol(ahead(reader, 1), '.')) {
        take(reader, "LATERAL");
    }
    if (sql_is_symbol(reader->at, '(')) {
        bool is_query = sql_is_keyword(ahead(reader, 1), QUERY_STARTS) &&
                        !sql_is_symbol(ahead(reader, 2), '.') && !is_at_call(reader, 1, "TABLE");
        return read_brackets(reader, is_query ? IN_EXPRESSIONS : IN_TABLES);
    }
    bool is_function = is_at_call(reader, 0, "TABLE");
    if (is_at_call(reader, is_function ? 2 : 0, GENERATORS)) {
        reader->at++;
        return read_brackets(reader, IN_EXPRESSIONS);
    }
    if (is_function) {
        return BAD_REQUEST(reader->arena,
                           "line %" PRIu32 " calls a table function, which may read any table",
                           reader->at->line);
    }
    const SqlToken *next = ahead(reader, 1);
    bool is_row = sql_is_symbol(next, '(') || sql_is_symbol(next, '-') ||
                  next->kind == SQL_NUMBER || next->kind == SQL_STRING;
    if (is_row && take(reader, "VALUES")) {
        group->place = IN_ROWS;
        return NULL;
    }
    return read_table(reader);
}

static Error *define(Reader *reader, const char *name)
{
    LIST_PUSH(reader->arena, &reader->named_queries, name);
    return reader->named_queries.count <= SQL_MAX_NAMED_QUERIES
               ? NULL
               : BAD_REQUEST(reader->arena, "WITH defines more than the limit of %d queries",
                             SQL_MAX_NAMED_QUERIES);
}

/* Unless it is recursive, a query's own name still means a table inside it. */
static Error *read_named_query(Reader *reader, bool is_recursive)
{
    TRY(sql_is_name(reader->at) ? NULL : expected(reader, "a query's name"));
    const char *name = sql_name(reader->arena, reader->at++);
    bool has_columns =
        sql_is_symbol(reader->at, '(') && sql_is_name(ahead(reader, 1)) &&
        (sql_is_symbol(ahead(reader, 2), ',') || ahead(reader, 2)->kind == SQL_CLOSE);
    TRY(has_columns ? read_brackets(reader, IN_EXPRESSIONS) : NULL);
    take(reader, "AS");
    TRY(sql_is_symbol(reader->at, '(') ? NULL : expected(reader, "a query in brackets"));
    TRY(is_recursive ? define(reader, name) : NULL);
    TRY(read_brackets(reader, IN_EXPRESSIONS));
    return is_recursive ? NULL : define(reader, name);
}

static Error *read_with(Reader *reader)
{
    bool is_recursive = !sql_is_keyword(ahead(reader, 1), "AS") && take(reader, "RECURSIVE");
    do {
        TRY(read_named_query(reader, is_recursive));
    } while (take_symbol(reader, ','));
    bool has_query = sql_is_keyword(reader->at, QUERY_STARTS) || sql_is_symbol(reader->at, '(');
    return has_query ? NULL : expected(reader, "a query");
}

static bool is_at_set_operator(const Reader *reader)
{
    const SqlToken *next = ahead(reader, 1);
    /* In Spark, `* EXCEPT (column)` leaves a column out. */
    return sql_is_keyword(reader->at, SET_OPERATORS) && !sql_is_symbol(behind(reader, 1), '*') &&
           (sql_is_keyword(next, SET_OPTIONS " " QUERY_STARTS) || sql_is_symbol(next, '('));
}

/* Only the clauses with commas of their own matter. Most keywords can be names too, so it takes
 * more than one word to tell. */
static bool is_at_clause_with_commas(const Reader *reader)
{
    const SqlToken *next = ahead(reader, 1);
    return (sql_is_keyword(reader->at, "GROUP ORDER SORT CLUSTER DISTRIBUTE") &&
            sql_is_keyword(next, "BY")) ||
           (sql_is_keyword(reader->at, "LATERAL") && sql_is_keyword(next, "VIEW")) ||
           (sql_is_keyword(reader->at, "WINDOW") && sql_is_name(next) &&
            sql_is_keyword(ahead(reader, 2), "AS"));
}

static bool is_at_from_clause(const Reader *reader, const Group *group)
{
    bool is_comparison = sql_is_keyword(behind(reader, 1), "DISTINCT") &&
                         sql_is_keyword(behind(reader, 2), "IS NOT");
    /* Spark lets it be a column's name. */
    bool is_alias =
        sql_is_keyword(behind(reader, 1), "AS") &&
        (sql_is_symbol(ahead(reader, 1), ',') || sql_is_keyword(ahead(reader, 1), "FROM"));
    return sql_is_keyword(reader->at, "FROM") && !is_comparison && !is_alias &&
           (group->has_select || !group->is_arguments);
}

static Error *read_word(Reader *reader, Group *group, bool expects_query)
{
    if (expects_query && sql_is_name(ahead(reader, 1)) && take(reader, "WITH")) {
        group->expects_query = true;
        return read_with(reader);
    }
    if (expects_query && take(reader, "TABLE")) {
        return read_table(reader);
    }
    if (is_at_from_clause(reader, group) || sql_is_keyword(reader->at, "JOIN")) {
        group->has_from = true;
        reader->at++;
        return read_relation(reader, group);
    }
    if (is_at_set_operator(reader)) {
        *group = (Group){.expects_query = true};
    } else if (expects_query && sql_is_keyword(reader->at, SET_OPTIONS)) {
        group->expects_query = true;
    } else if (sql_is_keyword(reader->at, "SELECT") && !sql_is_symbol(ahead(reader, 1), ',')) {
        /* Only Spark's `FROM table SELECT` has it after the tables. */
        TRY(group->has_select ? expected(reader, "the rest of a query") : NULL);
        group->has_select = true;
        group->place = IN_EXPRESSIONS;
    } else if (is_at_clause_with_commas(reader)) {
        group->place = IN_EXPRESSIONS;
    } else if (sql_is_keyword(reader->at, "TABLE") && sql_is_name(ahead(reader, 1)) &&
               behind(reader, 1)->kind == SQL_CLOSE && !group->has_select) {
        reader->at++;
        return read_table(reader);
    } else if (group->place == IN_ROWS && !sql_is_symbol(behind(reader, 1), ',')) {
        group->place = IN_TABLES;
    }
    reader->at++;
    return NULL;
}

static Error *read_next(Reader *reader, Group *group)
{
    bool expects_query = group->expects_query;
    group->expects_query = false;
    if (reader->at->kind == SQL_OPEN) {
        return read_brackets(reader, IN_EXPRESSIONS);
    }
    /* After a dot, any word is a field's name. */
    if (reader->at->kind == SQL_WORD && !sql_is_symbol(behind(reader, 1), '.')) {
        return read_word(reader, group, expects_query);
    }
    if (take_symbol(reader, ';')) {
        bool is_last = reader->at->kind == SQL_END || sql_is_symbol(reader->at, ';');
        return is_last ? NULL : expected(reader, "the end");
    }
    if (group->place == IN_TABLES && take_symbol(reader, ',')) {
        return read_relation(reader, group);
    }
    reader->at++;
    return NULL;
}

static Error *read_group(Reader *reader, Group group)
{
    size_t outer_count = reader->named_queries.count;
    if (group.place == IN_TABLES) {
        group.expects_query = false;
        TRY(read_relation(reader, &group));
    }
    const SqlToken *star = NULL;
    while (reader->at->kind != SQL_END && reader->at->kind != SQL_CLOSE) {
        if (sql_is_symbol(reader->at, '*') && sql_is_keyword(behind(reader, 1), "SELECT")) {
            star = reader->at;
        }
        TRY(read_next(reader, &group));
        star = group.has_from ? NULL : star;
    }
    reader->named_queries.count = outer_count;
    return star ? BAD_REQUEST(reader->arena, "line %" PRIu32 " has SELECT * with no FROM",
                              star->line)
                : NULL;
}

Error *sql_tables(Arena *arena, const char *sql, Dialect dialect, SqlNames *out)
{
    Reader reader = {.arena = arena};
    TRY(sql_tokenize(arena, sql, dialect, &reader.first));
    reader.at = reader.first;
    while (sql_is_symbol(reader.at, '(')) {
        reader.at++;
    }
    TRY(sql_is_keyword(reader.at, QUERY_STARTS) ? NULL : expected(&reader, "a query"));
    reader.at = reader.first;
    TRY(read_group(&reader, (Group){.expects_query = true}));
    *out = reader.tables;
    return NULL;
}
