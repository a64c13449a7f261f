//go:build !linux || !(amd64 || arm64)

// Empty hooks, so that an overlay in GOFLAGS does not break a cross build.

package runtime

type (
	grunningG      struct{}
	grunningThread struct{}
)

func grunningHookSchedinit()            {}
func grunningHookNewM(mp *m)            {}
func grunningHookMinit()                {}
func grunningHookExecute(gp *g)         {}
func grunningHookDropg()                {}
func grunningHookReleasep()             {}
func grunningHookCoroLeave(gp *g)       {}
func grunningHookCoroEnter(gp *g)       {}
func grunningHookNewproc(gp, parent *g) {}
func grunningHookGdestroy(gp *g)        {}

// These must not grow the stack, even when inlining is off.

//go:nosplit
func grunningHookUnminit() {}

//go:nosplit
func grunningHookEntersyscall() {}

//go:nosplit
func grunningHookEntersyscallblock() {}

//go:nosplit
func grunningHookExitsyscall() {}
