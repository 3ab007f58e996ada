# shellcheck shell=bash disable=SC2154
# A standalone Spark master and two workers. Sets RIFFLE_TEST_SPARK to the master's
# web address, and makes it the default master of spark-submit.
# RIFFLE_SPARK_VERSION is 3.3, 3.5 or 4.1 (the default), and RIFFLE_SPARK_WORKER_CORES
# is the number of cores of each worker (default 1).

spark_version=${RIFFLE_SPARK_VERSION:-4.1}
case $spark_version in
3.3) spark_python_version=3.7 ;;
*) spark_python_version=3.11 ;;
esac
spark_prefix=$cache/spark-$spark_version
spark_home=$spark_prefix/lib/python$spark_python_version/site-packages/pyspark

# PySpark's dependencies (pandas, Arrow) are large and unused, and it bundles Py4J.
fetch_spark() {
	[[ -x $spark_home/bin/spark-submit ]] && return
	micromamba create -q -y -p "$spark_prefix" -c conda-forge "python=$spark_python_version" >&2
	micromamba install -q -y -p "$spark_prefix" -c conda-forge --no-deps "python=$spark_python_version" "pyspark=$spark_version" >&2
}

start_spark() {
	local master=spark://127.0.0.1:$((port + 70)) node
	setting RIFFLE_TEST_SPARK "http://127.0.0.1:$((port + 71))"
	setting SPARK_HOME "$spark_home"
	setting PATH "$spark_home/bin:$PATH"
	setting PYSPARK_PYTHON "$spark_prefix/bin/python"
	setting SPARK_CONF_DIR "$dir/spark"
	setting SPARK_LOCAL_IP 127.0.0.1
	setting SPARK_LOCAL_HOSTNAME localhost
	mkdir -p "$SPARK_CONF_DIR"
	echo "spark.master $master" >"$SPARK_CONF_DIR/spark-defaults.conf"

	local -x SPARK_DAEMON_MEMORY=256m SPARK_DAEMON_JAVA_OPTS="-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false"
	launch sparkmaster "$spark_home/bin/spark-class" org.apache.spark.deploy.master.Master \
		--host 127.0.0.1 --port $((port + 70)) --webui-port $((port + 71))
	for node in 1 2; do
		# Like most Spark workers, these know nothing of Hadoop or S3.
		launch sparkworker$node env -u HADOOP_CONF_DIR -u AWS_ACCESS_KEY_ID -u AWS_SECRET_ACCESS_KEY -u AWS_ENDPOINT_URL_S3 \
			"SPARK_LOCAL_DIRS=$dir/sparkworker$node/local" "$spark_home/bin/spark-class" org.apache.spark.deploy.worker.Worker \
			--host 127.0.0.1 --port $((port + 70 + 10 * node)) --webui-port $((port + 71 + 10 * node)) \
			--cores "${RIFFLE_SPARK_WORKER_CORES:-1}" --memory 2g --work-dir "$dir/sparkworker$node/work" "$master"
	done
}

ready_spark() {
	curl -fs --noproxy '*' "$RIFFLE_TEST_SPARK/json/" | grep -Eq '"aliveworkers" *: *2'
}
