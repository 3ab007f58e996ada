package streaming

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/sideinput"
)

// A command is a program of the user's, and how pairs go to and from it.
type command struct {
	role, line string
	in, out    framing
}

// newCommand takes its framing from the properties of "map" or "reduce".
func newCommand(p *properties, role, line, phase string) *command {
	return &command{role, line, readFraming(p, phase, "input"), readFraming(p, phase, "output")}
}

func (c *command) String() string { return fmt.Sprintf("the %s %q", c.role, c.line) }

// splitWords cuts a command as Hadoop does: at spaces outside quotes, and at
// each opening or closing quote. Nothing else is special.
func splitWords(line string) (words []string) {
	for line != "" {
		ends := ` '"`
		if line[0] == '\'' || line[0] == '"' {
			ends, line = line[:1], line[1:]
		} else if line[0] == ' ' {
			line = line[1:]
			continue
		}
		end := strings.IndexAny(line, ends)
		if end < 0 {
			end = len(line)
		}
		if end > 0 {
			words = append(words, line[:end])
		}
		if len(ends) == 1 && end < len(line) {
			end++
		}
		line = line[end:]
	}
	return words
}

// hasSideFile reports whether the job has a side file of that name.
func (j *Job) hasSideFile(name string) bool {
	return slices.ContainsFunc(j.Files, func(spec string) bool {
		_, shipped, _ := sideinput.Parse(spec)
		return shipped == name
	})
}

// resolveArguments returns the words of a command that runs in dir, with the program's
// path first. It explains why the program could not start, if it can tell.
func (c *command) resolveArguments(dir string, env []string) ([]string, error) {
	words := splitWords(c.line)
	if len(words) == 0 {
		return nil, errors.New("it names no program")
	}
	for i, word := range words {
		if _, err := os.Stat(word); err == nil && strings.HasPrefix(word, "../") { // no link in dir can stand for it
			words[i], _ = filepath.Abs(word)
		}
	}
	var err error
	if words[0], err = findProgram(words[0], dir, env); err != nil {
		return nil, err
	}
	return words, checkInterpreter(words[0], dir, env)
}

func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// findProgram looks in dir, and then on the PATH of env.
func findProgram(name, dir string, env []string) (string, error) {
	directories := []string{dir}
	if !strings.ContainsRune(name, '/') {
		for _, variable := range env {
			if path, ok := strings.CutPrefix(variable, "PATH="); ok {
				directories = append(directories[:1], filepath.SplitList(path)...)
			}
		}
	}
	for _, directory := range directories {
		if path, err := exec.LookPath(resolvePath(resolvePath(dir, directory), name)); err == nil {
			return path, nil
		}
	}
	if info, err := os.Stat(resolvePath(dir, name)); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is not executable; run chmod +x on it, ship it with -files, or name its interpreter", name)
	}
	return "", fmt.Errorf("there is no program %s among the shipped files or on the PATH", name)
}

// readFirstLine returns the start of a regular file, up to its first LF.
func readFirstLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 512))
	line, _, _ := strings.Cut(string(head), "\n")
	return line
}

const carriageReturnMessage = "the first line of %s ends in a carriage return (CR): it has Windows line ends; convert it with dos2unix"

// checkInterpreter finds the faults in a #! line that the system reports obscurely.
func checkInterpreter(script, dir string, env []string) error {
	line, name := readFirstLine(script), filepath.Base(script)
	if strings.HasPrefix(line, "\ufeff#!") {
		return fmt.Errorf("%s has a byte order mark before its #! line; save it as UTF-8 without one", name)
	}
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if !isScript || len(words) == 0 {
		return nil
	}
	interpreter := resolvePath(dir, words[0])
	if filepath.Base(interpreter) == "env" && len(words) == 2 && !strings.ContainsAny(words[1], "=") && words[1][0] != '-' {
		interpreter = words[1]
	}
	if strings.Contains(interpreter, "\r") {
		return fmt.Errorf(carriageReturnMessage, name)
	}
	if _, err := findProgram(interpreter, dir, env); err != nil {
		return fmt.Errorf("the first line of %s names the interpreter %s, which is not installed; install it, or change that line", name, interpreter)
	}
	return nil
}

// formatHints returns lines that may explain why a command that did start then failed.
func (c *command) formatHints(dir string) (text string) {
	words := splitWords(c.line)
	for _, word := range words {
		if line := readFirstLine(resolvePath(dir, word)); strings.HasSuffix(line, "\r") && (strings.HasPrefix(line, "#!") || strings.HasSuffix(word, ".sh")) {
			text += "\nNote that " + fmt.Sprintf(carriageReturnMessage, word) + "."
		}
	}
	if i := slices.IndexFunc(words, func(word string) bool { return slices.Contains([]string{"|", ">", "<", "&&", ";"}, word) }); i >= 0 {
		text += fmt.Sprintf("\nNote that no shell reads the command, so %s is an argument; write bash -c '...'.", words[i])
	}
	return text
}
