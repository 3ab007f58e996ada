//go:build !linux && !darwin

package output

func writeFileListAttribute(string, []byte) {}

func readFileListAttribute(string) []byte { return nil }
