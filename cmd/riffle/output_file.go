package main

import (
	"os"

	"golang.org/x/term"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/storage"
)

// filePathsHelp replaces cli.PathsHelp in the commands that call applyOutputExtension.
const filePathsHelp = `INPUT is a file, directory or glob, or - for standard input. An OUTPUT that ends in a
format's extension, such as .csv or .jsonl.gz, is one file. Any other is a new
directory, and - is standard output. Both may start with hdfs:// or s3://.`

// applyOutputExtension sets SingleFile and Compress from the extensions of config.Output, and
// returns the format that they select, or "".
func applyOutputExtension(config *riffle.Config) (format string, err error) {
	if err := storage.CheckNoSecret(config.Output); err != nil { // the errors below quote the path
		return "", cli.Usagef("%w", err)
	}
	fileType, err := output.ParseFileType(config.Output)
	if err != nil {
		return "", cli.Usagef("%w", err)
	}
	if config.SingleFile = fileType.Format != ""; config.Compress == "" {
		config.Compress = fileType.Compression
	} else if codec, err := compress.Named(config.Compress); err == nil && fileType.Compression != "" && codec.Name != fileType.Compression {
		return "", cli.Usagef("the output %s has the extension of %s, but --compress is %s; change one of them", config.Output, fileType.Compression, codec.Name)
	}
	return fileType.Format, nil
}

func isOutputTerminal(config *riffle.Config) bool {
	return config.Output == "-" && !config.Check && term.IsTerminal(int(os.Stdout.Fd()))
}

// checkTerminalOutput refuses output that a terminal cannot display.
func checkTerminalOutput(format, compression string) error {
	if compression != "" && !output.IsBinaryFormat(format) {
		format = compression
	} else if !output.IsBinaryFormat(format) {
		return nil
	}
	return cli.Usagef("not writing binary output (%s) to a terminal; name an output file, or redirect standard output", format)
}
