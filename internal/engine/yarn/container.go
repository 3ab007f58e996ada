package yarn

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/engine/cluster"
)

// The JVM in each container only moves blocks, so it is kept small.
const (
	jvmMiB     = 512
	jvmOptions = "-Xmx288m -XX:+IgnoreUnrecognizedVMOptions -XX:ActiveProcessorCount=1 -XX:TieredStopAtLevel=1 " +
		"-XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m"
	// Each additional malloc arena maps 64 MiB, and glibc creates up to 8 for each core of the node.
	// Unlike MALLOC_ARENA_MAX, this variable is not one that NodeManagers overwrite.
	glibcTunables = "glibc.malloc.arena_max=1"
)

// The virtual memory of a container's processes, in MiB, measured on linux/amd64.
const (
	// jvmVirtualMiB includes the 4 arenas that Hadoop allows a glibc without tunables.
	jvmVirtualMiB = 700 + 3*64
	// programVirtualMiB is the Go runtime's reservations, the executable and the launcher.
	programVirtualMiB = 1350
	// threadVirtualMiB is the stack of a thread in a program that links the C library.
	threadVirtualMiB = 8
	minThreadCount   = 12
)

// estimateVirtualMiB returns the most that a container maps. The Go heap is never unmapped, so
// its peak and that of the off-heap pool add up to more than the budget.
func estimateVirtualMiB(taskMiB, coreCount int) int {
	budgetMiB := int(cluster.GetBudget(int64(taskMiB)) >> 20)
	return jvmVirtualMiB + programVirtualMiB + (minThreadCount+2*coreCount)*threadVirtualMiB + budgetMiB*3/2
}

const virtualCheckKey, virtualRatioKey = "yarn.nodemanager.vmem-check-enabled", "yarn.nodemanager.vmem-pmem-ratio"

// readVirtualRatio returns the virtual memory that NodeManagers allow for each byte of a container,
// according to conf and the client's yarn-site.xml. It is infinite if they do not check.
func readVirtualRatio(conf map[string]string) float64 {
	directory := cmp.Or(os.Getenv("HADOOP_CONF_DIR"), "/etc/hadoop/conf")
	if home := os.Getenv("HADOOP_HOME"); home != "" && os.Getenv("HADOOP_CONF_DIR") == "" {
		directory = filepath.Join(home, "etc", "hadoop")
	}
	var site struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	if data, err := os.ReadFile(filepath.Join(directory, "yarn-site.xml")); err == nil {
		_ = xml.Unmarshal(data, &site) // Hadoop reports a malformed file
	}
	getValue := func(key string) (value string) {
		for _, property := range site.Properties {
			if strings.TrimSpace(property.Name) == key {
				value = property.Value
			}
		}
		return strings.TrimSpace(cmp.Or(conf[key], value))
	}
	if strings.EqualFold(getValue(virtualCheckKey), "false") {
		return math.Inf(1)
	}
	if ratio, err := strconv.ParseFloat(getValue(virtualRatioKey), 64); err == nil && ratio >= 1 {
		return ratio
	}
	return 2.1 // Hadoop's default
}

// sizeContainers raises the container sizes in conf that would fail the virtual-memory check. It returns,
// by phase, the shell expression of a task's memory in MiB, which excludes what was added.
func sizeContainers(conf map[string]string, bundle *cluster.JobBundle, stageSpec cluster.StageSpec) (map[string]string, error) {
	ratio, taskMiB := readVirtualRatio(conf), map[string]string{}
	_, err := os.Stat(filepath.Join(bundle.Dir, confName))
	isFirstSubmission := err != nil
	for _, phase := range []string{"map", "reduce"} {
		key := "mapreduce." + phase + ".memory.mb"
		requestedMiB, err := strconv.Atoi(conf[key])
		if minMiB := jvmMiB + cluster.MinTaskMiB; err != nil || requestedMiB < minMiB {
			return nil, fmt.Errorf("-D %s=%s: give a number of MiB, at least %d, since Hadoop's own process takes %d", key, conf[key], minMiB, jvmMiB)
		}
		coreCount, _ := strconv.Atoi(conf["mapreduce."+phase+".cpu.vcores"])
		virtualMiB := estimateVirtualMiB(requestedMiB-jvmMiB, max(coreCount, 1))
		containerMiB := max(requestedMiB, int(math.Ceil(float64(virtualMiB)/ratio)))
		// Without -D, the size is derived from --memory, which still holds.
		if containerMiB > requestedMiB && isFirstSubmission && requestedMiB != bundle.TaskMiB+jvmMiB {
			stageSpec.Warn(fmt.Sprintf("%s is raised from %d to %d, since a task maps up to %d MiB of virtual memory and %s is %g; if the NodeManagers do not check it, give -D %s=false",
				key, requestedMiB, containerMiB, virtualMiB, virtualRatioKey, ratio, virtualCheckKey))
		}
		conf[key] = strconv.Itoa(containerMiB)
		taskMiB[phase] = fmt.Sprintf("$((mapreduce_%s_memory_mb-%d))", phase, jvmMiB+containerMiB-requestedMiB)
	}
	return taskMiB, nil
}
