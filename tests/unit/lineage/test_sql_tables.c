#include "base/text.h"
#include "lineage/sql_tables.h"
#include "lineage/sql_tokens.h"
#include "support.h"

#define SPARK DIALECT_SPARK
#define TRINO DIALECT_TRINO
#define BOTH DIALECT_COUNT

typedef struct {
    Dialect dialect;
    const char *sql;
    const char *expected; /* The tables, with a slash between parts; or a part of the error. */
} Case;

static const Case queries[] = {
    {BOTH, "SELECT 1", ""},
    {BOTH, "VALUES (1, 2), (3, 4)", ""},
    {BOTH, "select * from a;", "a"},
    {BOTH, "\xef\xbb\xbfSELECT *\r\nFROM\xc2\xa0x . y\r\n  . z\r\n", "x/y/z"},
    {BOTH,
     "SELECT k\xe2\x80\x83"
     "FROM a",
     "a"},
    {BOTH, "SELECT 1. FROM a", "a"},
    {BOTH, "SELECT*FROM(a)", "a"},
    {BOTH, "SELECT * FROM a x, b AS y (p, q), a WHERE x.k IN (1, 2) GROUP BY k, l", "a b"},
    {BOTH, "SELECT * FROM a LEFT OUTER JOIN b ON f(a.k, b.k), c CROSS JOIN d ORDER BY k, l",
     "a b c d"},
    {BOTH, "SELECT * FROM ((a JOIN b USING (k, l)) JOIN (SELECT * FROM c) s ON true)", "a b c"},
    {BOTH, "SELECT * FROM ((SELECT k, l FROM a) UNION ALL (SELECT k, l FROM b)) u, c", "a b c"},
    {BOTH, "SELECT * FROM ((SELECT * FROM a) x JOIN b ON true)", "a b"},
    {BOTH, "(SELECT k, l FROM a) EXCEPT SELECT k, l FROM b INTERSECT VALUES 1, 2", "a b"},
    {BOTH, "SELECT (SELECT max(k) FROM a), k FROM b WHERE EXISTS (SELECT 1 FROM c)", "a b c"},
    {BOTH, "TABLE a UNION ALL TABLE b", "a b"},
    {BOTH, "SELECT * FROM (TABLE a) WHERE k IN (TABLE b)", "a b"},
    {TRINO, "TABLE a UNION CORRESPONDING BY (k) TABLE b", "a b"},
    {BOTH, "SELECT k FROM a WINDOW w AS (ORDER BY k), v AS (ORDER BY l)", "a"},

    /* WITH */
    {BOTH, "WITH x AS (SELECT * FROM a), Y (k, l) AS (SELECT * FROM X) SELECT * FROM y, b", "a b"},
    {BOTH, "WITH a AS (SELECT * FROM a) SELECT * FROM a", "a"},
    {BOTH, "WITH x AS (SELECT * FROM y), y AS (SELECT 1) SELECT * FROM x", "y"},
    {BOTH, "WITH a AS (SELECT 1) SELECT * FROM n.a", "n/a"},
    {BOTH, "SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a) s, a", "a"},
    {BOTH, "WITH RECURSIVE r (n) AS (SELECT n FROM a UNION SELECT n FROM r) TABLE r", "a"},
    {BOTH, "WITH x AS (SELECT 1) (SELECT * FROM x) UNION SELECT * FROM x, a", "a"},
    {SPARK, "WITH x (SELECT k, l FROM a) SELECT * FROM x", "a"},
    {SPARK, "WITH recursive AS (SELECT * FROM recursive) SELECT 1", "recursive"},

    /* Words that start no clause. */
    {BOTH, "SELECT extract(year FROM t), trim(BOTH 'x' FROM s), substring(s FROM n) FROM a", "a"},
    {BOTH, "SELECT trim((SELECT s FROM a)), extract(day FROM (SELECT t FROM b))", "a b"},
    {BOTH, "SELECT k IS DISTINCT FROM l, k IS NOT DISTINCT FROM m FROM a", "a"},
    {BOTH, "SELECT x.from, x.join FROM a x JOIN b ON x.select = 1, c", "a b c"},
    {BOTH, "SELECT CAST(t AS TIMESTAMP WITH TIME ZONE) FROM a GROUP BY k WITH ROLLUP", "a"},
    {BOTH, "SELECT * FROM a window, b limit JOIN c ON sort = offset, d", "a b c d"},
    {BOTH, "SELECT * FROM values.a, lateral.b JOIN (table.c) ON true",
     "values/a lateral/b table/c"},
    {SPARK, "SELECT k AS from, l AS from FROM a", "a"},
    {SPARK, "SELECT * EXCEPT (k, l) FROM a", "a"},
    {TRINO, "SELECT * FROM a JOIN b ON a.k = ARRAY[1, (SELECT k FROM c)][1], d", "a b c d"},

    /* Comments, strings and quoted names. */
    {BOTH, "SELECT 'FROM x', 'it''s' -- FROM y\n FROM /* z, */ a", "a"},
    {BOTH, "SELECT '--', '/*' FROM a -- the end", "a"},
    {SPARK, "SELECT 'x\\' FROM y', \"\\\" FROM z\" FROM a", "a"},
    {SPARK, "SELECT r'x\\' FROM a WHERE k = ''", "a"},
    {TRINO, "SELECT 'x\\' FROM a WHERE k = ''", "a"},
    {SPARK, "SELECT /*+ BROADCAST(a) */ 1 /* x /* y */ FROM z */ FROM a", "a"},
    {TRINO, "SELECT 1 /* x /* y */ FROM a", "a"},
    {SPARK, "SELECT 1 -- x \\\n FROM y\n FROM a", "a"},
    {TRINO, "SELECT 1 -- x \\\n FROM a", "a"},
    {SPARK, "SELECT `from` FROM `n.m`.`a``b`, 2024_sales", "n.m/a`b 2024_sales"},
    {TRINO, "SELECT \"from\" FROM \"n.m\".\"a\"\"b\" \"join\"", "n.m/a\"b"},

    /* Rows that come from no table. */
    {TRINO, "SELECT * FROM a CROSS JOIN UNNEST(k, l) WITH ORDINALITY AS u (k, l, n), b", "a b"},
    {TRINO, "SELECT * FROM UNNEST((SELECT k FROM a)), TABLE(sequence(start => 1, stop => 9))", "a"},
    {BOTH, "SELECT * FROM a, LATERAL (SELECT * FROM b) l, (VALUES 1, 2) v (k), c", "a b c"},
    {BOTH, "SELECT * FROM a TABLESAMPLE BERNOULLI (10), b", "a b"},
    {SPARK, "SELECT * FROM a LATERAL VIEW OUTER posexplode(k) e AS p, v WHERE p > 0", "a"},
    {SPARK, "SELECT * FROM VALUES (1, 2), (3, 4) AS v (k, l), a, range(9)", "a"},
    {SPARK, "SELECT * FROM VALUES 1, 2 JOIN a", "a"},
    {SPARK, "SELECT * FROM a PIVOT (sum(k) FOR l IN (1, 2)), b", "a b"},
    {SPARK, "FROM a, b SELECT k, l", "a b"},
    {SPARK, "FROM a SELECT *", "a"},
};

static const Case refusals[] = {
    {BOTH, "", "it ends where a query should be"},
    {BOTH, "SELEKT * FROM a", "line 1 has \"SELEKT\" where a query should be"},
    {BOTH, "SELECT * FORM a", "SELECT * with no FROM"},
    {BOTH, "SELECT k\nFROM", "it ends where a table's name should be"},
    {BOTH, "SELECT k\nFROM a,\n 'secret'", "line 3 has a string where a table's name"},
    {BOTH, "SELECT k FROM a; SELECT k FROM b", "where the end should be"},
    {BOTH, "SELECT k FROM a SELECT k FROM b", "where the rest of a query should be"},
    {BOTH, "SELECT k FROM eu-west.a", "where the end of a table's name should be"},
    {BOTH, "SELECT 'x FROM a", "a quote that is not closed"},
    {BOTH, "SELECT k /* FROM a", "a comment that does not end"},
    {BOTH, "SELECT (k FROM a", "a bracket is not closed"},
    {BOTH, "SELECT k[1) FROM a", "a closing bracket that matches none"},
    {BOTH, "SELECT k FROM {{ ref('a') }}", "a variable or a template"},
    {BOTH, "WITH x AS (SELECT 1) INSERT INTO a SELECT 1", "where a query should be"},
    {BOTH, "SELECT * FROM a FOR VERSION AS OF 7", "AS OF a version"},
    {SPARK, "SELECT * FROM a TIMESTAMP AS OF '2026-01-01'", "AS OF a version"},
    {SPARK, "SELECT * FROM a, IDENTIFIER('b')", "calls \"IDENTIFIER\""},
    {SPARK, "SELECT * FROM a_${env}", "a variable or a template"},
    {SPARK, "FROM a |> JOIN b", "a pipe operator"},
    {TRINO, "SELECT * FROM a, TABLE(pg.system.query('SELECT 1'))", "a table function"},
    {TRINO, "WITH FUNCTION f() RETURNS int RETURN 1 SELECT f()", "a query in brackets"},
    {TRINO, "SELECT * FROM `a`", "a backquote"},
};

static const char *tables_of(const char *sql, Dialect dialect)
{
    SqlNames names;
    assert_ok(sql_tables(arena, sql, dialect, &names));
    TextList shown = {0};
    LIST_EACH (parts, &names) {
        LIST_PUSH(arena, &shown, text_join(arena, parts, "/"));
    }
    return text_join(arena, &shown, " ");
}

START_TEST(a_query_gives_all_its_tables_and_nothing_else)
{
    for (Dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        if (queries[_i].dialect == dialect || queries[_i].dialect == BOTH) {
            ck_assert_str_eq(tables_of(queries[_i].sql, dialect), queries[_i].expected);
        }
    }
}
END_TEST

START_TEST(what_is_not_understood_is_refused_with_the_cause)
{
    for (Dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        SqlNames names;
        if (refusals[_i].dialect == dialect || refusals[_i].dialect == BOTH) {
            assert_error(sql_tables(arena, refusals[_i].sql, dialect, &names), ERROR_BAD_REQUEST,
                         refusals[_i].expected);
        }
    }
}
END_TEST

/* Each `#` in the piece becomes its number. */
static const char *repeated(const char *start, const char *piece, size_t count, const char *end)
{
    TextList halves = text_split(arena, piece, '#');
    Buffer sql = {.arena = arena};
    buffer_add_text(&sql, start);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&sql, halves.count == 1
                                  ? piece
                                  : text_join(arena, &halves, arena_printf(arena, "%zu", i)));
    }
    buffer_add_text(&sql, end);
    return buffer_text(&sql);
}

START_TEST(each_limit_is_named)
{
    const char *deepest =
        repeated("", "(", SQL_MAX_DEPTH, repeated("TABLE a", ")", SQL_MAX_DEPTH, ""));
    ck_assert_str_eq(tables_of(deepest, SPARK), "a");
    const Case cases[] = {
        {SPARK, arena_printf(arena, "(%s)", deepest), "limit of 200 levels"},
        {SPARK, repeated("SELECT 1", "        ", SQL_MAX_BYTES / 8, ""), "limit of 1 MiB"},
        {SPARK, repeated("SELECT 1 FROM ", "t#, ", SQL_MAX_TABLES, "a"), "limit of 1000 tables"},
        {SPARK,
         repeated("WITH ", "q# AS (SELECT 1), ", SQL_MAX_NAMED_QUERIES, "q AS (SELECT 1) TABLE q"),
         "limit of 500 queries"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SqlNames names;
        assert_error(sql_tables(arena, cases[i].sql, SPARK, &names), ERROR_BAD_REQUEST,
                     cases[i].expected);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, a_query_gives_all_its_tables_and_nothing_else, queries);
    ADD_ROWS(tests, what_is_not_understood_is_refused_with_the_cause, refusals);
    tcase_add_test(tests, each_limit_is_named);
}
