// These tests run the overlay's clock.go and review.go, which ../../check copies
// beside them, on a machine of their own in place of sys.go.
package runtime

import "testing"

const us, ms = 1000, 1000 * 1000

type fakeMachine struct {
	wall, cpu, switches int64
	filtered, refused   bool
	syscalls, opens     int
	pages               int
}

var machine fakeMachine

// run and wait pass time on the CPU and off it.
func run(d int64)  { machine.wall += d; machine.cpu += d }
func wait(d int64) { machine.wall += d; machine.switches++ }

func newClock() *grunningClock {
	machine = fakeMachine{wall: 1000}
	grunningPages, grunningSyscallCost = grunningPagesWherePaid, 500
	c := new(grunningClock)
	c.bind(1)
	return c
}

func (c *grunningClock) readCPU() int64 {
	c.read()
	return c.updateCPU()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

var grunningScale uint64

func grunningWall(uint64) int64             { return machine.wall }
func grunningPublish(p *int64, value int64) { *p = value }
func grunningLoad(p *int64) int64           { return *p }
func grunningPageWord(uintptr) uint32       { return uint32(machine.switches) }
func grunningUnmapPage(uintptr)             { machine.pages-- }

func grunningKernelCPU(int64) (int64, bool) {
	machine.syscalls++
	return machine.cpu, true
}

func grunningMapPage() uintptr {
	if machine.opens++; machine.refused {
		return 0
	}
	machine.pages++
	return 4096
}

func grunningThreadStatus() (switches int64, filtered, ok bool) {
	return machine.switches, machine.filtered, true
}
