package cli_test

import (
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestProfileNamesTheMapper(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.prof")
	for _, input := range []string{"key a\n", "spin\nspin\nfail even so\n"} { // the second replaces the first
		cmd := exec.Command("probe", "--cpuprofile", path, "-", "-")
		cmd.Stdin = strings.NewReader(input)
		if out, err := cmd.CombinedOutput(); err != nil && !strings.Contains(string(out), "even so") {
			t.Fatalf("%v: %s", err, out)
		}
	}
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	inflated, err := gzip.NewReader(f)
	if err != nil {
		t.Fatal(err)
	}
	if profile, err := io.ReadAll(inflated); err != nil || !strings.Contains(string(profile), "cli_test.spin") {
		t.Errorf("the profile has no sample in the mapper (error %v)", err)
	}
}
