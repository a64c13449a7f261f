# The Go module is built by its users' go command, so there is nothing to compile or install.
EXTRA_DIST += $(wildcard $(top_srcdir)/bindings/go/*.go) bindings/go/go.mod \
	bindings/go/cmd bindings/go/examples bindings/go/internal bindings/go/testdata \
	bindings/go/check bindings/go/check-lib.sh bindings/go/evidence bindings/go/lint

if BUILD_TESTS
TESTS += bindings/go/check
endif
