package pentaho

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/lazy"
)

// parsePartition returns the mapping of --partition, or nil for "".
func parsePartition(text string) (*yaml.Node, error) {
	if text == "" {
		return nil, nil
	}
	var document yaml.Node
	if err := spec.Catch(func() { spec.Parse([]byte(text)).Root.Object("partition") }); err != nil {
		return nil, fmt.Errorf("--partition: %w", err)
	} else if yaml.Unmarshal([]byte(text), &document) != nil || document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("--partition: expected a mapping such as %s, got %q", partitionExample, text)
	}
	visitNodes(&document, func(node *yaml.Node) { node.Line = 0 }) // these are no lines of the job's file
	return document.Content[0], nil
}

// setPartCount gives partition the number of parts, unless its kind implies one. It replaces an
// existing number only if isOverride is set.
func setPartCount(partition *yaml.Node, partCount int, isOverride bool) *yaml.Node {
	if parts := findValue(partition, "parts"); parts != nil && isOverride {
		*parts = *spec.NewYAMLNode(partCount)
	} else if parts == nil && findValue(partition, "ranges") == nil && findValue(partition, "table") == nil {
		partition.Content = append(partition.Content, spec.NewYAMLNode("parts"), spec.NewYAMLNode(partCount))
	}
	return partition
}

// findValue returns nil unless node is a mapping with key.
func findValue(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return nil
}

// visitNodes calls visit for node, and then for the descendants that it has left.
func visitNodes(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		visitNodes(child, visit)
	}
}

// infalliblePattern matches what MapReduce Input and Split Fields compute for a String, and integers.
// Other unused expressions stay, since they may fail a row, as in Pentaho.
var infalliblePattern = lazy.CompileRegexp(`^((string|strip)\(\w+(, "\w+")?\)|\d+)$`)

// removeUnusedColumns removes the infallible entries of set steps that nothing later names. Each
// column has a name of its own, so one pass from the end finds them.
func removeUnusedColumns(node *yaml.Node, isUsed map[string]bool) {
	for _, name := range identifierPattern().FindAllString(stringLiteralPattern().ReplaceAllString(node.Value, ""), -1) {
		isUsed[name] = true
	}
	for i, child := range slices.Backward(node.Content) {
		entries := findValue(child, "set")
		if entries == nil || node.Kind != yaml.SequenceNode {
			removeUnusedColumns(child, isUsed)
			continue
		}
		for k := len(entries.Content) - 2; k >= 0; k -= 2 {
			if isUsed[entries.Content[k].Value] || !infalliblePattern().MatchString(entries.Content[k+1].Value) {
				removeUnusedColumns(entries.Content[k+1], isUsed)
			} else {
				entries.Content = slices.Delete(entries.Content, k, k+2)
			}
		}
		if len(entries.Content) == 0 {
			node.Content = slices.Delete(node.Content, i, i+1)
		}
	}
}

// simplifyDocument removes unused columns, and refuses a job that still needs unknownOffset.
func simplifyDocument(document *yaml.Node) {
	isUsed := map[string]bool{}
	if removeUnusedColumns(document, isUsed); isUsed[unknownOffset] {
		refusef("a mapper uses its key, the byte offset in the output of the entry before it, which is not written when entries run as one job; use KeyValueTextInputFormat, or run each entry with --entry")
	}
}
