package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// The limits of the backtracking engine.
const (
	matchTimeout  = time.Second
	maxStackSlots = 4 << 20
	// A Matcher stops after maxTimeouts timeouts, unless recoveryCount searches in a row succeed between them.
	maxTimeouts   = 5
	recoveryCount = 1000
)

var (
	// ErrLimit is wrapped by the error of a search that exceeds matchTimeout or maxStackSlots.
	ErrLimit = errors.New("exceeds the backtracking limit")
	// ErrStopped is wrapped by the error of every search after maxTimeouts. It must end the job, since
	// the text was not searched. Without it, a batch could take matchTimeout for each of its rows.
	ErrStopped = errors.New("too many matches timed out")
)

// A Matcher searches for a Pattern on one goroutine.
type Matcher struct {
	*Pattern
	// runes is the decoded text, and offsets has the byte offset of each rune and of the end. As in
	// package regexp, a byte that is not UTF-8 is one U+FFFD.
	runes                      []rune
	offsets                    []int
	timeoutCount, successCount int
}

// NewMatcher returns a Matcher for p.
func (p *Pattern) NewMatcher() *Matcher { return &Matcher{Pattern: p} }

// FindFirst is regexp.Regexp.FindStringSubmatchIndex.
func (m *Matcher) FindFirst(text string) ([]int, error) {
	if m.backtracking == nil {
		return m.linear.FindStringSubmatchIndex(text), nil
	}
	matches, err := m.FindAll(text, 1)
	if matches == nil {
		return nil, err
	}
	return matches[0], nil
}

// FindAll is regexp.Regexp.FindAllStringSubmatchIndex, except that the backtracking engine, like
// Java and Perl, also finds an empty match directly after another match.
func (m *Matcher) FindAll(text string, limit int) (matches [][]int, err error) {
	if m.backtracking == nil || limit == 0 {
		return m.linear.FindAllStringSubmatchIndex(text, limit), nil
	} else if m.timeoutCount == maxTimeouts {
		return nil, fmt.Errorf("%w: %w", ErrStopped, m.newLimitError(matchTimeout.String()))
	}
	runes, offsets := m.runes[:0], m.offsets[:0]
	for offset, r := range text {
		runes, offsets = append(runes, r), append(offsets, offset)
	}
	m.runes, m.offsets = runes, append(offsets, len(text))
	err = m.backtracking.FindRunesMatches(runes, 0, func(view regexp2.MatchView) bool {
		match := slices.Repeat([]int{-1}, 2*len(m.GetGroupNames()))
		for group := range len(match) / 2 {
			if index, length, ok := view.GroupRange(group); ok {
				match[2*group], match[2*group+1] = m.offsets[index], m.offsets[index+length]
			}
		}
		matches = append(matches, match)
		return len(matches) != limit
	})
	if errors.Is(err, regexp2.ErrBacktrackingStackLimit) {
		return nil, m.newLimitError(strconv.Itoa(maxStackSlots) + " stack slots")
	} else if err != nil {
		m.timeoutCount, m.successCount = m.timeoutCount+1, 0
		return nil, m.newLimitError(matchTimeout.String())
	}
	if m.successCount++; m.successCount == recoveryCount {
		m.timeoutCount = 0
	}
	return matches, nil
}

func (m *Matcher) newLimitError(limit string) error {
	return fmt.Errorf("the pattern %#.200q %w of %s for one match; remove nested repetition such as (a+)+, or remove its lookaround, backreferences, possessive quantifiers and atomic groups so that it runs in linear time", m.backtracking, ErrLimit, limit)
}
