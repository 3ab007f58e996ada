//go:build !purego

package jsonrows

import "golang.org/x/sys/cpu"

// hasAVX2 selects the vector kernels. Without it they jump to their portable twins.
var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 //nolint:unused // kernel_amd64.s reads it

//go:noescape
func matchStrings(p *pattern, text string, starts, ends []uint32, exceptions *[windowCapacity]uint8) (count int)

//go:noescape
func matchNumbers(p *pattern, text string, starts, ends []uint32, exceptions *[windowCapacity]uint8) (count int)
