package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/riffle-mr/riffle/storage"
)

const (
	wildcards = "*?[{"
	// notData holds the first characters of the names that jobs pass over.
	notData = "_."
	// maxAlternatives limits what the braces in one glob expand to.
	maxAlternatives = 100_000
	// maxGlobObjects limits the recursive listing for a glob, which may match few of the objects.
	maxGlobObjects = 10_000
)

// List returns the files that a path stands for, in input order: the file
// itself, all below a folder, or all that a glob matches. Names that start with
// "_" or "." are left out unless the path spells that character out.
func List(ctx context.Context, fsys storage.FS, pattern string) ([]storage.Info, error) {
	info, err := fsys.Stat(ctx, pattern)
	matches := []storage.Info{info}
	switch {
	case err != nil && strings.ContainsAny(pattern, wildcards):
		if directory := getGlobDirectory(pattern); directory != "" {
			fsys = storage.CacheListings(ctx, fsys, directory, maxGlobObjects)
		}
		if matches, err = Glob(ctx, fsys, pattern, notData); err == nil && len(matches) == 0 {
			err = missingError(fmt.Sprintf("input pattern %s matches no files", pattern))
		}
		if err == nil && strings.ContainsAny(pattern, "*?[") {
			err = checkRegularFiles(matches)
		}
	case errors.Is(err, syscall.ELOOP):
		err = named(pattern, err)
	case errors.Is(err, fs.ErrNotExist):
		err = missingError(fmt.Sprintf("input %s does not exist", pattern))
	}
	if err != nil {
		return nil, err
	}
	return descend(ctx, fsys, nil, matches, nil)
}

// getGlobDirectory returns the directory before the first wildcard of pattern, or ""
// if the pattern looks like one for the files of a single directory, as "*.csv" does.
func getGlobDirectory(pattern string) string {
	directory := pattern[:strings.LastIndexByte(pattern[:strings.IndexAny(pattern, wildcards+`\`)], '/')+1]
	if rest := pattern[len(directory):]; strings.Contains(rest, ".") && !strings.Contains(rest, "/") {
		return ""
	}
	return directory
}

// checkRegularFiles refuses the FIFOs, sockets and devices among entries that the
// user did not name, since opening or reading one can block indefinitely.
func checkRegularFiles(entries []storage.Info) error {
	for _, entry := range entries {
		if entry.Stream {
			return fmt.Errorf("input %s is a FIFO, socket or device, not a regular file; to read it, give its own path, or else exclude it with a glob", entry.Path)
		}
	}
	return nil
}

type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// descend appends to files the entries that are files, and those below the rest.
// above has the folders that lead to the entries.
func descend(ctx context.Context, fsys storage.FS, files, entries, above []storage.Info) ([]storage.Info, error) {
	for _, entry := range entries {
		if !entry.Dir {
			files = append(files, entry)
			continue
		}
		if i := slices.IndexFunc(above, func(a storage.Info) bool { return isSameDirectory(ctx, fsys, a, entry) }); i >= 0 {
			return nil, fmt.Errorf("input %s is a link back to %s; remove the link, or name the files with a glob", entry.Path, above[i].Path)
		}
		fsys := fsys
		if len(above) == 0 {
			fsys = storage.CacheListings(ctx, fsys, entry.Path, 0)
		}
		inside, err := children(ctx, fsys, entry.Path, "*", notData)
		if len(above) > 0 && entry.Implied() {
			err = ignoreMissing(err)
		}
		if err == nil {
			err = checkRegularFiles(inside)
		}
		if err != nil {
			return nil, err
		}
		if files, err = descend(ctx, fsys, files, inside, append(above, entry)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func isSameDirectory(ctx context.Context, fsys storage.FS, a, b storage.Info) bool {
	if a.Version != b.Version {
		return false
	}
	_, first, err := storage.Locate(ctx, fsys, a.Path)
	_, second, _ := storage.Locate(ctx, fsys, b.Path)
	return err == nil && storage.NormalizeScheme(first) == storage.NormalizeScheme(second)
}

// children lists the entries of dir whose names match a pattern.
func children(ctx context.Context, fsys storage.FS, dir, pattern, hiding string) ([]storage.Info, error) {
	hidden := func(name string) bool { return strings.IndexAny(name, hiding) == 0 }
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := fsys.List(ctx, dir)
	return slices.DeleteFunc(entries, func(e storage.Info) bool {
		name := storage.Base(e.Path)
		ok, _ := path.Match(pattern, name)
		return !ok || hidden(name) && !hidden(pattern)
	}), err
}

// Glob returns the files and folders that match a pattern in Hadoop's syntax,
// each once and by name: *, ?, [a-b], [^a], [!a], {a,b} and \ to escape. No
// wildcard matches a name's first character if that is one of hiding.
func Glob(ctx context.Context, fsys storage.FS, pattern, hiding string) ([]storage.Info, error) {
	alternatives, err := expand(nil, filepath.ToSlash(pattern))
	var all []storage.Info
	for i := 0; i < len(alternatives) && err == nil; i++ {
		all, err = match(ctx, fsys, all, "", alternatives[i], hiding)
	}
	if errors.Is(err, syscall.ELOOP) {
		err = errSymlinkLoop
	}
	if err != nil {
		return nil, fmt.Errorf("input pattern %s: %w", pattern, err)
	}
	slices.SortFunc(all, func(a, b storage.Info) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
	return slices.CompactFunc(all, func(a, b storage.Info) bool { return a.Path == b.Path }), nil
}

// match appends what a pattern without braces matches. dir is the literal path
// before it: empty, or ending in a slash.
func match(ctx context.Context, fsys storage.FS, found []storage.Info, dir, pattern, hiding string) ([]storage.Info, error) {
	wild := strings.IndexAny(pattern, `*?[\`)
	if wild < 0 {
		info, err := fsys.Stat(ctx, dir+pattern)
		if err != nil {
			return found, ignoreMissing(err)
		}
		return append(found, info), nil
	}
	literal := strings.LastIndexByte(pattern[:wild], '/') + 1
	if dir += pattern[:literal]; dir == "" {
		dir = "."
	}
	name, rest, deeper := strings.Cut(pattern[literal:], "/")
	name = strings.ReplaceAll(name, "[!", "[^")
	if _, err := path.Match(name, ""); err != nil {
		return nil, err
	}
	entries, err := children(ctx, fsys, dir, name, hiding)
	if err != nil {
		return found, ignoreMissing(err)
	}
	if !deeper {
		return append(found, entries...), nil
	}
	for _, entry := range entries {
		if entry.Dir {
			if found, err = match(ctx, fsys, found, strings.TrimSuffix(entry.Path, "/")+"/", rest, hiding); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// expand appends the patterns that the braces in one stand for.
func expand(patterns []string, pattern string) ([]string, error) {
	open := indexOutside(pattern, '{')
	if open < 0 {
		if len(patterns) == maxAlternatives {
			return nil, fmt.Errorf("its braces make more than %d patterns", maxAlternatives)
		}
		return append(patterns, pattern), nil
	}
	inner := pattern[open+1:]
	end := indexOutside(inner, '}')
	if end < 0 {
		return nil, errors.New("a { is not closed")
	}
	for _, choice := range SplitList(inner[:end]) {
		var err error
		if patterns, err = expand(patterns, pattern[:open]+choice+inner[end+1:]); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

// SplitList cuts a list of paths at the commas that are outside braces.
func SplitList(list string) (paths []string) {
	for {
		comma := indexOutside(list, ',')
		if comma < 0 {
			return append(paths, list)
		}
		paths, list = append(paths, list[:comma]), list[comma+1:]
	}
}

// indexOutside finds the first c that is neither escaped nor inside braces.
func indexOutside(s string, c byte) int {
	for i, depth := 0, 0; i < len(s); i++ {
		switch {
		case s[i] == c && depth == 0:
			return i
		case s[i] == '\\':
			i++
		case s[i] == '{':
			depth++
		case s[i] == '}' && depth > 0:
			depth--
		}
	}
	return -1
}
