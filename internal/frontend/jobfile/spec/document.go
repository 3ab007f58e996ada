package spec

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A Mapping builds a YAML mapping, with its keys in order, for a job that comes from no job file.
type Mapping struct {
	// Comment precedes the mapping when it is printed.
	Comment string
	content []*yaml.Node
}

// NewMapping returns a Mapping with one entry.
func NewMapping(key string, value any) *Mapping { return new(Mapping).Put(key, value) }

// Put adds an entry. value is as for NewYAMLNode.
func (m *Mapping) Put(key string, value any) *Mapping {
	m.content = append(m.content, NewYAMLNode(key), NewYAMLNode(value))
	return m
}

// PutIf adds an entry if isPresent is set.
func (m *Mapping) PutIf(isPresent bool, key string, value any) *Mapping {
	if isPresent {
		m.Put(key, value)
	}
	return m
}

// PutAll adds the entries of other.
func (m *Mapping) PutAll(other *Mapping) { m.content = append(m.content, other.content...) }

// CommentLastKey puts a comment before the last entry, if there is one.
func (m *Mapping) CommentLastKey(comment string) {
	if len(m.content) > 0 {
		m.content[len(m.content)-2].HeadComment = comment
	}
}

// Len returns the number of entries.
func (m *Mapping) Len() int { return len(m.content) / 2 }

// NewYAMLNode converts a scalar, a *Mapping, a slice of strings or mappings, or a *yaml.Node.
func NewYAMLNode(value any) *yaml.Node {
	switch value := value.(type) {
	case *yaml.Node:
		return value
	case *Mapping:
		return &yaml.Node{Kind: yaml.MappingNode, Content: value.content, HeadComment: value.Comment}
	case []*Mapping:
		return newSequence(value, 0)
	case []string:
		return newSequence(value, yaml.FlowStyle)
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	case *int:
		return NewYAMLNode(*value)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

func newSequence[T any](items []T, style yaml.Style) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: style}
	for _, item := range items {
		node.Content = append(node.Content, NewYAMLNode(item))
	}
	return node
}
