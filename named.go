package riffle

import (
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/typed"
)

// NamedOutput is a further series of files beside the part files. Make one with
// [Named].
type NamedOutput[K, V any] struct{ output *typed.Output }

// Named declares an output that is committed with the main one. Reducers write it
// to files such as "name-r-00002", and mappers to "name-m-00005", each created at
// its first record. The name may start with directories, as in "late/part".
func Named[K, V any](name string, out format.Output) *NamedOutput[K, V] {
	return &NamedOutput[K, V]{typed.NewOutput(name, out, reflect.TypeFor[K](), reflect.TypeFor[V]())}
}

// Emit writes a pair.
func (n *NamedOutput[K, V]) Emit(c *Context, key K, value V) {
	if name := n.output.Series.Name; name == "" || name == "part" {
		c.getWorker().Fail(fmt.Errorf("an output cannot be named %q", name))
	}
	typed.GetWriter[K, V](c.getWorker(), n.output).Emit(key, value)
}
