/* Reads the CPU's counter and nothing else: the floor under any accounting of a switch. */
#include "bench/bench.h"
#include "libgrunning/clock.h"

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	for (long count = parse_count(argv[1]); count > 0; count--)
		counter_read();
	return 0;
}
