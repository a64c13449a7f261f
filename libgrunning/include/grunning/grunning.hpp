/*
 * Accounts and stopwatches for C++17: handles that own them, and scopes that end however their
 * block is left. Failures throw std::system_error. get() gives the pointer for the other calls of
 * <grunning/grunning.h>.
 *
 * A scope belongs to one thread or green thread. Do not hold one across a co_await.
 */
#ifndef GRUNNING_GRUNNING_HPP
#define GRUNNING_GRUNNING_HPP

#include <atomic>
#include <cerrno>
#include <chrono>
#include <grunning/grunning.h>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace grunning
{

namespace detail
{

inline void throw_on_error(int result, const char *call)
{
	if (result < 0)
		throw std::system_error(-result, std::generic_category(), call);
}

/*
 * Half the size of a shared_ptr, so that an executor that holds one fits Asio's inline buffer.
 * Clang's analyzer goes by the class's name to tell that it counts references.
 */
class shared_account_ptr
{
public:
	shared_account_ptr() noexcept = default;

	shared_account_ptr(grunning_account *parent, const char *name)
	{
		auto made = std::make_unique<counted>();

		throw_on_error(grunning_account_create(&made->raw, parent, name),
			       "grunning_account_create");
		shared = made.release();
	}

	shared_account_ptr(const shared_account_ptr &other) noexcept : shared(other.shared)
	{
		if (shared)
			shared->references.fetch_add(1, std::memory_order_relaxed);
	}

	shared_account_ptr(shared_account_ptr &&other) noexcept
	    : shared(std::exchange(other.shared, nullptr))
	{
	}

	shared_account_ptr &operator=(shared_account_ptr other) noexcept
	{
		std::swap(shared, other.shared);
		return *this;
	}

	~shared_account_ptr()
	{
		if (shared && shared->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
			release(shared);
	}

	grunning_account *get() const noexcept
	{
		return shared ? shared->raw : nullptr;
	}

private:
	struct counted {
		std::atomic<std::size_t> references{ 1 };
		grunning_account *raw = nullptr;
	};

	__attribute__((noinline)) static void release(counted *last) noexcept
	{
		grunning_account_release(last->raw);
		delete last;
	}

	counted *shared = nullptr;
};

} // namespace detail

/* Copies share one account, and the last releases it. Empty or moved from, it is the root. */
class account
{
public:
	account() noexcept = default;

	/* `parent` is borrowed, as from grunning_account_current(). */
	explicit account(std::string_view name, grunning_account *parent = nullptr)
	{
		if (name.find('\0') != name.npos)
			detail::throw_on_error(-EINVAL, "an account's name has a NUL");
		shared = { parent, std::string(name).c_str() };
	}

	account(std::string_view name, const account &parent) : account(name, parent.get())
	{
	}

	grunning_account *get() const noexcept
	{
		return shared.get();
	}

	/* Lives as long as the account. */
	std::string_view path() const noexcept
	{
		return grunning_account_path(get());
	}

	std::chrono::nanoseconds time() const noexcept
	{
		return std::chrono::nanoseconds(grunning_account_time(get()));
	}

	std::chrono::nanoseconds cpu_time() const noexcept
	{
		return std::chrono::nanoseconds(grunning_account_cpu_time(get()));
	}

	friend bool operator==(const account &a, const account &b) noexcept
	{
		return a.get() == b.get();
	}

	friend bool operator!=(const account &a, const account &b) noexcept
	{
		return !(a == b);
	}

private:
	detail::shared_account_ptr shared;
};

/* Charges the caller to an account, and keeps that alive, until the end of the block. */
class account_scope
{
public:
	[[nodiscard]] explicit account_scope(account target) noexcept
	    : entered(std::move(target)), previous(grunning_account_enter(entered.get()))
	{
	}

	account_scope(const account_scope &) = delete;
	account_scope &operator=(const account_scope &) = delete;

	~account_scope()
	{
		grunning_account_enter(previous);
	}

private:
	account entered;
	grunning_account *previous;
};

/* It may be moved, also while it runs, and must outlive its scopes. */
class stopwatch
{
public:
	stopwatch()
	{
		grunning_stopwatch *made = nullptr;

		detail::throw_on_error(grunning_stopwatch_create(&made),
				       "grunning_stopwatch_create");
		raw.reset(made);
	}

	grunning_stopwatch *get() const noexcept
	{
		return raw.get();
	}

	/* The sums over finished laps; all zero once it has been moved from. */
	grunning_stopwatch_times read() const noexcept
	{
		grunning_stopwatch_times times{};

		times.size = sizeof(times);
		grunning_stopwatch_read(get(), &times);
		return times;
	}

private:
	struct destroy {
		void operator()(grunning_stopwatch *watch) const noexcept
		{
			grunning_stopwatch_destroy(watch);
		}
	};

	std::unique_ptr<grunning_stopwatch, destroy> raw;
};

/* One lap, until the end of the block. In a recursive call, the outer lap goes on instead. */
class stopwatch_scope
{
public:
	[[nodiscard]] explicit stopwatch_scope(stopwatch &watch) noexcept
	    : started(grunning_stopwatch_start(watch.get()) ? nullptr : watch.get())
	{
	}

	stopwatch_scope(const stopwatch_scope &) = delete;
	stopwatch_scope &operator=(const stopwatch_scope &) = delete;

	~stopwatch_scope()
	{
		if (started)
			grunning_stopwatch_stop(started);
	}

private:
	grunning_stopwatch *started;
};

} // namespace grunning

#endif
