package main

import "strings"

// example is a Go program under examples/.
func example(name string) engine {
	return engine{"riffle", goProgram("./examples/" + name), "$IN $OUT"}
}

// command is the riffle command.
func command(args string) engine {
	return engine{"riffle", goProgram("./cmd/riffle"), args}
}

// twin is an example's YAML job.
func twin(name string) engine {
	return command(`run "$ROOT"/examples/`+name+"/job.yaml $IN $OUT").with("-yaml", "")
}

var jobs = goProgram("./bench/jobs")

// job is one of the jobs in bench/jobs.
func job(name string) engine { return engine{"riffle", jobs, name + " $IN $OUT"} }

func spark(job string) engine { return engine{"spark", sparkTool, job + " $IN $OUT"} }

// hadoop runs a class on Hadoop's local runner.
func hadoop(class, args string) engine {
	return engine{"hadoop", hadoopTool, class + " " + hadoopTuning + " " + args}
}

// javaJob is one of the jobs in Jobs.java.
func javaJob(job string) engine { return hadoop("Jobs", job+" $IN $OUT") }

// coreutils is a pipeline that prints the result.
func coreutils(pipeline string) engine {
	return engine{"coreutils", shell, pipeline + " >$OUT"}
}

// gnuSort has room to sort the usual inputs in memory.
const gnuSort = "sort -S 4G --parallel=$CORES "

// quote makes s one shell word.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
