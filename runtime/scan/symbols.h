/* Names for addresses of our own process, static functions included. Allocates. */
#ifndef GRT_SYMBOLS_H
#define GRT_SYMBOLS_H

#include <stdint.h>

struct symbol_cache;

struct code_location {
	const char *function; /* NULL if no symbol covers the address */
	const char *file;     /* NULL if no loaded object does */
	uintptr_t offset;     /* the address as addr2line wants it for that file */
};

struct symbol_cache *rt_symbols_open(void);
void rt_symbols_close(struct symbol_cache *symbols);

/* The strings last until the close. */
struct code_location rt_symbols_find(struct symbol_cache *symbols, uintptr_t address);

#endif
