#include <grunning/st.h>

static void *own_task(void *arg)
{
	(void)arg;
	return grunning_task_self();
}

int main(void)
{
	void *task = NULL;

	if (grunning_st_init())
		return 1;

	st_thread_t thread = grunning_st_thread_create(own_task, NULL, 1, 0);

	return !thread || st_thread_join(thread, &task) || !task || task == grunning_task_self();
}
