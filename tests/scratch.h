/* A folder for one test to work in. Criterion gives each test a process of its own. */
#ifndef GRUNNING_TESTS_SCRATCH_H
#define GRUNNING_TESTS_SCRATCH_H

#include <stddef.h>

/* Makes it the working folder, and returns its path. Other users may look in. */
const char *scratch_enter(void);

/* With all that it holds. Does nothing if there is none. */
void scratch_remove(void);

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

#endif
