# GRUNNING_POSTGRESQL
#
# pg_grunning is built where pg_config leads to the headers and PGXS of PostgreSQL 15 or later.
# PG_CONFIG is left empty if it is not built.
AC_DEFUN([GRUNNING_POSTGRESQL], [
AC_ARG_ENABLE([postgresql],
	[AS_HELP_STRING([--disable-postgresql], [do not build the extension for PostgreSQL])])
AC_ARG_VAR([PG_CONFIG], [pg_config of the PostgreSQL to build the extension for])
AS_IF([test "$enable_postgresql" != no], [
	AC_PATH_PROG([PG_CONFIG], [pg_config], [false])
	AC_MSG_CHECKING([for the headers of a PostgreSQL server, 15 or later])
	postgresql_major=`"$PG_CONFIG" --version 2>/dev/null | sed 's/^PostgreSQL //; s/[[^0-9]].*//'`
	AS_IF([test "${postgresql_major:-0}" -ge 15 && test -f "`"$PG_CONFIG" --pgxs`" &&
	       test -f "`"$PG_CONFIG" --includedir-server`/postgres.h"],
		[postgresql_found=yes], [postgresql_found=no])
	AC_MSG_RESULT([$postgresql_found])

	postgresql_needs=
	AS_IF([test $postgresql_found = no], [postgresql_needs="postgresql-server-dev-15 or later"],
		[test "$enable_shared" = no], [postgresql_needs="shared libraries"],
		[test "$cross_compiling" = yes], [postgresql_needs="a native build"])
	AS_IF([test -z "$postgresql_needs"], [enable_postgresql=yes],
		[test "$enable_postgresql" = yes],
		[AC_MSG_ERROR([the extension for PostgreSQL needs $postgresql_needs])],
		[AC_MSG_WARN([leaving out the extension for PostgreSQL, which needs $postgresql_needs])
		 enable_postgresql=no])])
AS_IF([test "$enable_postgresql" = no], [PG_CONFIG=])
AM_CONDITIONAL([BUILD_POSTGRESQL], [test "$enable_postgresql" = yes])
])
