/* <grunning/grunning.hpp>, on the fake clock. */
#include <grunning/grunning.hpp>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/adapters/common.h"

using grunning::account;
using grunning::account_scope;
using grunning::stopwatch;
using grunning::stopwatch_scope;

TestSuite(cxx, .init = use_fake_clock, .timeout = TIMEOUT);

static int error_of(std::string_view name, const account &parent = {})
{
	try {
		return account(name, parent).get() ? 0 : -1;
	} catch (const std::system_error &error) {
		return error.code().value();
	}
}

Test(cxx, copies_share_an_account_and_the_last_releases_it)
{
	account tenant("tenant");
	account query("query", tenant), copy = query, moved = std::move(query);

	cr_assert(copy == moved && copy != tenant && copy.path() == "tenant/query");
	copy = account();
	cr_assert(!copy.get() && copy.path().empty());
	assert_equal(stats_now().accounts, 2);
	moved = tenant;
	assert_equal(stats_now().accounts, 1);
}

Test(cxx, a_bad_name_or_depth_throws_its_errno)
{
	account deepest;

	for (int depth = 0; depth < GRUNNING_ACCOUNT_DEPTH_MAX; depth++)
		deepest = account("a", deepest);
	assert_equal(error_of("a", deepest), E2BIG);
	assert_equal(error_of(""), EINVAL);
	assert_equal(error_of({ "a\0b", 3 }), EINVAL);
	assert_equal(error_of(std::string(GRUNNING_ACCOUNT_NAME_MAX + 1, 'a')), ENAMETOOLONG);
	cr_assert(account(std::string_view("tenants", 6)).path() == "tenant");
}

Test(cxx, an_exception_ends_every_scope_that_it_passes)
{
	account tenant("tenant"), other("other");
	stopwatch outer, inner;
	account_scope in_other(other);

	try {
		account_scope in_tenant(tenant);
		stopwatch_scope outer_lap(outer);

		advance(1);

		account_scope in_query(account("query", grunning_account_current()));
		stopwatch_scope inner_lap(inner);

		advance(20);
		throw std::runtime_error("failed");
	} catch (const std::runtime_error &) {
		advance(300);
	}
	assert_equal(tenant.cpu_time().count(), 21);
	assert_equal(other.time().count(), 300);
	assert_equal(stats_now().accounts, 2);
	assert_equal(outer.read().laps + inner.read().laps, 2);
}

Test(cxx, a_scope_keeps_its_account_when_the_handle_changes)
{
	account tenant("tenant");
	{
		account_scope scope(tenant);

		tenant = account();
		cr_assert_str_eq(grunning_account_path(grunning_account_current()), "tenant");
		assert_equal(stats_now().accounts, 1);
	}
	assert_equal(stats_now().accounts, 0);
}

Test(cxx, laps_nest_and_survive_recursion_and_a_move)
{
	std::vector<stopwatch> watches(2);

	{
		stopwatch_scope parent(watches[0]);

		advance(1);
		watches.resize(100);
		{
			stopwatch_scope child(watches[1]), again(watches[0]);

			advance(20);
		}
		advance(300);
	}
	assert_equal(watches[0].read().laps, 1);
	assert_equal(watches[0].read().inclusive_cpu_ns, 321);
	assert_equal(watches[0].read().exclusive_cpu_ns, 301);
	assert_equal(watches[1].read().inclusive_cpu_ns, 20);
}

Test(cxx, threads_may_share_an_account_that_nobody_else_holds)
{
	std::vector<std::thread> threads(4);
	account tenant("tenant");

	for (auto &thread : threads)
		thread = std::thread([tenant] {
			for (int i = 0; i < 10000; i++)
				account_scope scope(tenant);
		});
	tenant = account();
	for (auto &thread : threads)
		thread.join();
	assert_equal(stats_now().accounts, 0);
}
