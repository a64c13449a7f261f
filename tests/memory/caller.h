/* A program that makes the libraries' calls while memory is short. usage: caller SCENE */
#ifndef GRUNNING_TESTS_MEMORY_CALLER_H
#define GRUNNING_TESTS_MEMORY_CALLER_H

#include "base/fatal.h"

#include <errno.h>
#include <stdbool.h>

extern bool is_short; /* in the first playing of the scene */

/* Whether a call worked. Any error but a lack of memory or of threads ends the program. */
#define worked(call) note_result(call, #call)
bool note_result(long result, const char *call);

/* Each cleans up after whatever has worked. */
void scene_accounts(void);
void scene_tasks(void);
void scene_load(void);
void scene_metrics(void);
void scene_queue(void);
void scene_threads(void);
void scene_io(void);
void scene_trace(void);
void scene_profiler(void);
void scene_continuous(void);

#endif
