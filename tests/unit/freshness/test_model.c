/* FRESHBERG_TEST_HISTORIES says how many histories to run, and FRESHBERG_TEST_FIRST_SEED where to
 * start. A failure prints its seed and its history. */
#include <inttypes.h>
#include <stdio.h>

#include "model.h"
#include "support.h"

enum {
    DEFAULT_HISTORIES = 600
};

START_TEST(no_contract_says_more_than_the_rows_allow)
{
    int64_t first = test_setting("FRESHBERG_TEST_FIRST_SEED", 1);
    int64_t histories = test_setting("FRESHBERG_TEST_HISTORIES", DEFAULT_HISTORIES);
    ModelCounts counts = {0};
    for (int64_t seed = first; seed < first + histories; seed++) {
        model_run((uint64_t)seed, &counts);
    }
    printf("%" PRId64 " histories from seed %" PRId64 ": %" PRId64 " contracts, %" PRId64
           " fresh, %" PRId64 " with a watermark, %" PRId64 " just after new rows, %" PRId64
           " with a newest row deleted by position\n",
           histories, first, counts.contracts, counts.fresh, counts.watermarks, counts.loads,
           counts.undecidable);
    (void)fflush(stdout);
    /* A catalog that never said `fresh` would pass all the other checks. */
    ck_assert(histories < 100 || (counts.fresh > histories && counts.watermarks > histories &&
                                  counts.loads > histories / 2));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 0);
    tcase_add_test(tests, no_contract_says_more_than_the_rows_allow);
}
