/* The request server of ours/server.c on Asio's coroutines, with no accounts. Prints its port. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* bench.h is C. */
#include "bench/request.h"

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <memory>

/* The context's own executor is faster than the polymorphic default. */
using executor = asio::io_context::executor_type;
using task = asio::awaitable<void, executor>;
using tcp = asio::ip::tcp;
using connection_socket = asio::basic_stream_socket<tcp, executor>;

static constexpr asio::use_awaitable_t<executor> awaited;

static task do_part(uint64_t &part)
{
	part = part_result(part);
	co_return;
}

/* Spawns a coroutine for each part. The last to end resumes the caller. */
static task handle(const executor &where, request &message, int &left)
{
	auto spawn_parts = [&](auto resume) {
		auto shared = std::make_shared<decltype(resume)>(std::move(resume));

		left = PARTS;
		for (uint64_t &part : message.parts)
			asio::co_spawn(where, do_part(part),
				       [&left, shared](const std::exception_ptr &) {
					       if (--left == 0)
						       (*shared)();
				       });
	};

	co_await asio::async_initiate<decltype(awaited), void()>(spawn_parts, awaited);
}

/* Ends with an exception when the connection closes. */
static task serve(connection_socket connection)
{
	executor where = connection.get_executor();
	request message{};
	int left = 0;

	connection.set_option(tcp::no_delay(true));
	for (;;) {
		co_await asio::async_read(connection, asio::buffer(&message, sizeof(message)),
					  awaited);
		co_await handle(where, message, left);
		co_await asio::async_write(connection, asio::buffer(&message, sizeof(message)),
					   awaited);
	}
}

static task accept_for_ever(executor where)
{
	asio::basic_socket_acceptor<tcp, executor> listener(
		where, tcp::endpoint(asio::ip::address_v4::loopback(), 0));

	printf("%d\n", listener.local_endpoint().port());
	fflush(stdout);
	for (;;) {
		connection_socket connection = co_await listener.async_accept(awaited);

		asio::co_spawn(where, serve(std::move(connection)), asio::detached);
	}
}

int main()
try {
	asio::io_context context(1);

	asio::co_spawn(context, accept_for_ever(context.get_executor()),
		       [](const std::exception_ptr &error) { std::rethrow_exception(error); });
	context.run();
	return 1;
} catch (const std::exception &error) {
	fprintf(stderr, "asio-server: %s\n", error.what());
	return 1;
}
