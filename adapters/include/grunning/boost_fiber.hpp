/*
 * Accounting for Boost.Fiber. Link with `pkg-config --libs grunning-boost-fiber`. The adapter is
 * all in this header, because Boost keeps no ABI from one release to the next.
 *
 * A fiber names itself with grunning_task_set_name(grunning_task_self(), name).
 */
#ifndef GRUNNING_BOOST_FIBER_HPP
#define GRUNNING_BOOST_FIBER_HPP

#include <boost/context/stack_context.hpp>
#include <boost/fiber/algo/algorithm.hpp>
#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/context.hpp>
#include <boost/fiber/scheduler.hpp>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <grunning/embed.h>
#include <new>
#include <utility>

namespace grunning
{

/*
 * Call it in place of boost::fibers::use_scheduling_algorithm(), with the same arguments, in each
 * kernel thread that runs fibers and before it makes any. The caller becomes the task "main", and
 * each new fiber inherits the account of its maker. Any algorithm will do, also one that moves
 * fibers between threads or gives them properties.
 *
 * Returns 0, or -EPERM (not the thread's main fiber) or an error of grunning_worker_attach(). What
 * the algorithm's constructor throws is passed on. After a failure, nothing has changed.
 */
template <typename Algorithm = boost::fibers::algo::round_robin, typename... Arguments>
int use_scheduling_algorithm(Arguments &&...arguments);

/* Nothing below is for programs to use. */
namespace detail
{

using boost::fibers::context;

/*
 * A fiber's task is in its fiber-specific storage. That leaves the properties to the algorithm, and
 * the cleanup is the only notice that Boost gives of a fiber's end.
 */
class fiber_tasks final : public boost::fibers::detail::fss_cleanup_function
{
public:
	static grunning_task *find(const context *fiber) noexcept
	{
		return static_cast<grunning_task *>(fiber->get_fss_data(key()));
	}

	/* In the caller's account. For lack of memory it is null, and the scheduler is billed. */
	__attribute__((noinline)) grunning_task *create(context *fiber) noexcept
	{
		grunning_task *task = nullptr;

		if (grunning_task_create(&task, nullptr))
			return nullptr;
		try {
			fiber->set_fss_data(key(), this, task, false);
		} catch (const std::bad_alloc &) {
			grunning_task_destroy(task);
			return nullptr;
		}
		if (fiber->is_context(boost::fibers::type::worker_context))
			find_stack(fiber, task);
		return task;
	}

	void operator()(void *task) override
	{
		grunning_task_destroy(static_cast<grunning_task *>(task));
	}

private:
	/* An address that is the same in every shared object, and is nobody else's key. */
	static const void *key() noexcept
	{
		return reinterpret_cast<const void *>(&grunning_task_data);
	}

	/*
	 * Boost puts the fiber's context at the top of its stack, and a record that starts with the
	 * stack's bounds 256 bytes below. It does not promise that, so bounds that do not enclose
	 * the context are dropped, and profilers guess.
	 */
	static void find_stack(context *fiber, grunning_task *task) noexcept
	{
		char *top = reinterpret_cast<char *>(fiber);
		boost::context::stack_context stack;

		std::memcpy(&stack, top - 256, sizeof(stack));

		std::size_t above = reinterpret_cast<std::uintptr_t>(stack.sp) -
				    reinterpret_cast<std::uintptr_t>(top);

		if (above >= sizeof(context) && above < stack.size && stack.size <= UINT32_MAX)
			grunning_task_set_stack(task, top - (stack.size - above), top, nullptr,
						nullptr);
	}
};

/* Whether a fiber that leaves may be waiting. Later releases of Boost do not tell. */
template <typename Context>
auto may_wait(const Context *fiber, int) noexcept -> decltype(fiber->wait_hook_.is_linked())
{
	return fiber->wait_hook_.is_linked();
}

template <typename Context> bool may_wait(const Context *, long) noexcept
{
	return true;
}

/*
 * Stands between one kernel thread's scheduler and its algorithm.
 *
 * Boost switches to whatever pick_next() returns, and only afterwards releases the fiber that
 * left: by awakened() if it yielded, or by unlocking the queue that it waits in. So this thread
 * owns both tasks in pick_next(), and a task in awakened() until the algorithm has it. The
 * dispatcher is the scheduler's own code, and has no task.
 */
class fiber_adapter final : public boost::fibers::algo::algorithm
{
public:
	fiber_adapter() : tasks(new fiber_tasks)
	{
	}

	fiber_adapter(const fiber_adapter &) = delete;
	fiber_adapter &operator=(const fiber_adapter &) = delete;

	/* At the thread's exit, or when another algorithm takes our place. */
	~fiber_adapter() override
	{
		if (!main_task)
			return;

		grunning_account *account = grunning_task_account(main_task);

		grunning_switch(nullptr, GRUNNING_WAIT_OTHER);
		grunning_task_destroy(main_task);
		grunning_worker_detach();
		grunning_account_enter(account);
	}

	int attach() noexcept
	{
		running = main_fiber = context::active();
		if (!main_fiber->is_context(boost::fibers::type::main_context))
			return -EPERM;

		int error = grunning_worker_attach();

		if (error)
			return error;

		/* The task borrows the account, as the thread did. */
		grunning_account *account = grunning_account_enter(nullptr);
		grunning_task_opts opts = {};

		opts.size = sizeof(opts);
		opts.name = "main";
		error = grunning_task_adopt(&main_task, &opts);
		if (error)
			grunning_worker_detach();
		grunning_account_enter(account);
		return error;
	}

	void wrap(algorithm *given) noexcept
	{
		inner = given;
	}

	void awakened(context *fiber) noexcept override
	{
		if (fiber == yielder)
			yielder = nullptr;
		else if (!is_dispatcher(fiber))
			wake(fiber);
		inner->awakened(fiber);
	}

	context *pick_next() noexcept override
	{
		context *next = inner->pick_next();

		if (next) {
			check_yielder();
			switch_to(next, leave());
		}
		return next;
	}

	bool has_ready_fibers() const noexcept override
	{
		return inner->has_ready_fibers();
	}

	void suspend_until(const std::chrono::steady_clock::time_point &time) noexcept override
	{
		check_yielder();
		grunning_worker_idle(true);
		inner->suspend_until(time);
		grunning_worker_idle(false);
	}

	/* The one call that comes from other threads. */
	void notify() noexcept override
	{
		inner->notify();
	}

private:
	static bool is_dispatcher(const context *fiber) noexcept
	{
		return fiber->is_context(boost::fibers::type::dispatcher_context);
	}

	grunning_task *task_of(context *fiber) noexcept
	{
		grunning_task *task = fiber == main_fiber ? main_task : fiber_tasks::find(fiber);

		return task ? task : static_cast<fiber_tasks &>(*tasks).create(fiber);
	}

	void switch_to(context *next, grunning_state why) noexcept
	{
		running = is_dispatcher(next) ? nullptr : next;
		grunning_switch(running ? task_of(next) : nullptr, why);
	}

	/* The state in which the running fiber leaves. To see a yield now saves a clock reading. */
	grunning_state leave() noexcept
	{
		if (!running || !grunning_task_self())
			return GRUNNING_WAIT_OTHER; /* the dispatcher, or a fiber that has ended */
		if (may_wait(running, 0))
			return GRUNNING_WAIT_OTHER;
		if (running->sleep_is_linked())
			return GRUNNING_WAIT_SLEEP;
		yielder = running;
		return GRUNNING_RUNNABLE;
	}

	/* One that Boost did not hand straight back is waiting in context::suspend(). */
	void check_yielder() noexcept
	{
		if (!yielder)
			return;
		if (grunning_task *task = task_of(yielder))
			grunning_task_wait(task, GRUNNING_WAIT_OTHER);
		yielder = nullptr;
	}

	void wake(context *fiber) noexcept
	{
		/* launch::dispatch went to the child without pick_next(), and now queues the
		 * parent. */
		if (fiber == running)
			switch_to(context::active(), GRUNNING_RUNNABLE);
		else if (grunning_task *task = task_of(fiber))
			grunning_task_ready(task);
	}

	algorithm::ptr_t inner;
	fiber_tasks::ptr_t tasks;   /* Each fiber holds it too, and may outlive this thread. */
	context *running = nullptr; /* null for the dispatcher */
	context *yielder = nullptr; /* recorded as runnable, and not yet queued */
	context *main_fiber = nullptr;
	grunning_task *main_task = nullptr; /* Boost never cleans up the main fiber's storage. */
};

} // namespace detail

template <typename Algorithm, typename... Arguments>
int use_scheduling_algorithm(Arguments &&...arguments)
{
	boost::intrusive_ptr<detail::fiber_adapter> adapter(new detail::fiber_adapter);
	int error = adapter->attach();

	if (error)
		return error;
	adapter->wrap(new Algorithm(std::forward<Arguments>(arguments)...));
	boost::fibers::context::active()->get_scheduler()->set_algo(adapter);
	return 0;
}

} // namespace grunning

#endif
