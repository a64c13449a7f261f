/* Boost.Fiber with and without the adapter: the time of a switch, and a 3:1 workload's bill. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* bench.h is C. */
#include "bench/bench.h"

#include <boost/fiber/all.hpp>
#include <grunning/boost_fiber.hpp>
#include <string>

namespace fibers = boost::fibers;

static grunning_account *accounts[2];

/* Each of the two calls `pass` to let the other have a turn. */
template <typename Pass> static void run_pair(long count, long steps, Pass pass)
{
	long turns = 0;
	auto take_turns = [&](int self) {
		while (turns < count) {
			turns++;
			burn(self ? steps : 3 * steps);
			pass(turns < count);
		}
	};

	grunning_account_enter(accounts[0]);
	fibers::fiber first(take_turns, 0);

	grunning_account_enter(accounts[1]);
	fibers::fiber second(take_turns, 1);

	grunning_account_enter(nullptr);
	first.join();
	second.join();
	REQUIRE(turns == count);
}

static void yield(long count, long steps)
{
	run_pair(count, steps, [](bool) { boost::this_fiber::yield(); });
}

static void wake_and_wait(long count)
{
	fibers::mutex mutex;
	fibers::condition_variable turn;

	run_pair(count, 0, [&](bool more) {
		std::unique_lock<fibers::mutex> lock(mutex);

		turn.notify_one();
		if (more)
			turn.wait(lock); /* NOLINT: Boost.Fiber has no spurious wake-ups. */
	});
}

int main(int argc, char **argv)
try {
	std::string mode = argc == 4 ? argv[1] : "", operation = argc == 4 ? argv[2] : "";

	if (mode == "adapted") {
		REQUIRE(grunning::use_scheduling_algorithm() == 0);
		REQUIRE(grunning_account_create(&accounts[0], nullptr, "heavy") == 0);
		REQUIRE(grunning_account_create(&accounts[1], nullptr, "light") == 0);
	}
	if (operation == "yield") {
		yield(parse_count(argv[3]), 0);
	} else if (operation == "wait") {
		wake_and_wait(parse_count(argv[3]));
	} else if (operation == "split" && mode == "adapted") {
		yield(parse_count(argv[3]), 100000);
		printf("%.4f\n",
		       static_cast<double>(grunning_account_cpu_time(accounts[0])) /
			       static_cast<double>(grunning_account_cpu_time(accounts[1])));
	} else {
		fputs("usage: adapted-fiber plain|adapted yield|wait|split COUNT\n", stderr);
		return 2;
	}
	return 0;
} catch (const std::exception &error) {
	fprintf(stderr, "adapted-fiber: %s\n", error.what());
	return 1;
}
