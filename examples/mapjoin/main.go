// Mapjoin adds each user's country to "user,time,page" lines without a shuffle. Give
// it the "user,country" lines as a side file: --files users.csv#users.
package main

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
)

var countries = riffle.Load("users", func(r io.Reader) (map[string]string, error) {
	byUser := map[string]string{}
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		user, country, _ := strings.Cut(lines.Text(), ",")
		byUser[user] = country
	}
	return byUser, lines.Err()
})

type located struct{ Country, View string }

func locate(c *riffle.Context, line string, emit func(string, located)) error {
	if user, view, ok := strings.Cut(line, ","); ok {
		emit(user, located{cmp.Or(countries.Get(c)[user], "unknown"), view})
	} else if line != "" {
		return riffle.Reject(errors.New("no comma after the user"))
	}
	return nil
}

func main() {
	cli.Main(riffle.Job[string, located]{Map: riffle.Lines(locate), MapOnly: true})
}
