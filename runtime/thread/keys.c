/* Per-thread storage. */
#include "runtime/thread/thread.h"

/* A destructor may set values again; as with pthreads, that is honoured a few times. */
#define DESTRUCTOR_ROUNDS 4

static void (*destructors[GRT_KEYS_MAX])(void *);
static unsigned key_count;

EXPORT int grt_key_create(unsigned *key, void (*destructor)(void *value))
{
	unsigned next = load(key_count);

	if (!key)
		return -EINVAL;
	do {
		if (next == GRT_KEYS_MAX)
			return -EAGAIN;
	} while (!compare_exchange(key_count, &next, next + 1));
	destructors[next] = destructor;
	*key = next;
	return 0;
}

EXPORT int grt_key_set(unsigned key, void *value)
{
	grt_thread *self = this_thread();

	if (!self)
		return -EPERM;
	if (key >= load(key_count))
		return -EINVAL;
	if (!self->values && !(self->values = calloc(GRT_KEYS_MAX, sizeof(void *))))
		return -ENOMEM;
	self->values[key] = value;
	return 0;
}

EXPORT void *grt_key_get(unsigned key)
{
	grt_thread *self = this_thread();

	return self && self->values && key < GRT_KEYS_MAX ? self->values[key] : NULL;
}

void rt_keys_destroy(grt_thread *self)
{
	bool again = true;

	for (int round = 0; round < DESTRUCTOR_ROUNDS && again; round++) {
		again = false;
		for (unsigned key = 0; key < load(key_count); key++) {
			void *value = self->values[key];

			if (value && destructors[key]) {
				self->values[key] = NULL;
				destructors[key](value);
				again = true;
			}
		}
	}
	free(self->values);
	self->values = NULL;
}
