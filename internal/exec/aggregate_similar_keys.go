package exec

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/vector"
)

// maxComparedKeys is the number of keys that are compared. Labels that people type are few.
const maxComparedKeys = 2000

// A similarKeyDetector warns once of keys such as "India" and "INDIA ", which may be meant as
// one. All workers share it.
type similarKeyDetector struct {
	mu sync.Mutex
	// firstKeys maps the hash of a normalized key to the first key that had it.
	firstKeys map[[sha256.Size]byte]string
	hasWarned bool
}

// compareKeys takes rows with distinct keys.
func (d *similarKeyDetector) compareKeys(w *worker, b *vector.Batch, keys []plan.SortKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.firstKeys == nil {
		d.firstKeys = map[[sha256.Size]byte]string{}
	}
	for row := 0; row < b.Len && !d.hasWarned && len(d.firstKeys) < maxComparedKeys; row++ {
		var parts, normalizedParts []string
		for _, key := range keys {
			v := b.Get(key.Column)
			text := v.GetText(row)
			if parts = append(parts, stats.Clip(text)); v.Type.Kind == vector.Text || v.Type.Kind == vector.JSON {
				text = strings.TrimSuffix(strings.TrimSpace(strings.ToLower(norm.NFKC.String(text))), ".")
			}
			normalizedParts = append(normalizedParts, text)
		}
		key, hash := fmt.Sprintf("%+q", strings.Join(parts, ", ")), sha256.Sum256(fmt.Appendf(nil, "%q", normalizedParts))
		// Keys that print alike differ in type or in being null, which no normalizing changes.
		if firstKey, ok := d.firstKeys[hash]; !ok {
			d.firstKeys[hash] = key
		} else if d.hasWarned = firstKey != key; d.hasWarned {
			w.program.Logger.WarnContext(w, fmt.Sprintf("%s and %s look alike, but are separate keys; to merge such keys, "+
				"start a job file with --print-job and add a step like set: {name: lower(trim(name))}", firstKey, key))
		}
	}
}
