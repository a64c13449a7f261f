/* Filling in a sample from inside the process. */
#include "probes/profiler/agent/capture.h"

#include "base/time.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096

extern void *__libc_stack_end;

bool capture_avoids_vm_readv;

/* rt_sigprocmask() reads its argument before it finds that -1 is no operation. */
static bool is_readable(uint64_t address)
{
	return syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) && errno == EINVAL;
}

__attribute__((no_sanitize("address", "thread"))) static size_t
copy_page_by_page(unsigned char *out, uint64_t address, size_t size)
{
	size_t done = 0;

	for (; done < size; done++, address++) {
		if ((!done || address % SMALLEST_PAGE == 0) && !is_readable(address & ~UINT64_C(7)))
			break;
		out[done] = *(volatile unsigned char *)address;
	}
	return done;
}

/* A stack's end is often a guess, and the kernel can copy without risk of a fault. */
size_t copy_readable(void *out, uint64_t address, size_t size)
{
	if (capture_avoids_vm_readv)
		return copy_page_by_page(out, address, size);

	struct iovec to = { out, size }, from = { (void *)address, size };
	ssize_t done = syscall(SYS_process_vm_readv, gettid(), &to, 1, &from, 1, 0);

	if (done >= 0)
		return done;
	return errno == EFAULT ? 0 : copy_page_by_page(out, address, size);
}

/* No sequence counter is consulted: the writer may be the very code that was interrupted. */
static void label(struct sample *sample, const struct grunning_offsets *offsets,
		  const grunning_task *task, const grunning_account *account)
{
	size_t length = account ? account_path_length(offsets, account) : 0;

	if (length)
		memcpy(sample->account, &FIELD(char, account, offsets->account.path), length);
	sample->account[length] = '\0';
	if (task) {
		sample->thread = THREAD_GREEN;
		sample->thread_id = FIELD(uint64_t, task, offsets->task.id);
		memcpy(sample->name, &FIELD(char, task, offsets->task.name), sizeof(sample->name));
	} else {
		sample->thread_id = gettid();
		prctl(PR_GET_NAME, sample->name);
	}
}

struct sample *capture_begin(const struct sample_ring *ring, const struct registers *registers,
			     const struct grunning_offsets *offsets, const grunning_task *task,
			     const grunning_account *account, size_t extra)
{
	uint64_t sp = registers->value[REGISTER_SP];
	uint64_t top = task ? FIELD(uint64_t, task, offsets->task.stack_high) : 0;
	uint64_t low = task ? FIELD(uint64_t, task, offsets->task.stack_low) : 0;
	__u8 flags = 0;
	size_t size = stack_size(sp, low, top, &flags,
				 stack_size_guess(sp, (uintptr_t)__builtin_thread_pointer(),
						  (uintptr_t)__libc_stack_end));

	if (!registers->known) {
		flags = SAMPLE_NO_STACK;
		size = 0;
	}

	struct sample *sample = ring_reserve(ring, RECORD_SAMPLE, sizeof(*sample) + size + extra);

	if (!sample)
		return NULL;
	memset(sample, 0, offsetof(struct sample, registers));
	sample->time = read_clock(CLOCK_MONOTONIC);
	sample->count = 1;
	sample->flags = flags;
	sample->registers = *registers;
	sample->stack_top = top;
	sample->stack_start = sp;
	sample->stack_size = size ? copy_readable(sample->stack, sp, size) : 0;
	label(sample, offsets, task, account);
	return sample;
}

void capture_second_piece(struct sample *sample, uint64_t start, size_t size)
{
	sample->second_start = start;
	if (size)
		sample->second_size =
			copy_readable(sample->stack + sample->stack_size, start, size);
}

void capture_end(const struct sample_ring *ring, struct sample *sample)
{
	ring_commit(ring, sample, sizeof(*sample) + sample->stack_size + sample->second_size);
}

static void read_registers(const mcontext_t *context, struct registers *registers)
{
#ifdef __x86_64__
	static const unsigned char index[REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};

	for (int number = 0; number < REGISTER_COUNT; number++)
		registers->value[number] = context->gregs[index[number]];
#else
	memcpy(registers->value, context->regs, sizeof(context->regs));
	registers->value[REGISTER_SP] = context->sp;
	registers->value[REGISTER_PC] = context->pc;
#endif
	registers->known = ALL_REGISTERS;
}

/* Thread pointer, worker, account: this is how a sample gets its account. */
static struct sample *begin_current(const struct sample_ring *ring,
				    const struct registers *registers, size_t extra)
{
	const struct grunning_debug *debug = initialized_ledger(ring);
	struct grunning_offsets offsets;

	if (!debug || !layout_read(&offsets, debug))
		return capture_begin(ring, registers, NULL, NULL, NULL, extra);

	const void *worker = FIELD(void *, __builtin_thread_pointer(), debug->worker_tls_offset);
	const grunning_task *task = FIELD(grunning_task *, worker, offsets.worker.task);
	const grunning_account *account = FIELD(grunning_account *, worker, offsets.worker.account);
	struct sample *sample = capture_begin(ring, registers, &offsets, task, account, extra);

	if (sample && !task && worker_is_attached(FIELD(uint32_t, worker, offsets.worker.state)))
		sample->thread = THREAD_SCHEDULER;
	return sample;
}

struct sample *capture_current(const struct sample_ring *ring, const struct registers *registers)
{
	return begin_current(ring, registers, 0);
}

__attribute__((no_sanitize("address", "thread"))) static __u64 word_at(__u64 address)
{
	return *(volatile __u64 *)address;
}

/* In a handler on a signal stack, the thread's own stack is the first piece. */
void capture_interrupted(const struct sample_ring *ring, const ucontext_t *context, uint64_t weight)
{
	struct registers registers;

	read_registers(&context->uc_mcontext, &registers);

	uint64_t sp = registers.value[REGISTER_SP], low = (uintptr_t)context->uc_stack.ss_sp;
	uint64_t high = low + context->uc_stack.ss_size;
	uint64_t outer_sp = interrupted_sp(sp, low, high, word_at);
	size_t extra = outer_sp ? min64((int64_t)(high - sp), SAMPLE_SECOND_MAX) : 0;

	registers.value[REGISTER_SP] = outer_sp ?: sp;

	struct sample *sample = begin_current(ring, &registers, extra);

	if (!sample)
		return;
	sample->registers.value[REGISTER_SP] = sp;
	capture_second_piece(sample, sp, extra);
	sample->weight = weight;
	capture_end(ring, sample);
}
