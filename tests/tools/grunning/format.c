/* The stored form: what survives it, what other readers make of it, and what we refuse. */
#include "tests/tools/grunning/fixture.h"

#include "probes/profiler/format/gzip.h"

#include <errno.h>

SUITE(format);

static struct profile *reread(struct profile *profile)
{
	struct problem why;

	save(profile, "p.pb.gz");
	cr_assert_eq(pprof_read(&profile, "p.pb.gz", &why), 0, "%s", why.text);
	return profile;
}

Test(format, every_part_of_a_profile_survives)
{
	struct profile *p = empty_profile();
	struct profile_mapping mapping = { 0x1000,
					   0x3000,
					   0x200,
					   profile_add_string(p, "/bin/db"),
					   profile_add_string(p, "c0ffee"),
					   MAPPING_HAS_FUNCTIONS | MAPPING_HAS_INLINE_FRAMES };
	struct profile_function inner = { profile_add_string(p, "inner()"),
					  profile_add_string(p, "_Z5innerv"),
					  profile_add_string(p, "db.cc"), 7 };
	struct profile_function outer = { .name = profile_add_string(p, "outer") };
	struct profile_line lines[] = { { profile_add_function(p, &inner), 9 },
					{ profile_add_function(p, &outer), 40 } };
	uint32_t stack[] = {
		profile_add_location(p, profile_add_mapping(p, &mapping), 0x1234, lines, 2), 0
	};
	struct profile_label size = { profile_add_string(p, "size"), 0, -5,
				      profile_add_string(p, "bytes") };

	profile_add_sample(
		p, &(struct profile_sample){ stack, 2, &size, 1, (int64_t[]){ 1, INT64_MIN } });
	p->lost = 11;
	p = reread(p);

	struct profile_sample sample = profile_sample(p, 0);
	const struct profile_location *leaf = profile_location(p, sample.stack[0]);
	const struct profile_function *function = profile_function(p, leaf->lines[0].function);
	const struct profile_mapping *module = profile_mapping(p, leaf->mapping);

	cr_assert(sample.depth == 2 && sample.stack[1] == 0 && sample.values[1] == INT64_MIN);
	cr_assert(leaf->address == 0x1234 && leaf->line_count == 2 && leaf->lines[1].line == 40);
	cr_assert_str_eq(profile_string(p, function->system_name), "_Z5innerv");
	cr_assert_str_eq(profile_string(p, function->file), "db.cc");
	cr_assert_str_eq(profile_string(p, module->build_id), "c0ffee");
	cr_assert(module->limit == 0x3000 && module->offset == 0x200 && module->has == mapping.has);
	cr_assert_eq(profile_label(p, &sample, "size")->number, -5);
	cr_assert_str_eq(profile_string(p, profile_label(p, &sample, "size")->unit), "bytes");
	cr_assert_str_eq(profile_string(p, p->kind), "cpu");
	cr_assert(p->version == PROFILE_VERSION && p->lost == 11 && p->period == 10 * MILLISECOND);
	cr_assert(p->start_ns == 1700000000 * SECOND && p->duration_ns == 2 * SECOND);
	profile_destroy(p);
}

Test(format, a_name_keeps_every_byte_and_is_stored_as_utf8)
{
	struct profile *profile = empty_profile();
	char name[256] = "";

	for (int byte = 1; byte < 256; byte++)
		name[byte - 1] = (char)byte;
	add_samples(profile, name, "t", 1, "main", 1);
	profile_add_account(profile, name, &(struct profile_account){ .cpu_ns = 5 });
	profile = reread(profile);

	struct profile_sample sample = profile_sample(profile, 0);

	cr_assert_str_eq(
		profile_string(profile, profile_label(profile, &sample, LABEL_ACCOUNT)->text),
		name);
	cr_assert_str_eq(intern_key(&profile->accounts, 0), name);
	profile_destroy(profile);

	/* A proto3 parser checks the strings that it knows of. */
	need("protoc");
	output(run("echo 'syntax = \"proto3\"; message P { repeated string s = 6; }' >p.proto"));
	assert_has(output(run("gunzip <p.pb.gz | protoc --decode P p.proto")), "\\\\xfe\\\\xff");
}

/* Written out by hand from docs/profile-format.md. Every later release must read it. */
Test(format, version_1_stays_readable)
{
	static const char file[] =
		"\x0a\x04\x08\x01\x10\x02"			   /* cpu, nanoseconds */
		"\x12\x0a\x08\x09\x10\x64\x1a\x04\x08\x03\x10\x04" /* 100 in "t" */
		"\x22\x02\x08\x09"				   /* location 9 */
		"\x32\x00\x32\x03"
		"cpu\x32\x0bnanoseconds\x32\x07"
		"account\x32\x01t"
		"\x92\xf7\x0c\x11\x08\x01\x10\x01\x30\x02" /* version 1, 2 lost */
		"\x3a\x07\x0a\x01t\x10\x6e\x18\x78"	   /* "t": 110, 120 */
		"\x78\x01";				   /* a later addition */
	FILE *stream = fopen("v1.pb", "w");

	fwrite(file, sizeof(file) - 1, 1, stream);
	fclose(stream);

	json_t *report = parsed(run("grunning report v1.pb --json"));
	json_t *account = find(report, "accounts", "path", "t");

	cr_assert(number(report, "lost") == 2 && number(account, "total") == 100);
	cr_assert_eq(number(json_object_get(account, "exact"), "cpu_ns"), 110);
	cr_assert_eq(number(json_object_get(account, "exact"), "running_ns"), 120);
}

Test(format, a_later_incompatible_version_is_named)
{
	struct profile *profile = shop_profile();

	profile->version = PROFILE_VERSION + 1;
	save(profile, "p");
	assert_fails(run("grunning report p"), 1, "by a later grunning");
}

Test(format, a_failed_write_leaves_the_old_file_and_nothing_else)
{
	save(shop_profile(), "p");
	output(run("echo old >out.html"));
	assert_fails(run("trap '' XFSZ; ulimit -f 8; grunning report p --html out.html"), 1,
		     "cannot write out.html: File too large");
	cr_assert_str_eq(output(run("cat out.html; ls -A")), "old\nout.html\np\n");
}

Test(format, the_wrong_file_is_called_what_it_is)
{
	static const char *const cases[][2] = {
		{ ": >f", "it is empty" },
		{ "echo 'main;f 1' >f", "it is text" },
		{ "echo 'main;f 1' | gzip >f", "it is text" },
		{ "cp /bin/sh f", "it is a program" },
		{ "printf 'PERFILE2\\001' >f", "perf's own format" },
		{ "gzip <p >f", "gzipped twice" },
		{ "head -c 100 p >f", "cut short" },
		{ "gunzip <p | head -c 100 >f", "cut short" },
		{ "(cat p; echo) >f", "stray bytes" },
		{ "(head -c -8 p; printf 12345678) >f", "damaged gzip data" },
		{ "head -c 99 /dev/zero >f", "not a pprof profile" },
		{ "mkdir f", "f: the folder has no files" },
		{ "true", "f: No such file" },
	};

	save(shop_profile(), "p");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(run("rm -rf f; %s; grunning report f", cases[i][0]), 1, cases[i][1]);
}

Test(format, oversized_input_is_refused_before_it_is_all_read)
{
	assert_fails(run("truncate -s 100G f; grunning report f"), 1, "more than 256 MiB");
	assert_fails(run("grunning report - </dev/zero"), 1, "more than 256 MiB");

	/* 16 MiB, doubled ten times. */
	output(run("head -c 16M /dev/zero | gzip >bomb; "
		   "for i in $(seq 10); do cat bomb bomb >more; mv more bomb; done"));
	assert_fails(run("grunning report bomb"), 1, "unpacks to more than 256 MiB");
}

Test(format, a_small_file_that_expands_to_countless_frames_is_refused)
{
	static uint32_t stack[PROFILE_DEPTH_MAX];
	struct profile_line lines[PROFILE_LINES_MAX];
	struct profile *p = empty_profile();

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		lines[i] = profile_location(p, profile_add_marker(p, "f"))->lines[0];
	stack[0] = profile_add_location(p, 0, 1, lines, ARRAY_SIZE(lines));
	for (size_t i = 1; i < ARRAY_SIZE(stack); i++)
		stack[i] = stack[0];
	for (size_t i = 0; i < 100; i++)
		profile_add_sample(p, &(struct profile_sample){ stack, ARRAY_SIZE(stack) - i, NULL,
								0, (int64_t[]){ 1, 1 } });
	save(p, "p");
	assert_fails(run("grunning report p --folded"), 1, "too many frames");
}

/* Either way is right. What is accepted must be sound enough to be written again. */
static bool is_accepted(const char *bytes, size_t size)
{
	struct problem why = { "" };
	struct buffer again = { 0 };
	struct profile *profile;
	int error = pprof_decode(&profile, bytes, size, &why);

	if (error) {
		cr_assert(why.text[0] && (error == -EBADMSG || error == -ENOTSUP), "%d: %s", error,
			  why.text);
		return false;
	}
	cr_assert_eq(pprof_encode(profile, &again), 0);
	profile_destroy(profile);
	cr_assert_eq(pprof_decode(&profile, again.bytes, again.size, &why), 0, "%s", why.text);
	profile_destroy(profile);
	buffer_free(&again);
	return true;
}

Test(format, no_cut_and_no_changed_byte_gets_past_the_checks)
{
	struct buffer packed = { 0 }, plain = { 0 };
	struct profile *profile = shop_profile();

	cr_assert_eq(pprof_encode(profile, &packed), 0);
	cr_assert_eq(gzip_unpack(&plain, packed.bytes, packed.size, PPROF_SIZE_MAX, NULL), 0);
	for (size_t size = 0; size < packed.size; size++)
		cr_assert_not(is_accepted(packed.bytes, size));
	for (size_t at = 0; at < plain.size; at++) {
		is_accepted(plain.bytes, at);
		for (int bit = 0; bit < 8; bit += 1 + (bit > 1) * 4) { /* 0, 1, 2 and 7 */
			plain.bytes[at] ^= 1 << bit;
			is_accepted(plain.bytes, plain.size);
			plain.bytes[at] ^= 1 << bit;
		}
	}
	cr_assert(is_accepted(plain.bytes, plain.size));
	profile_destroy(profile);
	buffer_free(&packed);
	buffer_free(&plain);
}
