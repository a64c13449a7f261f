/* Bills a coroutine, and one that it spawns, to a tenant: their work counts, and a wait does not.
 */
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <cstdio>
#include <grunning/asio.hpp>

using namespace std::chrono_literals;

static asio::awaitable<void> scan()
{
	for (auto start = grunning_cpu_time(); grunning_cpu_time() - start < 10'000'000;)
		; /* work for 10 ms */
	co_return;
}

static asio::awaitable<void> query()
{
	auto executor = co_await asio::this_coro::executor; /* carries the account */
	asio::steady_timer timer(executor, 100ms);

	asio::co_spawn(executor, scan(), asio::detached);
	co_await timer.async_wait(asio::use_awaitable);
	co_await scan();
}

int main()
try {
	asio::thread_pool pool(4);
	grunning::account tenant("tenant-a");

	asio::co_spawn(grunning::billed_executor(pool.get_executor(), tenant), query(),
		       asio::detached);
	pool.join();
	std::printf("tenant-a used %.0Lf ms of CPU\n", tenant.cpu_time() / 1.0ms);
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
