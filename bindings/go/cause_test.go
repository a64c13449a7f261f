//go:build go1.20

package grunning_test

import "context"

func init() {
	cause = context.Cause
}
