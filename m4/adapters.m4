# GRUNNING_ADAPTERS
#
# Each adapter is built where its coroutine library is found. Boost has no pkg-config module.
AC_DEFUN([GRUNNING_ADAPTERS], [
GRUNNING_PART([st], [ST], [the adapter for State Threads], [st])

AC_ARG_ENABLE([boost-fiber],
	[AS_HELP_STRING([--disable-boost-fiber], [do not install the adapter for Boost.Fiber])])
AC_SUBST([BOOST_FIBER_LIBS], ["-lboost_fiber -lboost_context"])
AS_IF([test "$enable_boost_fiber" != no], [
	AC_CACHE_CHECK([for Boost.Fiber], [grunning_cv_boost_fiber], [
		AC_LANG_PUSH([C++])
		adapters_saved_LIBS=$LIBS
		LIBS="$BOOST_FIBER_LIBS -pthread $LIBS"
		AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <boost/fiber/context.hpp>]],
				[[return !boost::fibers::context::active();]])],
			[grunning_cv_boost_fiber=yes], [grunning_cv_boost_fiber=no])
		LIBS=$adapters_saved_LIBS
		AC_LANG_POP([C++])])
	AS_CASE([$grunning_cv_boost_fiber,$enable_boost_fiber],
		[no,yes], [AC_MSG_ERROR([the adapter for Boost.Fiber needs libboost-fiber-dev])],
		[no,*], [AC_MSG_WARN([leaving out the adapter for Boost.Fiber, which needs that library])])
	enable_boost_fiber=$grunning_cv_boost_fiber])
AM_CONDITIONAL([BUILD_BOOST_FIBER], [test "$enable_boost_fiber" = yes])

AC_CONFIG_FILES([adapters/boost_fiber/grunning-boost-fiber.pc adapters/st/grunning-st.pc])
])
