# shellcheck shell=bash disable=SC2154
# PostgreSQL, for sinks. Sets RIFFLE_TEST_POSTGRES to the URL of an empty database.

fetch_postgres() {
	local initdb
	# Debian keeps the server's programs off PATH.
	initdb=$(command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' | tail -n 1) || initdb=$cache/postgresql/bin/initdb
	[[ -x $initdb ]] || micromamba create -q -y -p "$cache/postgresql" -c conda-forge postgresql >&2
	postgres_bin=$(dirname "$(readlink -f "$initdb")")
}

start_postgres() {
	local as_owner=() password
	password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
	mkdir -p "$dir/postgres"
	(umask 077 && echo "$password" >"$dir/postgres/password")
	if ((EUID == 0)); then # PostgreSQL refuses to run as root
		as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
		chown -R nobody "$dir/postgres"
		chmod o+x "$dir"
	fi
	"${as_owner[@]}" "$postgres_bin/initdb" -D "$dir/postgres/data" -U riffle -E UTF8 --no-locale --no-sync \
		--auth scram-sha-256 --pwfile "$dir/postgres/password" >"$dir/initdb.log" 2>&1 || { cat "$dir/initdb.log" >&2 && return 1; }
	setting RIFFLE_TEST_POSTGRES "postgres://riffle:$password@127.0.0.1:$((port + 99))/postgres?sslmode=disable"
	launch postgres "${as_owner[@]}" "$postgres_bin/postgres" -D "$dir/postgres/data" -h 127.0.0.1 -p $((port + 99)) -k '' \
		-c fsync=off -c dynamic_shared_memory_type=mmap
}

ready_postgres() { "$postgres_bin/pg_isready" -q -h 127.0.0.1 -p $((port + 99)) -U riffle -d postgres; }
