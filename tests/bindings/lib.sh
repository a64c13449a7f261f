# shellcheck shell=bash
# What the tests and benchmarks of Rust, Python and Asio share. TOP and BUILD name the sources and
# the build. Everything is built below BUILD, since the sources may be read-only.

# setting VARIABLE: as configure set it.
setting() {
	sed -n "s/^$1 = //p" "$BUILD/Makefile"
}

# is_configured CONDITIONAL
is_configured() {
	grep -qxF "S[\"$1_TRUE\"]=\"\"" "$BUILD/config.status"
}

# Makes pkg-config and the dynamic linker find the library of this build.
use_built_library() {
	export PKG_CONFIG_PATH=$BUILD/tests/bindings${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
	export LD_LIBRARY_PATH=$BUILD/libgrunning/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# copy_sources FOLDER COPY: with their times, so that only what has changed is built again.
copy_sources() {
	rm -rf "$2"
	mkdir -p "$2"
	tar -C "$1" --exclude={target,Cargo.lock,build,'*.egg-info'} --mode=u+w -c . | tar -C "$2" -x
}

RUST=$BUILD/bindings/rust/work

# Sets up a copy of the crate, which takes its dependencies from CARGO_REGISTRY and not the network.
prepare_rust() {
	use_built_library
	copy_sources "$TOP/bindings/rust" "$RUST/crate"
	mkdir -p "$RUST/home"
	cat >"$RUST/home/config.toml" <<-END
		source.crates-io.replace-with = "folder"
		source.folder.directory = "$(setting CARGO_REGISTRY)"
		net.offline = true
	END
}

# With a home of its own, cargo also finds no subcommand of another toolchain's.
run_cargo() {
	local cargo

	cargo=$(setting CARGO)
	(cd "$RUST/crate" && env -u MAKEFLAGS -u MFLAGS CARGO_HOME="$RUST/home" \
		CARGO_TARGET_DIR="$RUST/target" "$cargo" "$@")
}

PYTHON_WORK=$BUILD/bindings/python/work

# Installs the package with pip, where `python` will find it.
prepare_python() {
	use_built_library
	python=$(setting BINDING_PYTHON)
	rm -rf "$PYTHON_WORK"
	copy_sources "$TOP/bindings/python" "$PYTHON_WORK/package"
	CFLAGS=$(setting WARNINGS) "$python" -m pip install --quiet --no-index --no-build-isolation \
		--no-cache-dir --target "$PYTHON_WORK/site" "$PYTHON_WORK/package" \
		2>"$PYTHON_WORK/pip.log" || { cat "$PYTHON_WORK/pip.log" >&2; return 1; }
	export PYTHONPATH=$PYTHON_WORK/site PYTHONDONTWRITEBYTECODE=1
}

# beside_busy_process CPUS COMMAND...: on our first CPUS processors, one of which it must fight for.
beside_busy_process() (
	cpus=$(awk -F '[\t,]' -v wanted="$1" '/^Cpus_allowed_list/ {
		for (i = 2; i <= NF; i++) {
			n = split($i, range, "-")
			for (cpu = range[1]; cpu <= range[n] && found < wanted; cpu++)
				printf "%s%d", (found++ ? "," : ""), cpu
		}
	}' /proc/self/status)
	taskset -c "${cpus%%,*}" sh -c 'while :; do :; done' >/dev/null &
	trap 'kill $!' EXIT
	timeout 100 taskset -c "$cpus" "${@:2}"
)
