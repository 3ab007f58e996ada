package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	krb "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"github.com/riffle-mr/riffle/internal/hadoopvars"
	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/internal/remote"
)

const defaultPort = "8020"

// New returns HDFS as Hadoop's own settings describe it: the files in
// HADOOP_CONF_DIR, HADOOP_USER_NAME, and a Kerberos ticket.
// It connects to a cluster when a path first names it.
func New() (*FS, error) {
	if dir := os.Getenv("HADOOP_CONF_DIR"); dir != "" {
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("HADOOP_CONF_DIR: %w", err)
		}
	}
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("reading Hadoop's configuration: %w", err)
	}
	for key, value := range conf {
		conf[key] = strings.TrimSpace(hadoopvars.Expand(conf, value))
	}
	h := &FS{conf: conf, dial: remote.Dial, clusters: map[string]*cluster{}}
	umask, err := strconv.ParseUint(cmp.Or(conf["fs.permissions.umask-mode"], "022"), 8, 9)
	if err != nil {
		return nil, fmt.Errorf("fs.permissions.umask-mode must be octal, such as 022: %w", err)
	}
	h.umask = fs.FileMode(umask)
	if h.replication, err = number(conf, "dfs.replication"); err != nil {
		return nil, err
	}
	h.blockSize, err = number(conf, "dfs.blocksize")
	return h, err
}

// number reads a setting such as "3" or "128m". An unset one is zero.
func number(conf hadoopconf.HadoopConf, key string) (int64, error) {
	text := strings.ToLower(cmp.Or(conf[key], "0"))
	unit := strings.IndexByte("kmgt", text[len(text)-1]) + 1
	n, err := strconv.ParseUint(text[:len(text)-min(unit, 1)], 10, 63-10*unit)
	if err != nil {
		return 0, fmt.Errorf("%s in Hadoop's configuration is %q, which is not a size", key, conf[key])
	}
	return int64(n) << (10 * unit), nil
}

// locate returns the name service or "host:port" in a URL, and the path there.
func (h *FS) locate(url string) (authority, name string, err error) {
	_, authority, name = storage.SplitURL(url)
	if authority == "" {
		var scheme string
		scheme, authority, _ = storage.SplitURL(h.DefaultFS())
		if scheme != "hdfs" || authority == "" {
			return "", "", fmt.Errorf("%s names no NameNode: write hdfs://host:port/path, or set HADOOP_CONF_DIR to a directory whose core-site.xml has an HDFS fs.defaultFS", url)
		}
	}
	if _, _, err := net.SplitHostPort(authority); err != nil && h.conf.NamenodesForNameservice(authority) == nil {
		authority += ":" + defaultPort
	}
	return authority, path.Clean("/" + name), nil
}

// cluster is a connection to the NameNodes of one name service.
type cluster struct {
	*hdfs.Client
	replication, blockSize int64
	keepsTrash             bool
	usesHostNames          bool // DataNodes are dialed by name, not by IP address
	lastLocated            atomic.Pointer[fileBlocks]
	excluded               exclusionSet
}

func (h *FS) cluster(authority string) (*cluster, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c, ok := h.clusters[authority]; ok {
		return c, nil
	}
	options := hdfs.ClientOptionsFromConf(h.conf)
	options.NamenodeDialFunc, options.DatanodeDialFunc = h.dial, h.dial
	if options.Addresses = h.conf.NamenodesForNameservice(authority); options.Addresses == nil {
		options.Addresses = []string{authority}
	}
	if err := identify(&options, authority); err != nil {
		return nil, err
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the NameNode of %s: %w", authority, err)
	}
	// Asked now, because the client caches the answer without a lock.
	defaults, err := client.ServerDefaults()
	if err != nil {
		_ = client.Close() // the first error is the one to report
		return nil, classify(err)
	}
	c := &cluster{
		Client:        client,
		replication:   cmp.Or(h.replication, int64(defaults.Replication)),
		blockSize:     cmp.Or(h.blockSize, defaults.BlockSize),
		keepsTrash:    defaults.TrashInterval > 0,
		usesHostNames: options.UseDatanodeHostname,
	}
	h.clusters[authority] = c
	return c, nil
}

// identify says who we are: on a Kerberized cluster, the owner of the ticket from
// kinit; otherwise just a name. Delegation tokens are not used, because a real
// NameNode ends their handshake a step sooner than the client library allows.
func identify(options *hdfs.ClientOptions, authority string) (err error) {
	if options.KerberosClient == nil {
		if options.User = os.Getenv("HADOOP_USER_NAME"); options.User != "" {
			return nil
		}
		me, err := user.Current()
		if err != nil {
			return fmt.Errorf("set HADOOP_USER_NAME: %w", err)
		}
		options.User = me.Username
		return nil
	}
	if options.KerberosClient, err = ticket(); err != nil {
		return fmt.Errorf("%s uses Kerberos, and there is no usable ticket; run kinit (a delegation token will not do): %w", authority, err)
	}
	return nil
}

func ticket() (*krb.Client, error) {
	cache := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	cache = strings.TrimPrefix(cache, "FILE:")
	if kind, _, ok := strings.Cut(cache, ":"); ok && len(kind) > 1 {
		return nil, fmt.Errorf("a ticket cache of type %s cannot be read; first set KRB5CCNAME=FILE:/some/file", kind)
	}
	tickets, err := credentials.LoadCCache(cache)
	if err != nil {
		return nil, err
	}
	config, err := krbconfig.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, harmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !harmless {
		return nil, err
	}
	return krb.NewFromCCache(tickets, config)
}
