// Weblog counts requests by address and month, partitioned by year.
package main

import (
	"fmt"
	"strconv"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

type visit struct {
	IP          string
	Year, Month int
}

func mapRequest(_ *riffle.Context, line string, emit func(visit, int64)) error {
	if line == "" {
		return nil
	}
	var buf [16]string
	f := text.Split(buf[:], line, '\t')
	if len(f) != 16 {
		return riffle.Reject(fmt.Errorf("%d fields, want 16", len(f)))
	}
	month, err := strconv.Atoi(f[4])
	if err != nil {
		return riffle.Reject(fmt.Errorf("%q is not a month number", f[4]))
	}
	year, err := strconv.Atoi(f[5])
	if err != nil {
		return riffle.Reject(fmt.Errorf("%q is not a year", f[5]))
	}
	emit(visit{f[0], year, month}, 1)
	return nil
}

func main() {
	cli.Main(riffle.Job[visit, int64]{
		Map:       riffle.Lines(mapRequest),
		Combine:   riffle.Sum[int64],
		Partition: riffle.Modulo(3, func(v visit) int { return v.Year }),
	})
}
