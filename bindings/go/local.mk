# The Go module is built by its users' go command, so there is nothing to compile or install.
EXTRA_DIST += bindings/go

if BUILD_TESTS
TESTS += bindings/go/check
if BUILD_PROBES
bindings/go/check.log: export GRUNNING_TEST_COMMAND = $(abs_top_builddir)/grunning
endif
endif
