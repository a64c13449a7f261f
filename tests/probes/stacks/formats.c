/* The forms in which debug information, symbols and unwind tables are shipped. */
#include "tests/probes/stacks/fixture.h"

#define FLAGS " -O1 -g -fomit-frame-pointer -Wl,--build-id -o calls" SOURCE("calls.c")
#define CC "cc" FLAGS
#define NO_EH_FRAME "-fno-asynchronous-unwind-tables -fno-unwind-tables "
#define SEPARATE "&& objcopy --only-keep-debug calls calls.debug && strip calls "
#define LINK "&& objcopy --add-gnu-debuglink=calls.debug calls "
#define RUN "&& $RECORD -- ./calls"

SUITE(formats);

static void assert_symbols_and_callers(void)
{
	assert_most(.leaf = "leaf", .function = "middle", .caller = "main");
	assert_most(.leaf = "leaf", .function = "_start");
}

static void assert_everything(const char *script)
{
	record(script);
	assert_symbols_and_callers();
	assert_most(.function = "inlined_loop", .caller = "leaf");
}

Test(formats, debug_frame)
{
	assert_everything(CC NO_EH_FRAME RUN);
}

Test(formats, debug_frame_in_a_separate_file)
{
	assert_everything(CC NO_EH_FRAME SEPARATE LINK RUN);
}

Test(formats, split_dwarf)
{
	assert_everything(CC "-gsplit-dwarf" RUN);
	assert_everything(CC "-gsplit-dwarf -gdwarf-4" RUN);
}

Test(formats, split_dwarf_from_clang)
{
	needs("clang --version");
	assert_everything(
		"clang -O1 -g -gsplit-dwarf -c" SOURCE("calls.c") "&& cc -o calls calls.o" RUN);
}

Test(formats, link_time_optimization)
{
	assert_everything(CC "-flto" RUN);
}

Test(formats, sections_compressed_with_zlib)
{
	assert_everything(CC NO_EH_FRAME "&& objcopy --compress-debug-sections=zlib calls" RUN);
	assert_everything(CC "&& objcopy --compress-debug-sections=zlib-gnu calls" RUN);
}

Test(formats, sections_compressed_with_zstd)
{
	needs(CC NO_EH_FRAME "&& objcopy --compress-debug-sections=zstd calls");
	assert_everything("true" RUN);
}

Test(formats, what_dwz_has_moved_to_a_shared_file)
{
	needs("dwz --version");
	assert_everything(CC "&& cp calls twin && dwz -m shared calls twin" SEPARATE LINK RUN);
	assert_everything(CC "&& cp calls twin && dwz --dwarf-5 -m shared calls twin" RUN);
}

Test(formats, the_cache_of_debuginfod)
{
	assert_everything(CC SEPARATE "&& id=$(readelf -n calls | sed -n 's/.*Build ID: //p') &&"
				      "mkdir $id && mv calls.debug $id/debuginfo &&"
				      "export DEBUGINFOD_CACHE_PATH=$PWD" RUN);
}

Test(formats, mini_debug_info)
{
	needs("xz --version");
	record(CC SEPARATE "&& strip --strip-debug calls.debug && xz calls.debug &&"
			   "objcopy --add-section .gnu_debugdata=calls.debug.xz calls" RUN);
	assert_symbols_and_callers();
}
