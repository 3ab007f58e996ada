package typed

import (
	"context"
	"errors"
)

// Context converts to riffle.Context, so that packages riffle and pipeline can both make one
// although its fields are hidden from users.
type Context struct {
	context.Context
	worker  *Worker
	hasFile bool
}

// NewContext returns the context for a function that w calls. hasFile is false if the function's
// records belong to no input file, whichever one w is reading.
func NewContext(w *Worker, hasFile bool) *Context { return &Context{w, w, hasFile} }

// GetWorker returns the worker that c belongs to.
func (c *Context) GetWorker() *Worker { return c.worker }

// GetFile implements riffle.Context.File.
func (c *Context) GetFile() string {
	w := c.worker
	if !c.hasFile || w.Section == nil {
		return ""
	}
	switch source := &w.Stage.Sources[w.Work.Source]; {
	case source.LosesFile:
		w.Fail(errors.New("Context.File is unknown for a stored collection, such as one that several steps read; call it in an earlier step, and keep the path in the record"))
	case source.Upstream != nil:
		return ""
	}
	return w.Section.Path
}
