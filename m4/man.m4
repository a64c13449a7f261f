# GRUNNING_MAN
#
# The manual pages need Python. Those of the commands also need the commands to run here.
AC_DEFUN([GRUNNING_MAN], [
AC_ARG_ENABLE([man], [AS_HELP_STRING([--disable-man], [do not build the manual pages])])
AC_ARG_VAR([PYTHON], [Python 3.10 or later, for the manual pages])
AC_CHECK_PROGS([PYTHON], [python3], [false])
AS_IF([test "$enable_man" != no &&
	! $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 10))'], [
	AS_IF([test "$enable_man" = yes], [AC_MSG_ERROR([the manual pages need Python 3.10])])
	AC_MSG_WARN([leaving out the manual pages, which need Python 3.10])
	enable_man=no])
AM_CONDITIONAL([BUILD_MAN], [test "$enable_man" != no])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" != no])
])
