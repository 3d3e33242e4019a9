/* Lineage, and what contract.c and view_contract.c make of it. */
#include "base/text.h"
#include "shorthand.h"

static EvidenceList known;

/* Upstreams are listed on separate lines, since commas part the properties. */
static Evidence *add_table(const char *name, const char *properties, int64_t age_ms)
{
    Evidence *table = table_named(name, properties, age_ms);
    LIST_PUSH(arena, &known, table);
    return table;
}

static Evidence *add_view(const char *name, const char *properties)
{
    Evidence *view = add_table(name, properties, NO_TIME);
    view->is_view = true;
    evidence_complete(arena, view);
    return view;
}

static Contract contract_of(const Evidence *table)
{
    return contract_evaluate(arena, table, &known, NOW_MS);
}

static const char *status_of(const Evidence *table)
{
    Contract contract = contract_of(table);
    return status_text(&contract);
}

static int64_t source_age_ms(const char *upstreams)
{
    Evidence *table = table_named("mart", arena_printf(arena, "upstreams=%s", upstreams), 0);
    Lineage lineage = lineage_trace(arena, table, &known);
    int64_t source_ms = lineage_source_as_of_ms(&lineage);
    return source_ms == NO_TIME || source_ms == SOURCE_IS_STATIC ? source_ms : NOW_MS - source_ms;
}

START_TEST(each_upstream_is_listed_once_and_after_its_own)
{
    known = (EvidenceList){0};
    add_table("raw", NULL, 0);
    add_table("left", "upstreams=sales.raw", 0);
    add_table("right", "upstreams=sales.raw", 0);
    Lineage lineage =
        lineage_trace(arena, add_table("mart", "upstreams=sales.left\nsales.right", 0), &known);
    TextList names = {0};
    LIST_EACH (upstream, &lineage.upstreams) {
        LIST_PUSH(arena, &names, upstream->identifier.name);
        ck_assert_int_eq(upstream->is_direct, !text_equal(upstream->identifier.name, "raw"));
    }
    ck_assert_str_eq(text_join(arena, &names, " "), "raw left right");
    ck_assert_ptr_null(lineage.cycle);
}
END_TEST

static const struct {
    const char *properties;
    int64_t age_ms;
    const char *status;
} roots[] = {
    {"stale-after=1h", MINUTE_MS, "fresh"},
    {"stale-after=1h", 2 * HOUR_MS, "late upstream-stale"},
    {"warn-after=1h", 2 * HOUR_MS, "fresh"},
    {NULL, 2 * HOUR_MS, "fresh"},
    {NULL, NO_TIME, "unknown upstream-missing"},
    {"upstreams=sales.gone", MINUTE_MS, "unknown upstream-missing"},
    {"upstreams=sales.staged", MINUTE_MS, "unknown upstream-cycle"},
};

START_TEST(an_upstream_at_any_depth_bears_on_the_status)
{
    known = (EvidenceList){0};
    add_table("raw", roots[_i].properties, roots[_i].age_ms);
    add_table("staged", "upstreams=sales.raw", 0);
    Evidence *mart = add_table("mart", "stale-after=1h,upstreams=sales.staged", 0);
    ck_assert_str_eq(status_of(mart), roots[_i].status);
    if (!text_equal(roots[_i].status, "fresh")) {
        assert_contains(contract_of(mart).warning, "sales.raw");
    }
}
END_TEST

START_TEST(a_missing_upstream_names_the_table_that_lists_it)
{
    known = (EvidenceList){0};
    add_table("staged", "upstreams=sales.gone", 0);
    Contract contract = contract_of(add_table("mart", "stale-after=1h,upstreams=sales.staged", 0));
    assert_contains(contract.warning, "listed in the freshness.upstreams property of sales.staged");
}
END_TEST

START_TEST(a_warning_does_not_name_what_the_caller_may_not_see)
{
    known = (EvidenceList){0};
    const char *properties = _i ? "stale-after=1h" : "upstreams=sales.secret_source";
    LIST_PUSH(arena, &known, evidence_concealed(arena, table_named("secret", properties, DAY_MS)));
    const char *warning =
        contract_of(add_table("mart", "stale-after=1h,upstreams=sales.secret", 0)).warning;
    assert_contains(warning, CONCEALED_NAME);
    ck_assert_ptr_null(strstr(warning, "secret"));
}
END_TEST

static const struct {
    const char *upstreams;
    int64_t age_ms;
} sources[] = {
    {"sales.new\nsales.old", 2 * HOUR_MS}, {"sales.new\nsales.countries", HOUR_MS},
    {"sales.countries", SOURCE_IS_STATIC}, {"sales.new\nsales.rebuilt", DAY_MS},
    {"sales.view", 2 * HOUR_MS},           {"sales.new\nsales.gone", NO_TIME},
    {"sales.new\nsales.empty", NO_TIME},
};

START_TEST(the_input_is_as_old_as_the_oldest_upstream_or_that_ones_input)
{
    known = (EvidenceList){0};
    add_table("new", NULL, HOUR_MS);
    add_table("old", NULL, 2 * HOUR_MS);
    add_table("countries", "stale-after=never", 5 * DAY_MS);
    add_table("empty", NULL, NO_TIME);
    add_view("view", "upstreams=sales.old");
    create_table((LakeOptions){0});
    lake->now_ms = NOW_MS - MINUTE_MS;
    commit((Write){.added = FILES(new_file(2, START_MS)),
                   .summary = arena_printf(arena, "freshness.source-as-of=%s",
                                           timestamp_format(arena, NOW_MS - DAY_MS))});
    LIST_PUSH(arena, &known, evidence_named("rebuilt"));
    ck_assert_int_eq(source_age_ms(sources[_i].upstreams), sources[_i].age_ms);
}
END_TEST

START_TEST(a_view_has_the_worst_of_each_measure_whichever_table_has_it)
{
    known = (EvidenceList){0};
    add_table("countries", "stale-after=never", 5 * DAY_MS);
    add_table("old", "stale-after=1d", 5 * HOUR_MS);
    add_table("late", "warn-after=1m,stale-after=2h", HOUR_MS);
    add_table("untidy", "stale-after=1d,health.too-many-snapshots.critical=1", 0);
    Contract view = contract_of(
        add_view("view", "upstreams=sales.countries\nsales.old\nsales.late\nsales.untidy"));
    ck_assert_str_eq(status_text(&view), "late data-late");
    assert_contains(view.warning, "sales.view reads sales.late");
    ck_assert_int_eq(view.stale_at_ms, NOW_MS + HOUR_MS);
    ck_assert_int_eq(view.as_of.at_ms, NOW_MS - 5 * HOUR_MS);
    ck_assert_int_eq(view.source_as_of_ms, NOW_MS - 5 * HOUR_MS);
    ck_assert_int_eq(view.health.status, SEVERITY_CRITICAL);
    assert_contains(view.health.findings.items[0].message, "sales.untidy: ");
}
END_TEST

START_TEST(a_views_watermark_is_the_earliest_and_unknown_if_one_table_has_none)
{
    known = (EvidenceList){0};
    add_table("new", BY_TIME, 0);
    int64_t behind_ms = contract_of(add_table("behind", BY_TIME, MINUTE_MS)).watermark.time_ms;
    add_table("plain", BY_FILES, 0);
    ck_assert_int_ne(behind_ms, NO_TIME);
    ck_assert_int_eq(
        contract_of(add_view("both", "upstreams=sales.new\nsales.behind")).watermark.time_ms,
        behind_ms);
    Watermark mixed = contract_of(add_view("mixed", "upstreams=sales.new\nsales.plain")).watermark;
    ck_assert_int_eq(mixed.time_ms, NO_TIME);
    assert_contains(mixed.reason, "for sales.plain");
}
END_TEST

START_TEST(a_view_vouches_for_no_table_that_is_missing_or_unlisted)
{
    known = (EvidenceList){0};
    add_table("raw", BY_FILES, 0);
    add_view("bare", "upstreams=");
    Evidence *view = add_view("view", _i ? "upstreams=sales.raw\nsales.gone"
                                         : "upstreams=sales.raw\nsales.bare");
    ck_assert_str_eq(status_of(view), "unknown upstream-missing");
    ck_assert_int_eq(contract_of(view).as_of.at_ms, NO_TIME);
}
END_TEST

START_TEST(a_limit_on_a_view_is_ignored_and_reported)
{
    known = (EvidenceList){0};
    add_table("raw", "stale-after=1d", HOUR_MS);
    Contract view = contract_of(add_view("view", "upstreams=sales.raw,stale-after=5m"));
    ck_assert_str_eq(status_text(&view), "fresh");
    assert_contains(view.health.findings.items[0].message,
                    "freshness.stale-after belongs on the view's tables");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_upstream_is_listed_once_and_after_its_own);
    ADD_ROWS(tests, an_upstream_at_any_depth_bears_on_the_status, roots);
    tcase_add_test(tests, a_missing_upstream_names_the_table_that_lists_it);
    tcase_add_loop_test(tests, a_warning_does_not_name_what_the_caller_may_not_see, 0, 2);
    ADD_ROWS(tests, the_input_is_as_old_as_the_oldest_upstream_or_that_ones_input, sources);
    tcase_add_test(tests, a_view_has_the_worst_of_each_measure_whichever_table_has_it);
    tcase_add_test(tests, a_views_watermark_is_the_earliest_and_unknown_if_one_table_has_none);
    tcase_add_loop_test(tests, a_view_vouches_for_no_table_that_is_missing_or_unlisted, 0, 2);
    tcase_add_test(tests, a_limit_on_a_view_is_ignored_and_reported);
}
