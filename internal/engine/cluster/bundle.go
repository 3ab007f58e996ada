package cluster

import (
	"archive/tar"
	"cmp"
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/riffle-mr/riffle/internal/sideinput"
	"github.com/riffle-mr/riffle/storage"
)

// The files of a JobBundle. A task's working directory has the first two under the
// same names, and the third unpacked as BundleDirectory.
const (
	ProgramFile = "riffle-program"
	// SpecFile may hold secrets. It is rewritten before each stage.
	SpecFile   = "riffle-spec"
	BundleFile = "riffle-bundle.tgz"

	BundleDirectory = "riffle-bundle"
	// Launcher is the script that starts a task.
	Launcher = BundleDirectory + "/" + launcherName

	launcherName = "launch.sh"
	sideName     = "side"
)

//go:embed launch.sh
var launcher []byte

// JobBundle is what all tasks of a job need.
type JobBundle struct {
	// Dir is a private local directory with the files. The backend may add its own.
	Dir string
	// Name is what the cluster should call the job.
	Name     string
	Settings map[string]string
	// TaskMiB is the memory that a task should have in its container, in MiB.
	TaskMiB int
	// Cores is 0 unless the user chose.
	Cores int

	platform string
}

// pack makes the bundle in dir. The paths are those that tasks will use.
func (r *run) pack(ctx context.Context, dir string, paths []string) (err error) {
	r.bundle = &JobBundle{Dir: dir, Name: filepath.Base(r.Args[0]) + " " + storage.Base(r.Output), Settings: r.Env.Settings, TaskMiB: getTaskMiB(r.Memory), Cores: r.Workers}
	if r.bundle.platform, err = copyProgram(r.Program, filepath.Join(dir, ProgramFile)); err != nil {
		return err
	}
	bundle := filepath.Join(dir, BundleDirectory)
	if err := os.MkdirAll(filepath.Join(bundle, sideName), 0o700); err != nil {
		return err
	}
	if r.Env.Side, err = sideinput.Gather(ctx, r.Env.FS, filepath.Join(bundle, sideName), r.Files, r.Archives); err != nil {
		return err
	}
	s := spec{
		Args: r.Args, env: map[string]string{}, Shipped: map[string][]byte{}, Side: r.Env.Side.Names(),
		AttemptsDirectory: r.committer.Attempts(), Memory: r.Memory, Workers: r.Workers, TempDir: r.Env.TempDir,
	}
	s.WorkingDir, _ = os.Getwd() // if there is none, no relative input was found
	s.copyEnv("TZ")
	if err := r.packCredentials(ctx, &s, paths); err != nil {
		return err
	}
	if onStore(paths, "s3", "s3a") { // for the job's own code and commands; Riffle uses the grants
		s.copyEnv("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION",
			"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_EC2_METADATA_DISABLED")
	}
	if onStore(append(paths, s.Credentials.Directory), "hdfs") {
		if err := s.packHadoop(bundle); err != nil {
			return err
		}
	}
	for name, value := range r.Shipped {
		if s.Shipped[name], err = encode(value); err != nil {
			return fmt.Errorf("shipping %q: %w", name, err)
		}
	}
	if err := os.WriteFile(filepath.Join(bundle, launcherName), launcher, 0o600); err != nil {
		return err
	}
	return archive(ctx, bundle, filepath.Join(dir, BundleFile))
}

// onStore reports whether any of the paths has one of the schemes.
func onStore(paths []string, schemes ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		scheme, _, _ := storage.SplitURL(path)
		return slices.Contains(schemes, scheme)
	})
}

// copyProgram copies the executable for the tasks, and says what it is built for.
func copyProgram(from, to string) (platform string, err error) {
	which := "--cluster-binary " + from
	if from == "" {
		which = "this program"
		if from, err = os.Executable(); err != nil {
			return "", err
		}
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return "", fmt.Errorf("%s: %w", which, err)
	}
	const machineAt = 18 // in an ELF header
	if len(data) < machineAt+2 || string(data[:4]) != "\x7fELF" {
		return "", fmt.Errorf("%s is not built for Linux, which the cluster's nodes run; build the same program with CGO_ENABLED=0 GOOS=linux and their GOARCH, such as amd64, and give it with --cluster-binary", which)
	}
	machines := map[uint16]string{62: "for linux/amd64", 183: "for linux/arm64"}
	platform = cmp.Or(machines[binary.LittleEndian.Uint16(data[machineAt:])], "for neither amd64 nor arm64")
	return platform, os.WriteFile(to, data, 0o700)
}

// archive packs a directory so that files keep their modes, on YARN and on Spark.
func archive(ctx context.Context, dir, to string) error {
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	zipped, _ := gzip.NewWriterLevel(f, gzip.BestSpeed) // the level is valid
	w := tar.NewWriter(zipped)
	err = w.AddFS(os.DirFS(dir))
	for _, layer := range []io.Closer{w, zipped, f} {
		err = cmp.Or(err, layer.Close())
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("packing the side files: %w", err))
	}
	return nil
}
