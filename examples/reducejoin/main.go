// Reducejoin adds each user's country to their page views. It takes two inputs,
// "user,country" and "user,time,page", and neither has to fit in memory.
package main

import (
	"errors"
	"iter"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
)

type row struct {
	IsUser bool
	Rest   string
}

func byUser(isUser bool) riffle.Mapper[string, row] {
	return riffle.Lines(func(_ *riffle.Context, line string, emit func(string, row)) error {
		if user, rest, ok := strings.Cut(line, ","); ok {
			emit(user, row{isUser, rest})
		} else if line != "" {
			return riffle.Reject(errors.New("no comma after the user"))
		}
		return nil
	})
}

type located struct{ Country, View string }

// Values arrive in the order of the inputs, so a user comes before their views.
func join(_ *riffle.Context, user string, rows iter.Seq[row], emit func(string, located)) error {
	country := "unknown"
	for r := range rows {
		if r.IsUser {
			country = r.Rest
		} else {
			emit(user, located{country, r.Rest})
		}
	}
	return nil
}

func main() {
	cli.Main(riffle.Job[string, row]{
		Map:    riffle.Inputs(byUser(true), byUser(false)),
		Reduce: riffle.Reduce(join),
	})
}
