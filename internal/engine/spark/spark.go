// Package spark runs a job's tasks on Spark, as one application with a small
// PySpark driver on the submitting machine.
package spark

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/riffle-mr/riffle/internal/engine/cluster"
)

//go:embed driver.py
var driverScript []byte

// Backend submits through the user's own spark-submit and configuration.
type Backend struct {
	// Master and Conf are spark-submit's --master and --conf.
	Master string
	Conf   map[string]string

	conn      net.Conn
	decoder   *json.Decoder
	cancel    context.CancelFunc
	exited    chan struct{}
	exitError error // of spark-submit, once exited is closed
}

// Name implements cluster.Backend.
func (*Backend) Name() string { return "spark" }

// Run implements cluster.Backend.
func (b *Backend) Run(ctx context.Context, bundle *cluster.JobBundle, stageSpec cluster.StageSpec) error {
	if b.conn == nil {
		if err := b.startDriver(ctx, bundle); err != nil {
			return err
		}
	}
	mapHosts := getMapHosts(ctx, stageSpec.MapSplits)
	// If the driver has exited, its last message is still readable.
	_ = json.NewEncoder(b.conn).Encode(map[string]any{"stage": stageSpec.Stage, "mapHosts": mapHosts, "reduceCount": stageSpec.Reduces})
	for {
		var message struct {
			Application, URL, Phase, Warning, Error string
			Fraction                                float64
			Done                                    bool
		}
		switch err := b.decoder.Decode(&message); {
		case err != nil:
			return b.waitForExitError()
		case message.Error != "":
			return errors.New(message.Error)
		case message.Done:
			return nil
		case message.Warning != "":
			stageSpec.Warn(message.Warning)
		case message.Application != "":
			stageSpec.Submitted(message.Application, message.URL)
		case message.Phase != "":
			stageSpec.Progress(message.Phase, message.Fraction)
		}
	}
}

// waitForExitError returns the reason why the driver disconnected or never connected.
func (b *Backend) waitForExitError() error {
	b.Close()
	return cmp.Or(b.exitError, errors.New("spark-submit ended before the job did"))
}

// startDriver starts the driver and sends it the job. The driver stops when ctx ends.
func (b *Backend) startDriver(ctx context.Context, bundle *cluster.JobBundle) error {
	if mode := b.Conf["spark.submit.deployMode"]; mode != "" && mode != "client" {
		return fmt.Errorf("--conf spark.submit.deployMode=%s: the driver must run beside this program; start the program on a machine that the executors can reach", mode)
	}
	const executorOptionsKey = "spark.executor.extraJavaOptions"
	if err := cluster.CheckNoSecretAssignment(executorOptionsKey, b.Conf[executorOptionsKey]); err != nil {
		return err
	}
	if _, err := exec.LookPath("spark-submit"); err != nil {
		return errors.New("--engine spark submits through spark-submit, which is not on PATH")
	}
	scriptPath := filepath.Join(bundle.Dir, "riffle_driver.py")
	if err := os.WriteFile(scriptPath, driverScript, 0o600); err != nil {
		return err
	}
	properties := map[string]string{}
	if maps.Copy(properties, b.Conf); b.Master != "" {
		properties["spark.master"] = b.Master
	}
	command, err := newSubmitCommand(ctx, bundle.Dir, properties)
	if err != nil {
		return err
	}
	if properties["spark.app.name"] == "" {
		command.arguments = append(command.arguments, "--name", bundle.Name)
	}
	// A socket's path must be short, so it gets a directory of its own.
	socketDirectory, err := os.MkdirTemp("", "riffle")
	if err != nil {
		return err
	}
	defer os.RemoveAll(socketDirectory)
	listener, err := net.Listen("unix", filepath.Join(socketDirectory, "s"))
	if err != nil {
		return err
	}
	defer listener.Close()

	ctx, b.cancel = context.WithCancel(ctx)
	b.exited = make(chan struct{})
	go func() {
		defer close(b.exited)
		b.exitError = command.run(ctx, scriptPath, listener.Addr().String())
		_ = listener.Close() // unblocks Accept if the driver never connected
	}()
	if b.conn, err = listener.Accept(); err != nil {
		return b.waitForExitError()
	}
	conn := b.conn
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	b.decoder = json.NewDecoder(conn)
	getFileURL := func(name, alias string) string {
		return (&url.URL{Scheme: "file", Path: filepath.Join(bundle.Dir, name), Fragment: alias}).String()
	}
	return json.NewEncoder(conn).Encode(map[string]any{
		"directory": bundle.Dir, "spec": cluster.SpecFile, "launcher": cluster.Launcher,
		"program": cluster.ProgramFile, "programURL": getFileURL(cluster.ProgramFile, ""),
		"bundleDirectory": cluster.BundleDirectory, "bundleURL": getFileURL(cluster.BundleFile, cluster.BundleDirectory),
		"taskMiB": bundle.TaskMiB, "minTaskMiB": cluster.MinTaskMiB, "cores": bundle.Cores,
		"userKeys": slices.AppendSeq([]string{}, maps.Keys(properties)), "javaOptions": startupJavaOptions,
	})
}

// Close implements cluster.Backend. The driver stops the application once its
// connection closes, as it also does if this process is killed.
func (b *Backend) Close() {
	if b.exited == nil {
		return
	}
	if b.conn != nil {
		_ = b.conn.Close()
	}
	select {
	case <-b.exited:
	case <-time.After(time.Minute):
	}
	b.cancel()
	<-b.exited
}
