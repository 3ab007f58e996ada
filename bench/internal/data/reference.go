package data

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The inputs of the reference jobs.
var (
	// Text has 0.9 million distinct words, Zipf-distributed.
	Text = Set{Name: "wordcount.txt", Bytes: GB, Row: sentence}
	// Clicks has 6.6 million rows from 30 countries.
	Clicks = Set{Name: "clickstream.tsv", Bytes: GB, Row: click}
	// Years has 23 million short rows from 70 years.
	Years = Set{Name: "decades.csv", Bytes: 250 * MB, Row: year}
	// Requests has 4.3 million groups of address, year and month.
	Requests = Set{Name: "weblog.tsv", Bytes: GB, Row: request}
	// Feeds has entries in one to three of 5,000 categories.
	Feeds = Set{Name: "feeds.tsv", Bytes: 250 * MB, Row: feedEntry}
	// Records has 100-byte lines that begin with 10 random characters.
	Records = Set{Name: "sort.txt", Bytes: GB, Row: record}
)

func sentence(b []byte, r *rand.Rand, _ int) []byte {
	return words(b, r, 6+r.IntN(13), len(vocabulary()), ' ')
}

func click(b []byte, r *rand.Rand, _ int) []byte {
	b = address(b, r, 2_000_000)
	b = words(text(b, "\t", popular(r, sites)), r, 1, 50_000, '/')
	b = words(text(b, "\thttps://www.shop.example/"), r, 3, 50_000, '/')
	return text(b, "\t", popular(r, agents), "\t", popular(r, countries))
}

func year(b []byte, r *rand.Rand, _ int) []byte {
	b = append(number(b, 1950+r.IntN(70)), ',')
	b = append(number(b, 10+r.IntN(90)), ',')
	return number(b, r.IntN(100))
}

var (
	verbs    = []string{"GET", "GET", "GET", "POST", "GET", "HEAD"}
	statuses = []string{"200", "200", "200", "304", "404", "302", "500"}
)

func request(b []byte, r *rand.Rand, _ int) []byte {
	b = address(b, r, 206_000)
	b = moment(r).AppendFormat(b, "\t02/Jan/2006:15:04:05 -0700\t02\tJan\t01\t2006\t15\t04\t05\t-0700\t")
	b = words(text(b, popular(r, verbs), "\t/"), r, 3, 50_000, '/')
	b = number(text(b, ".html\t", popular(r, statuses), "\t"), r.IntN(100_000))
	b = words(text(b, "\t", popular(r, sites)), r, 2, 50_000, '/')
	return text(b, "\t", popular(r, agents))
}

var generators = []string{"WordPress 4.6", "Blogger", "Hugo 0.16", "Jekyll 3.2", "Ghost 0.11"}

func feedEntry(b []byte, r *rand.Rand, n int) []byte {
	names := vocabulary()[1000:]
	feed := zipf(r, 20_000)
	site, published := "https://"+names[feed]+".example/", moment(r)
	b = text(b, generators[feed%len(generators)], "\t", names[feed], " weekly\t", names[feed+1], " ", names[feed+2], "\t", site, "feed.xml\t")
	b = published.Add(time.Duration(r.IntN(86400))*time.Second).AppendFormat(b, time.UnixDate)
	b = words(text(b, "\t"), r, 3+r.IntN(8), 50_000, ' ')
	b = number(text(b, "\t", popular(r, names[:50_000]), "\t", site, "posts/"), n)
	b = published.AppendFormat(text(b, "\t"), time.UnixDate)

	var categories []string
	separator := "\t["
	for range 1 + r.IntN(3) {
		if c := popular(r, names[:5000]); !slices.Contains(categories, c) {
			categories = append(categories, c)
			b, separator = text(b, separator, c), ", "
		}
	}
	return append(b, ']')
}

// record follows the layout of the Sort Benchmark's text records.
func record(b []byte, r *rand.Rand, n int) []byte {
	const hex = "0123456789ABCDEF"
	for range 10 {
		b = append(b, byte('!'+r.IntN('~'-'!'+1)))
	}
	b = append(b, "  0000000000000000"...)
	for shift := 60; shift >= 0; shift -= 4 {
		b = append(b, hex[uint64(n)>>shift&15])
	}
	b = append(b, "   "...)
	for filler, i := r.Uint64(), 0; i < 13; filler, i = filler>>4, i+1 {
		c := hex[filler&15]
		b = append(b, c, c, c, c)
	}
	return b
}
