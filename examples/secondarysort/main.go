// Secondarysort reads "user,time,page" lines, and writes each user's first and last
// page and number of sessions. Half an hour without a view ends a session.
package main

import (
	"errors"
	"iter"
	"strconv"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

type view struct {
	Time int64 // in seconds
	Page string
}

type journey struct {
	First, Last string
	Sessions    int
}

func mapView(_ *riffle.Context, line string, emit func(string, view)) error {
	if line == "" {
		return nil
	}
	var buf [3]string
	f := text.Split(buf[:], line, ',')
	if len(f) != 3 {
		return riffle.Reject(errors.New("want user,time,page"))
	}
	seconds, err := strconv.ParseInt(f[1], 10, 64)
	if err != nil {
		return riffle.Reject(err)
	}
	emit(f[0], view{seconds, f[2]})
	return nil
}

func follow(_ *riffle.Context, user string, views iter.Seq[view], emit func(string, journey)) error {
	var j journey
	var previous int64
	for v := range views {
		if j.Sessions == 0 {
			j.First, j.Sessions = v.Page, 1
		} else if v.Time-previous > 30*60 {
			j.Sessions++
		}
		j.Last, previous = v.Page, v.Time
	}
	emit(user, j)
	return nil
}

func main() {
	cli.Main(riffle.Job[string, view]{
		Map:        riffle.Lines(mapView),
		SortValues: riffle.Ascending(func(v view) int64 { return v.Time }),
		Reduce:     riffle.Reduce(follow),
	})
}
