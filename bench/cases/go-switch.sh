# a channel round trip between goroutines
# shellcheck shell=bash
#
# One program is built three ways. Two goroutines pass a counter back and forth over unbuffered
# channels: in no account, both in one request's, and each in a request of another tenant.

# shellcheck source=bindings/go/internal/bench/build.sh
source "$TOP/bindings/go/internal/bench/build.sh"
build_go_ours

trips=250000
race $trips "stock Go" "./go-ours-stock round-trip $trips" \
	"patched Go" "./go-ours-patched round-trip $trips" \
	overlay "./go-ours round-trip $trips" \
	"overlay in one account" "./go-ours round-trip-within $trips" \
	"overlay across tenants" "./go-ours round-trip-across $trips"
ratio overlay "stock Go" '<=' 1.25
ratio "overlay in one account" "stock Go" '<=' 1.25
