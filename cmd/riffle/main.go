// Riffle groups, aggregates, sorts and partitions more data than fits in memory.
// Run "riffle help" for its commands.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle/cli"
)

// version is set by the linker in release builds.
var version string

func main() {
	root := rootCommand()
	root.SetArgs(respellFS(os.Args[1:]))
	cli.Execute(root)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "riffle",
		Short: "Group, aggregate, sort and partition more data than fits in memory",
	}
	root.AddCommand(
		newHeadCommand(),
		newDescribeCommand(),
		newConvertCommand(),
		newGroupCommand(),
		newJoinCommand(),
		newSplitCommand(),
		sortCommand(),
		runCommand(),
		newImportCommand(),
		streamingCommand(),
		fsCommand(),
		schemaCommand(),
		versionCommand(),
	)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if info, ok := debug.ReadBuildInfo(); ok && version == "" {
				version = info.Main.Version
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "riffle %s %s/%s\n", version, runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
