/* A library whose time goes to a static function, just after the exported one, ENTRY. */
#include "tests/probes/profiler/sample/subjects/subject.h"

#ifndef ENTRY
#define ENTRY first
#endif

int exported_neighbour(int number);
void ENTRY(int64_t nanos);

int exported_neighbour(int number)
{
	return number + 1;
}

static NOINLINE void hidden_work(int64_t nanos)
{
	burn(nanos);
}

void ENTRY(int64_t nanos)
{
	hidden_work(nanos);
	STAY();
}
