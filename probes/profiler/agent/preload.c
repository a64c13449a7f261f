/*
 * The library that `grunning record` preloads into a command and all its descendants. It starts the
 * agent, and follows the program through fork, dlclose, new threads and exit.
 */
#include "base/atomic.h"
#include "base/dynamic.h"
#include "base/time.h"
#include "probes/profiler/agent/agent.h"
#include "probes/profiler/agent/client.h"
#include "probes/profiler/agent/hooks.h"
#include "probes/profiler/agent/interpose.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/agent/signal_stack.h"
#include "probes/profiler/agent/timers.h"

#include <grunning/debug.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

#pragma weak grunning_debug

/* The innermost first. */
static struct recorder_link {
	struct invitation invitation;
	int session; /* negative if there is none */
} recorders[SESSIONS_MAX];

static unsigned recorder_count;
static pthread_key_t thread_exit;

static bool takes_signals(void)
{
	return session_takeover(SIGPROF)->active || session_takeover(SIGTRAP)->active;
}

static void call_recorders(enum recorder_call kind)
{
	int64_t time_left = CALL_TIMEOUT;

	for (unsigned i = 0; i < recorder_count; i++) {
		const struct sample_ring *ring = session_enter(recorders[i].session);

		if (!ring)
			continue;

		bool waits = kind == CALL_SANDBOXED ||
			     (kind == CALL_EXITING && load(ring->header->config.debug));

		client_call(&recorders[i].invitation,
			    &(struct client_call){
				    kind, kind == CALL_SANDBOXED ? OBSTACLE_SECCOMP : OBSTACLE_NONE,
				    ring, -1, -1, waits ? &time_left : NULL });
		session_leave();
	}
}

/* Returns whether the agent has anything to do for this recorder. */
static bool join(struct recorder_link *link, struct client_call call)
{
	const struct agent_config *config = &link->invitation.config;
	struct sample_ring ring = { 0 };

	link->session = -1;
	if (!call.obstacle &&
	    (call.ring_fd = ring_create(&ring, link->invitation.ring_size)) >= 0) {
		ring.header->config = *config;
		link->session = agent_start(call.ring_fd);
		call.ring = &ring;
	}
	if (!call.obstacle && link->session < 0)
		call.obstacle = OBSTACLE_NO_RING;
	if (takes_signals())
		signal_stack_provide();

	/* It takes an event for each thread that there is, and sometimes the recorder's privileges.
	 */
	bool needs_events = link->session >= 0 && load(ring.header->config.mode) == AGENT_TRAPS;

	if (needs_events && (call.call == CALL_FORKED || __libc_single_threaded))
		call.event_fd = (int)syscall(SYS_perf_event_open, &link->invitation.traps, 0, -1,
					     -1, PERF_FLAG_FD_CLOEXEC);
	needs_events &= call.event_fd < 0;
	if (call.call == CALL_FORKED && !needs_events && !config->debug)
		call.time_left = NULL;

	enum call_answer answer = client_call(&link->invitation, &call);
	bool is_needed = false;

	if (link->session >= 0) {
		if (needs_events && answer != ANSWER_DONE)
			agent_give_up_traps(ring.header,
					    answer ? OBSTACLE_NO_EVENTS : OBSTACLE_NO_ANSWER);
		if (hooks_install(&ring, link->session))
			store(ring.header->obstacle, OBSTACLE_BUSY);
		is_needed = config->mode != AGENT_ACCOUNTS || config->wants_allocations ||
			    load(ring.header->config.debug);
	}
	ring_unmap(&ring);
	if (call.ring_fd >= 0)
		close(call.ring_fd);
	if (call.event_fd >= 0)
		close(call.event_fd);
	return is_needed;
}

static void join_all(enum recorder_call kind, bool is_go)
{
	int64_t time_left = CALL_TIMEOUT;
	bool is_needed = false;
	int saved = errno;

	for (unsigned i = 0; i < recorder_count; i++) {
		bool is_unsafe = is_go && recorders[i].invitation.config.mode != AGENT_ACCOUNTS;

		is_needed |=
			join(&recorders[i],
			     (struct client_call){ kind, is_unsafe ? OBSTACLE_GO : OBSTACLE_NONE,
						   NULL, -1, -1, &time_left });
	}
	if (is_needed) {
		session_takeover(SIGPROF)->is_interposed = true;
		session_takeover(SIGTRAP)->is_interposed = true;
		preload_recorded_pid = getpid();
		preload_unblock_signals();
	} else {
		agent_stop();
	}
	errno = saved;
}

static void after_fork_in_child(void)
{
	if (!preload_recorded_pid)
		return;
	for (unsigned i = 0; i < recorder_count; i++) {
		const struct sample_ring *ring = session_enter(recorders[i].session);

		if (ring)
			recorders[i].invitation.config.debug = load(ring->header->config.debug);
	}
	preload_recorded_pid = 0;
	agent_forget();
	join_all(CALL_FORKED, false);
}

/* The filter may answer any of our system calls with death, so we make no more. */
static void leave(void)
{
	if (!exchange(preload_recorded_pid, 0))
		return;
	call_recorders(CALL_SANDBOXED);
	agent_stop();
	signal_stack_stop();
}

static void on_thread_exit(UNUSED void *value)
{
	if (preload_recorded_pid)
		agent_end_thread();
}

/*
 * Without cgo, Go sets its handlers by raw system calls, and would take a sample for a fatal
 * signal. Each Go program has this mark in its data, aligned to 16 bytes.
 */
static bool is_go_without_cgo(void)
{
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
	const struct link_map *program = _r_debug.r_map;
	uint64_t mark, word;

	if (!program || dynamic_names(program->l_ld, program->l_addr, "sigaction"))
		return false;
	memcpy(&mark, "\xff Go bui", sizeof(mark));
	for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
		uintptr_t start = program->l_addr + segments[i].p_vaddr;

		if (segments[i].p_type != PT_LOAD || !(segments[i].p_flags & PF_W))
			continue;
		for (uintptr_t at = (start + 15) & ~15UL; at + 16 <= start + segments[i].p_filesz;
		     at += 16) {
			word = *(const uint64_t *)at;
			if (word == mark && !memcmp((const char *)at + 8, "ldinf:", 6))
				return true;
		}
	}
	return false;
}

__attribute__((constructor)) static void on_load(void)
{
	const char *text = getenv(RECORDER_VARIABLE);

	preload_find_originals();
	while (text && recorder_count < SESSIONS_MAX &&
	       invitation_read(&recorders[recorder_count].invitation, &text))
		recorders[recorder_count++].invitation.config.debug = (uintptr_t)&grunning_debug;
	/* Nobody has tried a filter that an ancestor has installed since the recorder started. */
	if (!recorder_count || count_seccomp_filters() > recorders[0].invitation.seccomp_filters ||
	    pthread_key_create(&thread_exit, on_thread_exit) ||
	    pthread_atfork(NULL, NULL, after_fork_in_child))
		return;
	preload_before_seccomp = leave;
	join_all(CALL_EXECED, is_go_without_cgo());
}

__attribute__((destructor)) static void on_exit_call(void)
{
	if (preload_is_recording())
		call_recorders(CALL_EXITING);
}

EXPORT void _exit(int status)
{
	on_exit_call();
	for (;;)
		syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

/* dlopen() is left alone: it searches by its caller's RUNPATH. New code is found when sampled. */
EXPORT int dlclose(void *handle)
{
	bool is_recording = preload_is_recording();

	if (is_recording)
		call_recorders(CALL_UNLOADING);

	int result = ORIGINAL(dlclose)(handle);

	if (is_recording)
		call_recorders(CALL_UNLOADED);
	return result;
}

struct thread_start {
	void *(*function)(void *);
	void *arg;
};

static void *start_sampled_thread(void *arg)
{
	struct thread_start start = *(struct thread_start *)arg;

	store_release(((struct thread_start *)arg)->function, NULL);
	if (preload_recorded_pid) {
		signal_stack_provide();
		preload_unblock_signals();
		timers_add_self((uintptr_t)start.function);
		pthread_setspecific(thread_exit, &thread_exit);
	}
	return start.function(start.arg);
}

/*
 * Not from malloc(): the new thread would free it, and so be given an arena that it may never need.
 * If a thousand threads are yet to start, the next one waits.
 */
static struct thread_start *claim_start(void *(*function)(void *), void *arg)
{
	static struct thread_start starts[1024];

	for (size_t i = 0;; i = (i + 1) % ARRAY_SIZE(starts)) {
		void *(*none)(void *) = NULL;

		if (compare_exchange(starts[i].function, &none, function)) {
			starts[i].arg = arg;
			return &starts[i];
		}
		if (i == ARRAY_SIZE(starts) - 1)
			sched_yield();
	}
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
			  void *(*start_routine)(void *), void *arg)
{
	if (!preload_is_recording() || !takes_signals())
		return ORIGINAL(pthread_create)(thread, attr, start_routine, arg);

	struct thread_start *start = claim_start(start_routine, arg);
	int error = ORIGINAL(pthread_create)(thread, attr, start_sampled_thread, start);

	if (error)
		store_release(start->function, NULL);
	return error;
}
