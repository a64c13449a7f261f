# GRUNNING_ASIO
#
# The adapter is a header that needs C++17. Its tests, example and benchmark use C++20 coroutines.
AC_DEFUN([GRUNNING_ASIO], [
AC_ARG_ENABLE([asio], [AS_HELP_STRING([--disable-asio], [do not install the adapter for Asio])])
AS_IF([test "$enable_asio" != no], [
	AC_CACHE_CHECK([for Asio with coroutines], [grunning_cv_asio], [
		AC_LANG_PUSH([C++])
		asio_saved_CXXFLAGS=$CXXFLAGS
		CXXFLAGS="-std=gnu++20 $CXXFLAGS"
		AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
				#include <asio/version.hpp>
				#include <coroutine>
				#if ASIO_VERSION < 101800
				#error
				#endif]])],
			[grunning_cv_asio=yes], [grunning_cv_asio=no])
		CXXFLAGS=$asio_saved_CXXFLAGS
		AC_LANG_POP([C++])])
	AS_CASE([$grunning_cv_asio,$enable_asio],
		[no,yes], [AC_MSG_ERROR([the adapter for Asio needs libasio-dev and C++20])],
		[no,*], [AC_MSG_WARN([leaving out the adapter for Asio, which needs libasio-dev and C++20])])
	enable_asio=$grunning_cv_asio])

# Clang 14 cannot assemble a coroutine that has this one of UBSan's checks. gcc does not have it.
AS_CASE([$enable_asio,$CXXFLAGS], [yes,*-fsanitize=*undefined*],
	[AS_IF([$CXX -fno-sanitize=function -E -x c++ /dev/null >/dev/null 2>&1],
		[CXXFLAGS="$CXXFLAGS -fno-sanitize=function"])])
AM_CONDITIONAL([BUILD_ASIO], [test "$enable_asio" = yes])

AC_CONFIG_FILES([adapters/asio/grunning-asio.pc])
])
