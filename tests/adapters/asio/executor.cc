/* The real Asio, on the fake clock. */
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/defer.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <grunning/asio.hpp>
#include <stdexcept>

#include "tests/adapters/common.h"

using grunning::account;
using grunning::billed_executor;

TestSuite(asio, .init = use_fake_clock, .timeout = TIMEOUT);

static auto works(int64_t nanos)
{
	return [nanos](auto...) { advance(nanos); };
}

static int64_t bill(const account &payer)
{
	return payer.cpu_time().count();
}

Test(asio, handlers_are_billed_however_they_are_submitted)
{
	asio::io_context context;
	account tenant("tenant");
	billed_executor executor(context.get_executor(), tenant);

	asio::post(executor, works(1));
	asio::defer(executor, works(2));
	asio::dispatch(executor, works(4));
	asio::post(asio::any_io_executor(executor), works(8));
	asio::post(context, asio::bind_executor(executor, works(16)));
	asio::post(context, works(1000));
	advance(1000);
	context.run();
	assert_equal(bill(tenant), 31);
	cr_assert_null(grunning_account_current());
}

Test(asio, completions_are_billed_to_the_handlers_executor_or_else_the_objects)
{
	asio::io_context context;
	account owner("owner"), guest("guest");
	asio::steady_timer timer(billed_executor(context.get_executor(), owner));

	timer.async_wait(works(1));
	timer.async_wait(
		asio::bind_executor(billed_executor(context.get_executor(), guest), works(20)));
	context.run();
	assert_equal(bill(owner), 1);
	assert_equal(bill(guest), 20);
}

Test(asio, tenants_may_share_a_strand_and_dispatch_within_it)
{
	asio::io_context context;
	account first("first"), second("second");
	auto strand = asio::make_strand(context);

	asio::post(billed_executor(strand, first), [&] {
		asio::dispatch(billed_executor(strand, second), works(20));
		assert_equal(bill(second), 20);
		asio::post(billed_executor(strand, second), works(300));
		assert_equal(bill(second), 20);
		advance(1);
	});
	context.run();
	assert_equal(bill(first), 1);
	assert_equal(bill(second), 320);
}

Test(asio, properties_are_those_of_the_inner_executor)
{
	namespace execution = asio::execution;

	asio::io_context context;
	account tenant("tenant");
	billed_executor executor(context.get_executor(), tenant);
	auto tracked = asio::require(executor, execution::outstanding_work.tracked);

	static_assert(sizeof(executor) <= sizeof(std::shared_ptr<void>));
	static_assert(!asio::can_require_v<decltype(executor), execution::blocking_t::always_t>);
	cr_assert(&asio::query(executor, execution::context) == &context);
	cr_assert(tracked.get_account() == tenant);
	cr_assert(executor == billed_executor(executor.get_inner_executor(), tenant));
	cr_assert(executor != billed_executor(executor.get_inner_executor(), account("tenant")));
	context.poll();
	cr_assert_not(context.stopped(), "tracked work keeps the context running");
}

Test(asio, a_handler_keeps_its_account_and_frees_what_it_owns_inside_it)
{
	asio::io_context context;
	account tenant("tenant");
	std::shared_ptr<void> owned(&context, works(20));

	asio::post(billed_executor(context.get_executor(), account("query", tenant)),
		   [owned = std::move(owned)] { advance(1); });
	assert_equal(stats_now().accounts, 2);
	context.run();
	assert_equal(stats_now().accounts, 1);
	assert_equal(bill(tenant), 21);
}

Test(asio, a_handler_that_throws_or_never_runs_gives_its_account_up)
{
	{
		asio::io_context context;
		bool thrown = false;

		for (const char *name : { "throws", "never runs" })
			asio::post(billed_executor(context.get_executor(), account(name)),
				   [] { throw std::runtime_error("failed"); });
		try {
			context.run();
		} catch (const std::runtime_error &) {
			thrown = true;
		}
		cr_assert(thrown && !grunning_account_current());
		assert_equal(stats_now().accounts, 1);
	}
	assert_equal(stats_now().accounts, 0);
}

static asio::awaitable<void> works_around_a_wait(int64_t nanos)
{
	asio::steady_timer timer(co_await asio::this_coro::executor);

	advance(nanos);
	co_await timer.async_wait(asio::use_awaitable);
	advance(nanos);
}

static asio::awaitable<void> query(account stage)
{
	auto executor = co_await asio::this_coro::executor;

	co_await works_around_a_wait(1);
	asio::co_spawn(executor, works_around_a_wait(10), asio::detached);
	co_await asio::co_spawn(billed_executor(executor, stage), works_around_a_wait(100),
				asio::use_awaitable);
	advance(1000);
}

Test(asio, coroutines_are_billed_from_start_to_end_with_those_that_they_spawn)
{
	asio::io_context context;
	account tenant("tenant"), stage("stage");

	asio::co_spawn(billed_executor(context.get_executor(), tenant), query(stage),
		       asio::detached);
	asio::co_spawn(context, works_around_a_wait(10000), asio::detached);
	context.run();
	assert_equal(bill(tenant), 1022);
	assert_equal(bill(stage), 200);
}
