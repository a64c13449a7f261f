/* The bpf sampler's kernel side: at each overflow of the event, one struct sample. */
#include "probes/profiler/agent/sample.h"
#include "probes/profiler/sample/bpf_settings.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PAGE 4096
#define PIECES_MAX (SAMPLE_STACK_MAX + SAMPLE_SECOND_MAX)
#define FRAME_LINKS_MAX 24
#define PID_LEVELS_MAX 32
#define ANCESTORS_MAX 16

/* The kernel lets only GPL-compatible programs read memory. */
char program_license[] SEC("license") = "Dual MIT/GPL";

/* The fields that we read. libbpf finds where the running kernel keeps them. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
	unsigned inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long start_stack;
};

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value; /* arm64 */
	} uw;
};

struct task_struct {
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct task_struct *real_parent;
	__u64 start_time;
	struct pid *thread_pid;
	struct thread_struct thread;
	unsigned long sas_ss_sp, sas_ss_size;
};
#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct bpf_settings);
} settings SEC(".maps");

/* One for each CPU. A per-CPU map cannot have values this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, 4);
	__uint(value_size, sizeof(struct sample) + PIECES_MAX + PAGE); /* see copy_stack() */
} scratch SEC(".maps");

/* From each process that the recorder follows to the address of its grunning_debug, or 0. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, BPF_PROCESSES_MAX);
	__type(key, __u32);
	__type(value, __u64);
} ledgers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

/* A failed read gives 0. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/*
 * A thread has a number in each pid namespace from the first down to its own. Not inlined, so that
 * the verifier goes through the loop once.
 */
__noinline __u32 id_in_namespace(__u64 thread, __u64 namespace)
{
	struct task_struct *task = (void *)thread;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
	unsigned levels = BPF_CORE_READ(pid, level);

	for (unsigned level = 0; level <= PID_LEVELS_MAX && level <= levels; level++) {
		struct upid *number = (void *)(numbers + level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

/* The recorder learns of a new process only after it has begun to run, so ancestors count too. */
static __always_inline int is_followed(const struct bpf_settings *set, struct task_struct *task)
{
	for (int step = 0; step < ANCESTORS_MAX; step++) {
		task = BPF_CORE_READ(task, group_leader);

		__u32 pid = id_in_namespace((__u64)task, set->pid_namespace);

		if (!pid)
			return 0;
		if (bpf_map_lookup_elem(&ledgers, &pid))
			return 1;
		if (BPF_CORE_READ(task, start_time) < set->children_since)
			return 0;
		task = BPF_CORE_READ(task, real_parent);
	}
	return 0;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
#ifdef BPF_FOR_x86_64
	return BPF_CORE_READ(task, thread.fsbase);
#else
	return BPF_CORE_READ(task, thread.uw.tp_value);
#endif
}

/* Those of user space, even if the event fired in the kernel. */
static __always_inline void read_registers(struct task_struct *task, struct registers *registers)
{
	void *saved = (void *)bpf_task_pt_regs(task);

#ifdef BPF_FOR_x86_64
	/* struct pt_regs, whose order ptrace() has fixed for good */
	struct {
		__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip,
			cs, flags, sp;
	} r;
	__u64 *value = registers->value;

	bpf_probe_read_kernel(&r, sizeof(r), saved);
	value[0] = r.ax, value[1] = r.dx, value[2] = r.cx, value[3] = r.bx;
	value[4] = r.si, value[5] = r.di, value[6] = r.bp, value[7] = r.sp;
	value[8] = r.r8, value[9] = r.r9, value[10] = r.r10, value[11] = r.r11;
	value[12] = r.r12, value[13] = r.r13, value[14] = r.r14, value[15] = r.r15;
	value[REGISTER_PC] = r.ip;
#else
	bpf_probe_read_kernel(registers->value, sizeof(registers->value), saved);
#endif
	registers->known = ALL_REGISTERS;
}

static __always_inline __u32 user_u32(__u64 address)
{
	__u32 value;

	bpf_probe_read_user(&value, sizeof(value), (void *)address);
	return value;
}

/* Returns the thread's worker and fills `offsets`; or 0 if the process has no ledger to read. */
static __always_inline __u64 find_worker(const struct bpf_settings *set, __u32 pid, __u64 tp,
					 __u32 offsets[BPF_FIELDS])
{
	__u64 *debug = bpf_map_lookup_elem(&ledgers, &pid);

	if (!debug || !*debug)
		return 0;

	__u32 version = user_u32(*debug);
	__u64 tls_offset = user_word(*debug + set->debug_tls_offset);

	/* The offset is 0 until libgrunning's constructor has run. */
	if (!tls_offset || (version != 1 && version != set->debug_version))
		return 0;
#pragma unroll
	for (int field = 0; field < BPF_FIELDS; field++)
		offsets[field] = version == 1 ? set->fields[field].in_version_1
					      : user_u32(*debug + set->fields[field].entry);
	return user_word(tp + tls_offset);
}

/* Gives the sample its account and its task. Returns how much of the stack to copy. */
static __always_inline __u64 label(const struct bpf_settings *set, struct sample *sample, __u64 tp,
				   __u64 guess)
{
	__u32 offsets[BPF_FIELDS] = { 0 }, state;
	__u64 worker = find_worker(set, sample->pid, tp, offsets);

	/* A thread that libc has not set up yet may have anything in that slot. */
	if (!worker ||
	    bpf_probe_read_user(&state, sizeof(state),
				(void *)(worker + offsets[FIELD_WORKER_STATE])) ||
	    state >= set->worker_states)
		return guess;

	__u64 account = user_word(worker + offsets[FIELD_WORKER_ACCOUNT]);
	__u64 task = user_word(worker + offsets[FIELD_WORKER_TASK]);

	if (account)
		bpf_probe_read_user_str(sample->account, sizeof(sample->account),
					(void *)(account + offsets[FIELD_ACCOUNT_PATH]));
	if (!task) {
		if (state < set->first_unattached_state)
			sample->thread = THREAD_SCHEDULER;
		return guess;
	}
	sample->thread = THREAD_GREEN;
	sample->thread_id = user_word(task + offsets[FIELD_TASK_ID]);
	sample->stack_top = user_word(task + offsets[FIELD_TASK_STACK_HIGH]);
	bpf_probe_read_user(sample->name, sizeof(sample->name),
			    (void *)(task + offsets[FIELD_TASK_NAME]));
	return stack_size(sample->stack_start, user_word(task + offsets[FIELD_TASK_STACK_LOW]),
			  sample->stack_top, &sample->flags, guess);
}

/*
 * By the page, since a read fails whole. A page that fails may be a part of a large frame that was
 * never touched, so go on. Not inlined, so that the verifier goes through the loop once.
 */
__noinline __u32 copy_stack(__u32 cpu, __u64 offset, __u64 sp, __u64 size)
{
	struct sample *draft = bpf_map_lookup_elem(&scratch, &cpu);
	__u32 copied = 0;

	if (!draft)
		return 0;
	for (__u64 page = 0; page <= SAMPLE_STACK_MAX / PAGE; page++) {
		__u64 end = (sp / PAGE + page + 1) * PAGE - sp;
		__u64 start = page ? end - PAGE : 0;

		if (start >= size)
			break;
		if (end > size)
			end = size;

		__u64 to = offset + start, length = end - start;

		/* Keeps the compiler from proving away the checks that the verifier needs. */
		asm volatile("" : "+r"(to), "+r"(length));
		if (to > PIECES_MAX || length > PAGE)
			break;
		if (!bpf_probe_read_user(draft->stack + to, length, (void *)(sp + start)))
			copied = end;
	}
	return copied;
}

__noinline __u64 find_interrupted_sp(__u64 sp, __u64 low, __u64 size)
{
	return interrupted_sp(sp, low, low + size, user_word);
}

/*
 * Where the chain of frame pointers goes on, if it soon leaves this piece for another stack, as
 * Go's does from its system stack; or else 0. Code without frame pointers fails the first step.
 */
__noinline __u64 find_other_stack(__u64 frame, __u64 start, __u64 size)
{
	for (int link = 0; link < FRAME_LINKS_MAX && frame - start < size; link++) {
		frame = user_word(frame);
		if (frame - start >= size)
			return frame && user_word(frame) - frame - 1 < SAMPLE_SECOND_MAX ? frame
											 : 0;
	}
	return 0;
}

SEC("perf_event")
int take_sample(void *context)
{
	__u32 zero = 0, cpu = bpf_get_smp_processor_id();
	struct bpf_settings *set = bpf_map_lookup_elem(&settings, &zero);
	struct sample *sample = bpf_map_lookup_elem(&scratch, &cpu);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!set || !sample || (set->is_per_cpu && !is_followed(set, task)))
		return 0;
	__builtin_memset(sample, 0, __builtin_offsetof(struct sample, registers));
	sample->time = bpf_ktime_get_ns() + set->clock_offset;
	sample->weight = set->period;
	sample->count = 1;
	sample->pid = id_in_namespace((__u64)BPF_CORE_READ(task, group_leader), set->pid_namespace);
	sample->thread_id = id_in_namespace(bpf_get_current_task(), set->pid_namespace);
	sample->account[0] = '\0';
	bpf_get_current_comm(sample->name, sizeof(sample->name));
	read_registers(task, &sample->registers);

	long kernel_bytes =
		bpf_get_stack(context, sample->kernel_stack, sizeof(sample->kernel_stack), 0);
	__u64 sp = sample->registers.value[REGISTER_SP], tp = thread_pointer(task);
	__u64 signal_low = BPF_CORE_READ(task, sas_ss_sp);
	__u64 signal_size = BPF_CORE_READ(task, sas_ss_size);
	__u64 outer_sp = find_interrupted_sp(sp, signal_low, signal_size);
	__u64 start = sample->stack_start = outer_sp ?: sp;
	__u64 size = stack_size_guess(start, tp, BPF_CORE_READ(task, mm, start_stack));

	sample->kernel_depth = kernel_bytes > 0 ? (__u64)kernel_bytes / 8 : 0;
	size = sample->stack_size = copy_stack(cpu, 0, start, label(set, sample, tp, size));
	sample->second_start =
		outer_sp ? sp : find_other_stack(sample->registers.value[REGISTER_FP], start, size);
	if (sample->second_start) {
		__u64 rest = outer_sp ? signal_low + signal_size - sp : SAMPLE_SECOND_MAX;

		sample->second_size =
			copy_stack(cpu, size, sample->second_start,
				   rest < SAMPLE_SECOND_MAX ? rest : SAMPLE_SECOND_MAX);
	}

	/* The recorder comes by on its own; waking it for each sample would double the cost. */
	__u64 flags = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) > set->wake_at
			      ? BPF_RB_FORCE_WAKEUP
			      : BPF_RB_NO_WAKEUP;

	size += sample->second_size;
	asm volatile("" : "+r"(size));
	if (size > PIECES_MAX ||
	    bpf_ringbuf_output(&samples, sample, sizeof(*sample) + size, flags))
		__sync_fetch_and_add(&set->lost, 1);
	return 0;
}
