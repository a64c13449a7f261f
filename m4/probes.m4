# GRUNNING_PROBES
#
# What libgrunning-probes and the grunning command need. Each library also gets its own NAME_LIBS,
# so that code which is loaded into other programs links no more than it uses.
AC_DEFUN([GRUNNING_PROBES], [
AC_ARG_VAR([BPF_CC], [a clang that can compile for BPF])
AS_IF([test "$enable_probes" != no], [
	probes_missing=
	AC_CHECK_HEADER([perfmon/pfmlib.h],
		[AC_CHECK_LIB([pfm], [pfm_initialize], [PFM_LIBS=-lpfm])])
	AS_IF([test -z "$PFM_LIBS"], [probes_missing="$probes_missing libpfm4"])
	AC_CHECK_LIB([iberty], [rust_demangle_callback], [:], [probes_missing="$probes_missing libiberty"])
	AC_CHECK_PROGS([BPF_CC], [clang clang-19 clang-18 clang-17 clang-16 clang-15 clang-14])
	AS_IF([test -z "$BPF_CC"], [probes_missing="$probes_missing clang"])
	AS_IF([test -n "$probes_missing"], [
		AS_IF([test "$enable_probes" = yes], [AC_MSG_ERROR([the profiler needs:$probes_missing])])
		AC_MSG_WARN([leaving out the profiler, which needs:$probes_missing])
		enable_probes=no])])
AC_SUBST([PFM_LIBS])

GRUNNING_PART([probes], [PROBES], [the profiler], [libbpf libcurl >= 7.80 libelf libdw liblzma libzstd zlib jansson ncursesw libzmq])
AS_IF([test "$enable_probes" = yes], [
	BPF_LIBS=`$PKG_CONFIG --libs libbpf`
	ELF_LIBS=`$PKG_CONFIG --libs libdw libelf`
	SYMBOL_LIBS="-liberty `$PKG_CONFIG --libs liblzma libzstd`"
	ZLIB_LIBS=`$PKG_CONFIG --libs zlib`
	JANSSON_LIBS=`$PKG_CONFIG --libs jansson`
	CURSES_LIBS=`$PKG_CONFIG --libs ncursesw`
	dnl ncurses adds feature macros that would clash with _GNU_SOURCE.
	PROBES_CFLAGS=`$PKG_CONFIG --cflags-only-I libbpf libcurl libelf libdw liblzma libzstd zlib jansson ncursesw libzmq`])
AC_SUBST([BPF_LIBS])
AC_SUBST([ELF_LIBS])
AC_SUBST([SYMBOL_LIBS])
AC_SUBST([ZLIB_LIBS])
AC_SUBST([JANSSON_LIBS])
AC_SUBST([CURSES_LIBS])
])
