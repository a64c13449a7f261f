#!/bin/bash
# The crate's own tests, its example, and two tenants on tokio.
set -euo pipefail

# shellcheck source=tests/bindings/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/checks.sh"
require_configured "the Rust binding" BUILD_RUST
require_no_sanitizer "the Rust binding"

prepare_rust
run_cargo test --features tokio --no-fail-fast 2>&1 |
	sed -E 's/^test (.*) \.\.\. ok$/ok - rust: \1/; s/^test (.*) \.\.\. FAILED$/not ok - rust: \1/'

check_page docs/rust.md bindings/rust/examples/query.rs
output=$(timeout 100 "$RUST/target/debug/examples/query")
expect "the example" '^tenant-a used [2-6][0-9]ms' "$output"
expect "the example" '^tenant-a/report: .* CPU limit' "$output"
echo "ok - the example of docs/rust.md runs"

check_tenants tokio 2 30 "$RUST/target/debug/examples/tenants"
