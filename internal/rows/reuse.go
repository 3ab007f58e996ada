package rows

import (
	"strings"

	"github.com/riffle-mr/riffle/format"
)

// BlockReuse records whether a reader of Go values has its section's blocks overwritten.
type BlockReuse struct{ isChosen, isEnabled bool }

// IsChosen reports whether Choose has been called.
func (r *BlockReuse) IsChosen() bool { return r.isChosen }

// Choose reuses the blocks of s if a sample of its records retains at most a third of their
// inputBytes. Above that, copying their strings costs more than allocating each block.
func (r *BlockReuse) Choose(s *format.Section, retainedBytes, inputBytes int) {
	if r.isChosen, r.isEnabled = true, s.ReuseBlocks != nil && 3*retainedBytes <= inputBytes; r.isEnabled {
		s.ReuseBlocks()
	}
}

// IsReused reports whether block may be overwritten. That of a very long record, which
// a copy would double, never is.
func (r *BlockReuse) IsReused(block string) bool {
	return r.isEnabled && len(block) <= format.MaxReusedBlockSize
}

// Retain returns text, which is a part of block, or a copy if block may be overwritten.
func (r *BlockReuse) Retain(block, text string) string {
	if r.IsReused(block) {
		return strings.Clone(text)
	}
	return text
}
