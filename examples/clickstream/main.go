// Clickstream sorts clicks by country into three parts: India, the USA and the rest.
package main

import (
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

type click struct{ Referrer, URL, Agent string }

func mapClick(_ *riffle.Context, line string, emit func(string, click)) error {
	if line == "" {
		return nil
	}
	var buf [8]string
	f := text.Split(buf[:], line, '\t')
	if len(f) < 5 {
		return riffle.Reject(fmt.Errorf("%d fields, want 5 or more", len(f)))
	}
	emit(f[4], click{f[1], f[2], f[3]})
	return nil
}

func main() {
	cli.Main(riffle.Job[string, click]{
		Map:       riffle.Lines(mapClick),
		Partition: riffle.Lookup(strings.ToLower, map[string]int{"india": 0, "usa": 1}, 2),
	})
}
