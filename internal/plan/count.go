package plan

import (
	"fmt"

	"github.com/riffle-mr/riffle/internal/vector"
)

// Count adds the Int in Amount to a counter for each row. It has a side effect, so no rule may
// remove it, or change which rows reach it.
type Count struct {
	Counter string
	Amount  *vector.Column
}

func (c *Count) getReads() []*vector.Column { return []*vector.Column{c.Amount} }
func (*Count) getWrites() []*vector.Column  { return nil }
func (c *Count) String() string             { return fmt.Sprintf("count %q by %s", c.Counter, c.Amount.Name) }
