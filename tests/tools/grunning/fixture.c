/* See fixture.h. */
#include "tests/tools/grunning/fixture.h"

#include "tests/scratch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct buffer texts, values; /* of pointers, to be freed when the test ends */
static pid_t subject;
static int subject_input;

void set_up(void)
{
	char *path;

	scratch_enter();
	cr_assert(asprintf(&path, "%s:%s", TOP_BUILDDIR, getenv("PATH")) > 0);
	setenv("PATH", path, 1);
	setenv("LC_ALL", "C.UTF-8", 1);
	setenv("TZ", "UTC", 1);
	unsetenv("NO_COLOR");
	free(path);
}

void tear_down(void)
{
	stop();
	scratch_remove();
	for (size_t i = 0; i < texts.size / sizeof(char *); i++)
		free(((char **)texts.bytes)[i]);
	for (size_t i = 0; i < values.size / sizeof(void *); i++)
		json_decref(((json_t **)values.bytes)[i]);
	buffer_free(&texts);
	buffer_free(&values);
}

static pid_t spawn_shell(const char *command, int in, int out, int err)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
	cr_assert_eq(posix_spawn(&pid, "/bin/sh", &actions, NULL,
				 (char *[]){ "sh", "-c", (char *)command, NULL }, environ),
		     0);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

static const char *read_and_close(FILE *file)
{
	size_t size = lseek(fileno(file), 0, SEEK_END);
	char *text = calloc(1, size + 1);

	buffer_add(&texts, &text, sizeof(text));
	cr_assert_eq(pread(fileno(file), text, size, 0), (ssize_t)size);
	fclose(file);
	return text;
}

struct result run(const char *format, ...)
{
	FILE *out = tmpfile(), *err = tmpfile();
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), status;
	char command[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	cr_assert(waitpid(spawn_shell(command, nothing, fileno(out), fileno(err)), &status, 0) > 0);
	close(nothing);
	return (struct result){ WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
				read_and_close(out), read_and_close(err) };
}

const char *output(struct result result)
{
	cr_assert_eq(result.status, 0, "status %d:\n%s%s", result.status, result.out, result.err);
	return result.out;
}

json_t *parsed(struct result result)
{
	json_error_t error;
	void *value = json_loads(output(result), 0, &error);

	cr_assert(value, "%s in:\n%s", error.text, result.out);
	buffer_add(&values, &value, sizeof(value));
	return value;
}

void assert_fails(struct result result, int status, const char *message)
{
	assert_has(result.err, message);
	cr_assert_eq(result.status, status, "status %d: %s", result.status, result.err);
	cr_assert_str_empty(result.out);
}

int64_t number(const json_t *object, const char *key)
{
	cr_assert(json_is_integer(json_object_get(object, key)), "no number '%s'", key);
	return json_integer_value(json_object_get(object, key));
}

const char *string(const json_t *object, const char *key)
{
	cr_assert(json_is_string(json_object_get(object, key)), "no string '%s'", key);
	return json_string_value(json_object_get(object, key));
}

json_t *find(const json_t *object, const char *list, const char *key, const char *value)
{
	json_t *members = json_object_get(object, list);

	for (size_t i = 0; i < json_array_size(members); i++) {
		json_t *member = json_array_get(members, i);

		if (!strcmp(json_string_value(json_object_get(member, key)), value))
			return member;
	}
	cr_assert_fail("no %s '%s' in %s", key, value, json_dumps(object, 0));
	return NULL;
}

void need(const char *program)
{
	if (run("command -v %s", program).status)
		cr_skip_test("%s is not installed", program);
}

struct profile *empty_profile(void)
{
	struct profile *profile;

	cr_assert_eq(profile_create(&profile, "cpu"), 0);
	profile_add_type(profile, "samples", "count");
	profile_add_type(profile, "cpu", "nanoseconds");
	profile->period_type = profile->types[1];
	profile->period = 10 * MILLISECOND;
	profile->start_ns = 1700000000 * SECOND;
	profile->duration_ns = 2 * SECOND;
	profile->sampler = profile_add_string(profile, "perf");
	return profile;
}

void add_samples(struct profile *profile, const char *account, const char *thread, int64_t id,
		 const char *stack, int64_t count)
{
	struct profile_label labels[] = {
		{ profile_add_string(profile, LABEL_THREAD), profile_add_string(profile, thread), 0,
		  0 },
		{ profile_add_string(profile, LABEL_THREAD_ID), 0, id, 0 },
		{ profile_add_string(profile, LABEL_ACCOUNT), profile_add_string(profile, account),
		  0, 0 },
	};
	uint32_t locations[64], *leaf = locations + ARRAY_SIZE(locations);
	char *names = strdup(stack);

	/* HOSTILE has a semicolon of its own. */
	for (char *rest = names; rest;)
		*--leaf = profile_add_marker(profile,
					     strsep(&rest, strcmp(rest, HOSTILE) ? ";" : ""));
	free(names);
	profile_add_sample(
		profile, &(struct profile_sample){ leaf, locations + ARRAY_SIZE(locations) - leaf,
						   labels, account ? 3 : 2,
						   (int64_t[]){ count, count * profile->period } });
}

void save(struct profile *profile, const char *path)
{
	struct problem why;

	cr_assert_eq(pprof_write(profile, path, &why), 0, "%s", why.text);
	profile_destroy(profile);
}

void save_window(struct profile *profile, const char *folder, int64_t start, int process)
{
	char date[32], path[256];
	struct tm parts;

	mkdir(folder, 0700);
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S",
		 gmtime_r(&(time_t){ start / SECOND }, &parts));
	snprintf(path, sizeof(path), "%s/%s-%s.%06dZ-%d.pb.gz", folder,
		 profile_string(profile, profile->kind), date, (int)(start % SECOND / MICROSECOND),
		 process);
	profile->start_ns = start;
	profile->duration_ns = WINDOW;
	save(profile, path);
}

struct profile *shop_profile(void)
{
	static const struct {
		const char *path;
		struct profile_account times;
	} ledger[] = {
		{ "", { .cpu_ns = 1000 * MILLISECOND, .running_ns = 1500 * MILLISECOND } },
		{ "a", { .cpu_ns = 640 * MILLISECOND, .running_ns = 700 * MILLISECOND } },
		{ "a/q1", { .cpu_ns = 440 * MILLISECOND, .running_ns = 450 * MILLISECOND } },
		{ "a/q2",
		  { .cpu_ns = 150 * MILLISECOND, .running_ns = 160 * MILLISECOND, .partial = 1 } },
		{ "b", { .cpu_ns = 300 * MILLISECOND, .running_ns = 310 * MILLISECOND } },
	};
	struct profile *profile = empty_profile();

	profile->command = profile_add_string(profile, "shop " HOSTILE);
	profile->lost = 3;
	add_samples(profile, "a/q1", "scan", 1, "main;exec;step", 40);
	add_samples(profile, "a/q2", "join", 2, "main;exec;exec;sort", 20);
	add_samples(profile, "b", "scan", 3, PROFILE_TRUNCATED ";step", 30);
	add_samples(profile, HOSTILE, HOSTILE, 4, "main;" HOSTILE, 6);
	add_samples(profile, NULL, "sched", 0, "idle", 4);
	for (size_t i = 0; i < ARRAY_SIZE(ledger); i++)
		profile_add_account(profile, ledger[i].path, &ledger[i].times);
	return profile;
}

pid_t start(const char *command)
{
	int in[2] = { -1, -1 }, out[2] = { -1, -1 };
	char line[4096];

	stop();
	cr_assert(!pipe2(in, O_CLOEXEC) && !pipe2(out, O_CLOEXEC));
	snprintf(line, sizeof(line), "exec %s", command);
	subject = spawn_shell(line, in[0], out[1], STDERR_FILENO);
	subject_input = in[1];
	close(in[0]);
	close(out[1]);
	cr_assert(read(out[0], line, sizeof(line)) > 0, "%s did not start", command);
	close(out[0]);
	return subject;
}

void stop(void)
{
	int status = 0;

	if (!subject)
		return;
	close(subject_input);
	waitpid(subject, &status, 0);
	subject = 0;
	cr_expect_eq(status, 0, "the subject came to harm: status %#x", status);
}
