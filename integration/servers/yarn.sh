# shellcheck shell=bash disable=SC2154
# A ResourceManager and two NodeManagers, on the HDFS that must be started before
# them. Sets RIFFLE_TEST_YARN to the ResourceManager's web address. The physical and
# virtual memory limits are enforced with Hadoop's default ratio, and the intervals are shorter.

# The ResourceManager needs three libraries that Hadoop's own poms leave out.
fetch_yarn() {
	fetch_hdfs
	local artifact name
	for artifact in org.bouncycastle:{bcpkix,bcutil}-jdk18on:1.82 org.apache.hadoop:hadoop-yarn-server-timelineservice:3.5.0; do
		name=${artifact#*:}
		[[ -e $cache/yarn/${name/:/-}.jar ]] ||
			mvn -B -q -f "$here/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
				-Dartifact="$artifact" -DoutputDirectory="$cache/yarn" >&2
	done
}

start_yarn() {
	local rm=yarn.resourcemanager am=yarn.app.mapreduce.am queue=yarn.scheduler.capacity node
	# As in bin/hadoop, no container asks a name server.
	local java="-Djava.net.preferIPv4Stack=true -Djdk.net.hosts.file=$cache/hosts.$HOSTNAME -XX:+UseSerialGC -XX:-UsePerfData"
	setting RIFFLE_TEST_YARN "http://127.0.0.1:$((port + 44))"
	# NodeManagers check memory only if memory.enforced is false; otherwise they rely on cgroups.
	# A JVM's default class space of 1 GiB would fail the virtual-memory check in a small container.
	site yarn $rm.hostname=127.0.0.1 \
		"$rm.address=127.0.0.1:$((port + 40))" \
		"$rm.scheduler.address=127.0.0.1:$((port + 41))" \
		"$rm.resource-tracker.address=127.0.0.1:$((port + 42))" \
		"$rm.admin.address=127.0.0.1:$((port + 43))" \
		"$rm.webapp.address=127.0.0.1:$((port + 44))" \
		$rm.nodemanagers.heartbeat-interval-ms=200 yarn.nm.liveness-monitor.expiry-interval-ms=15000 \
		$rm.connect.retry-interval.ms=500 yarn.client.nodemanager-connect.max-wait-ms=2000 \
		yarn.client.nodemanager-connect.retry-interval-ms=500 yarn.scheduler.minimum-allocation-mb=512 \
		yarn.nodemanager.hostname=localhost yarn.nodemanager.bind-host=127.0.0.1 \
		yarn.nodemanager.resource.memory-mb=3584 yarn.nodemanager.aux-services=mapreduce_shuffle \
		yarn.nodemanager.resource.memory.enforced=false yarn.nodemanager.resource-monitor.interval-ms=1000 \
		yarn.nodemanager.admin-env.JAVA_TOOL_OPTIONS=-XX:CompressedClassSpaceSize=128m \
		yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage=99.5 \
		yarn.nodemanager.env-whitelist=JAVA_HOME,HADOOP_CONF_DIR,PATH,LANG,AWS_EC2_METADATA_DISABLED
	# The scheduler reads its settings from a file with another kind of name.
	site queues $queue.root.queues=default,reports $queue.root.default.capacity=50 $queue.root.reports.capacity=50 \
		$queue.root.default.user-limit-factor=2 $queue.root.reports.user-limit-factor=2 \
		$queue.maximum-am-resource-percent=1 $queue.node-locality-delay=-1
	mv "$HADOOP_CONF_DIR/queues-site.xml" "$HADOOP_CONF_DIR/capacity-scheduler.xml"
	# There is no history server, so a client must not wait for one.
	site mapred mapreduce.framework.name=yarn "mapreduce.application.classpath=$(hadoop classpath | tr : ,)" \
		"mapreduce.jobhistory.address=127.0.0.1:$((port + 45))" yarn.app.mapreduce.client.max-retries=1 \
		"mapreduce.admin.map.child.java.opts=$java" "mapreduce.admin.reduce.child.java.opts=$java" \
		"$am.admin-command-opts=$java -XX:TieredStopAtLevel=1" \
		$am.command-opts=-Xmx512m $am.resource.mb=1536 $am.scheduler.heartbeat.interval-ms=200 \
		mapreduce.client.submit.file.replication=1 mapreduce.client.progressmonitor.pollinterval=200 \
		mapreduce.job.reduce.slowstart.completedmaps=1 \
		mapreduce.reduce.shuffle.fetch.retry.enabled=false mapreduce.reduce.shuffle.connect.timeout=3000

	local -x HADOOP_HEAPSIZE=384 HADOOP_CLASSPATH="$cache/yarn/*" HADOOP_OPTS=-XX:TieredStopAtLevel=1
	local -x MALLOC_ARENA_MAX=4 # as Hadoop's own scripts set it
	launch resourcemanager hadoop org.apache.hadoop.yarn.server.resourcemanager.ResourceManager
	for node in 1 2; do
		local first=$((port + 40 + 10 * node)) nm=yarn.nodemanager
		launch nodemanager$node hadoop org.apache.hadoop.yarn.server.nodemanager.NodeManager \
			-D $nm.address=localhost:$first -D $nm.localizer.address=127.0.0.1:$((first + 1)) \
			-D $nm.webapp.address=127.0.0.1:$((first + 2)) -D mapreduce.shuffle.port=$((first + 3)) \
			-D "$nm.local-dirs=$dir/nodemanager$node/local" -D "$nm.log-dirs=$dir/nodemanager$node/logs"
	done
}

ready_yarn() {
	curl -fs --noproxy '*' "$RIFFLE_TEST_YARN/ws/v1/cluster/metrics" | grep -Eq '"activeNodes": *2'
}
