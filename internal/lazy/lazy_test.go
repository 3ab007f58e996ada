package lazy

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestCompileRegexp(t *testing.T) {
	CompileRegexp(`(`) // panics only when called
	getPattern := CompileRegexp(`^a+$`)
	if first := getPattern(); first != getPattern() || !first.MatchString("aa") {
		t.Error("expected one compiled pattern that matches aa")
	}
}

// An invalid literal would otherwise panic only on the code path that uses it.
func TestLiteralPatternsCompile(t *testing.T) {
	literalCount := 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			call, _ := node.(*ast.CallExpr)
			if call == nil || len(call.Args) != 1 {
				continue
			}
			function, _ := call.Fun.(*ast.SelectorExpr)
			if literal, _ := call.Args[0].(*ast.BasicLit); literal != nil && function != nil && function.Sel.Name == "CompileRegexp" {
				literalCount++
				expression, _ := strconv.Unquote(literal.Value)
				if _, err := regexp.Compile(expression); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		}
		return err
	})
	if err != nil || literalCount == 0 {
		t.Errorf("checked %d literals: %v", literalCount, err)
	}
}
