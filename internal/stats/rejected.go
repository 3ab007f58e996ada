package stats

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Rejection counts the records rejected for one kind of reason.
type Rejection struct {
	// Phase is "map" if it counts records, and "reduce" if it counts keys.
	Phase string `json:"phase"`
	// Kind is the reason, with quoted text and numbers blanked.
	Kind  string `json:"kind"`
	Count int64  `json:"count"`
	// Samples are the first few in input order.
	Samples []Sample `json:"samples"`
}

// Sample is one rejected record, or one group that a reducer rejected.
type Sample struct {
	Reason string `json:"reason"`
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Key    string `json:"key,omitempty"`
	Record string `json:"record,omitempty"`
	// Split is the place in input order of the split that held the record.
	Split int `json:"split"`
	// Offset is where in the file the record starts.
	Offset int64 `json:"offset"`
	// FindLine works Line out. That may mean reading the file again, so it is
	// left until it is known which samples are kept.
	FindLine func() int64 `json:"-"`
}

const (
	// More kinds are told apart than are shown, so that one that starts late but
	// is common still stands out.
	trackedKinds = 200
	shownKinds   = 20
	maxSamples   = 5
	otherKinds   = "other reasons"
)

// String gives the count and the first sample, escaped.
func (r Rejection) String() string {
	text := r.Kind
	if len(r.Samples) > 0 {
		text = r.Samples[0].Reason
		if place := r.Place(r.Samples[0]); place != "" {
			text = place + ": " + text
		}
	}
	switch text = Escape(text); {
	case r.Count == 1:
		return text
	case r.Kind == otherKinds:
		return fmt.Sprintf("%s for other reasons, such as %s", humanize.Comma(r.Count), text)
	}
	return fmt.Sprintf("%s like this: %s", humanize.Comma(r.Count), text)
}

// GetHeading returns the first sample's reason, which stands for the others. It is not escaped.
func (r Rejection) GetHeading() string {
	switch {
	case len(r.Samples) == 0 || r.Kind == otherKinds:
		return r.Kind
	case slices.ContainsFunc(r.Samples, func(s Sample) bool { return s.Reason != r.Samples[0].Reason }):
		return r.Samples[0].Reason + " (and similar)"
	}
	return r.Samples[0].Reason
}

// Place says where one of its samples is from, or returns "" if that is not known.
func (r Rejection) Place(s Sample) string {
	switch {
	case r.Phase == "reduce" || s.Key != "":
		return "key " + strconv.Quote(s.Key)
	case s.Line > 0 && s.File == "":
		return fmt.Sprint("record ", s.Line)
	case s.Line > 0:
		return fmt.Sprintf("%s:%d", s.File, s.Line)
	}
	return s.File
}

// Reject counts a rejection. It calls sample only if one is still wanted.
func (s *Stage) Reject(phase, reason string, sample func() Sample) {
	var buf [maxText + 8]byte
	r := s.rejection(phase, appendKind(buf[:0], reason))
	if r.Count++; len(r.Samples) < maxSamples {
		kept := sample()
		kept.Reason = Clip(reason)
		r.Samples = append(r.Samples, kept)
	}
}

func (s *Stage) rejection(phase string, kind []byte) *Rejection {
	for i := range s.Rejected {
		if r := &s.Rejected[i]; r.Kind == string(kind) && r.Phase == phase {
			return r
		}
	}
	if len(s.Rejected) >= trackedKinds && string(kind) != otherKinds {
		return s.rejection(phase, []byte(otherKinds))
	}
	s.Rejected = append(s.Rejected, Rejection{Phase: phase, Kind: string(kind)})
	return &s.Rejected[len(s.Rejected)-1]
}

// appendKind blanks what differs between reasons of one kind.
func appendKind(dst []byte, reason string) []byte {
	for i := 0; i < len(reason) && len(dst) < maxText; i++ {
		switch c := reason[i]; {
		case c == '"':
			for i++; i < len(reason) && reason[i] != '"'; i++ {
				if reason[i] == '\\' {
					i++
				}
			}
			dst = append(dst, `"…"`...)
		case '0' <= c && c <= '9':
			for i+1 < len(reason) && '0' <= reason[i+1] && reason[i+1] <= '9' {
				i++
			}
			dst = append(dst, 'N')
		default:
			start, end := i, min(len(reason), i+maxText-len(dst))
			for i+1 < end && reason[i+1] != '"' && reason[i+1]-'0' > 9 {
				i++
			}
			dst = append(dst, reason[start:i+1]...)
		}
	}
	return dst
}

func inInputOrder(a, b Sample) int {
	return cmp.Or(a.Split-b.Split, cmp.Compare(a.File, b.File), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Key, b.Key))
}

func (s *Stage) mergeRejected(others []Rejection) {
	for _, o := range others {
		r := s.rejection(o.Phase, []byte(o.Kind))
		r.Count += o.Count
		r.Samples = append(r.Samples, o.Samples...)
		slices.SortStableFunc(r.Samples, inInputOrder)
		r.Samples = r.Samples[:min(len(r.Samples), maxSamples)]
	}
	slices.SortFunc(s.Rejected, func(a, b Rejection) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Kind, b.Kind))
	})
}

// trimRejected counts the rarer kinds together.
func (s *Stage) trimRejected() {
	s.mergeRejected(nil)
	if len(s.Rejected) <= shownKinds {
		return
	}
	rare := slices.Clone(s.Rejected[shownKinds:])
	s.Rejected = s.Rejected[:shownKinds]
	for i := range rare {
		rare[i].Kind = otherKinds
	}
	s.mergeRejected(rare)
}

// findLines fills in the line numbers of the samples, in input order so that no
// part of a file is read twice.
func (s *Stage) findLines() {
	var samples []*Sample
	for _, r := range s.Rejected {
		for i := range r.Samples {
			if r.Samples[i].FindLine != nil {
				samples = append(samples, &r.Samples[i])
			}
		}
	}
	slices.SortFunc(samples, func(a, b *Sample) int { return inInputOrder(*a, *b) })
	for _, sample := range samples {
		sample.Line, sample.FindLine = sample.FindLine(), nil
	}
}
