/* The operations of ours/micro.c on Boost.Fiber, with its default single-threaded scheduler. */
#include <boost/fiber/all.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

namespace fibers = boost::fibers;

static bool yield(long count, long threads)
{
	std::vector<fibers::fiber> others;
	long started = 0, yields = 0;
	auto yielder = [&] {
		started++;
		while (yields < count) {
			yields += started == threads;
			boost::this_fiber::yield();
		}
	};

	for (long i = 1; i < threads; i++)
		others.emplace_back(yielder);
	while (started < threads - 1)
		boost::this_fiber::yield();

	auto start = std::chrono::steady_clock::now();

	yielder();

	std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;

	std::printf("%.2f\n", elapsed.count() / static_cast<double>(count));
	for (auto &fiber : others)
		fiber.join();
	return true;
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
	long count = argc >= 3 ? std::strtol(argv[2], nullptr, 10) : 0;

	if (operation == "yield")
		return !yield(count, argc > 3 ? std::strtol(argv[3], nullptr, 10) : 2);
	if (operation == "handoff")
		return !handoff(count);
	if (operation == "spawn")
		return !spawn(count);
	std::fputs("usage: fiber yield|handoff|spawn COUNT [THREADS]\n", stderr);
	return 2;
} catch (const std::exception &error) {
	std::fprintf(stderr, "fiber: %s\n", error.what());
	return 1;
}
