package sideinput

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/storage"
)

// An archive may hold maxEntries, and may expand to freeBytes or to maxRatio
// times its size, whichever is more.
const (
	maxEntries = 1_000_000
	freeBytes  = 1 << 30
	maxRatio   = 200
)

// An unpacker writes entries through an os.Root, which no name or link can leave.
type unpacker struct {
	ctx            context.Context
	root           *os.Root
	entries, bytes int64 // still allowed
}

func unpack(ctx context.Context, fsys storage.FS, from, to string) error {
	src, err := fsys.Open(ctx, from)
	if err != nil {
		return err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	u := &unpacker{ctx: ctx, entries: maxEntries, bytes: max(freeBytes, maxRatio*info.Size)}
	if u.root, err = os.OpenRoot(to); err != nil {
		return err
	}
	defer u.root.Close()

	name := strings.ToLower(from)
	if strings.HasSuffix(name, ".zip") || strings.HasSuffix(name, ".jar") {
		return u.zip(src, info.Size)
	}
	if stem, ok := strings.CutSuffix(name, ".tgz"); ok {
		name = stem + ".tar.gz"
	}
	codec := compress.ForPath(name)
	if codec == nil && strings.HasSuffix(name, ".tar") {
		return u.tar(src)
	}
	if codec == nil || !strings.HasSuffix(name, ".tar"+codec.Extension) {
		return errors.New("an archive's name must end in .zip, .jar, .tar, .tgz, or .tar and a compression such as .gz")
	}
	plain, err := codec.NewReader(src)
	if err != nil {
		return err
	}
	defer plain.Close()
	if err := u.tar(plain); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, io.LimitReader(plain, 1<<20)) // the checksum comes last
	return err
}

func (u *unpacker) zip(src io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(src, size)
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		r, err := f.Open()
		if err != nil {
			return err
		}
		var link []byte
		if f.Mode()&fs.ModeSymlink != 0 {
			link, err = io.ReadAll(io.LimitReader(r, 4096))
		}
		if err == nil {
			err = u.add(f.Name, f.FileInfo(), string(link), r)
		}
		if err := errors.Join(err, r.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) tar(src io.Reader) error {
	for archive := tar.NewReader(src); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && h.Typeflag != tar.TypeXGlobalHeader {
			err = u.add(h.Name, h.FileInfo(), h.Linkname, archive)
		}
		if err != nil {
			return err
		}
	}
}

// add creates one entry. Both readers hold an entry to its stated size.
func (u *unpacker) add(name string, info fs.FileInfo, link string, content io.Reader) error {
	if u.entries, u.bytes = u.entries-1, u.bytes-info.Size(); u.entries < 0 || u.bytes < 0 || info.Size() < 0 {
		return fmt.Errorf("the archive has over %d entries, or expands past both 1 GiB and %d times its size; pass it unpacked with --files", maxEntries, maxRatio)
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the entry %q would leave the archive's directory", name)
	}
	if info.IsDir() {
		return u.root.MkdirAll(filepath.Clean(name), 0o700)
	}
	if err := u.root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return u.root.Symlink(link, name)
	case link != "":
		return u.root.Link(link, name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("the entry %q is neither a file, a directory nor a link", name)
	}
	dst, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	return fill(u.ctx, dst, content)
}
