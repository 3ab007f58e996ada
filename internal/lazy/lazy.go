// Package lazy defers package-level initialization, which every process would
// otherwise pay for at start-up.
package lazy

import (
	"regexp"
	"sync"
)

// CompileRegexp returns a function that compiles expression on its first call, as
// regexp.MustCompile does.
func CompileRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
