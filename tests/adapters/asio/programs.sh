#!/bin/bash
# The example, and two tenants on Asio's thread pool.
set -euo pipefail

# shellcheck source=tests/bindings/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../bindings/checks.sh"
require_configured "the adapter for Asio" BUILD_ASIO

check_page docs/asio.md adapters/asio/example.cc
expect "the example" '^tenant-a used [2-6][0-9] ms' "$(timeout 100 adapters/asio/example)"
echo "ok - the example of docs/asio.md runs"

check_tenants Asio 2 40 tests/adapters/asio/tenants
