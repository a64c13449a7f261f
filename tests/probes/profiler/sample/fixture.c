/* Running `grunning record` in a scratch folder, and adding up what it wrote. */
#include "tests/probes/profiler/sample/fixture.h"

#include "base/file.h"
#include "probes/profiler/sample/check.h"
#include "tests/scratch.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define NOBODY 65534

static struct profile *profile;

void enter_scratch(void)
{
	char path[8192];

	scratch_enter();
	snprintf(path, sizeof(path), TOP_BUILDDIR ":" SUBJECTS ":%s", getenv("PATH"));
	setenv("PATH", path, 1);
	setenv("SUBJECTS", SUBJECTS, 1);
	setenv("RECORD", "grunning record -F 997", 1);
}

void leave_scratch(void)
{
	profile_destroy(profile);
	profile = NULL;
	scratch_remove();
}

const char *use_sampler(const char *name)
{
	enum sampler sampler = 0;
	struct problem why;
	struct sampled_event event;
	char command[64];

	while (strcmp(sampler_names[sampler], name) != 0)
		sampler++;
	cr_assert_eq(event_parse(&event, NULL, &why), 0);

	int error = sampler_check(sampler, &event, &why);

	/* A program that the verifier refuses is our fault, where the kernel has what it takes. */
	cr_assert(error != -ENOTSUP || !strstr(why.text, "refused the program"), "%s", why.text);
	if (error)
		cr_skip_test("no %s sampler: %s", name, why.text);
	snprintf(command, sizeof(command), "grunning record -F 997 --sampler %s", name);
	setenv("RECORD", command, 1);
	setenv("SAMPLER", name, 1);
	return name;
}

void drop_privileges(void)
{
	if (geteuid() != 0)
		return;
	if (chown(".", NOBODY, NOBODY) || setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
		cr_skip_test("cannot become another user");
	prctl(PR_SET_DUMPABLE, 1);
	if (access(SUBJECTS "/plain", X_OK))
		cr_skip_test("the user nobody cannot reach " TOP_BUILDDIR);
}

int start(const char *script)
{
	int log = open("output", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
	int pid = fork();

	if (!pid) {
		setpgid(0, 0);
		signal(SIGINT, SIG_DFL);
		dup2(log, STDOUT_FILENO);
		dup2(log, STDERR_FILENO);
		execlp("sh", "sh", "-c", script, NULL);
		_exit(127);
	}
	cr_assert(log >= 0 && pid > 0);
	close(log);
	return pid;
}

int finish(int pid)
{
	int status;

	cr_assert_eq(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int shell(const char *script)
{
	return finish(start(script));
}

const char *output(void)
{
	static char text[16384];

	return read_small_file("output", text, sizeof(text)) ? text : "";
}

void await_output(const char *text)
{
	for (int tries = 0; tries < 6000 && !strstr(output(), text); tries++)
		usleep(10000);
	assert_says(text);
}

const struct profile *load_profile(const char *path)
{
	struct problem why;

	profile_destroy(profile);
	profile = NULL;
	cr_assert_eq(pprof_read(&profile, path, &why), 0, "%s\n%s", why.text, output());
	return profile;
}

const struct profile *record(const char *script)
{
	assert_status(script, 0);
	return load_profile("grunning.pb.gz");
}

static bool has_label(const struct profile_sample *sample, const char *key, const char *wanted)
{
	const struct profile_label *label = profile_label(profile, sample, key);

	return !wanted || !strcmp(wanted, label ? profile_string(profile, label->text) : "");
}

static const char *name_at(const struct profile_location *location, uint32_t line)
{
	return profile_string(profile,
			      profile_function(profile, location->lines[line].function)->name);
}

static bool has_calls(const struct profile_sample *sample, const struct query *query)
{
	const char *wanted[] = { query->function, query->caller, NULL };
	const char **next = wanted;

	for (size_t i = 0; i < sample->depth; i++) {
		const struct profile_location *location =
			profile_location(profile, sample->stack[i]);

		for (uint32_t line = 0; line < location->line_count; line++)
			if (*next && !strcmp(*next, name_at(location, line)))
				next++;
	}
	return !*next;
}

static bool has_leaf(const struct profile_sample *sample, const struct query *query)
{
	const struct profile_location *leaf = profile_location(profile, sample->stack[0]);
	const char *name = leaf->line_count ? name_at(leaf, leaf->line_count - 1) : "";
	const char *file = profile_string(profile, profile_mapping(profile, leaf->mapping)->file);

	return (!query->leaf || !strcmp(query->leaf, name)) &&
	       (!query->file || strstr(file, query->file));
}

int64_t sum_of(struct query query, unsigned value)
{
	int64_t sum = 0;

	for (uint32_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample sample = profile_sample(profile, i);

		if (has_label(&sample, LABEL_ACCOUNT, query.account) &&
		    has_label(&sample, LABEL_THREAD, query.thread) &&
		    has_label(&sample, LABEL_REASON, query.reason) && has_calls(&sample, &query) &&
		    has_leaf(&sample, &query))
			sum += sample.values[value];
	}
	return sum;
}

struct profile_account exact(const char *path)
{
	int index = intern_find(&profile->accounts, path, strlen(path));

	cr_assert_geq(index, 0, "no exact time for '%s'", path);
	return *(struct profile_account *)intern_value(&profile->accounts, index);
}
