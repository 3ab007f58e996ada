//go:build !(amd64 || arm64) || race || asan || purego

package view

// Overread is false where a load past the end of a string is unsafe or is checked.
const Overread = false
