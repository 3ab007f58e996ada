package task

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/intermediate"
)

// ReadBroadcast calls visit with each record that one of the stage's Broadcasts wrote, in
// order. visit may keep the record. To decode a result once for all workers of a
// process, call this within Share.
func (t *Task) ReadBroadcast(stage *Stage, visit func(record string) error) error {
	return t.Env.ReadResult(t, t.Env.Broadcasts[stage], visit)
}

// ReadResult calls visit with each record of the files that a stage wrote.
func (e *Env) ReadResult(ctx context.Context, files input.Source, visit func(record string) error) error {
	plan, err := input.NewPlan(ctx, []input.Source{files}, input.Options{FS: e.FS, Workers: 1, MaxRecord: e.Budget.MaxRecord()})
	if err != nil {
		return err
	}
	scheduler := plan.Schedule(ctx, plan.Splits)
	defer scheduler.Close()
	for {
		work, err := scheduler.Next(nil)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for section, err := range work.Sections() {
			if err == nil {
				err = intermediate.ReadSection(section, visit)
			}
			if err != nil {
				return err
			}
		}
	}
}

// OpenBroadcast opens the file of one partition of a broadcast stage, which must not omit
// empty ones.
func (t *Task) OpenBroadcast(stage *Stage, partition int) (_ *io.SectionReader, closeFile func() error, _ error) {
	files := t.Env.Broadcasts[stage]
	if files.Files != nil {
		return io.NewSectionReader(files.Files[partition].Data, 0, files.Files[partition].Size), func() error { return nil }, nil
	}
	f, err := t.Env.FS.Open(t, files.Paths[partition])
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return io.NewSectionReader(f, 0, info.Size), f.Close, nil
}

// Share returns what load returned when any worker of this execution of the stage first asked
// for key. If the value is an io.Closer, it is closed when the execution ends.
func (t *Task) Share(key any, load func() (any, error)) any {
	p := t.pass
	once, _ := p.shared.LoadOrStore(key, sync.OnceValues(func() (any, error) {
		value, err := load()
		if closer, ok := value.(io.Closer); ok {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.sharedClosers = append(p.sharedClosers, closer)
		}
		return value, err
	}))
	value, err := once.(func() (any, error))()
	if err != nil {
		t.FailWithoutRecord(err)
	}
	return value
}
