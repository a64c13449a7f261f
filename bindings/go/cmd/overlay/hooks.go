package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"sort"
	"strings"
)

// A hook is an insertion into a file of package runtime. It goes within an
// existing line, so that line numbers in tracebacks and profiles hold.
type hook struct {
	file string
	decl string // a function, or a struct type that gets text as its last field
	text string

	// In a function, text goes after the one statement that reads as after,
	// or before the one that reads as before, or else at the start.
	after, before string

	since, until int // the first and last minor release that have it; 0 for no bound
}

var hooks = []hook{
	{file: "runtime2.go", decl: "g", text: "grunning grunningG"},
	{file: "runtime2.go", decl: "m", text: "grunning *grunningThread"},

	{file: "proc.go", decl: "schedinit", text: "grunningHookSchedinit()", after: "goenvs()"},
	{file: "proc.go", decl: "mcommoninit", text: "grunningHookNewM(mp)"},
	{file: "os_linux.go", decl: "minit", text: "grunningHookMinit()", after: "minitSignals()"},
	{file: "os_linux.go", decl: "unminit", text: "grunningHookUnminit()"},

	{file: "proc.go", decl: "execute", text: "grunningHookExecute(gp)", before: "gogo(&gp.sched)"},
	{file: "proc.go", decl: "dropg", text: "grunningHookDropg()"},
	{file: "proc.go", decl: "releasep", text: "grunningHookReleasep()"},
	{file: "coro.go", decl: "coroswitch_m", text: "grunningHookCoroLeave(gp)", before: "setMNoWB(&gp.m, nil)", since: 22},
	{file: "coro.go", decl: "coroswitch_m", text: "grunningHookCoroEnter(gnext)", before: "gogo(&gnext.sched)", since: 22},

	{file: "proc.go", decl: "newproc1", text: "grunningHookNewproc(newg, callergp)", after: "newg.labels = _g_.m.curg.labels", until: 19},
	{file: "proc.go", decl: "newproc1", text: "grunningHookNewproc(newg, callergp)", after: "newg.labels = mp.curg.labels", since: 20},
	{file: "proc.go", decl: "goexit0", text: "grunningHookGdestroy(gp)", after: "dropg()", until: 21},
	{file: "proc.go", decl: "gdestroy", text: "grunningHookGdestroy(gp)", after: "dropg()", since: 22},

	{file: "proc.go", decl: "reentersyscall", text: "grunningHookEntersyscall()"},
	{file: "proc.go", decl: "entersyscallblock", text: "grunningHookEntersyscallblock()"},
	{file: "proc.go", decl: "exitsyscall", text: "grunningHookExitsyscall()"},
}

// curgWriters are the functions that may write m.curg. The last two need no
// hook: one sets up an m that has no thread yet, and the other puts the same
// goroutine back.
var curgWriters = map[string]bool{
	"execute": true, "dropg": true, "coroswitch_m": true,
	"oneNewExtraM": true, "synctestRun": true,
}

// hooksByFile returns the hooks for a minor release of Go.
func hooksByFile(minor int) map[string][]hook {
	files := make(map[string][]hook)
	for _, h := range hooks {
		if minor >= h.since && (h.until == 0 || minor <= h.until) {
			files[h.file] = append(files[h.file], h)
		}
	}
	return files
}

// A source is a parsed file.
type source struct {
	text []byte
	file *ast.File
	fset *token.FileSet
}

func parse(name string, text []byte) (*source, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, name, text, parser.SkipObjectResolution)
	return &source{text, file, fset}, err
}

func (s *source) offset(pos token.Pos) int {
	return s.fset.File(pos).Offset(pos)
}

type insertion struct {
	offset int
	text   string
}

// insert returns the text with the hooks in it.
func (s *source) insert(hooks []hook) ([]byte, error) {
	var all []insertion
	for _, h := range hooks {
		places := s.places(h)
		if len(places) != 1 {
			place := h.decl
			if statement := h.after + h.before; statement != "" {
				place = fmt.Sprintf("%q in %s", statement, h.decl)
			}
			return nil, fmt.Errorf("no place for %q: runtime/%s has %s %d times, not once", h.text, h.file, place, len(places))
		}
		all = append(all, places[0])
	}
	sort.Slice(all, func(i, j int) bool { return all[i].offset < all[j].offset })

	var out bytes.Buffer
	done := 0
	for _, in := range all {
		out.Write(s.text[done:in.offset])
		out.WriteString(in.text)
		done = in.offset
	}
	out.Write(s.text[done:])
	return out.Bytes(), nil
}

// places returns every place that fits h.
func (s *source) places(h hook) []insertion {
	var found []insertion
	add := func(pos token.Pos, text string) {
		found = append(found, insertion{s.offset(pos), text})
	}
	ast.Inspect(s.file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.TypeSpec:
			if t, ok := n.Type.(*ast.StructType); ok && n.Name.Name == h.decl {
				add(t.Fields.Closing, h.text+" ")
			}
			return false
		case *ast.FuncDecl:
			if n.Name.Name != h.decl || n.Recv != nil || n.Body == nil {
				return false
			}
			if h.after == "" && h.before == "" {
				add(n.Body.Lbrace+1, " "+h.text+";")
				return false
			}
		case *ast.BlockStmt:
			for _, statement := range n.List {
				switch string(s.text[s.offset(statement.Pos()):s.offset(statement.End())]) {
				case h.after:
					add(statement.End(), "; "+h.text)
				case h.before:
					add(statement.Pos(), h.text+"; ")
				}
			}
		}
		return true
	})
	return found
}

// checkSwitches fails if the file has a way to switch goroutines that the hooks
// do not know. With one, a program would build, and its clocks would be wrong.
func (s *source) checkSwitches() error {
	var unknown []string
	for _, decl := range s.file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && !curgWriters[f.Name.Name] && writesCurg(f) {
			unknown = append(unknown, f.Name.Name)
		}
	}
	if unknown != nil {
		name := s.fset.File(s.file.Pos()).Name()
		return fmt.Errorf("no hook for %s in runtime/%s, which changes m.curg", strings.Join(unknown, ", "), name)
	}
	return nil
}

func writesCurg(f *ast.FuncDecl) (writes bool) {
	check := func(e ast.Expr) {
		if field, ok := e.(*ast.SelectorExpr); ok && field.Sel.Name == "curg" {
			writes = true
		}
	}
	ast.Inspect(f, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				check(target)
			}
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				check(n.X)
			}
		}
		return true
	})
	return writes
}
