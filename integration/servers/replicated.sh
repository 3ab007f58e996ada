# shellcheck shell=bash disable=SC2154
# In place of hdfs: a NameNode and three DataNodes, for tests that kill one. The
# process ID of each DataNode is in RIFFLE_TEST_DIR/datanode-PORT.pid.

# shellcheck source=/dev/null
. "$here/servers/hdfs.sh"

fetch_replicated() { fetch_hdfs; }

start_replicated() {
	local data_port
	setting HADOOP_OPTS -XX:TieredStopAtLevel=1
	# Load-based placement would shorten pipelines on so small a cluster.
	start_namenode dfs.namenode.redundancy.considerLoad=false
	for data_port in $((port + 2)) $((port + 5)) $((port + 8)); do
		HADOOP_HEAPSIZE=256 launch "datanode-$data_port" hadoop "$daemons.datanode.DataNode" \
			-D "dfs.datanode.data.dir=file://$dir/data-$data_port" \
			-D "dfs.datanode.address=127.0.0.1:$data_port" \
			-D "dfs.datanode.ipc.address=127.0.0.1:$((data_port + 1))" \
			-D "dfs.datanode.http.address=127.0.0.1:$((data_port + 2))"
	done
}

# A DataNode is eligible for writes once its first heartbeat has reported its storage.
ready_replicated() {
	curl -fs --noproxy '*' "http://127.0.0.1:$((port + 1))/jmx?qry=Hadoop:service=NameNode,name=BlockStats" |
		grep -Eq '"nodesInService" *: *3'
}
