/* Names for addresses of our own process, static functions included. Allocates. */
#ifndef GRT_SYMBOLS_H
#define GRT_SYMBOLS_H

#include <stdint.h>

struct symbols;

struct place {
	const char *function; /* NULL if no symbol covers the address */
	const char *file;     /* NULL if no loaded object does */
	uintptr_t offset;     /* the address as addr2line wants it for that file */
};

struct symbols *rt_symbols_open(void);
void rt_symbols_close(struct symbols *symbols);

/* The strings last until the close. */
struct place rt_symbols_find(struct symbols *symbols, uintptr_t address);

#endif
