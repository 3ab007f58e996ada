# shellcheck shell=bash disable=SC2154
# A NameNode and a DataNode. Sets RIFFLE_TEST_HDFS to their URL, and HADOOP_CONF_DIR.

fetch_hdfs() {
	cmp -s "$here/pom.xml" "$cache/hadoop/pom.xml" && return
	local new
	new=$(mktemp -d "$cache/fetch.XXXXXX")
	mvn -B -q -f "$here/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$new/lib" >&2
	# The daemons insist on folders for their web pages, which the jars lack.
	mkdir -p "$new"/classes/webapps/{hdfs,datanode,static}
	cp "$here/pom.xml" "$new"
	rm -rf "$cache/hadoop"
	mv "$new" "$cache/hadoop"
}

# site NAME KEY=VALUE... writes a file of Hadoop's configuration.
site() {
	local pair
	{
		echo '<configuration>'
		for pair in "${@:2}"; do
			echo "<property><name>${pair%%=*}</name><value>${pair#*=}</value></property>"
		done
		echo '</configuration>'
	} >"$HADOOP_CONF_DIR/$1-site.xml"
}

daemons=org.apache.hadoop.hdfs.server

# site_hdfs KEY=VALUE... describes a cluster with one DataNode.
site_hdfs() {
	site hdfs dfs.replication=1 dfs.namenode.fs-limits.min-block-size=512 \
		dfs.namenode.safemode.extension=0 dfs.heartbeat.interval=1 \
		dfs.datanode.hostname=localhost \
		"dfs.datanode.address=127.0.0.1:$((port + 2))" \
		"dfs.datanode.ipc.address=127.0.0.1:$((port + 3))" \
		"dfs.datanode.http.address=127.0.0.1:$((port + 4))" "$@"
}

# shellcheck disable=SC2120 # secure.sh passes options
format_hdfs() {
	hadoop $daemons.namenode.NameNode "$@" -format -force >"$dir/format.log" 2>&1 || { cat "$dir/format.log" >&2 && return 1; }
}

# has_datanode PORT asks a NameNode's web server.
has_datanode() {
	curl -fs --noproxy '*' "http://127.0.0.1:$1/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState" |
		grep -Eq '"CapacityTotal" *: *[1-9]'
}

# start_namenode KEY=VALUE... starts a NameNode with those settings in hdfs-site.xml.
# shellcheck disable=SC2120 # replicated.sh passes settings
start_namenode() {
	setting HADOOP_CONF_DIR "$dir/conf"
	setting RIFFLE_TEST_HDFS "hdfs://127.0.0.1:$port"
	mkdir -p "$HADOOP_CONF_DIR"
	site core "fs.defaultFS=$RIFFLE_TEST_HDFS" "hadoop.tmp.dir=$dir/hadoop"
	site_hdfs "dfs.namenode.http-address=127.0.0.1:$((port + 1))" "$@"
	format_hdfs
	HADOOP_HEAPSIZE=384 launch namenode hadoop $daemons.namenode.NameNode
}

start_hdfs() {
	start_namenode
	HADOOP_HEAPSIZE=384 launch datanode hadoop $daemons.datanode.DataNode
}

ready_hdfs() { has_datanode $((port + 1)); }
