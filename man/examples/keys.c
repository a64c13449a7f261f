/* Gives a green thread a buffer of its own, which is freed when the thread ends. */
#include <grunning/rt.h>
#include <stdlib.h>

static unsigned key;

static void start(void *has_buffer)
{
	void *buffer = malloc(4096);

	if (grt_key_set(key, buffer))
		free(buffer);
	grt_yield(); /* The value follows the thread to any kernel thread. */
	*(bool *)has_buffer = grt_key_get(key) != NULL;
}

int main(void)
{
	bool has_buffer = false;

	return grt_key_create(&key, free) || grt_run(start, &has_buffer, NULL) || !has_buffer;
}
