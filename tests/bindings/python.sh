#!/bin/bash
# The package as pip installs it: its own tests, and two tenants on each host.
set -euo pipefail

# shellcheck source=tests/bindings/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/checks.sh"
require_configured "the Python binding" BUILD_PYTHON
require_no_sanitizer "the Python binding"

prepare_python || fail "pip installs the package"
[[ -e $PYTHONPATH/grunning/_native.abi3.so && -e $PYTHONPATH/grunning/py.typed ]] ||
	fail "the package is not on the stable ABI, or has no type hints"
echo "ok - pip installs the package"

has_module() {
	"$python" -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$1'))"
}

if [[ ${GRUNNING_TEST_STRICT-} == 1 ]]; then
	for module in gevent uvicorn uvloop; do
		has_module $module || fail "$python lacks $module"
	done
fi
timeout 300 "$python" -X dev "$TOP/bindings/python/tests/tap.py"
check_page docs/python.md bindings/python/examples/asgi.py

# A recorder that falls behind would not see the library arrive before so short a program ends.
RECORD_PRELOAD=libgrunning.so.0

for host in asyncio uvloop gevent; do
	if has_module $host; then
		check_tenants $host 1 8 "$python" "$TOP/bindings/python/examples/tenants.py" $host
	else
		echo "ok - two tenants on $host # SKIP it is not installed"
	fi
done
