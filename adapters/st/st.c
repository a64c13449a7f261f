/*
 * The adapter for State Threads, which runs all its threads on one kernel thread.
 *
 * The library calls back as a thread leaves and as it resumes, with these exceptions:
 *
 *   a thread's first run        no callback; begin() stands in for it
 *   the idle thread             no callbacks; so each thread leaves to no task at all
 *   a joinable thread's exit    no callback; the key's destructor stands in for it
 *
 * It also calls back for threads that have ended: as a detached one leaves for good, and twice when
 * a joined one is resumed to free its stack. Those must not be taken for threads that have no
 * task yet. So an untracked thread gets a task only when it resumes after we have seen it leave.
 */
#include <grunning/st.h>

/* For a size of 0, if the library's record cannot be read. The ossrs fork's is the largest. */
#define DEFAULT_STACK_SIZE (128 * 1024)

/* How the library's private records of a thread and a stack begin, in all its forks. */
struct st_thread_start {
	int state, flags;
	void *(*start)(void *arg);
	void *arg, *result;
	const struct st_stack_start {
		void *links[2];
		char *mapping;
		int mapping_size, size;
		char *bottom, *top;
	} * stack;
};

/* In the task's data, from its creation until its first run. */
struct st_start_args {
	void *(*start)(void *arg);
	void *arg;
	size_t stack_size;
};

_Static_assert(sizeof(struct st_start_args) <= GRUNNING_TASK_DATA_SIZE, "fits in its task");

static int task_key = -1;

/* For a thread with no task: `ended`, or the account that it was in as it left, or `in_root`. */
static int note_key = -1;
static char ended, in_root;

static bool started;
static bool in_task; /* Saves a call on each switch. */
static st_switch_cb_t earlier_in, earlier_out;

static void enter(grunning_task *task)
{
	grunning_switch(task, GRUNNING_WAIT_OTHER);
	in_task = true;
}

/* Gives the running thread a task, which borrows `account` as the thread did. */
static int adopt(const char *name, grunning_account *account)
{
	struct grunning_task_opts opts = { .size = sizeof(opts), .name = name };
	grunning_task *task;
	int error = grunning_task_create(&task, &opts);

	if (!error) {
		st_thread_setspecific(task_key, task);
		enter(task);
	}
	grunning_account_enter(account);
	return error;
}

static void on_exit_of_thread(void *task)
{
	grunning_task_destroy(task);
	in_task = false;
	st_thread_setspecific(note_key, &ended);
}

static __attribute__((cold, noinline)) void untracked_leaves(void)
{
	/* With no task, it entered its account for the whole kernel thread. */
	void *account = grunning_account_enter(NULL);

	if (st_thread_getspecific(note_key) != &ended)
		st_thread_setspecific(note_key, account ? account : &in_root);
}

static __attribute__((cold, noinline)) void untracked_resumes(void)
{
	void *note = st_thread_getspecific(note_key);

	/* For lack of memory it stays untracked until next time. */
	if (note && note != &ended)
		adopt(NULL, note == &in_root ? NULL : note);
}

static void on_switch_out(void)
{
	if (earlier_out)
		earlier_out();
	if (in_task) {
		in_task = false;
		grunning_switch(NULL, GRUNNING_WAIT_OTHER);
	} else {
		untracked_leaves();
	}
}

static void on_switch_in(void)
{
	grunning_task *task = st_thread_getspecific(task_key);

	if (task)
		enter(task);
	else
		untracked_resumes();
	if (earlier_in)
		earlier_in();
}

/* No call tells this. The default differs between forks, and a larger stack may have been reused.
 */
static size_t stack_size_here(void *(*start)(void *arg), void *arg, size_t requested)
{
	const struct st_thread_start *thread = (const void *)st_thread_self();
	const char *here = __builtin_frame_address(0);

	if (thread->start == start && thread->arg == arg && thread->stack &&
	    thread->stack->bottom < here && here < thread->stack->top)
		return thread->stack->top - thread->stack->bottom;
	return requested ? requested : DEFAULT_STACK_SIZE;
}

/* The library's frames below this one lead nowhere, so unwinders are told that it is the last. */
static void *begin(void *task)
{
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__x86_64__)
	__asm__ volatile(".cfi_undefined rip");
#elif defined(__GCC_HAVE_DWARF2_CFI_ASM)
	__asm__ volatile(".cfi_undefined x30");
#endif
	const struct st_start_args *args = grunning_task_data(task);
	char *high = (char *)__builtin_frame_address(0) + 2 * sizeof(void *);
	size_t size = stack_size_here(begin, task, args->stack_size);

	grunning_task_set_stack(task, high - size, high, NULL, NULL);
	st_thread_setspecific(task_key, task);
	enter(task);

	void *volatile result = args->start(args->arg); /* A tail call would drop the frame. */

	return result;
}

int grunning_st_init(void)
{
	if (started)
		return -EEXIST;
	if (st_init() || (task_key < 0 && st_key_create(&task_key, on_exit_of_thread)) ||
	    (note_key < 0 && st_key_create(&note_key, NULL)))
		return -errno;

	int error = grunning_worker_attach();

	if (error)
		return error;
	error = adopt("main", grunning_account_enter(NULL));
	if (error) {
		grunning_worker_detach();
		return error;
	}
	earlier_in = st_set_switch_in_cb(on_switch_in);
	earlier_out = st_set_switch_out_cb(on_switch_out);
	started = true;
	return 0;
}

st_thread_t grunning_st_thread_create(void *(*start)(void *arg), void *arg, int joinable,
				      int stack_size)
{
	grunning_task *task;
	int error =
		started && start && stack_size >= 0 ? grunning_task_create(&task, NULL) : -EINVAL;

	if (error) {
		errno = -error;
		return NULL;
	}
	*(struct st_start_args *)grunning_task_data(task) = (struct st_start_args){
		.start = start,
		.arg = arg,
		.stack_size = stack_size,
	};

	st_thread_t thread = st_thread_create(begin, task, joinable, stack_size);

	if (!thread) {
		error = errno;
		grunning_task_destroy(task);
		errno = error;
	}
	return thread;
}
