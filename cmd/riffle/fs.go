package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/interrupt"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/hdfs"
)

// fsShell is what the commands of "riffle fs" share.
type fsShell struct {
	ctx         context.Context
	fs          storage.FS
	in          io.Reader
	out, errOut io.Writer
	root        string // the file system of plain paths: "", fsConfigured or a URL
}

const fsConfigured = "default"

func fsCommand() *cobra.Command {
	s := new(fsShell)
	cmd := &cobra.Command{
		Use:   "fs",
		Short: "List, print, copy and delete files on local disk, HDFS and S3",
		Long: `Works on files wherever jobs can. A path may be a glob, and may start with hdfs://
or s3://. A plain path is local.

Hadoop's spellings work too: "riffle fs -ls /data" is "hadoop fs -ls /data". With
those, a plain path is on fs.defaultFS of HADOOP_CONF_DIR, as it is for Hadoop.`,
		Example: `  riffle fs text s3://bucket/out | head
  riffle fs getmerge hdfs:///out result.tsv
  riffle fs -copyFromLocal logs /data`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return cli.Usagef("fs has no command %q: use ls, cat, text, put, get, getmerge, mkdir or rm", args[0])
		},
	}
	cmd.PersistentFlags().StringVar(&s.root, "fs", "", "the `URL` that plain paths are on, or \"default\" for Hadoop's fs.defaultFS")
	cmd.AddCommand(s.ls(), s.cat(), s.text(), s.put(), s.get(), s.getmerge(), s.mkdir(), s.rm())
	return cmd
}

// respellFS turns a command line of "riffle fs" in Hadoop's spelling into ours.
func respellFS(args []string) []string {
	if len(args) < 2 || args[0] != "fs" {
		return args
	}
	root, rest := fsConfigured, args[1:]
	if rest[0] == "-fs" && len(rest) > 2 {
		root, rest = rest[1], rest[2:]
	}
	name, dashed := strings.CutPrefix(rest[0], "-")
	if !dashed || name == "" || name == "h" || name[0] == '-' {
		return args
	}
	command, renamed := map[string][]string{
		"copyFromLocal": {"put"}, "copyToLocal": {"get"}, "lsr": {"ls", "-R"}, "rmr": {"rm", "-r"}, "help": {"--help"},
	}[name]
	if !renamed {
		command = []string{name}
	}
	args = slices.Concat(args[:1], command, []string{"--fs=" + root})
	for _, arg := range rest[1:] {
		if long, ok := map[string]string{"-skipTrash": "--skip-trash", "-nl": "--newline", "-skip-empty-file": "--skip-empty"}[arg]; ok {
			arg = long
		}
		args = append(args, arg)
	}
	return args
}

// command returns a command that takes at least the given number of paths.
func (s *fsShell) command(use, short string, paths int, run func(args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) < paths || slices.Contains(args, "") {
			return cli.Usagef("a path is missing or empty; write: riffle fs %s", use)
		}
		if err := storage.CheckNoSecret(append(args, s.root)...); err != nil {
			return cli.Usagef("%w", err)
		}
		s.ctx, s.fs = cmd.Context(), cli.Storage()
		s.in, s.out, s.errOut = cmd.InOrStdin(), interrupt.Writer(s.ctx, cmd.OutOrStdout()), cmd.ErrOrStderr()
		return run(args)
	}}
}

// hdfs returns the HDFS client if url is for it, and otherwise nil.
func (s *fsShell) hdfs(url string) (*hdfs.FS, error) {
	store, err := storage.Resolve(s.fs, url)
	client, _ := store.(*hdfs.FS)
	return client, err
}

// qualify puts a plain path on the file system that --fs names.
func (s *fsShell) qualify(path string) (string, error) {
	if scheme, _, _ := storage.SplitURL(path); scheme != "" || s.root == "" {
		return path, nil
	}
	if s.root == fsConfigured {
		client, err := s.hdfs("hdfs://")
		if err != nil {
			return "", err
		}
		s.root = client.DefaultFS()
	}
	scheme, host, _ := storage.SplitURL(s.root)
	root := scheme + "://" + host
	switch {
	case scheme == "file" || s.root == "local":
		return path, nil
	case scheme == "":
		return "", cli.Usagef("the file system %q is not a URL such as hdfs://host:8020", s.root)
	case strings.HasPrefix(path, "/"):
		return root + path, nil
	case scheme != "hdfs":
		return "", cli.Usagef("%s has no home directory; start the path %s with a slash", root, path)
	}
	client, err := s.hdfs(root)
	if err == nil {
		root, err = client.Home(s.ctx, root)
	}
	return root + "/" + path, err
}

// each calls do for every path, qualified. As in Hadoop, a path that fails does
// not stop the rest.
func (s *fsShell) each(paths []string, do func(typed, path string) error) error {
	var failures []error
	for _, typed := range paths {
		path, err := s.qualify(typed)
		if err == nil {
			err = do(typed, path)
		}
		if failures = append(failures, err); s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
	}
	return errors.Join(failures...)
}

// matches returns what a path or glob names. Wildcards match "_SUCCESS", or
// deleting "out/*" would leave it behind.
func (s *fsShell) matches(pattern string) ([]storage.Info, error) {
	info, err := s.fs.Stat(s.ctx, pattern)
	if !errors.Is(err, fs.ErrNotExist) {
		return []storage.Info{info}, err
	}
	found, err := input.Glob(s.ctx, s.fs, pattern, ".")
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s: %w", pattern, fs.ErrNotExist)
	}
	return found, err
}

func (s *fsShell) mkdir() *cobra.Command {
	var mayExist bool
	cmd := s.command("mkdir [-p] PATH...", "Make directories, with their parents", 1, func(args []string) error {
		return s.each(args, func(_, path string) error {
			if _, err := s.fs.Stat(s.ctx, path); err == nil && !mayExist {
				return fmt.Errorf("%s already exists", path)
			}
			return s.fs.Mkdir(s.ctx, path)
		})
	})
	cmd.Flags().BoolVarP(&mayExist, "parents", "p", false, "succeed if the directory exists")
	return cmd
}

func (s *fsShell) rm() *cobra.Command {
	var recursive, force, skipTrash bool
	cmd := s.command("rm [-r] [-f] PATH...", "Delete files and directories", 1, func(args []string) error {
		return s.each(args, func(_, path string) error {
			found, err := s.matches(path)
			if force && errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			for i := 0; i < len(found) && err == nil; i++ {
				err = s.remove(found[i], recursive, skipTrash)
			}
			return err
		})
	})
	flags := cmd.Flags()
	flags.BoolVarP(&recursive, "recursive", "r", false, "delete directories, with all in them")
	flags.BoolVarP(&recursive, "Recursive", "R", false, "")
	flags.Lookup("Recursive").Hidden = true
	flags.BoolVarP(&force, "force", "f", false, "succeed if a path does not exist")
	flags.BoolVar(&skipTrash, "skip-trash", false, "delete at once, though the HDFS cluster keeps a trash")
	return cmd
}

func (s *fsShell) remove(info storage.Info, recursive, skipTrash bool) error {
	path := info.Path
	if name, err := storage.LocalPath(path); err == nil {
		link, err := os.Lstat(strings.TrimRight(name, "/"))
		if err == nil && link.Mode()&fs.ModeSymlink != 0 {
			return os.Remove(strings.TrimRight(name, "/"))
		}
	}
	switch base := storage.Base(path); {
	case base == "/" || base == "." || base == "..":
		return fmt.Errorf("not deleting %s: name the directory itself, or what is in it", path)
	case info.Dir && !recursive:
		return fmt.Errorf("%s is a directory; add -r to delete it, with all in it", path)
	}
	client, err := s.hdfs(path)
	if client != nil && !skipTrash {
		moved, err := client.Trash(s.ctx, path)
		if err != nil {
			return fmt.Errorf("%w; add --skip-trash to delete it for good", err)
		} else if moved != "" {
			_, err = fmt.Fprintf(s.errOut, "Moved %s to the trash, at %s\n", fsPrintable(path), fsPrintable(moved))
			return err
		}
	}
	if info.Dir && err == nil {
		// First, so that a directory that is half deleted does not pass for whole.
		err = s.fs.Remove(s.ctx, storage.Join(path, output.Success))
	}
	if err != nil {
		return err
	}
	return s.fs.Remove(s.ctx, path)
}
