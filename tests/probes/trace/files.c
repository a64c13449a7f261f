/* Files as people save them give the same result, or a message with file, line and cause. */
#include "tests/probes/trace/traces.h"

SUITE(files);

static const char *const profiles[] = { CURRENT, LEGACY, COMPACT };

/* Never record this file again. The times of its threads are what their ledgers said. */
Test(files, a_stored_trace_of_version_1_opens)
{
	json_t *summary = parsed(run(TRACE "summary --json " VERSION_1));
	const char *export = output(run(TRACE "export " VERSION_1));

	cr_assert_eq(length(summary, "warnings"), 0);
	cr_assert_str_eq(string(summary, "origin"), "1798183738.013353803");
	cr_assert_eq(nanos(find(summary, "threads", "name", "scan"), "running"), 337643);
	cr_assert_eq(nanos(find(summary, "threads", "name", "scan"), "syscall"), 572183);
	cr_assert_eq(nanos(find(summary, "threads", "name", "join, sort"), "running"), 305584);
	assert_quietly(run(DURATION "--from query_start --to query_stop " VERSION_1),
		       "0.001990263");
	assert_has(export, "\"SELECT \\\"a\\\", 100%\\u000aFROM t\"");
	assert_has(export, "\"=done\"");
}

Test(files, the_three_forms_agree_with_or_without_a_header)
{
	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
		assert_quietly(run(EXEC "%s", profiles[i]), "5.250000000");
		assert_quietly(run(DURATION "--from NEW --to DONE %s", profiles[i]), "7.000000000");
		assert_quietly(run(DURATION "--state NEW %s", profiles[i]), "7.000000000");
		assert_quietly(run("grep -v '^#' %s | " EXEC "-", profiles[i]), "5.250000000");
	}
}

Test(files, however_it_was_saved)
{
	static const char *const ways[] = {
		"(printf '\\357\\273\\277'; cat)",
		"sed 's/$/\\r/'",
		"tr '\\n' '\\r'",
		"tr , ';'",
		"tr , '\\t'",
		"tr , '|'",
		"tr , ';' | sed 's/^\\([0-9]*\\)\\./\\1,/'",
		"sed 's/,/ , /g'",
		"sed 's/.*/\"&\"/; s/,/\",\"/g'",
		"sed 's/$/,,/'",
		"sed 's/$/\\n\\n,,,/'",
		"(printf 'Run of 3 May, by ops\\nsep=,\\n\\n'; cat)",
		"sed '1s/.*/\\U&/'",
		"sed '1s/#//'",
		"sed '1s/^/row,/; 2,$s/^/7,/'",
		"sed '5i# a remark, with commas'",
		"head -c -1",
		"iconv -t UTF-16",
		"iconv -t UTF-16BE",
		"gzip",
	};
	const char *const files[] = { LEGACY, COMPACT, OURS };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const char *expected = output(run(TRACE "export %s", files[i]));

		for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
			struct result result =
				run("cat %s | %s | " TRACE "export -", files[i], ways[way]);

			cr_assert_str_eq(output(result), expected, "%s of %s", ways[way], files[i]);
			cr_assert_str_empty(result.err, "%s: %s", ways[way], result.err);
		}
	}
}

Test(files, columns_may_come_in_any_order)
{
	put("t", "UID,Event,Time\nx,a,1\nx,b,3\n");
	assert_quietly(run(A_TO_B "t"), "2.000000000");
}

Test(files, a_quoted_field_holds_separators_and_quotes)
{
	put("t", HEADER "1,a,\"x, \"\"y\"\"\",\n3,b,\"x, \"\"y\"\"\",\n");
	assert_quietly(run(A_TO_B "--uid 'x, \"y\"' t"), "2.000000000");
}

Test(files, a_message_that_a_spreadsheet_spread_over_columns_is_whole)
{
	put("t", "#time,event,uid,msg,,\n1,a,x,one, two,\n");
	assert_has(output(run(TRACE "export t")), "\"msg\":\"one, two\"");
}

Test(files, only_our_traces_are_percent_decoded)
{
	put("theirs", HEADER "1,a,x%41,\n2,b,x%41,\n");
	put("ours", OUR_HEADER "1,a,x%41%00%4,\n2,b,x%41%00%4,\n2,END,,\n");
	assert_quietly(run(A_TO_B "--uid x%%41 theirs"), "1.000000000");
	assert_quietly(run(A_TO_B "--uid xA%%00%%4 ours"), "1.000000000");
}

Test(files, lines_cross_the_edges_of_blocks_in_any_encoding)
{
	output(run("seq 20000 | sed 's/.*/&,a,😀&,\\r\\n&.5,b,😀&,\\r/' >t"));
	assert_quietly(run(A_TO_B "t"), "10000.000000000");
	assert_quietly(run("iconv -t UTF-16 t | gzip | " A_TO_B "-"), "10000.000000000");
}

Test(files, times_keep_every_nanosecond)
{
	put("t", HEADER "1798176000.123456789,a,x,\n1798176000.123456790,b,x,\n");
	assert_quietly(run(A_TO_B "t"), "0.000000001");
	put("t", HEADER "-1.5E-05,a,x,\n+.0000000015,b,x,\n");
	assert_quietly(run(A_TO_B "t"), "0.000015002");
	put("t", HEADER "-4600000000,a,x,\n-4600000000,a,y,\n4600000000,b,x,\n4600000000,b,y,\n");
	assert_has(output(run(A_TO_B "--json t")), "\"sum\":18400000000.000000000,");
}

Test(files, a_trace_cut_anywhere_reads_up_to_its_last_whole_record)
{
	const char *text = OUR_HEADER "1,a,x,one\n2,b,x,two\n";
	size_t head = strlen(OUR_HEADER), line = strlen("1,a,x,one\n");

	put("whole", text);
	for (size_t size = head; size <= strlen(text); size++) {
		struct result result = run("head -c %zu whole | " TRACE "summary --json -", size);

		cr_assert_eq(number(parsed(result), "count"), (int64_t)((size - head) / line));
		assert_has(result.err, "there is no END");
	}
}

Test(files, a_profile_may_be_empty_or_end_in_mid_line_or_in_zeros)
{
	put("empty", "");
	put("stub", "17000");
	put("cut", HEADER "1,a,task.10,\n2,b,task.10,\n3,a,task.1,\n9,b,task.1");
	assert_quietly(run(EXEC "empty " CURRENT), "5.250000000");
	assert_warns(run(EXEC "stub " CURRENT), "5.250000000",
		     "stub:1: the last line is cut short");
	assert_warns(run(A_TO_B "cut"), "1.000000000", "cut:5: the last line is cut short");
	assert_warns(run("(cat cut; head -c 200000 /dev/zero) | " A_TO_B "-"), "1.000000000",
		     "cut short");
	assert_warns(run("gzip <" COMPACT " | head -c -8 | " EXEC "-"), "5.250000000", "cut short");
}

Test(files, damage_is_refused_with_file_line_and_cause)
{
	static const char *const cases[][2] = {
		{ HEADER "1,a,x,\nsoon,b,x,\n", "t:3: the time 'soon' is not a number" },
		{ HEADER "nan,a,x,\n", "t:2: the time 'nan' is not a number" },
		{ HEADER "#N/A,a,x,\n", "t:2: the time '#N/A' is not a number" },
		{ HEADER ",a,x,\n", "t:2: the time '' is not a number" },
		{ HEADER "1700000000000,a,x,\n", "t:2: the time '1700000000000' is too large" },
		{ HEADER "1.68E+09,a,x,\n", "t:2: the time '1.68E+09' has lost its digits" },
		{ HEADER "1,,x,\n", "t:2: the record names no event" },
		{ HEADER "1,a,x,\"two\nlines\"\n", "t:3: the line before has a quote" },
		{ HEADER "1,a,\"two\nlines\",\n", "t:2: a quote is not closed" },
		{ HEADER "1,sync_abs,,host:ip:soon\n", "t:2: 'host:ip:soon' is not host:ip:" },
		{ HEADER "0,trace_version,,2\n", "t:2: the trace is of version 2" },
		{ HEADER "0,trace_source,worker.0,\n", "t:2: trace_source with no trace_version" },
		{ OUR_HEADER "1,trace_dropped,,many\n", "t:4: 'many' is not a count" },
		{ "time,event,msg\n", "t:1: the header has no 'uid' column" },
		{ "time,event,uid,time\n", "t:1: the header names a column twice" },
		{ "1,a,b,c,d\n", "t:1: there is no header" },
		{ "n/a,a,x,\n2,b,x,\n", "t:1: this is neither a header" },
		{ "Dear reader\n", "t:1: this is not a trace" },
		{ HEADER "4e9,sync_abs,,h::0:4000000000:ntp\n", "t:2: the time '4e9'" },
		{ HEADER "4000000000,sync_abs,,h::0:4000000000:ntp\n", "t: its sync_abs moves" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		put("t", cases[i][0]);
		assert_fails(run(TRACE "summary t"), 1, cases[i][1]);
	}
	assert_fails(run(TRACE "summary /bin/sh"), 1, "/bin/sh:1: a NUL byte");
	assert_fails(run(TRACE "summary absent"), 1, "cannot open absent: No such file");
	assert_fails(run(TRACE "summary ."), 1, ". is a folder");
}

Test(files, doubts_are_warnings)
{
	put("t", HEADER "1,a,x\n2,b,x\n");
	assert_warns(run(A_TO_B "t"), "1.000000000", "t:2: fields are missing");
	put("t", "A title\n1,a,x,\n2,b,x,\n");
	assert_warns(run(A_TO_B "t"), "1.000000000", "t:1: skipped as a title");
	put("t", "1,a,x,\n2,B,x,\n3,b,x,\n");
	assert_warns(run(A_TO_B "t"), "2.000000000", "'B' is another event than 'b'");
	assert_has(run(TRACE "export /dev/null").err, "the input holds no events");
	assert_has(run("sed 12s/wait/Wait/ " OURS " | " TRACE "summary -").err,
		   "input:12: 'Wait:mutex' is not 'wait:mutex', and changes no state");
	assert_has(run("sed s/advance/advance./ " CURRENT " | " TRACE "summary -").err,
		   "'advance.' is not 'advance'");
	assert_warns(run(A_TO_B "t ./t"), "2.000000000", "./t is named twice");
}

Test(files, a_line_past_the_limit_is_refused_without_reading_on)
{
	assert_fails(run("yes | tr -d '\\n' | " TRACE "summary -"), 1,
		     "standard input:1: the line is longer than 65536 bytes");
	assert_fails(run("yes | " TRACE "summary -"), 1, "standard input:1: this is not a trace");
	assert_fails(run(TRACE "summary /dev/zero"), 1, "a NUL byte");
	for (int over = 0; over <= 1; over++) {
		output(run("printf '1,a,x,\\n2,b,x,%%%dd\\n' 0 >t", 65530 + over));
		cr_assert_eq(run(A_TO_B "t").status, over);
	}
}
