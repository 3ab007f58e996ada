// Package docs_test keeps the manual true. A "console" block is run, and a "go" or
// "yaml" block must be an excerpt of code that other tests run. An "sh" block needs
// something that a test does not have, such as a cluster.
package docs_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eachPage(t *testing.T, test func(t *testing.T, path, page string)) {
	for _, path := range append(must(filepath.Glob("*.md")), must(filepath.Glob("../*.md"))...) {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, string(must(os.ReadFile(path)))) })
	}
}

func blocks(page, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, m[1])
	}
	return found
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestCodeIsAnExcerpt(t *testing.T) {
	var tested strings.Builder
	if err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if regexp.MustCompile(`_test\.go$|\.txtar$|(examples|testdata).*\.(go|yaml)$`).MatchString(path) {
			tested.WriteString(squeeze(string(must(os.ReadFile(path)))))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	eachPage(t, func(t *testing.T, _, page string) {
		for _, block := range append(blocks(page, "go"), blocks(page, "yaml")...) {
			// A blank line may stand for code that is left out.
			for excerpt := range strings.SplitSeq(block, "\n\n") {
				if !strings.Contains(tested.String(), squeeze(excerpt)) {
					t.Errorf("no test or example has this:\n%s", excerpt)
				}
			}
		}
	})
}

// prelude makes "go run" work outside the module, where a page's commands may write.
const prelude = `set -eo pipefail
go() { command go -C "$ROOT" build -ldflags='-s -w' -o "$BIN" "$2" && "$BIN/${2##*/}" "${@:3}"; }
`

// A page's commands share a directory, which starts with only a link to examples.
func TestCommandsPrintWhatIsShown(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for bash")
	}
	root, bin := must(filepath.Abs("..")), t.TempDir()
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, "../cmd/riffle").CombinedOutput(); err != nil {
		t.Fatalf("%s", out)
	}
	eachPage(t, func(t *testing.T, _, page string) {
		dir := t.TempDir()
		if err := os.Symlink(filepath.Join(root, "examples"), filepath.Join(dir, "examples")); err != nil {
			t.Fatal(err)
		}
		for _, block := range blocks(page, "console") {
			var script, want string
			for line := range strings.Lines(block) {
				if command, ok := strings.CutPrefix(line, "$ "); ok || strings.HasSuffix(script, "\\\n") {
					script += command
				} else {
					want += line
				}
			}
			var stderr bytes.Buffer
			cmd := exec.CommandContext(t.Context(), "bash", "-c", prelude+script)
			cmd.Dir, cmd.Stderr = dir, &stderr
			// With a Hadoop configuration, Streaming's plain paths would be on HDFS.
			cmd.Env = append(os.Environ(), "HADOOP_CONF_DIR=", "ROOT="+root, "BIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"))
			if got, err := cmd.Output(); err != nil || string(got) != want {
				t.Errorf("%s\nprinted:\n%s\nerror: %v\n%s", block, got, err, &stderr)
			}
		}
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, page string) {
		page = regexp.MustCompile("`[^`\n]*`").ReplaceAllString(page, "") // a generic call looks like a link
		for _, link := range regexp.MustCompile(`\]\(([\w-]*[./][\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Error(err)
			}
		}
	})
}
