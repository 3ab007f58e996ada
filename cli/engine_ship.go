package cli

// shipped holds what Ship has loaded in this process.
var shipped = map[string]any{}

// Ship returns what load returns, in the process that the user started. On a
// cluster every task runs the program again up to [Options.Run], to rebuild the
// job. There Ship returns a copy of the value with that name instead, so load may
// read what only the user's machine has, such as a job file. T must suit
// [encoding/gob]. Call it before Run, from one goroutine.
func Ship[T any](name string, load func() (T, error)) (T, error) {
	if task := getClusterTask(); task != nil {
		var value T
		err := task.Shipped(name, &value)
		return value, err
	}
	value, err := load()
	if err == nil {
		shipped[name] = value
	}
	return value, err
}
