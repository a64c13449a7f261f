#include <grunning/trace.h>

int main(void)
{
	struct grunning_trace_result result = { .size = sizeof(result) };
	grunning_event *event;

	return grunning_event_define(&event, "test", "ran") ||
	       grunning_trace_start("program.trace", NULL) ||
	       grunning_event_emit(event, NULL, NULL) || grunning_trace_stop(&result) ||
	       result.events == 0;
}
