package s3

import "sync/atomic"

// taskResolver is nil unless this process is a cluster task.
var taskResolver atomic.Pointer[func(scheme, bucket string) (Options, error)]

// SetTaskResolver makes resolve the only source of options in this process. A
// cluster task calls it, to use the options that its client resolved.
func SetTaskResolver(resolve func(scheme, bucket string) (Options, error)) {
	taskResolver.Store(&resolve)
}

// getTaskOptions returns, in a cluster task, the options that the client resolved for bucket.
func getTaskOptions(scheme, bucket string) (options Options, isTask bool, err error) {
	resolve := taskResolver.Load()
	if resolve != nil {
		options, err = (*resolve)(scheme, bucket)
	}
	return options, resolve != nil, err
}
