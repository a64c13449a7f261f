/*
 * billed-asio handler|coroutine plain|billed COUNT: two chains on one io_context take turns, COUNT
 * times in all. Billed, each has an account of its own. Prints the time for a turn in nanoseconds.
 */
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <cstdio>
#include <grunning/asio.hpp>
#include <string>

template <typename Executor> static void post_next(const Executor &executor, long left)
{
	if (left)
		asio::post(executor, [&executor, left] { post_next(executor, left - 1); });
}

static asio::awaitable<void> take_turns(long count)
{
	auto executor = co_await asio::this_coro::executor;

	while (count--)
		co_await asio::post(executor, asio::use_awaitable);
}

template <typename Executor>
static void run(asio::io_context &context, const Executor &first, const Executor &second,
		bool coroutines, long count)
{
	for (const Executor *executor : { &first, &second })
		if (coroutines)
			asio::co_spawn(*executor, take_turns(count / 2), asio::detached);
		else
			post_next(*executor, count / 2);

	auto start = std::chrono::steady_clock::now();

	context.run();

	std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;

	std::printf("%.2f\n", spent.count() / double(count));
}

int main(int argc, char **argv)
try {
	if (argc != 4)
		return 2;

	bool coroutines = argv[1] == std::string("coroutine");
	bool billed = argv[2] == std::string("billed");
	grunning::account first("first"), second("second");
	asio::io_context context;
	auto executor = context.get_executor();

	if (billed)
		run(context, grunning::billed_executor(executor, first),
		    grunning::billed_executor(executor, second), coroutines, std::stol(argv[3]));
	else
		run(context, executor, executor, coroutines, std::stol(argv[3]));
	return (first.cpu_time().count() > 0) != billed;
} catch (const std::exception &) {
	return 2;
}
