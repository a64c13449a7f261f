/* Runs generated code as "first", and then as "second". With an argument, it names it only at exit.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__ /* Both count down from about a million. */
static const unsigned char code[] = { 0xb9, 0, 0, 0x10, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3 };
#else
static const unsigned code[] = { 0x52a00200, 0x71000400, 0x54ffffe1, 0xd65f03c0 };
#endif

int main(int argc, char **argv)
{
	static const char *const names[] = { "JS:first a.js:1", "JS:second a.js:2" };
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	(void)argv;
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);

	FILE *map = fopen(path, "w");

	if (!map || mprotect(page, 4096, PROT_READ | PROT_EXEC))
		return 1;
	for (int i = 0; i < 2; i++) {
		fprintf(map, "%lx %zx %s\n", (unsigned long)page, sizeof(code), names[i]);
		if (argc == 1)
			fflush(map);
		while (clock() < CLOCKS_PER_SEC / 8 * (i + 1))
			((void (*)(void))page)();
		if (argc == 1 && !i) /* Samples are named when they are read, a little later. */
			sleep(1);
	}
	return fclose(map);
}
