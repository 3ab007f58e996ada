package data

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// Inputs with named fields.
var (
	// Sales is CSV with 30 countries, 2,557 days and five million customers.
	// One note in 16 needs quotes.
	Sales = Set{Name: "sales.csv", Bytes: GB, Header: "id,day,country,customer,product,quantity,cents,note\n",
		Row: sale([...]string{"", ",", ",", ",", ",", ",", ",", ",", ""}, `"`)}
	// SalesJSON has the same fields as JSON Lines.
	SalesJSON = Set{Name: "sales.jsonl", Bytes: GB,
		Row: sale([...]string{`{"id":`, `,"day":"`, `","country":"`, `","customer":"`, `","product":"`, `","quantity":`, `,"cents":`, `,"note":"`, `"}`}, "")}
	// Orders is JSON Lines nested four deep, with distinct ids.
	Orders = Set{Name: "orders.jsonl", Bytes: shapeBytes, Row: order}
	// Views are "user,time,page" for half a million users and 50,000 pages. Times
	// are distinct and in no order.
	Views = Set{Name: "views.csv", Bytes: 500 * MB, Row: func(b []byte, r *rand.Rand, n int) []byte {
		b = user(b, r.IntN(users))
		b = number(b, 1_400_000_000+n*40_000_003%(1<<26))
		return words(text(b, ",/catalogue/"), r, 1, 50_000, '/')
	}}
	// Users are "user,country" for most of those users.
	Users = Set{Name: "users.csv", Bytes: 7 * MB, Row: func(b []byte, r *rand.Rand, n int) []byte {
		return text(user(b, n), popular(r, countries))
	}}
)

const users = 500_000

func user(b []byte, n int) []byte { return append(number(append(b, 'u'), 1_000_000+n), ',') }

// sale takes the text around the eight fields, and the quote for a note with a comma.
func sale(around [9]string, quote string) Row {
	return func(b []byte, r *rand.Rand, n int) []byte {
		b = number(text(b, around[0]), n+1)
		b = moment(r).AppendFormat(text(b, around[1]), time.DateOnly)
		b = text(b, around[2], popular(r, countries), around[3], "C")
		b = number(b, 10_000_000+r.IntN(5_000_000))
		b = words(text(b, around[4]), r, 2, 5000, '-')
		b = number(text(b, around[5]), 1+zipf(r, 20))
		b = number(text(b, around[6]), 99+r.IntN(50_000))
		b = text(b, around[7])
		if r.IntN(16) == 0 {
			return text(words(text(b, quote), r, 5, 5000, ','), quote, around[8])
		}
		return text(words(b, r, 5, 5000, ' '), around[8])
	}
}

func order(b []byte, r *rand.Rand, n int) []byte {
	word := func() string { return popular(r, vocabulary()[:50_000]) }
	b = fmt.Appendf(b, `{"id":"o%08x","customer":{"name":%q,"address":{"country":%q,"place":{"city":%q,"zip":%d}}},"items":[`,
		scramble(n), word(), popular(r, countries), word(), r.IntN(100_000))
	for range 1 + r.IntN(4) {
		b = fmt.Appendf(b, `{"product":{"name":%q,"tags":[%q,%q]},"quantity":%d},`, word(), word(), word(), 1+r.IntN(9))
	}
	return append(b[:len(b)-1], "]}"...)
}
