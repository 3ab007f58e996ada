# shellcheck shell=bash disable=SC2154
# SeaweedFS as an S3 server that checks signatures. Sets RIFFLE_TEST_S3 to the
# URL of an empty bucket, and the standard AWS variables. The access key
# riffle-limited-key is limited to data/* and out/* in the bucket "limited".

weed=$(command -v weed || echo "$cache/seaweedfs/bin/weed")

fetch_s3() {
	[[ -x $weed ]] || micromamba create -q -y -p "$cache/seaweedfs" -c conda-forge seaweedfs=4.18 >&2
}

start_s3() {
	setting RIFFLE_TEST_S3 s3://riffle
	setting AWS_ENDPOINT_URL_S3 "http://127.0.0.1:$((port + 20))"
	setting AWS_ACCESS_KEY_ID riffle-test-key
	setting AWS_SECRET_ACCESS_KEY riffle-test-secret
	setting AWS_SESSION_TOKEN ""
	setting AWS_REGION us-east-1
	setting AWS_CONFIG_FILE /dev/null
	setting AWS_SHARED_CREDENTIALS_FILE /dev/null
	mkdir -p "$dir/s3"
	cat >"$dir/s3.json" <<-EOF
		{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List", "Tagging"],
		  "credentials": [{"accessKey": "$AWS_ACCESS_KEY_ID", "secretKey": "$AWS_SECRET_ACCESS_KEY"}]},
		 {"name": "limited", "actions": ["Read:limited/data/*", "Write:limited/data/*", "List:limited/data/*",
		    "Read:limited/out/*", "Write:limited/out/*", "List:limited/out/*"],
		  "credentials": [{"accessKey": "riffle-limited-key", "secretKey": "$AWS_SECRET_ACCESS_KEY"}]}]}
	EOF
	printf '/tmp/seaweedfs-%s.sock\n' s3-grpc-$((port + 21)) master-grpc-$((port + 23)) \
		volume-grpc-$((port + 25)) filer-grpc-$((port + 27)) >>"$dir/litter"
	launch seaweedfs "$weed" -logtostderr server -dir "$dir/s3" -ip 127.0.0.1 -ip.bind 127.0.0.1 \
		-master.telemetry=false -master.peers none -master.volumeSizeLimitMB 1024 -volume.max 64 \
		-s3 -s3.config "$dir/s3.json" -s3.ip.bind 127.0.0.1 -s3.port.iceberg 0 \
		-s3.localSocket "$dir/s3.sock" -filer.localSocket "$dir/filer.sock" \
		-s3.port $((port + 20)) -s3.port.grpc $((port + 21)) \
		-master.port $((port + 22)) -master.port.grpc $((port + 23)) \
		-volume.port $((port + 24)) -volume.port.grpc $((port + 25)) \
		-filer.port $((port + 26)) -filer.port.grpc $((port + 27))
}

# s3_request METHOD PATH [CURL-ARGS] sends one signed request.
s3_request() {
	curl -fs -o /dev/null --noproxy '*' --aws-sigv4 "aws:amz:$AWS_REGION:s3" -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
		--user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" -X "$1" "$AWS_ENDPOINT_URL_S3/$2" "${@:3}"
}

ready_s3() {
	s3_request PUT riffle || true
	s3_request PUT limited || true
	s3_request PUT riffle/ready --data yes && s3_request DELETE riffle/ready
}
