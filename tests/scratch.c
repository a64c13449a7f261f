/* See scratch.h. */
#include "tests/scratch.h"

#include "base/compiler.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/grunning-test-XXXXXX";
static bool is_made;

const char *scratch_enter(void)
{
	is_made = mkdtemp(folder);
	cr_assert(is_made && !chmod(folder, 0755) && !chdir(folder));
	return folder;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

void scratch_remove(void)
{
	if (is_made)
		nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "we");

	cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void write_text(const char *path, const char *text)
{
	write_bytes(path, text, strlen(text));
}
