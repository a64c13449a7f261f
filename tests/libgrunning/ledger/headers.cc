/* The public headers, compiled and linked as C++. */
#include <grunning/embed.h>
#include <grunning/grunning.h>

extern "C" int64_t time_of_a_task_in_cxx(void (*work)(int64_t), int64_t nanos)
{
	grunning_task *task = nullptr;
	grunning_snapshot snapshot{};

	snapshot.size = sizeof(snapshot);
	if (grunning_task_adopt(&task, nullptr))
		return -1;
	work(nanos);
	return grunning_task_snapshot(task, &snapshot) ? -1 : snapshot.state_ns[GRUNNING_RUNNING];
}
