package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/internal/exec"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

var partitionKinds = []string{"hash", "modulo", "ranges", "table", "expression", "total-order"}

// compilePartitioning compiles the partition of a stage. node may be nil.
func (c *compiler) compilePartitioning(key sortKey, node *spec.Node) plan.Partitioning {
	// Its expressions see only the key, so that each key has one partition.
	scope := &relation{compiler: c, fields: slices.Clone(key.fields), hint: "a partition can use only the fields of the key"}
	checkKeyFields := func(list *spec.Node) {
		if scope.node != nil { // a dotted path has added a Compute
			list.Failf("%s can list only the fields of the key; add the whole path to the key", list.Key.Raw())
		}
	}
	p := plan.Partitioning{Name: "hash", Count: cmp.Or(max(c.config.Partitions, 0), node.Get("parts").Int(1, shuffle.MaxPartitions, 1))}
	for _, f := range scope.selectFields(node.Get("folders")) {
		_, err := output.HiveDirectory(f.name, "")
		if node.Get("folders").Check(err); c.preview == nil {
			p.Directories, p.DirectoryNames = append(p.Directories, f.column), append(p.DirectoryNames, f.name)
		}
	}
	checkKeyFields(node.Get("folders"))

	kinds := slices.DeleteFunc(slices.Clone(partitionKinds), func(kind string) bool { return node.Get(kind) == nil })
	if len(kinds) > 1 {
		node.Failf("a partition has either %s or %s, not both", kinds[0], kinds[1])
	}
	kind := append(kinds, "")[0]
	if kind != "ranges" {
		node.Refuse("without ranges", "bounds")
	}
	if kind != "table" {
		node.Refuse("without table", "values", "other")
	}
	if kind == "ranges" || kind == "table" {
		node.Refuse("with "+kind, "parts")
	} else if kind != "" && node.Get("parts") == nil && c.config.Partitions == 0 {
		node.Failf("%s needs the number of parts", kind)
	}
	if key.parts == nil {
		node.Refuse("without a key", "hash", "modulo", "ranges", "table", "expression")
		return p
	}
	switch value := node.Get(kind); kind {
	case "hash":
		hashed := scope.compileKey(value, false)
		if checkKeyFields(value); p.Count > 1 {
			p.Number = newHashPartition(hashed, p.Count)
		}
	case "modulo":
		p.Name, p.Number = "modulo", newModuloPartition(coerceExpr(value, scope.compileExpr(value), vector.Int), p.Count)
	case "expression":
		p.Name, p.Number = "function", newCheckedPartition(coerceExpr(value, scope.compileExpr(value), vector.Int), p.Count)
	case "ranges":
		scope.setRangePartition(&p, node)
	case "table":
		scope.setTablePartition(&p, node)
	case "total-order":
		if value.Bool(false) {
			p.Name = "total order"
		}
	}
	return p
}

// newHashPartition puts one text or int field where Hadoop's HashPartitioner would.
func newHashPartition(key sortKey, count int) *expr.Expr {
	var args []*expr.Expr
	parts := slices.Clone(key.parts)
	for i, f := range key.fields {
		args, parts[i].Column = append(args, f.getExpr()), &vector.Column{ID: i, Type: f.column.Type}
	}
	isInt := len(args) == 1 && args[0].Type.Kind == vector.Int
	return expr.NewCall("hash", vector.Of(vector.Int), args, func() kernel {
		var hashKey []byte
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			keyBatch := &vector.Batch{Len: b.Len, Vectors: args}
			for row := range out.Resize(b.Len).Ints {
				if isInt {
					out.Ints[row] = int64(hadoophash.Part(hadoophash.Long(args[0].Ints[row]), count))
				} else {
					hashKey = exec.AppendHashKey(hashKey[:0], keyBatch, parts, row)
					out.Ints[row] = int64(hadoophash.Part(hadoophash.Text(view.String(hashKey)), count))
				}
			}
		}
	})
}

// newModuloPartition gives the non-negative remainder of e, and 0 for null.
func newModuloPartition(e *expr.Expr, count int) *expr.Expr {
	return expr.NewCall("modulo", vector.Of(vector.Int), []*expr.Expr{e}, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for row := range out.Resize(b.Len).Ints {
				if out.Ints[row] = args[0].Ints[row] % int64(count); out.Ints[row] < 0 {
					out.Ints[row] += int64(count)
				}
			}
		}
	})
}

var errNullPartition = errors.New("the partition's expression is empty; give it a default, as in: part ?? 0")

// newCheckedPartition gives e, and fails unless that is from 0 to count-1.
func newCheckedPartition(e *expr.Expr, count int) *expr.Expr {
	return expr.NewCall("partition", vector.Of(vector.Int), []*expr.Expr{e}, func() kernel {
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			copy(out.Resize(b.Len).Ints, args[0].Ints)
			for row, number := range out.Ints {
				if args[0].IsNull(row) {
					b.Fail(row, errNullPartition)
				} else if number < 0 || number >= int64(count) {
					b.Fail(row, fmt.Errorf("the partition's expression gave %d, but the parts are 0 to %d", number, count-1))
				}
			}
		}
	})
}

func (r *relation) setRangePartition(p *plan.Partitioning, node *spec.Node) {
	value, list := node.Get("ranges"), node.Get("bounds").List()
	if len(list) == 0 {
		node.Failf("ranges needs bounds, such as [1960, 1970]")
	}
	e := r.compileExpr(value)
	if parseLiteral(list[0]).Type.Kind.IsNumber() && e.Type.Untyped != nil {
		e = coerceExpr(value, e, vector.Decimal)
	}
	var bounds []string
	for i, bound := range list {
		if bounds = append(bounds, parseMatchKey(bound, e.Type.Kind)); i > 0 && bounds[i] <= bounds[i-1] {
			bound.Failf("the bounds must be strictly increasing, but as %s, %s does not come after %s", e.Type, bound.Text(), list[i-1].Text())
		}
	}
	p.Name, p.Count = "ranges", len(bounds)+1
	p.Number = mapToInt("range", vector.Int, e, func(key string) int {
		index, isBound := slices.BinarySearch(bounds, key)
		if isBound {
			index++
		}
		return index
	})
}

func (r *relation) setTablePartition(p *plan.Partitioning, node *spec.Node) {
	e, numbers := r.compileExpr(node.Get("table")), map[string]int{}
	for _, entry := range node.Get("values").Entries() {
		numbers[parseMatchKey(entry.Key, e.Type.Kind)] = entry.Int(0, shuffle.MaxPartitions-1, 0)
	}
	if len(numbers) == 0 {
		node.Failf("table needs values, such as {India: 0, USA: 1}")
	}
	listed := slices.Collect(maps.Values(numbers))
	other := node.Get("other").Int(0, shuffle.MaxPartitions-1, slices.Max(listed)+1)
	if p.Name, p.Count = "lookup", max(slices.Max(listed), other)+1; !slices.Contains(listed, other) {
		p.CatchAll = &other
	}
	p.Number = mapToInt("table", vector.Int, e, func(key string) int {
		if number, ok := numbers[key]; ok {
			return number
		}
		return other
	})
}

// applyPartitionCount gives the output the number of partitions that the configuration asks for,
// or reports that the job has another.
func (r *relation) applyPartitionCount() {
	requested, count := r.config.Partitions, 0
	switch {
	case r.partitioning != nil:
		count = r.partitioning.Count
	case r.joinKeys != nil:
		if count = requested; count > 1 {
			r.addOperator(&plan.Sort{Keys: r.joinKeys, Partitioning: plan.Partitioning{Name: "hash", Count: count}})
		}
	}
	if requested > 0 && requested != count {
		failf("the job fixes its number of partitions at %d, so it cannot have %d", count, requested)
	}
}
