package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/interrupt"
	"github.com/riffle-mr/riffle/storage"
)

// fsListing is the options of ls.
type fsListing struct{ recursive, self, pathsOnly, human, byTime, bySize, reverse bool }

func (s *fsShell) ls() *cobra.Command {
	var l fsListing
	cmd := s.command("ls [flags] [PATH...]", "List files, in the columns of hadoop fs -ls", 0, func(args []string) error {
		if len(args) == 0 {
			args = []string{"."}
		}
		return s.each(args, func(typed, path string) error { return s.list(l, path, strings.TrimSuffix(path, typed)) })
	})
	flags := cmd.Flags()
	flags.BoolVarP(&l.recursive, "recursive", "R", false, "list the directories inside too")
	flags.BoolVarP(&l.self, "directory", "d", false, "list a directory itself, not what is in it")
	flags.BoolVarP(&l.pathsOnly, "paths", "C", false, "print only the paths")
	flags.BoolVarP(&l.human, "human-readable", "h", false, "print sizes such as 1.5MiB")
	flags.BoolVarP(&l.byTime, "time", "t", false, "newest first")
	flags.BoolVarP(&l.bySize, "size", "S", false, "largest first")
	flags.BoolVarP(&l.reverse, "reverse", "r", false, "reverse the order")
	flags.Bool("help", false, "help for ls") // cobra's own would take -h
	return cmd
}

// list prints what a pattern names, without the root that qualifying it added.
func (s *fsShell) list(l fsListing, pattern, root string) error {
	found, err := s.matches(pattern)
	for _, info := range found {
		if err != nil {
			break
		}
		rows, heading := []storage.Info{info}, ""
		switch {
		case !info.Dir || l.self:
		case l.recursive:
			rows = nil
			err = storage.Walk(s.ctx, s.fs, info.Path, func(_ string, info storage.Info) error {
				rows = append(rows, info)
				return nil
			})
		default:
			if rows, err = s.fs.List(s.ctx, info.Path); len(rows) > 0 && !l.pathsOnly {
				heading = fmt.Sprintf("Found %d items\n", len(rows))
			}
		}
		if err == nil {
			err = l.print(s.out, heading, rows, root)
		}
	}
	return err
}

// print always gives eight columns, so that scripts can take the fifth or last.
func (l fsListing) print(w io.Writer, heading string, rows []storage.Info, root string) error {
	slices.SortStableFunc(rows, func(a, b storage.Info) int {
		switch {
		case l.byTime:
			return b.ModTime.Compare(a.ModTime)
		case l.bySize:
			return cmp.Compare(b.Size, a.Size)
		}
		return 0
	})
	if l.reverse {
		slices.Reverse(rows)
	}
	owners, groups := 1, 1
	for _, row := range rows {
		owners, groups = max(owners, len(row.Owner)), max(groups, len(row.Group))
	}
	out := bufio.NewWriter(w)
	fmt.Fprint(out, heading) // Flush reports any failure
	for _, row := range rows {
		mode, replicas, size, date := row.Permissions, "-", strconv.FormatInt(row.Size, 10), "         -     -"
		if row.Dir {
			mode |= fs.ModeDir
		} else if row.Replicas > 0 {
			replicas = strconv.Itoa(row.Replicas)
		}
		if l.human {
			size = strings.ReplaceAll(humanize.IBytes(uint64(row.Size)), " ", "")
		}
		if !row.ModTime.IsZero() {
			date = row.ModTime.Local().Format("2006-01-02 15:04")
		}
		if !l.pathsOnly {
			fmt.Fprintf(out, "%s %3s %-*s %-*s %10s %s ", mode, replicas,
				owners, fsPrintable(cmp.Or(row.Owner, "-")), groups, fsPrintable(cmp.Or(row.Group, "-")), size, date)
		}
		fmt.Fprintln(out, fsPrintable(strings.TrimPrefix(strings.TrimPrefix(row.Path, root), "./")))
	}
	return out.Flush()
}

// fsPrintable keeps a name from adding lines to a listing or driving the terminal.
func fsPrintable(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return '?'
		}
		return c
	}, name)
}

func (s *fsShell) cat() *cobra.Command {
	return s.command("cat PATH...", "Print files, or the data files in directories", 1, func(args []string) error {
		return s.print(args, func(_ string, r *bufio.Reader) error { return fsCopy(s.out, r) })
	})
}

func (s *fsShell) text() *cobra.Command {
	return s.command("text PATH...", "Like cat, but decompress, and print SequenceFiles as text", 1, func(args []string) error {
		return s.print(args, func(path string, r *bufio.Reader) error { return fsDecode(s.out, path, r) })
	})
}

// print shows the files that a job would read, in the same order.
func (s *fsShell) print(paths []string, show func(path string, r *bufio.Reader) error) error {
	return s.each(paths, func(_, path string) error {
		files, err := input.List(s.ctx, s.fs, path)
		for i := 0; i < len(files) && err == nil; i++ {
			err = s.read(s.ctx, files[i].Path, func(r *bufio.Reader) error { return show(files[i].Path, r) })
		}
		return err
	})
}

// read passes use a file, or for "-" standard input, which fails once ctx ends.
func (s *fsShell) read(ctx context.Context, path string, use func(*bufio.Reader) error) error {
	src := s.in
	if path != "-" {
		file, err := s.fs.Open(ctx, path)
		if err != nil {
			return err
		}
		defer file.Close()
		src = file
	}
	return use(bufio.NewReaderSize(interrupt.Reader(ctx, src), 256<<10))
}

// fsCopy hides w's ReadFrom, which would copy in small pieces.
func fsCopy(w io.Writer, r io.Reader) error {
	_, err := io.Copy(struct{ io.Writer }{w}, r)
	return err
}

// fsDecode writes a file as text.
func fsDecode(w io.Writer, path string, r *bufio.Reader) (err error) {
	defer func() { err = addPathToError(path, err) }()
	start, err := r.Peek(compress.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if isSequenceFile(start) {
		return seqfile.Dump(w, r)
	}
	return readDecompressed(compress.Detect(path, start), r, func(plain io.Reader) error { return fsCopy(w, plain) })
}

// isSequenceFile checks the version after the magic, where text that starts with
// "SEQ" has Hive's separator (1), a tab or a higher byte.
func isSequenceFile(start []byte) bool {
	version, ok := strings.CutPrefix(string(start), seqfile.Magic)
	return ok && version != "" && version[0] > 1 && version[0] < '\t'
}

// readDecompressed passes use the content of r. A nil codec means no compression.
func readDecompressed(codec *compress.Codec, r io.Reader, use func(io.Reader) error) error {
	if codec == nil {
		return use(r)
	}
	plain, err := codec.NewReader(r)
	if err != nil {
		return err
	}
	defer plain.Close()
	return use(plain)
}

// addPathToError prefixes err with path, unless it already names a file.
func addPathToError(path string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); err == nil || named {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}
