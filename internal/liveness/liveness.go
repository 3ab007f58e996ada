// Package liveness records whether the process makes progress, so that a cluster can tell
// a slow task from a hung one. A task is a process, so the state is global.
package liveness

import (
	"sync"
	"sync/atomic"
)

var (
	hasProgress atomic.Bool
	// probedFlags is a set of *uint32.
	probedFlags sync.Map
)

// Report records progress. It only reads memory, except once after each Poll.
func Report() {
	if !hasProgress.Load() {
		hasProgress.Store(true)
	}
}

// ProbeBit is the bit that Poll sets in each registered flag.
const ProbeBit = 1 << 31

// RegisterFlag is for a loop that already tests flag for each record, and so reports progress at
// no further cost. When the loop finds ProbeBit set, it clears it atomically and calls Report.
func RegisterFlag(flag *uint32) (unregister func()) {
	probedFlags.Store(flag, nil)
	return func() { probedFlags.Delete(flag) }
}

// Poll reports whether there was progress since its previous call.
func Poll() bool {
	result := hasProgress.Swap(false)
	for flag := range probedFlags.Range {
		atomic.OrUint32(flag.(*uint32), ProbeBit)
	}
	return result
}
