AC_PREREQ([2.69])
AC_INIT([grunning], [0.2.0])
AC_CONFIG_SRCDIR([libgrunning/ledger/ledger.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host],
	[x86_64-*-linux* | aarch64-*-linux*], [],
	[AC_MSG_ERROR([grunning runs on Linux, on x86-64 and arm64; this is $host])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

PKG_CHECK_MODULES([URCU], [liburcu-bp >= 0.11], [],
	[AC_MSG_ERROR([liburcu is required (Debian: liburcu-dev)])])
AC_CHECK_HEADERS([valgrind/valgrind.h])

WARNINGS="-Wall -Wextra -Wshadow -Wundef -Wformat=2 -Wvla"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

GRUNNING_ADAPTERS
GRUNNING_POSTGRESQL
GRUNNING_ASIO
GRUNNING_BINDINGS
GRUNNING_PROBES
GRUNNING_MAN
GRUNNING_PART([sql], [SQL], [the grunning-sql executor], [sqlite3 jansson])
GRUNNING_PART([tests], [TESTS], [the test suite], [criterion])

AC_CONFIG_FILES([Makefile libgrunning/grunning.pc runtime/grunning-rt.pc probes/grunning-probes.pc])
AC_CONFIG_FILES([probes/grunning-alloc.pc probes/grunning-trace.pc])
AC_OUTPUT
