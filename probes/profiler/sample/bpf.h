/* The bpf sampler. From the kernel, it needs nothing of the process and sees both sides. */
#ifndef GRUNNING_SAMPLE_BPF_H
#define GRUNNING_SAMPLE_BPF_H

#include "probes/profiler/agent/sample.h"
#include "probes/profiler/sample/event.h"

#include <stddef.h>

struct bpf_sampler;

struct bpf_sampler_options {
	uint64_t period;
	size_t ring_size;
	bool is_time; /* the event that it will be attached to is a clock */
	bool follows_children;
	size_t descriptors_max; /* for events, or 0 */
	void (*sampled)(void *arg, const struct sample *sample);
	void *arg;
};

/* Loads the program. Pair with bpf_sampler_close(). -EPERM, -ENOTSUP, -ENOMEM. */
int bpf_sampler_open(struct bpf_sampler **out, const struct bpf_sampler_options *options,
		     struct problem *why);
void bpf_sampler_close(struct bpf_sampler *sampler);

/* Samples a process and its future children, from now or from its next exec, until detached. */
int bpf_sampler_attach(struct bpf_sampler *sampler, const struct sampled_event *event, int pid,
		       bool from_exec, struct problem *why);
void bpf_sampler_detach(struct bpf_sampler *sampler);

/* Says where a process has its grunning_debug; 0 if it has none. Any thread may call these. */
void bpf_sampler_set_ledger(struct bpf_sampler *sampler, int pid, uint64_t address);
void bpf_sampler_forget(struct bpf_sampler *sampler, int pid);

/* Becomes readable when the ring is a quarter full. */
int bpf_sampler_fd(const struct bpf_sampler *sampler);

/* Hands over the samples that were taken before this time, and perhaps one more. */
void bpf_sampler_drain(struct bpf_sampler *sampler, uint64_t until);

uint64_t bpf_sampler_lost(const struct bpf_sampler *sampler);

#endif
