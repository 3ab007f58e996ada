package main

import (
	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/csv"
)

type payment struct {
	Country string
	Cents   int64
}

func totals(in format.Input[payment]) riffle.Runner {
	return riffle.Job[string, int64]{
		Map: riffle.Read(in, func(_ *riffle.Context, p payment, emit func(string, int64)) error {
			emit(p.Country, p.Cents)
			return nil
		}),
		Combine: riffle.Sum[int64],
	}
}

type sale struct {
	ID       int64  `json:"id"`
	Day      string `json:"day"`
	Country  string `json:"country"`
	Customer string `json:"customer"`
	Product  string `json:"product"`
	Quantity int64  `json:"quantity"`
	Cents    int64  `json:"cents"`
	Note     string `json:"note"`
}

// convert rewrites CSV in another format.
func convert(out format.Output) riffle.Runner {
	return riffle.Job[struct{}, sale]{
		Map: riffle.Read(csv.Input[sale]{}, func(_ *riffle.Context, s sale, emit func(struct{}, sale)) error {
			emit(struct{}{}, s)
			return nil
		}),
		MapOnly: true,
		Output:  out,
	}
}
