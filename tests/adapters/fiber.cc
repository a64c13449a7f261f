/* The real Boost.Fiber: on the fake clock in one kernel thread, and on the real one in several. */
#include <boost/fiber/all.hpp>
#include <boost/version.hpp>
#include <grunning/boost_fiber.hpp>
#include <thread>
#include <vector>

#include "tests/adapters/common.h"

namespace fibers = boost::fibers;
using boost::this_fiber::yield;

static void start_on_fake_clock()
{
	use_fake_clock();
	assert_equal(grunning::use_scheduling_algorithm(), 0);
}

TestSuite(fiber, .init = start_on_fake_clock, .timeout = TIMEOUT);
TestSuite(fiber_start, .init = use_fake_clock, .timeout = TIMEOUT);
TestSuite(fiber_threads, .timeout = TIMEOUT);

template <typename... Arguments>
static fibers::fiber spawn_in(grunning_account *account, Arguments &&...arguments)
{
	grunning_account *previous = grunning_account_enter(account);
	fibers::fiber fiber(std::forward<Arguments>(arguments)...);

	grunning_account_enter(previous);
	return fiber;
}

static void work_in_two_slices(int64_t nanos)
{
	advance(nanos);
	yield();
	advance(nanos);
}

static int64_t own_time_in(grunning_state state)
{
	return snapshot_of(grunning_task_self()).state_ns[state];
}

Test(fiber, fibers_inherit_their_account_and_are_billed_from_first_run_to_exit)
{
	grunning_account *heavy = new_account(nullptr, "heavy");
	grunning_account *light = new_account(nullptr, "light");
	fibers::fiber first = spawn_in(heavy, work_in_two_slices, 300);
	fibers::fiber second = spawn_in(light, work_in_two_slices, 100);

	advance(7);
	first.join();
	second.join();
	advance(7);
	assert_equal(grunning_account_cpu_time(heavy), 600);
	assert_equal(grunning_account_time(light), 200);
	assert_equal(grunning_time(), 14);
	cr_assert_str_eq(grunning_task_name(grunning_task_self()), "main");
}

Test(fiber, a_dispatched_fiber_is_billed_for_itself_even_when_nested)
{
	grunning_account *account = new_account(nullptr, "a");
	int64_t outer = 0, inner = 0;

	spawn_in(account, fibers::launch::dispatch, [&] {
		advance(100);
		fibers::fiber(fibers::launch::dispatch, [&] {
			advance(20);
			inner = grunning_time();
		}).join();
		outer = grunning_time();
	}).join();
	assert_equal(outer, 100);
	assert_equal(inner, 20);
	assert_equal(grunning_account_cpu_time(account), 120);
	assert_equal(grunning_time(), 0);
	assert_equal(own_time_in(GRUNNING_RUNNABLE), 120);
}

Test(fiber, a_wait_ends_when_the_fiber_is_woken)
{
	fibers::promise<void> promise;
	fibers::fiber waker([&] {
		advance(100);
		promise.set_value();
		advance(5);
	});

	promise.get_future().wait();
	assert_equal(own_time_in(GRUNNING_WAIT_OTHER), 100);
	assert_equal(own_time_in(GRUNNING_RUNNABLE), 5);
	waker.join();
}

Test(fiber, a_bare_suspend_is_a_wait_from_the_next_switch_on)
{
	fibers::context *self = fibers::context::active();
	fibers::fiber waker([&] {
		yield();
		advance(100);
		fibers::context::active()->schedule(self);
	});

	self->suspend();
	assert_equal(own_time_in(GRUNNING_WAIT_OTHER), 100);
	waker.join();
}

Test(fiber, no_way_of_ending_leaves_a_task_or_holds_an_account)
{
	grunning_account *account = new_account(nullptr, "a");

	for (int round = 0; round < 100; round++) {
		auto policy = round & 1 ? fibers::launch::dispatch : fibers::launch::post;
		fibers::fiber fiber = spawn_in(account, policy, work_in_two_slices, 1);

		if (round & 2)
			fiber.detach();
		for (int turn = 0; turn < 3; turn++)
			yield();
		assert_equal(count_tasks(), 1);
		if (fiber.joinable())
			fiber.join();
	}
	assert_equal(grunning_account_cpu_time(account), 200);
	grunning_account_release(account);
	assert_equal(stats_now().accounts, 0);
}

Test(fiber, profilers_are_told_of_the_stack)
{
	for (size_t size : { 65536, 262144 }) {
		size_t known = 0;

		fibers::fiber(std::allocator_arg, fibers::fixedsize_stack(size), [&] {
			known = own_stack_size();
		}).join();
		cr_assert(known <= size && known > size - 4096);
	}
}

Test(fiber, it_starts_once_and_only_from_the_main_fiber)
{
	int inside = 0;

	fibers::fiber([&] { inside = grunning::use_scheduling_algorithm(); }).join();
	assert_equal(inside, -EPERM);
	assert_equal(grunning::use_scheduling_algorithm(), -EEXIST);
	work_in_two_slices(4);
	assert_equal(grunning_time(), 8);
}

struct slow_to_wake : fibers::algo::round_robin {
	void suspend_until(const std::chrono::steady_clock::time_point &time) noexcept override
	{
		if (!slept)
			steal(1000);
		slept = true;
		round_robin::suspend_until(time);
	}

	bool slept = false;
};

Test(fiber_start, sleep_is_idle_time_and_billed_to_nobody)
{
	assert_equal(grunning::use_scheduling_algorithm<slow_to_wake>(), 0);

	/* On a busy machine, a sleep can be over before the dispatcher looks. */
	while (!first_worker().idle_ns)
		boost::this_fiber::sleep_for(std::chrono::milliseconds(5));
	assert_equal(first_worker().idle_ns, 1000);
	assert_equal(own_time_in(GRUNNING_WAIT_SLEEP) + own_time_in(GRUNNING_WAIT_OTHER), 1000);
#if BOOST_VERSION <= 107400
	assert_equal(own_time_in(GRUNNING_WAIT_SLEEP), 1000);
#endif
	assert_equal(grunning_time(), 0);
}

struct colour : fibers::fiber_properties {
	using fiber_properties::fiber_properties;
	int value = 0;
};

struct with_colours : fibers::algo::algorithm_with_properties<colour> {
	void awakened(fibers::context *fiber, colour &) noexcept override
	{
		queue.awakened(fiber);
	}
	fibers::context *pick_next() noexcept override
	{
		return queue.pick_next();
	}
	bool has_ready_fibers() const noexcept override
	{
		return queue.has_ready_fibers();
	}
	void suspend_until(const std::chrono::steady_clock::time_point &time) noexcept override
	{
		queue.suspend_until(time);
	}
	void notify() noexcept override
	{
		queue.notify();
	}

	fibers::algo::round_robin queue;
};

Test(fiber_start, an_algorithm_keeps_its_properties)
{
	assert_equal(grunning::use_scheduling_algorithm<with_colours>(), 0);

	fibers::fiber fiber([] { advance(boost::this_fiber::properties<colour>().value); });

	fiber.properties<colour>().value = 9;
	fiber.join();
	assert_equal(grunning_account_time(nullptr) - grunning_time(), 9);
}

struct unwilling : fibers::algo::round_robin {
	unwilling()
	{
		throw std::runtime_error("no");
	}
};

Test(fiber_start, a_failed_start_changes_nothing)
{
	grunning_account *account = new_account(nullptr, "a");

	grunning_account_enter(account);
	cr_assert_throw(grunning::use_scheduling_algorithm<unwilling>(), std::runtime_error);
	assert_equal(count_tasks(), 0);
	assert_equal(grunning::use_scheduling_algorithm(), 0);
	work_in_two_slices(3);
	assert_equal(grunning_account_cpu_time(account), 6);
}

/* Fibers that yield, sleep, lock and dispatch, until they have often changed kernel threads. */
struct crowd {
	void wander()
	{
		grunning_task *task = grunning_task_self();
		int64_t last = 0;

		for (int step = 0; step < 300 || migrations < 100; step++) {
			pid_t before = gettid();

			if (step % 50 == 0)
				fibers::fiber(fibers::launch::dispatch, [] { yield(); }).join();
			if (step % 64 == 0)
				boost::this_fiber::sleep_for(std::chrono::microseconds(50));

			std::unique_lock<fibers::mutex> lock(mutex, std::defer_lock);

			if (step % 8 == 0)
				lock.lock();
			yield();
			migrations += gettid() != before;
			faults += grunning_task_self() != task || grunning_cpu_time() < last ||
				  grunning_account_current() != account;
			last = grunning_cpu_time();
		}
		own_total += last;
	}

	void lead()
	{
		std::vector<fibers::fiber> all(20);

		for (auto &fiber : all)
			fiber = spawn_in(account, [this] { wander(); });
		for (auto &fiber : all)
			fiber.join();
	}

	template <typename Algorithm, typename... Arguments> void run(Arguments... arguments)
	{
		fibers::barrier done(3);
		std::vector<std::thread> threads(3);

		for (auto &thread : threads)
			thread = std::thread([&, leads = &thread == threads.data()] {
				faults += grunning::use_scheduling_algorithm<Algorithm>(
						  arguments...) != 0;
				if (leads)
					lead();
				done.wait();
			});
		for (auto &thread : threads)
			thread.join();
		assert_equal(faults, 0);
		assert_equal(count_tasks(), 0);
		cr_assert(own_total > 0 && grunning_account_cpu_time(account) >= own_total);
		grunning_account_release(account);
		assert_equal(stats_now().accounts, 0);
	}

	grunning_account *account = new_account(nullptr, "crowd");
	fibers::mutex mutex;
	std::atomic<int64_t> migrations{ 0 }, faults{ 0 }, own_total{ 0 };
};

Test(fiber_threads, tasks_follow_stolen_fibers)
{
	crowd().run<fibers::algo::work_stealing>(3);
}

Test(fiber_threads, tasks_follow_shared_fibers)
{
	crowd().run<fibers::algo::shared_work>();
}
