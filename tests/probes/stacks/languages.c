/* Names as they were written, in C++, Rust and Go. */
#include "probes/stacks/symbolize/demangle.h"
#include "tests/probes/stacks/fixture.h"

#define RUSTC "rustc -O -g -o wheel" SOURCE("wheel.rs")
#define GO_BUILD \
	"{ [ -w \"$HOME\" ] || export GOCACHE=$PWD/go; } && GOTOOLCHAIN=local $GO build -o chain "
#define CHAIN SOURCE("chain.go") "&& $RECORD -- ./chain"

SUITE(languages);

static void assert_demangled(const char *mangled, const char *start, const char *end)
{
	char *name = demangle(mangled);

	cr_assert(!strncmp(name, start, strlen(start)), "%.200s", name);
	cr_assert_str_eq(name + strlen(name) - strlen(end), end);
	cr_assert_leq((int64_t)strlen(name), max64(DEMANGLED_MAX + 512, (int64_t)strlen(mangled)));
	free(name);
}

static void assert_repeated(const char *head, const char *part, int count, const char *tail,
			    const char *start, const char *end)
{
	struct buffer name = { 0 };

	buffer_add_string(&name, head);
	while (count--)
		buffer_add_string(&name, part);
	buffer_add_string(&name, tail);
	assert_demangled(name.bytes, start, end);
	buffer_free(&name);
}

Test(languages, suffixes_and_names_that_only_look_mangled)
{
	assert_demangled("_ZN4plan4nextEv@plt", "plan::next()@plt", "");
	assert_demangled("_ZN4demo4spin17h0123456789abcdefE.llvm.42", "demo::spin", "demo::spin");
	assert_demangled("_RNvCs1234_4demo4spin.llvm.42", "demo::spin", "demo::spin");
	assert_demangled("_Rb_tree", "_Rb_tree", "_Rb_tree");
	assert_demangled("_Zebra", "_Zebra", "_Zebra");
}

Test(languages, cxx_names_of_any_length)
{
	assert_repeated("_ZN6engine4scanIJ", "6Column", 500, "EEEvv",
			"void engine::scan<Column, Column", "Column>()");
	assert_repeated("_ZN6engine4scanIJ", "6Column", 20000, "EEEvv",
			"void engine::scan<Column, Column", "...");
	assert_repeated("_Z1f", "P", 200000, "i", "", ""); /* It must not overflow a stack. */
}

Test(languages, a_name_that_doubles_and_doubles_is_cut)
{
	char name[1000], *end = stpcpy(name, "_Z1f1P1aS_IS0_S0_E");

	for (int i = 1; i < 36; i++) {
		int digit = i < 10 ? '0' + i : 'A' + i - 10;

		end += sprintf(end, "S_IS%c_S%c_E", digit, digit);
	}
	assert_demangled(name, "f(P, a, P<a, a>, P<P<a, a>, P<a, a> >", "...");
}

Test(languages, an_inlined_cxx_function_has_its_scope)
{
	record("g++ -O1 -g -o scopes" SOURCE("scopes.cc") "&& $RECORD -- ./scopes");
	assert_most(.function = "engine::(anonymous namespace)::Scan::next", .caller = "main");
}

Test(languages, rust_in_both_manglings)
{
	needs("rustc --version");
	record(RUSTC "&& $RECORD -- ./wheel");
	assert_between(count(.function = "wheel::turn",
			     .caller = "<wheel::Wheel<T> as wheel::Work>::spin") +
			       count(.function = "wheel::turn",
				     .caller = "<wheel::Wheel<u8> as wheel::Work>::spin"),
		       count(EVERYTHING) / 2 + 1, INT64_MAX);
	record(RUSTC "-C symbol-mangling-version=v0 && $RECORD -- ./wheel");
	assert_most(.leaf = "<wheel::Wheel<u8> as wheel::Work>::spin", .function = "wheel::main");
}

static void find_go(void)
{
	char go[4096];

	needs(TOP_SRCDIR "/scripts/deps --go || command -v go");
	snprintf(go, sizeof(go), "%.*s", (int)strcspn(output(), "\n"), output());
	setenv("GO", go, 1);
	use_sampler("bpf");
}

static void assert_go_chain(const char *script)
{
	record(script);
	assert_most(.function = "main.inlined", .caller = "main.leaf");
	assert_most(.leaf = "main.leaf", .function = "main.main", .caller = "runtime.goexit");
	cr_assert_eq(count(.leaf = "main.leaf", .function = PROFILE_TRUNCATED), 0);
}

Test(languages, go_stripped_or_not)
{
	find_go();
	assert_go_chain(GO_BUILD CHAIN);
	assert_go_chain(GO_BUILD "-ldflags='-s -w'" CHAIN);

	record("$RECORD -- ./chain inspect");
	cr_assert_gt(count(.function = "runtime.systemstack", .caller = "main.main"),
		     count(.function = "runtime.systemstack") / 2);
}
