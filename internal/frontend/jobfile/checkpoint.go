package jobfile

import (
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/riffle-mr/riffle/internal/engine/checkpoint"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// computeCheckpointKey hashes what determines the stages of one attempt. It leaves out the list
// of files, so that a changed input invalidates only the stages that depend on it.
func (c *compiler) computeCheckpointKey(p *plan.Plan) (string, error) {
	document, err := yaml.Marshal(c.Document)
	if err != nil {
		return "", err
	}
	values := []any{
		string(c.Text), string(document), c.SkipBad, c.expressions.Orderings, c.expressions.IsFinal, c.assumesShortRecords,
		regexp.MustCompile(`, \d+ of \d+ files`).ReplaceAllString(p.String(), ""),
	}
	if c.dateOrders != nil {
		values = append(values, c.dateOrders.Known)
	}
	for _, schema := range c.Schemas {
		values = append(values, describeFields(schema.Fields))
		schema.Fields, schema.Files = nil, nil
		values = append(values, schema)
	}
	return checkpoint.ComputeKey(values...), nil
}

func describeFields(fields []vector.Field) (descriptions []string) {
	for _, field := range fields {
		var untyped vector.Untyped
		if field.Type.Untyped != nil {
			untyped = *field.Type.Untyped
		}
		// Exact counts matter only if they decide a majority.
		sample := &untyped.Sample
		if total := sample.Numbers + sample.Times + sample.Others; total == max(sample.Numbers, sample.Times, sample.Others) {
			sample.Numbers, sample.Times, sample.Others = min(sample.Numbers, 1), min(sample.Times, 1), min(sample.Others, 1)
		}
		sample.Fractions, sample.InexactFloats = min(sample.Fractions, 1), min(sample.InexactFloats, 1)
		children, isUntyped := describeFields(field.Type.Fields), field.Type.Untyped != nil
		field.Type.Fields, field.Type.Untyped = nil, nil
		descriptions = append(descriptions, fmt.Sprintf("%#v %v %#v %#v %v %q", field, isUntyped, untyped.Parse, *sample, untyped.OrdersAsText, children))
	}
	return descriptions
}
