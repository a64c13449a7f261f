// Overlay gives a stock Go toolchain the clocks of package grunning.
//
// Usage:
//
//	go build -overlay "$(go run grunning/cmd/overlay)"
//
// It reads package runtime in the toolchain that ran it, writes copies of a few
// files with calls inserted to the user's cache, and prints the path of an
// overlay that names those and the files that it adds. The toolchain itself is
// not changed. If a call's place is not found exactly, it says which and
// writes nothing.
//
// The flags are:
//
//	-goroot dir
//		Read this toolchain instead.
//	-o dir
//		Write below this directory instead of the user's cache.
package main

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"flag"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// added holds the files that package runtime gains.
//
//go:embed _runtime/*
var added embed.FS

func main() {
	// go run builds this command with the toolchain that it is meant for,
	// which need not be the first on PATH.
	goroot := flag.String("goroot", build.Default.GOROOT, "read the toolchain in `dir`")
	out := flag.String("o", "", "write below `dir` instead of the user's cache")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, `usage: go build -overlay "$(go run grunning/cmd/overlay [flags])"`)
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 0 {
		flag.Usage()
		os.Exit(2)
	}

	overlay, err := run(*goroot, *out)
	if err != nil {
		fmt.Fprintln(os.Stderr, "overlay:", err)
		os.Exit(1)
	}
	fmt.Println(overlay)
}

func run(goroot, out string) (overlay string, err error) {
	tc, err := findToolchain(goroot)
	if err != nil {
		return "", err
	}
	files, err := generate(os.DirFS(tc.runtimeDir()), tc.GOVERSION)
	if err != nil {
		return "", fmt.Errorf("%s in %s is not supported: %w", tc.GOVERSION, tc.GOROOT, err)
	}
	if out == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; name a directory with -o", err)
		}
		out = filepath.Join(cache, "grunning", "overlay")
	}
	if overlay, err = write(out, tc, files); err != nil {
		return "", err
	}
	return overlay, tc.accepts(overlay)
}

// generate returns the files to replace in package runtime or add to it, by name.
func generate(runtime fs.FS, version string) (map[string][]byte, error) {
	var minor int
	if _, err := fmt.Sscanf(version, "go1.%d", &minor); err != nil || minor < 19 {
		return nil, fmt.Errorf("a release from go1.19 on is needed")
	}
	if err := checkSwitches(runtime); err != nil {
		return nil, err
	}

	files := make(map[string][]byte)
	for name, hooks := range hooksByFile(minor) {
		text, err := fs.ReadFile(runtime, name)
		if err != nil {
			return nil, fmt.Errorf("no place for %q: %w", hooks[0].text, err)
		}
		src, err := parse(name, text)
		if err != nil {
			return nil, err
		}
		if files[name], err = src.insert(hooks); err != nil {
			return nil, err
		}
	}

	edits := []string{`"GOVERSION"`, fmt.Sprintf("%q", version)}
	if minor < 23 {
		edits = append(edits, `"internal/runtime/atomic"`, `"runtime/internal/atomic"`)
	}
	names, err := fs.Glob(added, "_runtime/*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := added.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files["grunning_"+path.Base(name)] = []byte(strings.NewReplacer(edits...).Replace(string(text)))
	}
	return files, nil
}

// checkSwitches runs the check of that name on each file that mentions curg.
func checkSwitches(runtime fs.FS) error {
	names, err := fs.Glob(runtime, "*.go")
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(runtime, name)
		if err != nil {
			return err
		}
		if !bytes.Contains(text, []byte(".curg")) {
			continue
		}
		src, err := parse(name, text)
		if err != nil {
			return err
		}
		if err := src.checkSwitches(); err != nil {
			return err
		}
	}
	return nil
}

// write stores the files below out, and returns the path of their overlay. The
// directory is named for its contents, so a build that is under way never sees
// them change.
func write(out string, tc *toolchain, files map[string][]byte) (string, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode([]any{tc.GOROOT, files}); err != nil {
		return "", err
	}
	dir, err := filepath.Abs(filepath.Join(out, fmt.Sprintf("%s-%x", tc.GOVERSION, hash.Sum(nil)[:8])))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}

	replace := make(map[string]string)
	for name, text := range files {
		// The suffix hides the copy from ./... if out is inside a module.
		stored := filepath.Join(dir, name+".txt")
		replace[filepath.Join(tc.runtimeDir(), name)] = stored
		if err := writeFile(stored, text); err != nil {
			return "", err
		}
	}
	text, err := json.MarshalIndent(struct{ Replace map[string]string }{replace}, "", "\t")
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, writeFile(overlay, append(text, '\n'))
}

// writeFile replaces the file in one step, unless it is right already.
func writeFile(name string, text []byte) error {
	if old, err := os.ReadFile(name); err == nil && bytes.Equal(old, text) {
		return nil
	}
	temp, err := os.MkdirTemp(filepath.Dir(name), "new")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	fresh := filepath.Join(temp, filepath.Base(name))
	if err := os.WriteFile(fresh, text, 0o666); err != nil {
		return err
	}
	return os.Rename(fresh, name)
}
