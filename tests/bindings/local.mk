# Each binding is built by its own ecosystem's tools, in a copy below the build folder.
EXTRA_DIST += bench/bindings.sh tests/bindings/checks.sh tests/bindings/lib.sh \
	tests/bindings/python.sh tests/bindings/rust.sh \
	bindings/python/MANIFEST.in bindings/python/pyproject.toml bindings/python/setup.py \
	bindings/python/benchmarks bindings/python/examples bindings/python/native \
	bindings/python/src/grunning bindings/python/tests \
	bindings/rust/Cargo.toml bindings/rust/build.rs bindings/rust/benches bindings/rust/examples \
	bindings/rust/src bindings/rust/tests

if BUILD_TESTS
TESTS += tests/bindings/python.sh tests/bindings/rust.sh
endif

.PHONY: clean-bindings
clean-bindings:
	rm -rf bindings/python/work bindings/rust/work
clean-local: clean-bindings
