//go:build (amd64 || arm64) && !race && !asan && !purego

package view

// Overread allows unaligned little-endian loads that pass the end of a string.
const Overread = true
