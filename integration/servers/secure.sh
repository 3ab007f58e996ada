# shellcheck shell=bash disable=SC2154
# In place of hdfs: a cluster as companies run it, with Kerberos, two NameNodes
# behind a name service, encrypted transfers and a trash. Sets RIFFLE_TEST_HDFS
# and HADOOP_CONF_DIR, and gets a ticket for the user ann.

# shellcheck source=/dev/null
. "$here/servers/hdfs.sh"
krb5=$cache/krb5

fetch_secure() {
	fetch_hdfs
	[[ -x $krb5/sbin/krb5kdc ]] || micromamba create -q -y -p "$krb5" -c conda-forge krb5=1.22 >&2
}

start_kdc() {
	setting KRB5_CONFIG "$dir/krb5.conf"
	setting KRB5_KDC_PROFILE "$KRB5_CONFIG"
	setting KRB5CCNAME "FILE:$dir/tickets"
	cat >"$KRB5_CONFIG" <<-EOF
		[libdefaults]
		default_realm = RIFFLE.TEST
		dns_lookup_kdc = false
		dns_lookup_realm = false
		dns_canonicalize_hostname = false
		[realms]
		RIFFLE.TEST = {
		  kdc = 127.0.0.1:$((port + 10))
		  kdc_listen = 127.0.0.1:$((port + 10))
		  kdc_tcp_listen = 127.0.0.1:$((port + 10))
		  database_name = $dir/principals
		  key_stash_file = $dir/stash
		}
	EOF
	{
		"$krb5/sbin/kdb5_util" create -s -P riffle-test
		for principal in hdfs/localhost HTTP/localhost ann; do
			"$krb5/sbin/kadmin.local" addprinc -randkey $principal
			"$krb5/sbin/kadmin.local" ktadd -k "$dir/keytab" $principal
		done
	} >"$dir/kadmin.log"
	launch kdc "$krb5/sbin/krb5kdc" -n
	await "$krb5/bin/kinit" -k -t "$dir/keytab" ann 2>"$dir/kinit.log"
}

start_secure() {
	start_kdc
	setting HADOOP_OPTS "-XX:TieredStopAtLevel=1 -Djava.security.krb5.conf=$KRB5_CONFIG"
	setting HADOOP_CONF_DIR "$dir/conf"
	setting RIFFLE_TEST_HDFS hdfs://secure
	mkdir -p "$HADOOP_CONF_DIR"
	site core "fs.defaultFS=$RIFFLE_TEST_HDFS" "hadoop.tmp.dir=$dir/hadoop" fs.trash.interval=60 \
		hadoop.security.authentication=kerberos hadoop.rpc.protection=privacy \
		hadoop.user.group.static.mapping.overrides=ann=supergroup
	site_hdfs dfs.nameservices=secure dfs.ha.namenodes.secure=a,b \
		dfs.client.failover.proxy.provider.secure=org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider \
		"dfs.namenode.rpc-address.secure.a=localhost:$port" "dfs.namenode.http-address.secure.a=127.0.0.1:$((port + 1))" \
		"dfs.namenode.rpc-address.secure.b=localhost:$((port + 5))" "dfs.namenode.http-address.secure.b=127.0.0.1:$((port + 6))" \
		"dfs.namenode.name.dir.secure.a=file://$dir/a" "dfs.namenode.name.dir.secure.b=file://$dir/b" \
		"dfs.namenode.shared.edits.dir=file://$dir/edits" \
		dfs.{namenode,datanode}.{kerberos.principal=hdfs/_HOST@RIFFLE.TEST,keytab.file="$dir/keytab"} \
		dfs.web.authentication.kerberos.principal=HTTP/_HOST@RIFFLE.TEST \
		dfs.block.access.token.enable=true dfs.data.transfer.protection=privacy ignore.secure.ports.for.testing=true
	format_hdfs -D dfs.ha.namenode.id=a
	cp -r "$dir/a" "$dir/b"
	for id in a b; do
		HADOOP_HEAPSIZE=384 launch "namenode-$id" hadoop "$daemons.namenode.NameNode" -D "dfs.ha.namenode.id=$id"
	done
	HADOOP_HEAPSIZE=384 launch datanode hadoop "$daemons.datanode.DataNode"
	await has_datanode $((port + 1))
	await has_datanode $((port + 6))
	hadoop org.apache.hadoop.hdfs.tools.DFSHAAdmin -transitionToActive b >&2
}

ready_secure() { true; }
