#include <pthread.h>
#include <time.h>

void call_back(void);
void spin(long long nanoseconds);
int call_from_new_thread(int times);

static long long thread_cpu(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void spin(long long nanoseconds)
{
	for (long long start = thread_cpu(); thread_cpu() - start < nanoseconds;)
		continue;
}

static void *call(void *times)
{
	for (int i = 0; i < *(int *)times; i++)
		call_back();
	return NULL;
}

int call_from_new_thread(int times)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, call, &times);

	return error ? error : pthread_join(thread, NULL);
}
