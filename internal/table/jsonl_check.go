package table

import (
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A MemberRequirement is met by a member at any of PathCount paths, which different stages may read.
type MemberRequirement struct {
	PathCount int
	// Err is the result of the check if some record has the member's parent, and none the member.
	Err error

	checkedCounters      []string
	hasParent, hasMember bool
}

// checkSearch adds the result for one path, and returns Err only once it has those of all.
func (r *MemberRequirement) checkSearch(search *memberSearch, counters map[string]int64) error {
	if !slices.Contains(r.checkedCounters, search.memberCounter) {
		r.checkedCounters = append(r.checkedCounters, search.memberCounter)
	}
	r.hasParent, r.hasMember = r.hasParent || counters[search.parentCounter] > 0, r.hasMember || counters[search.memberCounter] > 0
	if len(r.checkedCounters) == r.PathCount && r.hasParent && !r.hasMember {
		return r.Err
	}
	return nil
}

// A memberSearch looks for a RequiredMember in the records of one worker, before any filter,
// and stops at the first match.
type memberSearch struct {
	names, foldedNames []string
	// walkers has one for each level, since walks nest.
	walkers                      []jsonrows.Walker
	parentCounter, memberCounter string
	hasParent, hasMember         bool
}

func newMemberSearches(binding Binding) (searches []*memberSearch) {
	for i, member := range binding.RequiredMembers {
		counter := fmt.Sprintf("json member %d.%d", binding.Column.ID, i)
		search := &memberSearch{
			names: member.Names, walkers: make([]jsonrows.Walker, len(member.Names)),
			parentCounter: counter + " parent found", memberCounter: counter + " found",
		}
		for _, name := range member.Names {
			search.foldedNames = append(search.foldedNames, rows.Fold(name))
		}
		searches = append(searches, search)
	}
	return searches
}

// searchVector searches the rows of v, and counts what has been found so far.
func (s *memberSearch) searchVector(v *vector.Vector, count func(name string, n int64)) {
	for row := 0; row < v.Len && !s.hasMember; row++ {
		if !v.IsNull(row) {
			s.searchValue(v.Strings[row], v.Tags[row], 0)
		}
	}
	if s.hasMember {
		count(s.memberCounter, 1)
	} else if s.hasParent {
		count(s.parentCounter, 1)
	}
}

// searchValue follows names[depth:] from a value that is not null.
func (s *memberSearch) searchValue(value string, tag vector.Tag, depth int) {
	isLast, isItem := depth == len(s.names)-1, s.names[depth] == vector.ItemName
	s.hasParent = s.hasParent || isLast
	if tag != vector.TagObject && (tag != vector.TagArray || !isItem) {
		return
	}
	// An error is an invalid escape, which the job reports if it reads that value.
	_ = s.walkers[depth].Walk(value, func(name, child string, kind rows.Kind) {
		switch {
		case tag == vector.TagObject && s.names[depth] != vector.AnyMemberName && rows.Fold(name) != s.foldedNames[depth]:
		case isLast:
			s.hasMember = true
		case kind != rows.Null:
			s.searchValue(child, jsonrows.GetTag(child, kind), depth+1)
		}
	})
}

// getMemberCounter names the count of batches read before or after a member was found.
func getMemberCounter(binding Binding, isFound bool) string {
	return fmt.Sprintf("json member %d found %t", binding.Column.ID, isFound)
}

// getJSONCheck is Source.GetCheck for JSON Lines, with the request that newJSONInput gets.
func getJSONCheck(s *Source, request Request) func(counters map[string]int64) error {
	if !slices.ContainsFunc(request.Bindings, Binding.HasCheck) {
		return nil
	}
	return func(counters map[string]int64) error {
		for _, binding := range request.Bindings {
			if counters[getMemberCounter(binding, false)] > 0 && counters[getMemberCounter(binding, true)] == 0 {
				name := getMemberName(s, binding)
				return &MissingMemberError{newMissingMemberError(name, s.Schema.Fields), name}
			}
			for i, search := range newMemberSearches(binding) {
				if err := binding.RequiredMembers[i].Requirement.checkSearch(search, counters); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// A MissingMemberError says that no record has the top-level JSON member Name.
type MissingMemberError struct {
	error
	Name string
}

func newMissingMemberError(name string, sampled []vector.Field) error {
	var names []string
	for _, field := range sampled {
		names = append(names, field.Name)
	}
	switch nearest, isClose := suggest.FindNearest(name, names); {
	case isClose:
		return fmt.Errorf("no record has the member %.80q; did you mean %.80q?", name, nearest)
	case len(names) > 0:
		return fmt.Errorf("no record has the member %.80q; the nearest is %.80q", name, nearest)
	}
	return fmt.Errorf("no record has the member %.80q", name)
}
