/*
 * tenants ROUNDS: two tenants work 3:1 through nested coroutines and handlers on four threads.
 * Prints the ratio of their bills, and that of their work by the kernel's clock.
 */
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <grunning/asio.hpp>

struct tenant {
	grunning::account account;
	std::atomic<int64_t> worked{ 0 };
};

static int64_t kernel_cpu_time()
{
	timespec time{};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * INT64_C(1'000'000'000) + time.tv_nsec;
}

static void work(tenant &payer)
{
	int64_t start = kernel_cpu_time(), spent;

	while ((spent = kernel_cpu_time() - start) < 1'000'000)
		for (int step = 0; step < 2000; step++)
			__asm__ volatile("");
	payer.worked += spent;
}

static asio::awaitable<void> scan(tenant &payer)
{
	auto executor = co_await asio::this_coro::executor;
	asio::steady_timer timer(executor, std::chrono::milliseconds(1));

	work(payer);
	co_await timer.async_wait(asio::use_awaitable);
	asio::post(executor, [&payer] { work(payer); });
	work(payer);
}

static asio::awaitable<void> client(tenant &payer, long rounds)
{
	auto executor = co_await asio::this_coro::executor;

	for (long round = 0; round < rounds; round++) {
		co_await asio::co_spawn(executor, scan(payer), asio::use_awaitable);
		work(payer);
	}
}

int main(int argc, char **argv)
try {
	if (argc != 2)
		return 2;

	tenant heavy{ grunning::account("heavy") }, light{ grunning::account("light") };
	asio::thread_pool pool(4);

	for (tenant *payer : { &heavy, &heavy, &heavy, &light })
		asio::co_spawn(grunning::billed_executor(pool.get_executor(), payer->account),
			       client(*payer, std::strtol(argv[1], nullptr, 10)), asio::detached);
	pool.join();
	std::printf("%.4f %.4f\n",
		    double(heavy.account.cpu_time().count()) /
			    double(light.account.cpu_time().count()),
		    double(heavy.worked) / double(light.worked));
} catch (const std::exception &) {
	return 2;
}
