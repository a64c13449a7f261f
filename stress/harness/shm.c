/* The mapping that the supervisor shares with each run. */
#include "stress/harness/shm.h"

#include <string.h>
#include <sys/mman.h>

struct stress_shm *shm;

int shm_reset(void)
{
	if (!shm) {
		void *map = mmap(NULL, sizeof(*shm), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (map == MAP_FAILED)
			return -errno;
		shm = map;
	}
	memset(shm, 0, sizeof(*shm));
	return 0;
}
