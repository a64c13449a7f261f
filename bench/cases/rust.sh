# what billing adds to a poll on tokio, and how it bills a 3:1 workload
# shellcheck shell=bash
#
# Two tasks on one worker yield to each other, plain and then each in its own account. The difference
# for a poll is given in bare reads of the CPU's counter. Then two tenants work 3:1 through nested,
# sleeping and blocking tasks on four workers and two CPUs, one of which a busy process wants.

# shellcheck source=bench/bindings.sh
source "$TOP/bench/bindings.sh"
is_configured BUILD_RUST || skip "configure left out the Rust binding"

prepare_rust
poll=$(run_cargo build --quiet --release --features tokio --bench poll --example tenants \
	--message-format json-render-diagnostics | sed -n 's|.*"executable":"\([^"]*/poll-[^"]*\)".*|\1|p')

added_reads "tokio poll" 1500000 "$poll"
split_error tokio 2 "$RUST/target/release/examples/tenants" 50
