package riffle

import "github.com/riffle-mr/riffle/internal/typed"

// Order is a sort order for keys or values. Make one with [Ascending] or
// [Descending].
type Order[T any] typed.Order[T]

// Ascending sorts by something derived, such as a field or a case-folded string.
// S can be any type that a key could have.
func Ascending[T, S any](by func(T) S) Order[T] { return Order[T](typed.NewOrder(by, false)) }

// Descending is [Ascending] reversed. Ties are not reversed.
func Descending[T, S any](by func(T) S) Order[T] { return Order[T](typed.NewOrder(by, true)) }

// Then breaks the ties of o with next.
func (o Order[T]) Then(next Order[T]) Order[T] {
	return Order[T](typed.Order[T](o).Then(typed.Order[T](next)))
}
