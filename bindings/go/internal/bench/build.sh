# For bench/cases/go*.sh.
# shellcheck shell=bash

# Makes this program as ./go-ours, ./go-ours-stock and ./go-ours-patched.
build_go_ours() {
	local go overlay build

	build_go
	[[ ! -e $SCRATCH/go-ours-built ]] || return 0
	go=(env CGO_ENABLED=0 GOTOOLCHAIN=local "$("$TOP/scripts/deps" --go)" -C "$TOP/bindings/go")
	overlay=$("${go[@]}" run ./cmd/overlay)
	build=("${go[@]}" build -buildvcs=false)
	"${build[@]}" -o "$PWD/go-ours" -overlay "$overlay" ./internal/bench
	"${build[@]}" -o "$PWD/go-ours-stock" ./internal/bench
	"${build[@]}" -o "$PWD/go-ours-patched" -overlay "$PWD/go-overlay/overlay.json" ./internal/bench
	: >"$SCRATCH/go-ours-built"
}
