package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// defaultPartition is Hive's directory name for a null or empty value.
const defaultPartition = "__HIVE_DEFAULT_PARTITION__"

// HiveDirectory returns the name, "column=value", of the directory that holds one
// value in Hive's layout. The value is escaped so that it is one name on every
// store, and so that Hive, Spark and DuckDB read it back exactly.
func HiveDirectory(column, value string) (string, error) {
	if column == "" || column[0] == '_' || column[0] == '.' || !utf8.ValidString(column) || strings.ContainsFunc(column, special) {
		return "", fmt.Errorf("%q cannot name a directory's column: start with a letter, and use letters, digits and underscores", column)
	}
	if !utf8.ValidString(value) {
		return "", fmt.Errorf("the %s %.60q cannot name a directory: it is not UTF-8", column, value)
	}
	// Readers take these words for a missing value, unless they are escaped.
	reserved := strings.EqualFold(value, "null") || value == defaultPartition
	if value == "" {
		value = defaultPartition
	}
	name := column + "=" + escape(value, func(i int, c byte) bool { return special(rune(c)) || reserved && i == 0 })
	if len(name) > maxName {
		return "", fmt.Errorf("the %s %.60q… cannot name a directory: the name would take %d bytes, and the limit is %d", column, value, len(name), maxName)
	}
	return name, nil
}

// special holds for what Hive escapes, on Unix or on Windows, apart from a space.
func special(c rune) bool {
	return c < ' ' || c == 0x7f || strings.ContainsRune(`"#%'*/:<=>?[\]^{|}`, c)
}

func escape(s string, must func(i int, c byte) bool) string {
	var b strings.Builder
	for i := range len(s) {
		if must(i, s[i]) {
			fmt.Fprintf(&b, "%%%02X", s[i])
		} else {
			b.WriteByte(s[i])
		}
	}
	return b.String()
}

// checkName refuses a name that is not plainly inside a directory.
func checkName(name string) error {
	if !fs.ValidPath(name) || name == "." || !filepath.IsLocal(name) || strings.ContainsAny(name, "\\\x00") {
		return fmt.Errorf("%q is not a relative name inside the directory", name)
	}
	if first, _, _ := strings.Cut(name, "/"); strings.EqualFold(first, Success) {
		return fmt.Errorf("the name %s is reserved", Success)
	}
	return nil
}

// reserve enters a file in the output, makes its directories, and returns the name
// that it gets. The caller holds c.mu until the file is there.
func (c *Committer) reserve(ctx context.Context, name string) (string, error) {
	if c.ended {
		return "", os.ErrClosed
	}
	if err := checkName(name); err != nil {
		return "", err
	}
	dir, err := c.makeSubdirectory(ctx, path.Dir(name))
	if err != nil {
		return "", err
	}
	name = path.Join(dir, path.Base(name))
	if c.files[name] != "" {
		return "", fmt.Errorf("%s is written twice", name)
	}
	if err := c.checkFree(ctx, name); err != nil {
		return "", err
	}
	c.files[name] = c.staged(name)
	return name, nil
}

// makeSubdirectory makes a directory of the output if it is new, and returns its name.
// On a disk that takes "k=uk" and "k=UK" for one name, the later becomes
// "k=%55%4B", which readers decode to the same value.
func (c *Committer) makeSubdirectory(ctx context.Context, asked string) (string, error) {
	if asked == "." || c.tree == nil {
		return asked, nil
	}
	if name, ok := c.directories[asked]; ok {
		return name, nil
	}
	parent, err := c.makeSubdirectory(ctx, path.Dir(asked))
	if err != nil {
		return "", err
	}
	name := path.Join(parent, path.Base(asked))
	err = c.checkFree(ctx, name)
	if column, value, hive := strings.Cut(path.Base(asked), "="); hive && errors.Is(err, fs.ErrExist) {
		if value, bad := url.PathUnescape(value); bad == nil {
			name = path.Join(parent, column+"="+escape(value, func(int, byte) bool { return true }))
			err = c.checkFree(ctx, name)
		}
	}
	if err == nil {
		err = c.fs.Mkdir(ctx, c.staged(name))
	}
	if err != nil {
		return "", err
	}
	c.directories[asked] = name
	return name, nil
}

// checkFree asks the disk about a name that this run has not used, since only
// the disk knows which names it takes for the same.
func (c *Committer) checkFree(ctx context.Context, name string) error {
	if c.tree == nil {
		return nil
	}
	found, err := exists(ctx, c.fs, c.staged(name))
	if found {
		return taken("this disk cannot tell %s from another name in the output", name)
	}
	return err
}
