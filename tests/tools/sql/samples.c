/* Whole databases: the public Northwind and Chinook, and the demo's. */
#include "tests/tools/sql/fixture.h"

#include <stdlib.h>
#include <unistd.h>

#define SHARED(name) (TOP_SRCDIR "/../shared/data/sql/" name)
#define DEMO(name) (TOP_SRCDIR "/tools/sql/demo/" name)

SQL_SUITE(samples);

static void need(const char *path)
{
	if (access(path, R_OK) != 0)
		cr_skip_test("%s is absent", path);
}

Test(samples, northwind_views_give_their_row_counts_on_every_repeat)
{
	static const int64_t rows[] = { 69, 69, 122, 2155, 830, 830, 77,   25,
					69, 86, 64,  809,  809, 8,   2155, 77 };

	need(SHARED("northwind_create.sql"));
	setenv("GRUNNING_WORKERS", "4", 1);
	expect_status(RUN(SHARED("northwind_create.sql"), SHARED("northwind_views.sql"), "--json",
			  "--repeat", "50"),
		      0);
	cr_assert_eq(entries(), 50 * ARRAY_SIZE(rows));
	for (size_t i = 0; i < entries(); i++) {
		cr_assert_eq(number_at(i, "rows"), rows[i % ARRAY_SIZE(rows)], "entry %zu", i);
		cr_assert_gt(number_at(i, "cpu_ns"), 0);
	}
}

Test(samples, chinook_loads_every_row)
{
	need(SHARED("Chinook_Sqlite.sql"));
	write_text("w.sql",
		   "SELECT 1 FROM Album UNION ALL SELECT 1 FROM Artist\n"
		   "UNION ALL SELECT 1 FROM Customer UNION ALL SELECT 1 FROM Employee\n"
		   "UNION ALL SELECT 1 FROM Genre UNION ALL SELECT 1 FROM Invoice\n"
		   "UNION ALL SELECT 1 FROM InvoiceLine UNION ALL SELECT 1 FROM MediaType\n"
		   "UNION ALL SELECT 1 FROM Playlist UNION ALL SELECT 1 FROM PlaylistTrack\n"
		   "UNION ALL SELECT 1 FROM Track");
	RUN("--json", SHARED("Chinook_Sqlite.sql"), "w.sql");
	expect_rows("15607");
}

Test(samples, every_query_of_the_demo_finds_rows)
{
	expect_status(RUN("--json", DEMO("shop.sql"), DEMO("reports.sql"), DEMO("search.sql"),
			  DEMO("checkout.sql")),
		      0);
	cr_assert_eq(entries(), 6);
	for (size_t i = 0; i < entries(); i++)
		cr_assert_gt(number_at(i, "rows"), 0, "%s", string_at(i, "sql"));
}
