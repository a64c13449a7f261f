/*
 * Names for generated code, from /tmp/perf-PID.map. A process appends a line to that file for each
 * piece of code that it makes: "START SIZE name", with both numbers in hex.
 */
#ifndef GRUNNING_SYMBOLIZE_PERF_MAP_H
#define GRUNNING_SYMBOLIZE_PERF_MAP_H

#include <stdbool.h>
#include <stdint.h>

struct perf_map;

/* Call it while the process lives; the file may come later. NULL if memory is short. */
struct perf_map *perf_map_create(int pid);
void perf_map_destroy(struct perf_map *map);

/* Reads what has been added. True if an address that had a name may now have another. */
bool perf_map_update(struct perf_map *map);

/* The newest name for the address, or NULL. It lasts until the next update. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

#endif
