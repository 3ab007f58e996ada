package task

import (
	"errors"
	"fmt"

	"github.com/riffle-mr/riffle/internal/shuffle"
)

// ErrConfig is riffle.ErrConfig.
var ErrConfig = errors.New("invalid configuration")

type configError struct{ error }

func (configError) Is(target error) bool { return target == ErrConfig }

// ConfigErrorf returns an error that matches ErrConfig, without its text.
func ConfigErrorf(format string, args ...any) error { return configError{fmt.Errorf(format, args...)} }

// NewPartitionCountError reports a partition count that is out of range.
func NewPartitionCountError(count int) error {
	return ConfigErrorf("a job can have 1 to %d partitions, not %d", shuffle.MaxPartitions, count)
}
