/* Calls CALLEE for a while; or, with no CALLEE, is a library that has one. */
#include <time.h>

void tiny(void);

#ifdef CALLEE
void CALLEE(void);

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		for (int i = 0; i < 100000; i++)
			CALLEE();
	return 0;
}
#else
void tiny(void)
{
}
#endif
