package exec

import (
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle/internal/task"
)

// Explain describes the stages that Lower returned.
func Explain(graph task.Graph) string {
	var b strings.Builder
	for _, stage := range graph {
		p := stage.Program.(*program)
		fmt.Fprintf(&b, "Stage %d\n", stage.Index+1)
		writeChain := func(phase string, c *chain, last string) {
			var steps []string
			if c.upstream != nil {
				steps = append(steps, fmt.Sprint("read stage ", c.upstream.Index+1))
			}
			for _, broadcast := range c.broadcasts {
				steps = append(steps, fmt.Sprint("load stage ", broadcast.Index+1))
			}
			fmt.Fprintf(&b, "  %-8s %s\n", phase, strings.Join(append(append(steps, c.steps...), last), "\n           "))
		}
		write := "write for a later stage"
		if stage.Final {
			write = "write the output"
		}
		if p.exchange == nil {
			writeChain("map", p.inputs[0], write)
			continue
		}
		for _, c := range p.inputs {
			writeChain("map", c, "shuffle")
		}
		fmt.Fprintf(&b, "  %-8s %v; partitions: %d (%s)\n", "shuffle", p.exchange, stage.Partitions, stage.Partitioner)
		writeChain("reduce", p.results, write)
	}
	return b.String()
}
