/* What the BPF program is told at the start. It cannot include libgrunning's headers itself. */
#ifndef GRUNNING_SAMPLE_BPF_SETTINGS_H
#define GRUNNING_SAMPLE_BPF_SETTINGS_H

#include <linux/types.h>

#define BPF_PROCESSES_MAX 8192

/* The same as struct record. */
struct bpf_record {
	__u32 version;
	__u32 state;
	__u64 task;
	__u64 account;
};

struct bpf_settings {
	__u64 lost;
	__u64 period;
	__u64 pid_namespace; /* the recorder's, by its inode number */
	__u64 wake_at;	     /* bytes in the ring */
	__u32 layout_version;
	__u32 first_unattached_state;

	/* Offsets of fields. */
	__u32 debug_tls_offset;
	__u32 task_id;
	__u32 task_name;
	__u32 task_stack_low;
	__u32 task_stack_high;
	__u32 account_path;
};

#endif
