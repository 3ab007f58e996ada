// Decades sorts lines by the year that they start with, into a part for each decade.
package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

func mapYear(_ *riffle.Context, line string, emit func(int, string)) error {
	if line == "" {
		return nil
	}
	first, _, _ := strings.Cut(line, ",")
	year, err := strconv.Atoi(first)
	if err != nil {
		return riffle.Reject(fmt.Errorf("%q is not a year", first))
	}
	emit(year, line)
	return nil
}

func main() {
	cli.Main(riffle.Job[int, string]{
		Map:            riffle.Lines(mapYear),
		Partition:      riffle.Ranges(func(year int) int { return year }, 1960, 1970, 1980, 1990),
		Output:         text.Output{OmitKey: true},
		OmitEmptyParts: true,
	})
}
