//go:build !go1.20

package grunning

import "context"

// Go 1.19's contexts have no cause.
func withCancelCause(parent context.Context) (context.Context, func(cause error)) {
	ctx, cancel := context.WithCancel(parent)
	return ctx, func(error) { cancel() }
}
