/* Reads the input as a view's SQL, and also as the choices that build a query whose tables are
 * known. */
#include "lineage/sql_tables.h"
#include "support.h"

enum {
    MAX_NESTING = 6
};

typedef struct {
    const uint8_t *choices;
    size_t left;
    Dialect dialect;
    Buffer sql;
    size_t table_count; /* They are t0, t1 and so on. */
} Builder;

static size_t choose(Builder *builder, size_t count)
{
    if (builder->left == 0) {
        return 0;
    }
    builder->left--;
    return *builder->choices++ % count;
}

/* In a form, Q is a query, R a relation, E an expression, T a new table, and _ a gap. Words are in
 * lower case. Each list starts with one that ends the nesting. */
static const char *const queries[] = {
    "select 1 from_T",
    "select_E_,_E_from_R",
    "select * from_R_where_E_group by k, l_having_E_order by k, l limit 5",
    "select distinct k from_R_,_R_window w as (order by k), v as (order by l)",
    "(Q)_union all_(Q)",
    "select k, l from_R_except_select k, l from_R",
    "with w as (Q), v (k, l) as (Q)_select * from w, v,_R",
    "table_T",
    "values (E, E)",
};
static const char *const relations[] = {
    "T",
    "T_as a",
    "T_window",
    "(Q) s",
    "R_left join_R_on_E",
    "(R_cross join_R)",
    "R_join_R_using (k, l)",
    "R_,_lateral (Q) s (k, l)",
    "R_,_unnest(E, E) with ordinality u (k, n)",
};
static const char *const expressions[] = {
    "k",
    "'from x, y''s ( --'",
    "a.from",
    "1.",
    "(Q)",
    "E_in (Q)",
    "exists_(Q)",
    "f(E, E)",
    "array[E, E]",
    "extract(year from_E)",
    "E_is not distinct from_E",
    "case when_E_then limit else sort end",
};
static const char *const gaps[] = {" ", "\r\n", " /* from x, ' */ ", " -- join y, \"\n"};

static void expand(Builder *builder, const char *form, size_t depth)
{
#define ONE_OF(forms) (forms)[depth < MAX_NESTING ? choose(builder, COUNT_OF(forms)) : 0]
    for (; *form; form++) {
        if (*form == 'Q' || *form == 'R' || *form == 'E') {
            const char *inner = *form == 'Q'   ? ONE_OF(queries)
                                : *form == 'R' ? ONE_OF(relations)
                                               : ONE_OF(expressions);
            expand(builder, inner, depth + 1);
        } else if (*form == 'T') {
            const char *quote = builder->dialect == DIALECT_SPARK ? "`" : "\"";
            quote = choose(builder, 2) ? quote : "";
            buffer_printf(&builder->sql, "%st%zu%s", quote, builder->table_count++, quote);
        } else if (*form == '_') {
            buffer_add_text(&builder->sql, ONE_OF(gaps));
        } else {
            buffer_add_char(&builder->sql, *form);
        }
    }
}

static void check_built_query(Arena *arena, const uint8_t *data, size_t size, Dialect dialect)
{
    Builder builder = {data, MIN(size, 300), dialect, .sql = {.arena = arena}};
    expand(&builder, "Q", 0);
    SqlNames names;
    REQUIRE_OK(sql_tables(arena, buffer_text(&builder.sql), dialect, &names));
    REQUIRE(names.count == builder.table_count);
    for (size_t i = 0; i < names.count; i++) {
        REQUIRE(names.items[i].count == 1);
        REQUIRE(text_equal(names.items[i].items[0], arena_printf(arena, "t%zu", i)));
    }
}

static void check_any_text(Arena *arena, const char *sql, Dialect dialect)
{
    SqlNames names;
    if (!is_accepted(sql_tables(arena, sql, dialect, &names), sql)) {
        return;
    }
    SqlNames same;
    REQUIRE_OK(sql_tables(arena, arena_printf(arena, "\xef\xbb\xbf/* from x */\r\n%s", sql),
                          dialect, &same));
    REQUIRE(same.count == names.count);
    /* A table that is added at the end is found, or else the whole is refused. */
    SqlNames more;
    const char *longer = arena_printf(arena, "(%s \n) union select k from the.last.one.added", sql);
    if (!sql_tables(arena, longer, dialect, &more)) {
        REQUIRE(more.count == names.count + 1 || strstr(sql, "added"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCRATCH_ARENA(arena);
    const char *text = input_text(arena, data, size);
    for (Dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        check_any_text(arena, text, dialect);
        check_built_query(arena, data, size, dialect);
    }
    return 0;
}
