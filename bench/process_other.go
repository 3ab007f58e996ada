//go:build !unix

package main

import (
	"os"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func peakBytes(*os.ProcessState) int64 { return 0 }

func syncDisks() {}
