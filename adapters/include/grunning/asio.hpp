/*
 * Accounting for Asio: an executor that bills what it runs to an account. Build with
 * `pkg-config --cflags --libs grunning-asio`, and define GRUNNING_BOOST_ASIO for Boost's Asio.
 */
#ifndef GRUNNING_ASIO_HPP
#define GRUNNING_ASIO_HPP

#include <grunning/grunning.hpp>
#include <type_traits>
#include <utility>

#ifdef GRUNNING_BOOST_ASIO
#include <boost/asio/execution/executor.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>
#include <boost/asio/version.hpp>
#else
#include <asio/execution/executor.hpp>
#include <asio/prefer.hpp>
#include <asio/query.hpp>
#include <asio/require.hpp>
#include <asio/version.hpp>
#endif

namespace grunning
{

namespace detail
{

#ifdef GRUNNING_BOOST_ASIO
namespace net = ::boost::asio;
#define GRUNNING_ASIO_VERSION BOOST_ASIO_VERSION
#else
namespace net = ::asio;
#define GRUNNING_ASIO_VERSION ASIO_VERSION
#endif

/* Older releases hide the member, and newer ones lack the function. */
template <typename Executor, typename Function>
void execute_on(const Executor &executor, Function &&function)
{
#if GRUNNING_ASIO_VERSION >= 102600
	executor.execute(std::forward<Function>(function));
#else
	net::execution::execute(executor, std::forward<Function>(function));
#endif
}

#undef GRUNNING_ASIO_VERSION

template <typename Executor, typename Property>
using required = std::decay_t<typename net::require_result<const Executor &, Property>::type>;

template <typename Executor, typename Property>
using preferred = std::decay_t<typename net::prefer_result<const Executor &, Property>::type>;

/* Asio calls it once at most. What the handler owns is freed in the account too. */
template <typename Function> struct billed_function {
	account payer;
	Function function;

	void operator()()
	{
		account_scope scope(std::move(payer));
		Function once(std::move(function));

		once();
	}
};

} // namespace detail

/*
 * Runs handlers on `Executor`, inside an account. It has all of that executor's properties, so it
 * converts to any_io_executor, and serves for I/O objects, strands and co_spawn(). Each copy, and
 * each handler that has yet to run, keeps the account alive.
 */
template <typename Executor> class billed_executor
{
	static_assert(detail::net::execution::is_executor<Executor>::value,
		      "this is not an executor; for an io_context, use its get_executor()");

public:
	using inner_executor_type = Executor;

	billed_executor(Executor executor, account target) noexcept
	    : inner(std::move(executor)), payer(std::move(target))
	{
	}

	const Executor &get_inner_executor() const noexcept
	{
		return inner;
	}

	const account &get_account() const noexcept
	{
		return payer;
	}

	/*
	 * Asio passes each handler down a chain of temporary executors. The overloads for those
	 * hand the account on, where a copy would cost two atomic instructions.
	 */
	template <typename Function> void execute(Function &&function) const &
	{
		billed_executor(*this).execute(std::forward<Function>(function));
	}

	template <typename Function> void execute(Function &&function) &&
	{
		detail::execute_on(inner,
				   detail::billed_function<std::decay_t<Function>>{
					   std::move(payer), std::forward<Function>(function) });
	}

	template <typename Property>
	std::enable_if_t<detail::net::can_require<const Executor &, Property>::value,
			 billed_executor<detail::required<Executor, Property>>>
	require(const Property &property) const &
	{
		return { detail::net::require(inner, property), payer };
	}

	template <typename Property>
	std::enable_if_t<detail::net::can_require<const Executor &, Property>::value,
			 billed_executor<detail::required<Executor, Property>>>
	require(const Property &property) &&
	{
		return { detail::net::require(std::as_const(inner), property), std::move(payer) };
	}

	template <typename Property>
	std::enable_if_t<detail::net::can_prefer<const Executor &, Property>::value,
			 billed_executor<detail::preferred<Executor, Property>>>
	prefer(const Property &property) const &
	{
		return { detail::net::prefer(inner, property), payer };
	}

	template <typename Property>
	std::enable_if_t<detail::net::can_prefer<const Executor &, Property>::value,
			 billed_executor<detail::preferred<Executor, Property>>>
	prefer(const Property &property) &&
	{
		return { detail::net::prefer(std::as_const(inner), property), std::move(payer) };
	}

	template <typename Property>
	std::enable_if_t<detail::net::can_query<const Executor &, Property>::value,
			 typename detail::net::query_result<const Executor &, Property>::type>
	query(const Property &property) const
		noexcept(detail::net::is_nothrow_query<const Executor &, Property>::value)
	{
		return detail::net::query(inner, property);
	}

	friend bool operator==(const billed_executor &a, const billed_executor &b) noexcept
	{
		return a.inner == b.inner && a.payer == b.payer;
	}

	friend bool operator!=(const billed_executor &a, const billed_executor &b) noexcept
	{
		return !(a == b);
	}

private:
	Executor inner;
	account payer;
};

} // namespace grunning

#endif
