/* What the BPF program is told at the start. It cannot include libgrunning's headers itself. */
#ifndef GRUNNING_SAMPLE_BPF_SETTINGS_H
#define GRUNNING_SAMPLE_BPF_SETTINGS_H

#include <linux/types.h>

#define BPF_PROCESSES_MAX 8192

/* The fields of the ledger that label a sample. */
enum bpf_field {
	FIELD_WORKER_STATE,
	FIELD_WORKER_TASK,
	FIELD_WORKER_ACCOUNT,
	FIELD_TASK_ID,
	FIELD_TASK_NAME,
	FIELD_TASK_STACK_LOW,
	FIELD_TASK_STACK_HIGH,
	FIELD_ACCOUNT_PATH,
	BPF_FIELDS,
};

/*
 * The program reads each process's table of offsets itself. Were the recorder to pass it on, the
 * samples before the recorder's first look, or all those of a short process, would have no account.
 */
struct bpf_field_source {
	__u32 entry;	    /* where struct grunning_debug holds the field's offset */
	__u32 in_version_1; /* the offset in a release that has no table */
};

struct bpf_settings {
	__u64 lost;
	__u64 period;
	__u64 pid_namespace;  /* the recorder's, by its inode number */
	__u64 wake_at;	      /* bytes in the ring */
	__s64 clock_offset;   /* from the kernel's monotonic clock to the recorder's */
	__u64 children_since; /* a child that is born after this is followed */
	__u64 is_per_cpu;     /* so the event fires in other processes too */
	__u32 debug_version;
	__u32 debug_tls_offset; /* where struct grunning_debug holds worker_tls_offset */
	__u32 first_unattached_state;
	__u32 worker_states;
	struct bpf_field_source fields[BPF_FIELDS];
};

#endif
