package csvrows

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/riffle-mr/riffle/format"
)

// BenchmarkColumnReader reads 2 of 9 columns of 50-byte rows, from blocks in memory.
func BenchmarkColumnReader(b *testing.B) {
	for name, layout := range map[string]string{
		"plain":  "id%03d,id%03d,id%010d,%d,%d,%d,%d,%d,%.6f\n",
		"CRLF":   "id%03d,id%03d,id%010d,%d,%d,%d,%d,%d,%.6f\r\n",
		"quoted": "\"id%03d\",\"id%03d\",\"id%010d\",%d,%d,%d,%d,%d,%.6f\n",
	} {
		random := rand.New(rand.NewPCG(1, 2))
		const blockRows = 5000
		var text []byte
		for range blockRows {
			text = fmt.Appendf(text, layout, random.IntN(100), random.IntN(100), random.IntN(1e5), random.IntN(100), random.IntN(100), random.IntN(1e5), random.IntN(5), random.IntN(15), 100*random.Float64())
		}
		block := string(text)
		b.Run(name, func(b *testing.B) {
			file, remainingRows := &File{Names: make([]string, 9), dialect: dialect{separator: ','}}, b.N
			reader := NewColumnReader(&format.Section{Next: func() (string, error) {
				if remainingRows <= 0 {
					return "", io.EOF
				}
				remainingRows -= blockRows
				return block[:file.Whole(block)], nil
			}}, file, false)
			defer reader.Close()
			columns := []Column{{0, make([]string, 1024)}, {6, make([]string, 1024)}}
			for err := error(nil); err == nil; {
				_, err = reader.ReadColumns(columns, 1024)
			}
		})
	}
}
