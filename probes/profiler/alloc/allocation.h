/* What a sample says of the allocation that it stands for. The BPF program includes this too. */
#ifndef GRUNNING_ALLOC_ALLOCATION_H
#define GRUNNING_ALLOC_ALLOCATION_H

#include <linux/types.h>

struct allocation {
	__u64 size;
	__u64 serial;
	__u64 slot; /* in the live table, or past its end */
};

#endif
