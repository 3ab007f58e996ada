// Package riffle is MapReduce for Go: typed jobs that use every core in bounded
// memory, on one machine or on a YARN or Spark cluster.
//
// A [Job] maps records to pairs, groups the pairs by key, and reduces each group.
// Pass one to cli.Main to get a command, or call [Job.Run] from any program.
//
// Keys are sorted within a partition, and a key's values arrive in input order,
// so the output does not depend on workers, memory, split size or engine. User
// code may keep whatever it receives, and whatever it emits is copied at once.
// Mappers, combiners and reducers run on several goroutines at a time.
package riffle
