package cluster

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A spec is the client's state that a task's process needs. It is shipped as a
// private file, since other users can read command lines and job properties.
type spec struct {
	// Args are the client's arguments, with the program's name first.
	Args       []string
	WorkingDir string
	Shipped    map[string][]byte
	Side       []string
	// AttemptsDirectory is the output's directory for attempts.
	AttemptsDirectory string
	Memory            int64
	Workers           int
	TempDir           string
	Credentials       credentialsSpec

	// env is exported by launch.sh, before the program starts.
	env map[string]string
}

func (s *spec) copyEnv(names ...string) {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			s.env[name] = value
		}
	}
}

// specMarker precedes the encoded spec, which is the last line of SpecFile.
const specMarker = "\nreturn\n#"

// writeFile writes s as a script for launch.sh to source.
func (s *spec) writeFile(path string) error {
	data, err := encode(s)
	if err != nil {
		return err
	}
	script := fmt.Appendf(nil, "program=%s", quoteShell(filepath.Base(s.Args[0])))
	for name, value := range s.env {
		script = fmt.Appendf(script, "\nexport %s=%s", name, quoteShell(value))
	}
	return os.WriteFile(path, base64.StdEncoding.AppendEncode(append(script, specMarker...), data), 0o600)
}

func (s *spec) readFile(path string) error {
	script, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.AppendDecode(nil, script[bytes.LastIndexByte(script, '#')+1:])
	if err != nil {
		return fmt.Errorf("decoding %s: %w", path, err)
	}
	return decode(data, s)
}

func quoteShell(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
