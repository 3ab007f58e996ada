// Package suggest finds the name that a misspelled one was probably meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// FindNearest returns the candidate with the least edit distance from name, and whether
// that distance is small enough for a typing error.
func FindNearest(name string, candidates []string) (nearest string, isClose bool) {
	normalize := func(s string) string { return strings.ToLower(s[:min(len(s), 64)]) }
	name = normalize(name)
	minDistance := -1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(name, normalize(candidate)); minDistance < 0 || distance < minDistance {
			nearest, minDistance = candidate, distance
		}
	}
	return nearest, minDistance >= 0 && minDistance <= min(2, len(name)/2)
}
