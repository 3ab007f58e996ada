// Feeds lists the blog entries of each category, as JSON.
package main

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
)

type category struct{ Name string }

type feed struct {
	Generator string    `json:"generator"`
	Title     string    `json:"title"`
	Author    string    `json:"author"`
	URL       string    `json:"url"`
	Updated   time.Time `json:"updated"`
}

type entry struct {
	Feed       feed      `json:"feed"`
	Subject    string    `json:"subject"`
	Author     string    `json:"author"`
	URL        string    `json:"url"`
	Published  time.Time `json:"published"`
	Categories []string  `json:"categories"`
}

func parseEntry(line string) (e entry, err error) {
	var buf [10]string
	f := text.Split(buf[:], line, '\t')
	if len(f) != 10 {
		return e, fmt.Errorf("%d fields, want 10", len(f))
	}
	e = entry{Feed: feed{Generator: f[0], Title: f[1], Author: f[2], URL: f[3]}, Subject: f[5], Author: f[6], URL: f[7]}
	if e.Feed.Updated, err = time.ParseInLocation(time.UnixDate, f[4], time.UTC); err != nil {
		return e, err
	}
	if e.Published, err = time.ParseInLocation(time.UnixDate, f[8], time.UTC); err != nil {
		return e, err
	}
	list := f[9]
	if !strings.HasPrefix(list, "[") || !strings.HasSuffix(list, "]") {
		return e, fmt.Errorf("the categories %q are not in brackets", list)
	}
	if list != "[]" {
		e.Categories = strings.Split(list[1:len(list)-1], ", ")
	}
	return e, nil
}

func mapEntry(c *riffle.Context, line string, emit func(category, entry)) error {
	if line == "" {
		return nil
	}
	e, err := parseEntry(line)
	if err != nil {
		c.Count("map", "invalid", 1)
		return riffle.Reject(err)
	}
	c.Count("map", "valid", 1)
	for i, name := range e.Categories {
		if !slices.Contains(e.Categories[:i], name) {
			emit(category{name}, e)
		}
	}
	return nil
}

func listEntries(c *riffle.Context, key category, entries iter.Seq[entry], emit func(category, []entry)) error {
	var list []entry
	for e := range entries {
		if !slices.Contains(e.Categories, key.Name) {
			c.Count("reduce", "invalid", 1)
			continue
		}
		c.Count("reduce", "valid", 1)
		list = append(list, e)
	}
	emit(key, list)
	return nil
}

func main() {
	cli.Main(riffle.Job[category, entry]{Map: riffle.Lines(mapEntry), Reduce: riffle.Reduce(listEntries)})
}
