package pentaho

import (
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
)

// The limits of one Java expression.
const (
	maxJavaLength = 16 << 10
	maxJavaDepth  = 100
)

type javaNodeKind int

// The comments give a node's name and operands.
const (
	javaLiteralNode     javaNodeKind = iota // its token
	javaIdentifierNode                      // the identifier
	javaUnaryNode                           // the operator; x
	javaBinaryNode                          // the operator; x, y
	javaConditionalNode                     // condition, x, y
	javaCastNode                            // the type; x
	javaMemberNode                          // the member; receiver
	javaCallNode                            // the method; receiver, arguments...
	javaConstructorNode                     // the class; arguments...
	javaIndexNode                           // array, index
)

// A javaNode is a node of a syntax tree.
type javaNode struct {
	kind         javaNodeKind
	name, source string
	operands     []*javaNode
}

// A javaToken is a token and its byte offset. The token at the end of the source is "".
type javaToken struct {
	text   string
	offset int
}

const javaIdentifierSyntax = `[\pL_$][\pL\pN_$]*`

var (
	javaIdentifierPattern = lazy.CompileRegexp(`^` + javaIdentifierSyntax + `$`)
	// javaTokenPattern captures a token, or matches white space or a comment.
	javaTokenPattern = lazy.CompileRegexp(`\s+|//[^\r\n]*|/\*(?s:.*?)\*/|("(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)+'|0[xX]\w+|\.?\d(?:[eE][-+]|[\w.])*|` +
		javaIdentifierSyntax + `|&&|\|\||\+\+|--|<<|>>>?|[=!<>]=|.)`)
	javaLiteralPattern = lazy.CompileRegexp(`^(?:["'].|\.?\d|(?:true|false|null)$)`)
	javaPrecedences    = map[string]int{"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 4, "<=": 4, ">": 4, ">=": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6}
)

// A javaParser parses by precedence climbing.
type javaParser struct {
	source       string
	tokens       []javaToken
	index, depth int
}

// parseJava returns the syntax tree of an expression, or refuses it.
func parseJava(source string) *javaNode {
	if len(source) > maxJavaLength {
		refusef("the expression has %d bytes, and the limit is %d; split it into several fields", len(source), maxJavaLength)
	}
	p := &javaParser{source: source}
	for _, match := range javaTokenPattern().FindAllStringSubmatchIndex(source, -1) {
		if match[2] >= 0 {
			p.tokens = append(p.tokens, javaToken{source[match[2]:match[3]], match[2]})
		}
	}
	p.tokens = append(p.tokens, javaToken{"", len(source)})
	root := p.parseExpression()
	p.expectToken("")
	return root
}

func (p *javaParser) peekToken(distance int) string {
	return p.tokens[min(p.index+distance, len(p.tokens)-1)].text
}

func (p *javaParser) readToken() string {
	p.index++
	return p.tokens[p.index-1].text
}

func (p *javaParser) acceptToken(text string) bool {
	isMatch := p.peekToken(0) == text
	if isMatch {
		p.index++
	}
	return isMatch
}

func (p *javaParser) expectToken(text string) {
	if !p.acceptToken(text) {
		p.refuseToken()
	}
}

func (p *javaParser) refuseToken() {
	token := p.tokens[p.index]
	if token.text == "" {
		refusef("the expression %.80q ends unexpectedly; complete it", p.source)
	}
	refusef("unsupported syntax at %.40q; use literals, fields, method calls, casts and the operators + - * / %% == != < <= > >= && || ! ?:", p.source[token.offset:])
}

func (p *javaParser) readIdentifier() string {
	if !javaIdentifierPattern().MatchString(p.peekToken(0)) {
		p.refuseToken()
	}
	return p.readToken()
}

// newNode returns the node of the tokens from startIndex to the last one read.
func (p *javaParser) newNode(startIndex int, kind javaNodeKind, name string, operands ...*javaNode) *javaNode {
	last := p.tokens[p.index-1]
	return &javaNode{kind, name, p.source[p.tokens[startIndex].offset : last.offset+len(last.text)], operands}
}

// parseNested calls parse one level deeper.
func (p *javaParser) parseNested(parse func() *javaNode) *javaNode {
	if p.depth++; p.depth > maxJavaDepth {
		refusef("the expression is nested more than %d levels deep; split it into several fields", maxJavaDepth)
	}
	defer func() { p.depth-- }()
	return parse()
}

func (p *javaParser) parseExpression() *javaNode {
	return p.parseNested(func() *javaNode {
		startIndex := p.index
		condition := p.parseBinary(1)
		if !p.acceptToken("?") {
			return condition
		}
		ifTrue := p.parseExpression()
		p.expectToken(":")
		return p.newNode(startIndex, javaConditionalNode, "", condition, ifTrue, p.parseExpression())
	})
}

func (p *javaParser) parseBinary(minPrecedence int) *javaNode {
	startIndex := p.index
	left := p.parseUnary()
	for javaPrecedences[p.peekToken(0)] >= minPrecedence {
		operator := p.readToken()
		left = p.newNode(startIndex, javaBinaryNode, operator, left, p.parseBinary(javaPrecedences[operator]+1))
	}
	return left
}

func (p *javaParser) parseUnary() *javaNode {
	startIndex := p.index
	switch token, next := p.peekToken(0), p.peekToken(1); {
	case token == "-" && next != "" && '0' <= next[0] && next[0] <= '9': // the magnitude of MIN_VALUE is not a valid literal
		p.index += 2
		return p.newNode(startIndex, javaLiteralNode, "-"+next)
	case token == "-" || token == "+" || token == "!":
		p.index++
		return p.newNode(startIndex, javaUnaryNode, token, p.parseNested(p.parseUnary))
	case token == "(" && p.peekToken(2) == ")" && slices.Contains(strings.Fields("int long double float short byte char boolean String Integer Long Double Boolean"), next):
		p.index += 3
		return p.newNode(startIndex, javaCastNode, next, p.parseNested(p.parseUnary))
	}
	node := p.parsePrimary()
	for {
		if p.acceptToken("[") {
			index := p.parseExpression()
			p.expectToken("]")
			node = p.newNode(startIndex, javaIndexNode, "", node, index)
		} else if !p.acceptToken(".") {
			return node
		} else if name := p.readIdentifier(); p.peekToken(0) == "(" {
			node = p.newNode(startIndex, javaCallNode, name, append([]*javaNode{node}, p.parseArguments()...)...)
		} else {
			node = p.newNode(startIndex, javaMemberNode, name, node)
		}
	}
}

func (p *javaParser) parsePrimary() *javaNode {
	startIndex := p.index
	switch {
	case javaLiteralPattern().MatchString(p.peekToken(0)):
		return p.newNode(startIndex, javaLiteralNode, p.readToken())
	case p.acceptToken("("):
		node := p.parseExpression()
		p.expectToken(")")
		return node
	case p.acceptToken("new"):
		className := p.readIdentifier()
		for p.acceptToken(".") {
			className += "." + p.readIdentifier()
		}
		return p.newNode(startIndex, javaConstructorNode, className, p.parseArguments()...)
	}
	return p.newNode(startIndex, javaIdentifierNode, p.readIdentifier())
}

func (p *javaParser) parseArguments() (arguments []*javaNode) {
	p.expectToken("(")
	for !p.acceptToken(")") {
		if arguments != nil {
			p.expectToken(",")
		}
		arguments = append(arguments, p.parseExpression())
	}
	return arguments
}

// getQualifiedName returns a.b.c, or "" if n is not a chain of identifiers.
func (n *javaNode) getQualifiedName() string {
	switch n.kind {
	case javaIdentifierNode:
		return n.name
	case javaMemberNode:
		if qualifier := n.operands[0].getQualifiedName(); qualifier != "" {
			return qualifier + "." + n.name
		}
	}
	return ""
}
