# GRUNNING_PART(option, PREFIX, description, pkg-config modules)
#
# A part that is built where its libraries are found. --enable-option makes their absence an
# error. Sets PREFIX_CFLAGS, PREFIX_LIBS, $enable_option and the conditional BUILD_PREFIX.
AC_DEFUN([GRUNNING_PART], [
AC_ARG_ENABLE([$1], [AS_HELP_STRING([--disable-$1], [do not build $3])])
AS_IF([test "$enable_$1" != no], [
	PKG_CHECK_MODULES([$2], [$4], [enable_$1=yes], [
		AS_IF([test "$enable_$1" = yes], [AC_MSG_ERROR([$3 needs: $4])])
		AC_MSG_WARN([leaving out $3, which needs: $4])
		enable_$1=no])])
AM_CONDITIONAL([BUILD_$2], [test "$enable_$1" = yes])
])
