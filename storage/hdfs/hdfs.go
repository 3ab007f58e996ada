// Package hdfs gives access to hdfs:// paths, through HDFS's own protocol and
// with no Java.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/internal/remote"
)

// FS is HDFS. It implements storage.Tree and storage.Namer.
type FS struct {
	conf                   hadoopconf.HadoopConf
	umask                  fs.FileMode
	replication, blockSize int64 // zero leaves the choice to the NameNode
	dial                   func(ctx context.Context, network, address string) (net.Conn, error)
	retrier                remote.Retrier

	mu       sync.Mutex
	clusters map[string]*cluster
}

// The client would take the striped blocks of such a file for plain ones.
var errErasureCoded = errors.New("erasure-coded files are not supported; use a directory with the policy from `hdfs ec -setPolicy -replicate`")

// Close ends the connections. Files that are still open fail.
func (h *FS) Close() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.clusters {
		err = errors.Join(err, c.Close())
	}
	clear(h.clusters)
	return err
}

// on runs one operation, again if the NameNode's connection drops. So do must be
// safe to repeat, whether or not the NameNode acted on the last try.
func (h *FS) on(ctx context.Context, op, url string, do func(c *cluster, name string) error) error {
	authority, name, err := h.locate(url)
	if err != nil {
		return err
	}
	err = h.retrier.Retry(ctx, func() error {
		c, err := h.cluster(authority)
		if err != nil {
			return err
		}
		return classify(do(c, name))
	})
	if err != nil {
		return &fs.PathError{Op: op, Path: url, Err: err}
	}
	return nil
}

// classify shortens an error from the client, and marks those worth a retry:
// all that are not an answer from the NameNode.
func classify(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if answer, ok := errors.AsType[javaError](err); ok {
		class := answer.Exception()[strings.LastIndexByte(answer.Exception(), '.')+1:]
		message, _, _ := strings.Cut(answer.Message(), "\n") // a stack trace follows
		err = fmt.Errorf("%s: %s", class, message)
		switch {
		case class == "RetriableException", class == "NotReplicatedYetException":
			return remote.Transient(err)
		case strings.HasSuffix(class, "QuotaExceededException"):
			return fmt.Errorf("%w: %w", err, storage.ErrFull)
		}
		return err
	}
	for _, final := range []error{nil, fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, syscall.ENOTDIR, syscall.EISDIR, errErasureCoded, errClientLayout, remote.ErrChanged} {
		if errors.Is(err, final) {
			return err
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the server closed the connection")
	}
	return remote.Transient(err)
}

type javaError interface {
	error
	hdfs.Error
}

func status(fi fs.FileInfo) *hdfs.FileStatus { return fi.Sys().(*hdfs.FileStatus) }

func describe(url string, fi fs.FileInfo, size int64) storage.Info {
	return storage.Info{
		Path: url, Size: size, ModTime: fi.ModTime(), Dir: fi.IsDir(),
		Version:     fmt.Sprintf("%d:%d:%d", status(fi).GetFileId(), size, fi.ModTime().UnixMilli()),
		Permissions: fi.Mode().Perm(), Owner: status(fi).GetOwner(), Group: status(fi).GetGroup(),
		Replicas: int(status(fi).GetBlockReplication()),
	}
}

// Canonical implements storage.Namer.
func (h *FS) Canonical(_ context.Context, url string) (string, error) {
	authority, name, err := h.locate(url)
	if err != nil {
		return "", err
	}
	return "hdfs://" + authority + name, nil
}

// Stat implements storage.FS.
func (h *FS) Stat(ctx context.Context, url string) (info storage.Info, err error) {
	err = h.on(ctx, "stat", url, func(c *cluster, name string) error {
		fi, err := c.Stat(name)
		if err == nil {
			info = describe(url, fi, c.queryLength(name, fi))
		}
		return err
	})
	return info, err
}

// List implements storage.FS.
func (h *FS) List(ctx context.Context, dir string) (infos []storage.Info, err error) {
	err = h.on(ctx, "list", dir, func(c *cluster, name string) error {
		folder, err := c.Open(name)
		if err != nil {
			return err
		}
		defer folder.Close()
		if !folder.Stat().IsDir() {
			return syscall.ENOTDIR
		}
		entries, err := folder.Readdir(0) // sorted by the NameNode
		if err != nil {
			return err
		}
		mayHaveOpenFiles := c.mayHaveOpenFiles(name, entries)
		for _, fi := range entries {
			size := fi.Size()
			if mayHaveOpenFiles {
				size = c.queryLength(path.Join(name, fi.Name()), fi)
			}
			infos = append(infos, describe(storage.Join(dir, fi.Name()), fi, size))
		}
		return nil
	})
	return infos, err
}

// Open implements storage.FS.
func (h *FS) Open(ctx context.Context, url string) (storage.File, error) {
	var info storage.Info
	var fetch remote.Fetch
	err := h.on(ctx, "open", url, func(c *cluster, name string) error {
		r, size, err := c.openWithLength(name)
		if err != nil {
			return err
		}
		defer r.Close()
		info = describe(url, r.Stat(), size)
		fetch = func(offset, _ int64) (io.ReadCloser, error) {
			r, size, err := c.openWithLength(name)
			if err != nil {
				return nil, classify(err)
			}
			if describe(url, r.Stat(), size).Version != info.Version {
				return nil, remote.ErrChanged
			}
			_, err = r.Seek(offset, io.SeekStart)
			return r, err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return remote.NewFile(ctx, h, &h.retrier, info, fetch)
}

// Mkdir implements storage.FS.
func (h *FS) Mkdir(ctx context.Context, url string) error { return h.mkdir(ctx, url, 0o777&^h.umask) }

// MkdirPrivate implements storage.Tree.
func (h *FS) MkdirPrivate(ctx context.Context, url string) error { return h.mkdir(ctx, url, 0o700) }

func (h *FS) mkdir(ctx context.Context, url string, mode fs.FileMode) error {
	return h.on(ctx, "mkdir", url, func(c *cluster, name string) error { return c.MkdirAll(name, mode) })
}

// Remove implements storage.FS. It does not use HDFS's trash.
func (h *FS) Remove(ctx context.Context, url string) error {
	return h.on(ctx, "remove", url, func(c *cluster, name string) error { return c.RemoveAll(name) })
}

// Prune implements storage.Tree.
func (h *FS) Prune(ctx context.Context, dir string) error {
	err := h.on(ctx, "rmdir", dir, func(c *cluster, name string) error { return c.Remove(name) })
	if errors.Is(err, syscall.ENOTEMPTY) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Rename implements storage.Tree.
func (h *FS) Rename(ctx context.Context, from, to string) error {
	authority, target, err := h.locate(to)
	if err != nil {
		return err
	}
	if own, _, err := h.locate(from); err == nil && own != authority {
		return fmt.Errorf("%s cannot be renamed to %s, on another cluster", from, to)
	}
	var moving uint64
	return h.on(ctx, "rename", from, func(c *cluster, name string) error {
		// The client's rename replaces a file or an empty folder. It never
		// replaces a folder with files in it, even one that appears after this check.
		if fi, err := c.Stat(target); err == nil && status(fi).GetFileId() == moving {
			return nil // the last try worked, and its reply was lost
		} else if !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, fs.ErrExist)
		}
		fi, err := c.Stat(name)
		if err != nil {
			return err
		}
		moving = status(fi).GetFileId()
		return c.Rename(name, target)
	})
}

// Swap implements storage.Tree. HDFS has no such operation.
func (h *FS) Swap(context.Context, string, string) error { return errors.ErrUnsupported }

// Sync implements storage.Tree. The NameNode syncs each change before it replies.
func (h *FS) Sync(context.Context, string) error { return nil }
