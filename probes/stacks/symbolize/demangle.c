/*
 * libiberty demangles. It works on the stack, in proportion to the name's length, and so by default
 * refuses a long name. Such a name gets a thread with a stack to match.
 */
#include "probes/stacks/symbolize/demangle.h"

#include "base/buffer.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */

#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>

#define SHORT_NAME_MAX 1000
#define STACK_BASE ((size_t)2 << 20)
#define STACK_PER_BYTE 1024

struct demangling {
	char *mangled;
	int options;
	struct buffer text;
	jmp_buf enough; /* The callback forms allocate nothing, so they can be left at any point. */
};

static void append(const char *piece, size_t size, void *arg)
{
	struct demangling *job = arg;

	buffer_add(&job->text, piece, size);
	if (job->text.size > DEMANGLED_MAX || job->text.failed)
		longjmp(job->enough, 1);
}

/* Rust goes first, since its legacy names are valid in C++ too. */
static void *run(void *arg)
{
	struct demangling *job = arg;

	if (!setjmp(job->enough)) {
		if (rust_demangle_callback(job->mangled, DMGL_NO_OPTS, append, job))
			return NULL;
		job->text.size = 0;
		if (cplus_demangle_v3_callback(job->mangled, job->options, append, job))
			return NULL;
	}
	/* The start of a name is what identifies it. libiberty too gives up, on very long lists. */
	if (job->text.size > SHORT_NAME_MAX)
		buffer_add_string(&job->text, "...");
	else
		job->text.size = 0;
	return NULL;
}

static void run_on_large_stack(struct demangling *job, size_t length)
{
	pthread_attr_t attributes;
	pthread_t thread;

	job->options |= DMGL_NO_RECURSE_LIMIT;
	pthread_attr_init(&attributes);
	if (!pthread_attr_setstacksize(&attributes, STACK_BASE + STACK_PER_BYTE * length) &&
	    !pthread_create(&thread, &attributes, run, job))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

bool is_mangled(const char *name)
{
	return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

char *demangle(const char *name)
{
	if (!is_mangled(name))
		return strdup(name);

	size_t length = strcspn(name, "@"); /* before a version, or "@plt" */
	struct demangling job = { .mangled = strndup(name, length),
				  .options = DMGL_PARAMS | DMGL_ANSI };

	if (!job.mangled)
		return NULL;
	if (length > SHORT_NAME_MAX)
		run_on_large_stack(&job, length);
	else
		run(&job);
	free(job.mangled);
	buffer_add_string(&job.text, job.text.size ? name + length : name);
	if (job.text.failed)
		buffer_free(&job.text);
	return job.text.bytes;
}
