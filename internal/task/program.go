package task

// A Program is what a stage computes. Each worker calls the New methods once, with
// its own Task, so what they return needs no lock. Any of them may call Task.Fail.
type Program interface {
	NewMapper(t *Task) Mapper
	// NewReducer returns the function that reduces the groups of one segment of a
	// part. It writes to Task.GetOutput, and may leave groups unread.
	NewReducer(t *Task, groups *Groups) func() error
	// FormatKey returns the text of a key for errors and reports. The key has no
	// layers; see KeyLayout.
	FormatKey(key []byte) string
}

// A Mapper maps one worker's input. It adds pairs to the task's Collector or, if
// the stage has no partitions, writes to Task.GetOutput.
type Mapper interface {
	// Map maps Task.Work; see Batches.
	Map() error
	// Flush hands over any pairs that the mapper still holds. It follows the last Map.
	Flush() error
	// Close frees the mapper, whether or not it was flushed.
	Close()
}

// MapFunc is a Mapper that holds no pairs between calls.
type MapFunc func() error

// Map implements Mapper.
func (f MapFunc) Map() error { return f() }

// Flush implements Mapper.
func (MapFunc) Flush() error { return nil }

// Close implements Mapper.
func (MapFunc) Close() {}
