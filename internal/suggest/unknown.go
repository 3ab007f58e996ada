package suggest

import (
	"fmt"
	"strings"
)

// NewUnknownError returns the error for a name that is not among candidates. category says
// what the name is, such as "field".
func NewUnknownError(category, name string, candidates []string) error {
	const maxListedCount = 60
	switch nearest, isClose := FindNearest(name, candidates); {
	case len(candidates) == 0:
		return fmt.Errorf("unknown %s %.80q; there are none", category, name)
	case isClose:
		return fmt.Errorf("unknown %s %.80q; did you mean %q?", category, name, nearest)
	case len(candidates) > maxListedCount:
		return fmt.Errorf("unknown %s %.80q; the nearest is %.80q", category, name, nearest)
	default:
		return fmt.Errorf("unknown %s %.80q; the nearest is %.80q, of: %.2000s", category, name, nearest, strings.Join(candidates, ", "))
	}
}
