// Package cgo is the C side of the tests of cgo calls. It is in testdata so
// that nothing else in the module needs a C compiler.
package cgo

/*
#include <unistd.h>

void spin(long long nanoseconds);
int call_from_new_thread(int times);
*/
import "C"

import "time"

// spin uses d of the thread's CPU time, in C.
func spin(d time.Duration) {
	C.spin(C.longlong(d))
}

func sleep(d time.Duration) {
	C.usleep(C.useconds_t(d.Microseconds()))
}

var callback func()

//export call_back
func call_back() {
	callback()
}

// callFromNewThread calls f several times from a thread that Go did not start.
func callFromNewThread(times int, f func()) bool {
	callback = f
	return C.call_from_new_thread(C.int(times)) == 0
}
