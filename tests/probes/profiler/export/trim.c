/* Profiles that are too large or too varied for a server. */
#include "probes/profiler/export/trim.h"
#include "probes/profiler/export/backends.h"
#include "probes/profiler/format/gzip.h"

#include <criterion/criterion.h>

static struct profile *profile, *trimmed;

static void begin(void)
{
	cr_assert_eq(profile_create(&profile, "wait"), 0);
	profile_add_type(profile, "waits", "count");
	profile_add_type(profile, "delay", "nanoseconds");
}

static void end(void)
{
	profile_destroy(profile);
	profile_destroy(trimmed);
}

TestSuite(trim, .init = begin, .fini = end);

static struct profile_label label(const char *key, const char *text)
{
	return (struct profile_label){ .key = profile_add_string(profile, key),
				       .text = profile_add_string(profile, text) };
}

static void add(const char *function, const char *account, const char *thread, int64_t weight)
{
	uint32_t leaf = profile_add_marker(profile, function);
	struct profile_label labels[] = {
		label(LABEL_ACCOUNT, account),
		label(LABEL_THREAD, thread),
		{ .key = profile_add_string(profile, LABEL_THREAD_ID), .number = weight },
	};

	profile_add_sample(
		profile, &(struct profile_sample){ &leaf, 1, labels, 3, (int64_t[]){ 1, weight } });
}

static const char *text_of(const struct profile_sample *sample, const char *key)
{
	const struct profile_label *found = profile_label(trimmed, sample, key);

	return found ? profile_string(trimmed, found->text) : "";
}

static const char *leaf_of(const struct profile_sample *sample)
{
	uint32_t function = profile_location(trimmed, sample->stack[0])->lines[0].function;

	return profile_string(trimmed, profile_function(trimmed, function)->name);
}

static int64_t total(const struct profile *of, unsigned type)
{
	int64_t sum = 0;

	for (uint32_t i = 0; i < of->samples.count; i++)
		sum += profile_sample(of, i).values[type];
	return sum;
}

static uint32_t count_series(void)
{
	struct intern series = { 0 };

	for (uint32_t i = 0; i < trimmed->samples.count; i++) {
		struct profile_sample sample = profile_sample(trimmed, i);

		intern_add(&series, sample.labels, sample.label_count * sizeof(*sample.labels));
	}

	uint32_t count = series.count;

	intern_clear(&series);
	return count;
}

static void assert_body_fits(struct payload *payload)
{
	struct buffer plain = { 0 };

	cr_assert_eq(
		gzip_unpack(&plain, payload->body.bytes, payload->body.size, TRIM_BYTES_MAX, NULL),
		0);
	buffer_free(&plain);
	buffer_free(&payload->body);
	buffer_free(&payload->address);
}

/* Returns the heaviest sample. */
static struct profile_sample trim(unsigned depth)
{
	static const struct destination destination;
	struct payload payload = { 0 };

	profile_destroy(trimmed);
	cr_assert_eq(profile_trim(&trimmed, profile, depth, 1), 0);
	cr_assert_eq(total(trimmed, 0), total(profile, 0));
	cr_assert_eq(total(trimmed, 1), total(profile, 1));
	cr_assert_leq(trimmed->samples.count, TRIM_SAMPLES_MAX);
	cr_assert_leq(count_series(), TRIM_SERIES_MAX);
	cr_assert_eq(pyroscope_encode(&destination, trimmed, &payload), 0);
	assert_body_fits(&payload);
	cr_assert_eq(otlp_encode(&destination, trimmed, &payload), 0);
	assert_body_fits(&payload);
	return profile_sample(trimmed, 0);
}

Test(trim, accounts_are_cut_and_numbers_left_out_so_that_samples_merge)
{
	static const char *const accounts[] = { "", "tenant", "tenant/q1", "tenant/q1/scan" };
	static const uint32_t samples[] = { 1, 1, 2, 3 };

	add("f", "tenant/q1/scan", "worker", 30);
	add("f", "tenant/q1/sort", "worker", 20);
	add("f", "tenant/q2", "worker", 10);
	for (unsigned depth = 0; depth < 4; depth++) {
		struct profile_sample sample = trim(depth);

		cr_assert_str_eq(text_of(&sample, LABEL_ACCOUNT), accounts[depth]);
		cr_assert_str_eq(text_of(&sample, LABEL_THREAD), "worker");
		cr_assert_null(profile_label(trimmed, &sample, LABEL_THREAD_ID));
		cr_assert_eq(trimmed->samples.count, samples[depth]);
	}
}

Test(trim, every_string_becomes_utf8)
{
	add("f\xff", "caf\xc3\xa9\xc3/q", "\x80", 1);

	struct profile_sample sample = trim(1);

	cr_assert_str_eq(leaf_of(&sample), "f\\xff");
	cr_assert_str_eq(text_of(&sample, LABEL_ACCOUNT), "caf\xc3\xa9\\xc3");
	cr_assert_str_eq(text_of(&sample, LABEL_THREAD), "\\x80");
}

static void add_many(int count, int name_size, int accounts, int threads)
{
	char function[2048], account[32], thread[32];

	for (int i = 1; i <= count; i++) {
		snprintf(function, sizeof(function), "%0*d", name_size, i);
		snprintf(account, sizeof(account), "a%d", i % accounts);
		snprintf(thread, sizeof(thread), "t%d", i % threads);
		add(function, account, thread, i);
	}
}

static struct profile_sample lightest(void)
{
	return profile_sample(trimmed, trimmed->samples.count - 1);
}

Test(trim, of_too_many_samples_the_lightest_lose_their_stacks_but_not_their_accounts)
{
	add_many(20000, 1, 1, 1);

	struct profile_sample first = trim(1), last = lightest();

	cr_assert_str_eq(leaf_of(&first), "20000");
	cr_assert_str_eq(leaf_of(&last), MARKER_TRIMMED);
	cr_assert_str_eq(text_of(&last, LABEL_ACCOUNT), "a0");
	cr_assert_gt(trimmed->samples.count, 10000);
}

Test(trim, long_names_cannot_make_a_body_too_large)
{
	add_many(4000, 2000, 7, 11);
	trim(1);

	struct profile_sample last = lightest();

	cr_assert_str_eq(leaf_of(&last), MARKER_TRIMMED);
}

Test(trim, each_copy_that_a_server_makes_gets_its_share_of_the_limit)
{
	struct payload payload = { 0 };
	struct buffer plain = { 0 };

	add_many(4000, 2000, 7, 11);
	cr_assert_eq(otlp_profile_count(profile), 2);
	cr_assert_eq(profile_trim(&trimmed, profile, 1, 2), 0);
	cr_assert_eq(pyroscope_encode(&(struct destination){ 0 }, trimmed, &payload), 0);
	cr_assert_eq(gzip_unpack(&plain, payload.body.bytes, payload.body.size, 1 << 20, NULL), 0);
	buffer_free(&plain);
	assert_body_fits(&payload);
}

Test(trim, types_become_plain_words_and_labels_fit)
{
	char account[1000] = { 0 };

	profile->types[1].name = profile_add_string(profile, "cpu-cycles:u");
	profile->period_type = profile->types[1];
	add("f", memset(account, 0xff, sizeof(account) - 1), "t", 1);

	struct profile_sample sample = trim(1);

	cr_assert_str_eq(profile_string(trimmed, trimmed->types[1].name), "cpu_cycles_u");
	cr_assert_eq(trimmed->period_type.name, trimmed->types[1].name);
	cr_assert_leq(strlen(text_of(&sample, LABEL_ACCOUNT)), TRIM_LABEL_MAX);
}

Test(trim, of_too_many_series_threads_go_first)
{
	add_many(3000, 1, 3, 3000);
	trim(1);

	struct profile_sample last = lightest();

	cr_assert_str_eq(text_of(&last, LABEL_THREAD), "");
	cr_assert_str_eq(text_of(&last, LABEL_ACCOUNT), "a1");
}

Test(trim, and_then_the_lightest_accounts)
{
	add_many(3000, 1, 3000, 1);

	struct profile_sample first = trim(1), last = lightest();

	cr_assert_str_eq(text_of(&first, LABEL_ACCOUNT), "a0");
	cr_assert_str_eq(text_of(&last, LABEL_ACCOUNT), MARKER_TRIMMED);
}
