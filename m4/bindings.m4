# GRUNNING_BINDING(option, CONDITIONAL, language, what it needs, command that succeeds if it is there)
#
# A binding is built and installed by its own ecosystem's tools, so `configure` decides only whether
# `make check` and `make bench` try it.
AC_DEFUN([GRUNNING_BINDING], [
AC_ARG_ENABLE([$1], [AS_HELP_STRING([--disable-$1], [do not test the binding for $3])])
AS_IF([test "$enable_$1" != no], [
	AC_MSG_CHECKING([whether the binding for $3 can be built])
	binding_found=no
	AS_IF([test "$cross_compiling,$enable_shared" = no,yes && AC_RUN_LOG([$5])],
		[binding_found=yes])
	AC_MSG_RESULT([$binding_found])
	AS_CASE([$binding_found,$enable_$1],
		[no,yes], [AC_MSG_ERROR([the binding for $3 needs a native, shared build and $4])],
		[no,*], [AC_MSG_WARN([leaving out the binding for $3, which needs $4])])
	enable_$1=$binding_found])
AM_CONDITIONAL([BUILD_$2], [test "$enable_$1" = yes])
])

# GRUNNING_BINDINGS
AC_DEFUN([GRUNNING_BINDINGS], [
AC_ARG_VAR([CARGO], [cargo, for the Rust binding])
AC_ARG_VAR([CARGO_REGISTRY], [a folder of crates that has tokio @<:@/usr/share/cargo/registry@:>@])
: "${CARGO:=cargo}" "${CARGO_REGISTRY:=/usr/share/cargo/registry}"
GRUNNING_BINDING([rust], [RUST], [Rust], [cargo and librust-tokio-dev],
	[$CARGO --version >&2 && ls -d "$CARGO_REGISTRY"/tokio-1.* >&2])

# The first python3 on PATH is often a private one, which lacks the system's packages.
AC_ARG_VAR([BINDING_PYTHON], [Python 3.10 or later, for the Python binding @<:@/usr/bin/python3@:>@])
: "${BINDING_PYTHON:=/usr/bin/python3}"
GRUNNING_BINDING([python], [PYTHON], [Python],
	[python3-dev, python3-pip, python3-setuptools and python3-wheel],
	[$BINDING_PYTHON -c 'import os, sys, sysconfig, setuptools, pip, wheel; sys.exit(
		sys.version_info < (3, 10) or not os.path.exists(sysconfig.get_path("include") + "/Python.h"))'])

# pkg-config prefers this module to an installed one. It points into the build.
AC_CONFIG_FILES([tests/bindings/grunning-uninstalled.pc])
])
