#include <grunning/grunning.h>
#include <grunning/probes.h>
#include <stdio.h>

int main(void)
{
	struct grunning_profiler_opts opts = { .size = sizeof(opts), .frequency = 999 };
	struct grunning_profiler_result result = { .size = sizeof(result) };
	grunning_profiler *profiler;

	if (grunning_profiler_start(&profiler, "program.pb.gz", &opts) == 0) {
		for (int64_t start = grunning_cpu_time(); grunning_cpu_time() - start < 50000000;)
			for (volatile int i = 0; i < 100000; i = i + 1)
				;
		if (grunning_profiler_stop(profiler, &result) == 0)
			return result.samples ? 0 : 2;
	}
	fprintf(stderr, "%s\n", grunning_profiler_message());
	return 1;
}
