#include <grunning/alloc.h>
#include <stdlib.h>

/* An arena that cuts one object from one chunk. */
int main(void)
{
	void *chunk = malloc(1 << 20);

	if (!chunk)
		return 1;
	grunning_allocated(chunk, 1 << 19);
	grunning_freed(chunk);
	free(chunk);
	return 0;
}
