/* The operations of ours/micro.c on Boost.Fiber, with its default single-threaded scheduler. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* bench.h is C. */
#include "bench/yields.h"

#include <boost/fiber/all.hpp>
#include <exception>
#include <string>
#include <thread>
#include <vector>

namespace fibers = boost::fibers;

static ALWAYS_INLINE void yield_now(void)
{
	boost::this_fiber::yield();
}

static void run_threads(long number, void (*body)(long index))
{
	std::vector<fibers::fiber> all;

	all.reserve(number);
	for (long i = 0; i < number; i++)
		all.emplace_back(body, i);
	for (auto &fiber : all)
		fiber.join();
}

/* Each kernel thread has a scheduler of its own, and its main fiber is one end. */
static bool stream(long count)
{
	fibers::buffered_channel<long> channel(128);
	long expected = 0;
	std::thread consumer([&] {
		long next = 0;

		for (long value = 0; channel.pop(value) == fibers::channel_op_status::success;
		     next++)
			REQUIRE(value == next);
		expected = next;
	});

	for (long value = 0; value < count; value++)
		channel.push(value);
	channel.close();
	consumer.join();
	return expected == count;
}

static bool handoff(long count)
{
	fibers::unbuffered_channel<long> ping, pong;
	fibers::fiber responder([&] {
		for (long value = 0; ping.pop(value) == fibers::channel_op_status::success;)
			pong.push(value + 1);
	});
	long value = 0;

	for (long i = 0; i < count / 2; i++) {
		ping.push(value);
		pong.pop(value);
	}
	ping.close();
	responder.join();
	return value == count / 2;
}

/* Pooled stacks, since ours are cached too. */
static bool spawn(long count)
{
	fibers::pooled_fixedsize_stack stacks;
	long ran = 0;

	for (long i = 0; i < count; i++)
		fibers::fiber(std::allocator_arg, stacks, [&] { ran++; }).join();
	return ran == count;
}

int main(int argc, char **argv)
try {
	std::string operation = argc >= 3 ? argv[1] : "";
	long count = argc >= 3 ? parse_count(argv[2]) : 0;

	if (run_yields(operation.c_str(), count, argc > 3 ? parse_count(argv[3]) : 2))
		return 0;
	if (operation == "stream")
		return !stream(count);
	if (operation == "handoff")
		return !handoff(count);
	if (operation == "spawn")
		return !spawn(count);
	fputs("usage: fiber yield|handoff|spawn COUNT [THREADS]\n"
	      "       fiber sites|slices|work|work-and-yield|stream COUNT\n",
	      stderr);
	return 2;
} catch (const std::exception &error) {
	fprintf(stderr, "fiber: %s\n", error.what());
	return 1;
}
