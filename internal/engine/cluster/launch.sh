#!/bin/sh
# Starts a task with the client's environment. The program reads its arguments from
# the spec, so that the process list does not show them. Frames use descriptors 3 and
# 4, so that nothing the program reads or prints can mix with them. Heartbeats use
# descriptor 5, which bypasses the log.
exec 3<&0 4>&1 5>&2 </dev/null >&2
task=$*
program= # the spec sets it and the environment
# shellcheck source=/dev/null
. ./riffle-spec
mkdir -p riffle-bin && ln -sf ../riffle-program "riffle-bin/$program"
export RIFFLE_TASK_DIR="$PWD"

# RIFFLE_TASK starts with the program's process ID, so that its children ignore it.
run_program() {
	RIFFLE_TASK=$task /bin/sh -c 'RIFFLE_TASK="$$ $RIFFLE_TASK"; exec "$1"' sh "$PWD/riffle-bin/$program"
}

{
	run_program 2>&1
	echo $? >riffle-status
} | tee riffle-log 3<&- 4>&-
read -r status <riffle-status
case $status in 0 | 11[1-4]) exit "$status" ;; esac

# It exited without reporting a cause, so it runs again to report the end of its log.
task="$task $status"
run_program
status=$?
case $status in
11[1-4]) exit "$status" ;;
12[67]) exit 115 ;;
esac
exit 116
