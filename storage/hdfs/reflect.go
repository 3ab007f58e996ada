package hdfs

import (
	"errors"
	"net"
	"reflect"
	"slices"
	"strconv"

	"github.com/colinmarc/hdfs/v2"
)

// The client library has no API for block locations, or for excluding a DataNode
// from a write pipeline. This file holds all access to its unexported fields.

var errClientLayout = errors.New("this version of github.com/colinmarc/hdfs has no block locations in the expected fields; use the version in Riffle's go.mod")

type dataNode struct {
	host    string
	address string // the "host:port" that the client dials for block data
}

// A block is a range of a file, and the DataNodes that store it, in pipeline order.
type block struct {
	offset, length int64
	nodes          []dataNode
}

// getField follows names through structs and pointers. It returns the zero Value
// for a nil pointer or an unknown name.
func getField(value reflect.Value, names ...string) reflect.Value {
	for _, name := range names {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		value = value.FieldByName(name)
	}
	return reflect.Indirect(value)
}

// decodeBlock converts a LocatedBlockProto. A NameNode sets every field that it reads.
func (c *cluster) decodeBlock(located reflect.Value) block {
	result := block{offset: int64(getField(located, "Offset").Uint()), length: int64(getField(located, "B", "NumBytes").Uint())}
	for _, location := range getField(located, "Locs").Seq2() {
		host, dialedHost := getField(location, "Id", "HostName").String(), getField(location, "Id", "IpAddr").String()
		if c.usesHostNames {
			dialedHost = host
		}
		port := strconv.FormatUint(getField(location, "Id", "XferPort").Uint(), 10)
		result.nodes = append(result.nodes, dataNode{host, net.JoinHostPort(dialedHost, port)})
	}
	return result
}

// getBlocks returns the blocks that reader located on its first Read.
func (c *cluster) getBlocks(reader *hdfs.FileReader) (blocks []block, err error) {
	list := getField(reflect.ValueOf(reader), "blocks")
	if list.Kind() != reflect.Slice {
		return nil, errClientLayout
	}
	for _, located := range list.Seq2() {
		blocks = append(blocks, c.decodeBlock(located))
	}
	return blocks, nil
}

// getOpenBlock returns the LocatedBlockProto that file is writing, or the zero Value.
func getOpenBlock(file *hdfs.FileWriter) reflect.Value {
	return getField(reflect.ValueOf(file), "blockWriter", "Block")
}

// selectPipeline reduces the pipeline of file's open block to the nodes that choose
// returns, in their original order. It must precede the block's first byte.
func (c *cluster) selectPipeline(file *hdfs.FileWriter, choose func([]dataNode) []dataNode) error {
	located := getOpenBlock(file)
	if !located.IsValid() {
		return errClientLayout
	}
	nodes := c.decodeBlock(located).nodes
	chosen := choose(slices.Clone(nodes))
	locations := getField(located, "Locs")
	locations = reflect.NewAt(locations.Type(), locations.Addr().UnsafePointer()).Elem() // now settable
	count := 0
	for i, node := range nodes {
		if slices.Contains(chosen, node) {
			locations.Index(count).Set(locations.Index(i))
			count++
		}
	}
	locations.SetLen(count)
	return nil
}

// getFailedIndex returns the pipeline index of the DataNode that err names, or -1.
func getFailedIndex(err error) int {
	if index := getField(reflect.ValueOf(err), "PipelineIndex"); index.CanInt() {
		return int(index.Int())
	}
	return -1
}
