package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A toolchain is an installation of Go, as its go command describes it.
type toolchain struct {
	GOROOT, GOVERSION, GOMODCACHE string

	command string
	env     []string
}

// findToolchain describes the toolchain in goroot. That is empty in a command
// built with -trimpath, and then the go on PATH is asked.
func findToolchain(goroot string) (*toolchain, error) {
	// A space, because an empty GOFLAGS would not override go env -w.
	tc := &toolchain{command: "go", env: []string{"GOFLAGS= "}}
	if goroot != "" {
		goroot, err := filepath.Abs(goroot)
		if err != nil {
			return nil, err
		}
		tc.command = filepath.Join(goroot, "bin", "go")
		tc.env = append(tc.env, "GOROOT="+goroot, "GOTOOLCHAIN=local", "GO111MODULE=off")
	}
	out, err := tc.run("env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE")
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(out, tc); err != nil {
		return nil, fmt.Errorf("%s env: %w", tc.command, err)
	}
	// Experiments follow the release, as in "go1.26.3 X:name" or "go1.26.3-X:name".
	if end := strings.IndexAny(tc.GOVERSION, " -"); end >= 0 {
		tc.GOVERSION = tc.GOVERSION[:end]
	}
	return tc, nil
}

func (tc *toolchain) run(args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(tc.command, args...)
	cmd.Env = append(os.Environ(), tc.env...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %s", tc.command, args[0], strings.TrimSpace(err.Error()+"\n"+stderr.String()))
	}
	return out, nil
}

func (tc *toolchain) runtimeDir() string {
	return filepath.Join(tc.GOROOT, "src", "runtime")
}

// accepts checks that the go command takes the overlay. It ignores one whose
// paths it spells differently, and newer ones refuse any for the module cache.
func (tc *toolchain) accepts(overlay string) error {
	out, err := tc.run("list", "-overlay", overlay, "-f", "{{.GoFiles}}", "runtime")
	switch {
	case err != nil && tc.GOMODCACHE != "" && strings.HasPrefix(tc.GOROOT, tc.GOMODCACHE+string(filepath.Separator)):
		return fmt.Errorf(`%[1]s is in the module cache, where the go command allows no overlay.
Copy it out, put the copy first on PATH, and run this again:

	mkdir -p ~/sdk
	cp -R '%[2]s' ~/sdk/%[1]s-copy
	chmod -R u+w ~/sdk/%[1]s-copy
	export PATH=~/sdk/%[1]s-copy/bin:"$PATH"`, tc.GOVERSION, strings.ReplaceAll(tc.GOROOT, `'`, `'\''`))
	case err != nil:
		return err
	case !bytes.Contains(out, []byte("grunning_")):
		return fmt.Errorf("%s ignores an overlay for %s", tc.command, tc.runtimeDir())
	}
	return nil
}
