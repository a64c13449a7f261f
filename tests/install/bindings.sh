# shellcheck shell=bash disable=SC2154 # Part of ./check, which sets the variables.
# The bindings build against the installed library by their ecosystems' tools, away from the sources.

# skip_binding WHAT REASON
skip_binding() {
	[[ ${GRUNNING_TEST_STRICT-} != 1 ]] || fail "$1 may not be skipped, but $2"
	echo "ok - $1 # SKIP $2"
}

# With an empty home and no network, cargo also shows that the crate has no dependencies.
try_rust() {
	local -x CARGO_HOME=$work/cargo CARGO_TARGET_DIR=$work/cargo/target

	cp -r --no-preserve=mode "$top/bindings/rust" crate
	"$cargo" new --quiet --vcs none rust-user
	echo 'grunning = { path = "../crate" }' >>rust-user/Cargo.toml
	cat >rust-user/src/main.rs <<-'END'
		fn main() {
		    let tenant = grunning::Account::new("tenant").unwrap();
		    tenant.in_scope(|| while tenant.cpu_time().as_millis() < 5 {});
		    println!("billed {}", tenant.path());
		}
	END
	expect '^billed tenant$' env -u MAKEFLAGS -u MFLAGS timeout 300 \
		"$cargo" run --offline --manifest-path rust-user/Cargo.toml
	echo "ok - a new project builds with the crate"
}

python_user='
import asyncio, grunning
async def main():
    with grunning.Account("tenant") as tenant:
        while tenant.cpu_time_ns() < 5_000_000:
            await asyncio.to_thread(sum, range(100_000))
    print("billed", tenant.path, "by", grunning.__file__)
asyncio.run(main())
'

# By way of a source distribution, which must be complete. The extension finds the library itself.
try_python() {
	cp -r --no-preserve=mode "$top/bindings/python" package
	"$python" -m venv --system-site-packages --without-pip venv
	expect . env -C package "$python" -c 'from setuptools import build_meta as b; b.build_sdist("..")'
	expect '^Successfully installed' venv/bin/python -m pip install --no-index --no-cache-dir \
		--no-build-isolation --ignore-installed grunning-*.tar.gz
	expect '^billed tenant by .*/venv/' env -u LD_LIBRARY_PATH timeout 60 venv/bin/python -c "$python_user"
	echo "ok - pip installs the package in a virtual environment"
}

cargo=${CARGO:-cargo} python=${BINDING_PYTHON:-/usr/bin/python3}

if "$cargo" --version >/dev/null 2>&1; then
	try_rust
else
	skip_binding "the crate" "there is no cargo"
fi

if "$python" -c 'import os, sys, sysconfig, setuptools, pip, wheel
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' 2>/dev/null; then
	try_python
else
	skip_binding "the Python package" "$python lacks its headers, pip, setuptools or wheel"
fi

if [[ -d $prefix/lib/python3/dist-packages/grunning ]]; then
	expect "^billed tenant by $prefix/" env PYTHONPATH="$prefix/lib/python3/dist-packages" \
		PYTHONDONTWRITEBYTECODE=1 timeout 60 "$python" -c "$python_user"
	echo "ok - python3-grunning works"
fi

if ! has_module grunning-asio; then
	skip_binding "the adapter for Asio" "it is not installed"
elif c++ -E -x c++ - <<<'#include <boost/asio/version.hpp>' >/dev/null 2>&1; then
	read -ra flags <<<"$(pkg-config --cflags --libs grunning-asio)"
	c++ -std=c++17 -Wall -Wextra -Werror -DGRUNNING_BOOST_ASIO "$here/programs/grunning-asio.cc" \
		"${flags[@]}" -o program
	timeout 60 ./program || fail "with Boost's Asio, the program gave $?"
	echo "ok - the adapter works with Boost's Asio"
else
	echo "ok - the adapter works with Boost's Asio # SKIP Boost is not installed"
fi
