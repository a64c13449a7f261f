/* From the names that linkers know to those that people wrote, in C++ and Rust. */
#ifndef GRUNNING_SYMBOLIZE_DEMANGLE_H
#define GRUNNING_SYMBOLIZE_DEMANGLE_H

#include <stdbool.h>

/* A name can double in length with each few bytes of its mangled form. This much of it is kept. */
#define DEMANGLED_MAX 60000

bool is_mangled(const char *name);

/* The name itself if it is not mangled. The caller frees it. NULL if memory is short. */
char *demangle(const char *name);

#endif
