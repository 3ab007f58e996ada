//go:build unix

package riffle_test

import (
	"syscall"
	"testing"
)

func TestTenThousandFoldersWithFewDescriptors(t *testing.T) {
	var before syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: before.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before) }()
	config := configFor(t, numbers(0, 10_000)+numbers(0, 10_000))
	if _, err := byLine.Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	if files := readOutput(t, config.Output); len(files) != 10_000 || files["v=9999/part-r-00000"] != "4\n4\n" {
		t.Errorf("%d files, and the last holds %q", len(files), files["v=9999/part-r-00000"])
	}
}
