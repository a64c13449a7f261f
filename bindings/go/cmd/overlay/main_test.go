package main

import (
	"bytes"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

// thisGo returns the toolchain that runs the test, and a copy of the files of
// its package runtime that have hooks.
func thisGo(t *testing.T) (*toolchain, fstest.MapFS) {
	tc, err := findToolchain(build.Default.GOROOT)
	if err != nil {
		t.Fatal(err)
	}
	sources := make(fstest.MapFS)
	for _, h := range hooks {
		if text, err := os.ReadFile(filepath.Join(tc.runtimeDir(), h.file)); err == nil {
			sources[h.file] = &fstest.MapFile{Data: text}
		}
	}
	return tc, sources
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

func TestLineNumbersHold(t *testing.T) {
	tc, sources := thisGo(t)
	files, err := generate(sources, tc.GOVERSION)
	if err != nil {
		t.Fatal(err)
	}
	for name, source := range sources {
		before, after := strings.Split(string(source.Data), "\n"), strings.Split(string(files[name]), "\n")
		if len(before) != len(after) {
			t.Fatalf("%s went from %d lines to %d", name, len(before), len(after))
		}
		for i, line := range after {
			if line != before[i] && !(strings.Contains(line, "grunning") && strings.Contains(line, strings.TrimSpace(before[i]))) {
				t.Errorf("%s:%d went from %q to %q", name, i+1, before[i], line)
			}
		}
	}
}

func TestRefusesAndSaysWhich(t *testing.T) {
	for _, c := range []struct {
		name, old, new string
		want           []string
	}{
		{"renamed function", "func exitsyscall(", "func leavesyscall(", []string{"grunningHookExitsyscall", "proc.go", "0 times"}},
		{"changed statement", "gogo(&gp.sched)", "gogo(gp)", []string{"grunningHookExecute", `"gogo(&gp.sched)" in execute`, "0 times"}},
		{"repeated statement", "gogo(&gp.sched)", "if x { gogo(&gp.sched) }; gogo(&gp.sched)", []string{"grunningHookExecute", "2 times"}},
		{"new switch", "func dropg() {", "func swap(mp *m) { mp.curg = nil }; func dropg() {", []string{"swap", "proc.go", "m.curg"}},
		{"new switch by pointer", "func dropg() {", "func swap(mp *m) { setGNoWB(&mp.curg, nil) }; func dropg() {", []string{"swap"}},
		{"bad syntax", "func dropg() {", "func dropg( {", []string{"proc.go:"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			tc, sources := thisGo(t)
			proc := sources["proc.go"]
			proc.Data = bytes.ReplaceAll(proc.Data, []byte(c.old), []byte(c.new))
			_, err := generate(sources, tc.GOVERSION)
			wantError(t, err, c.want...)
		})
	}
}

func TestRefusesWhatIsNoRelease(t *testing.T) {
	_, sources := thisGo(t)
	for _, version := range []string{"go1.18.10", "devel", ""} {
		_, err := generate(sources, version)
		wantError(t, err, "go1.19")
	}
	dir := t.TempDir()
	_, err := run(dir, dir)
	wantError(t, err, dir)
}

func TestPathIsStableAndDamageIsRepaired(t *testing.T) {
	out := filepath.Join(t.TempDir(), "with a space")
	first, err := run(build.Default.GOROOT, out)
	if err != nil {
		t.Fatal(err)
	}
	damaged := filepath.Join(filepath.Dir(first), "proc.go.txt")
	if err := os.Truncate(damaged, 100); err != nil {
		t.Fatal(err)
	}
	if second, err := run(build.Default.GOROOT, out); second != first || err != nil {
		t.Fatalf("first %s, then %s, %v", first, second, err)
	}
	if text, err := os.ReadFile(damaged); err != nil || !bytes.Contains(text, []byte("grunningHookDropg")) {
		t.Errorf("the file was not written again: %v", err)
	}
}

// Older go commands take such an overlay, and then there is nothing to say.
func TestToolchainInTheModuleCache(t *testing.T) {
	tc, _ := thisGo(t)
	t.Setenv("GOMODCACHE", filepath.Dir(tc.GOROOT))
	overlay, err := run(tc.GOROOT, t.TempDir())
	if _, refused := tc.run("list", "-overlay", overlay, "runtime"); refused != nil {
		wantError(t, err, "module cache", "cp -R '"+tc.GOROOT+"'", "export PATH=")
	} else if err != nil {
		t.Error(err)
	}
}

func TestOverlayOfAnotherReleaseStopsTheProgram(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the hooks are empty here")
	}
	tc, sources := thisGo(t)
	stale := tc.GOVERSION + "0"
	files, err := generate(sources, stale)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	overlay, err := write(dir, tc, files)
	if err != nil {
		t.Fatal(err)
	}
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "main")
	if err := os.WriteFile(source, []byte("package main\nfunc main() {}\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := tc.run("build", "-overlay", overlay, "-o", program, source); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(program).CombinedOutput(); err == nil || !bytes.Contains(out, []byte("made for "+stale)) {
		t.Errorf("%v\n%s", err, out)
	}
}
