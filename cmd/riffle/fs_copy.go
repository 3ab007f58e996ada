package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/storage"
)

func (s *fsShell) put() *cobra.Command {
	return s.copyCommand("put [-f] SOURCE... TARGET", "Copy files and directories, or - for standard input, to any store", true)
}

func (s *fsShell) get() *cobra.Command {
	return s.copyCommand("get [-f] SOURCE... [TARGET]", "Copy files and directories from any store", false)
}

// copyCommand returns put or get, which differ in the side that --fs applies to.
func (s *fsShell) copyCommand(use, short string, put bool) *cobra.Command {
	var force bool
	cmd := s.command(use, short, 1, func(args []string) (err error) {
		if len(args) == 1 {
			args = append(args, ".")
		}
		patterns, target := args[:len(args)-1], args[len(args)-1]
		if target == "-" {
			return cli.Usagef("to print a file, use riffle fs cat")
		}
		if put {
			target, err = s.qualify(target)
			s.root = ""
		}
		var sources []storage.Info
		if err == nil {
			err = s.each(patterns, func(typed, path string) error {
				if typed == "-" {
					sources = append(sources, storage.Info{Path: typed})
					return nil
				}
				found, err := s.matches(path)
				sources = append(sources, found...)
				return err
			})
		}
		if err != nil {
			return err
		}
		return s.copy(sources, target, force)
	})
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace files that exist")
	return cmd
}

// copy checks everything before it writes anything.
func (s *fsShell) copy(sources []storage.Info, target string, force bool) error {
	info, err := s.fs.Stat(s.ctx, target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	inside := err == nil && info.Dir || strings.HasSuffix(target, "/") || strings.HasSuffix(target, "/.")
	if !inside && len(sources) > 1 {
		return fmt.Errorf("there are %d sources, so %s must be a directory; end it with a slash to make one", len(sources), target)
	}
	plan := map[string]storage.Info{} // by where each goes
	add := func(to string, source storage.Info) error {
		if other, ok := plan[to]; ok {
			return fmt.Errorf("%s and %s would both be copied to %s", other.Path, source.Path, to)
		}
		plan[to] = source
		return nil
	}
	for _, source := range sources {
		to, name := target, storage.Base(source.Path)
		if inside && source.Path == "-" {
			return fmt.Errorf("%s is a directory; give standard input the name of a file", target)
		} else if inside && name != "." && name != ".." && name != "/" {
			to = storage.Join(target, name)
		}
		err := add(to, source)
		if err == nil && source.Dir {
			err = storage.Walk(s.ctx, s.fs, source.Path, func(name string, info storage.Info) error { return add(storage.Join(to, name), info) })
		}
		if err != nil {
			return err
		}
	}
	var files []string
	for _, to := range slices.Sorted(maps.Keys(plan)) {
		if !plan[to].Dir {
			files = append(files, to)
		} else if err := s.checkFree(s.ctx, plan, to, force); err != nil {
			return err
		}
	}
	if err := s.forAll(files, func(ctx context.Context, to string) error { return s.checkFree(ctx, plan, to, force) }); err != nil {
		return err
	}
	return s.carryOut(plan)
}

// checkFree refuses a copy that would replace a file unasked, or mix two outputs.
func (s *fsShell) checkFree(ctx context.Context, plan map[string]storage.Info, to string, force bool) error {
	info, err := s.fs.Stat(ctx, to)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Dir != plan[to].Dir:
		return fmt.Errorf("%s cannot be copied to %s: one is a directory, and the other a file", plan[to].Path, to)
	case !info.Dir && !info.Stream && !force:
		return fmt.Errorf("%s already exists; add -f to replace it", to)
	}
	if _, whole := plan[storage.Join(to, output.Success)]; !whole {
		return nil
	}
	files, err := input.List(ctx, s.fs, to)
	for _, file := range files {
		if _, replaced := plan[file.Path]; !replaced {
			return fmt.Errorf("%s is a job's output, and %s would be mixed into it; delete %s first, or choose another directory", plan[to].Path, file.Path, to)
		}
	}
	return err
}

// carryOut copies each _SUCCESS last, so that none ever marks half a copy.
func (s *fsShell) carryOut(plan map[string]storage.Info) error {
	var data, marks []string
	for _, to := range slices.Sorted(maps.Keys(plan)) {
		if plan[to].Dir {
			// In sorted order, so each directory is restricted before it has content.
			if err := s.copyDirectory(plan[to], to); err != nil {
				return err
			}
		} else if storage.Base(to) == output.Success {
			marks = append(marks, to)
		} else {
			data = append(data, to)
		}
	}
	one := func(ctx context.Context, to string) error {
		return s.read(ctx, plan[to].Path, func(r *bufio.Reader) error {
			return s.writeFile(ctx, to, []storage.Info{plan[to]}, func(w io.Writer) error { return fsCopy(w, r) })
		})
	}
	err := s.forAll(marks, func(ctx context.Context, to string) error {
		if same, err := s.sameFile(ctx, plan[to].Path, to); same || err != nil {
			return err
		}
		return s.fs.Remove(ctx, to)
	})
	if err == nil {
		err = s.forAll(data, one)
	}
	if err != nil {
		return err
	}
	return s.forAll(marks, one)
}

func (s *fsShell) sameFile(ctx context.Context, a, b string) (bool, error) {
	_, a, errA := storage.Locate(ctx, s.fs, a)
	_, b, errB := storage.Locate(ctx, s.fs, b)
	return storage.NormalizeScheme(a) == storage.NormalizeScheme(b), errors.Join(errA, errB)
}

// forAll works on several paths at once, until one fails.
func (s *fsShell) forAll(paths []string, do func(ctx context.Context, path string) error) error {
	group, ctx := errgroup.WithContext(s.ctx)
	group.SetLimit(8)
	for i := 0; i < len(paths) && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(ctx, paths[i]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(s.ctx)
}
