package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle/internal/compress"
)

// refuseUnknownTopics makes "help TYPO" and "completion TYPO" bad usage. Cobra
// would print help and succeed, and a shell might then source that.
func refuseUnknownTopics(root *cobra.Command) {
	if !root.HasSubCommands() {
		return
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch {
		case cmd.Name() == "help" && cmd.Args == nil:
			cmd.Args = func(_ *cobra.Command, args []string) error {
				if _, _, err := root.Find(args); err != nil {
					return fmt.Errorf("no help: %w", err)
				}
				return nil
			}
		case cmd.Name() == "completion" && !cmd.Runnable(): // only then are its arguments checked
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

// completeFlags keeps shells from offering files as the values of flags that take none.
func completeFlags(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		complete := cobra.NoFileCompletions
		switch kind := f.Value.Type(); {
		case f.Name == "compress":
			complete = cobra.FixedCompletions(compress.Names(), cobra.ShellCompDirectiveNoFileComp)
		case kind != "int" && kind != "size" && kind != "key=value":
			return
		}
		_ = cmd.RegisterFlagCompletionFunc(f.Name, complete) // the command's own takes precedence
	})
	for _, sub := range cmd.Commands() {
		completeFlags(sub)
	}
}
