package jobfile

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/vector"
)

// The columns of Apache's common and combined logs.
const (
	logAddress = iota
	logIdent
	logUser
	logTime
	logMethod
	logPath
	logProtocol
	logStatus
	logBytes
	logReferrer
	logAgent
	logExtra
	logColumnCount
)

func (r *relation) addApacheParser(p textParser) {
	p.names = []string{"address", "ident", "user", "time", "method", "path", "protocol", "status", "bytes", "referrer", "agent", "extra"}
	p.defaults = map[string]expr.Declaration{}
	for _, name := range p.names {
		p.defaults[name] = expr.Declaration{Kind: vector.Text}
	}
	p.defaults["status"], p.defaults["bytes"] = expr.Declaration{Kind: vector.Int}, expr.Declaration{Kind: vector.Int}
	p.defaults["time"] = expr.Declaration{Kind: vector.Timestamp, TimeLayout: cmp.Or(p.parse.TimeLayout, "02/Jan/2006:15:04:05 -0700")}
	r.addParser("apache", p, func(int) parseFunc { return new(apacheLine).parseLine })
}

type apacheLine [logColumnCount]string

var errNotApache = errors.New(`the line is not like: 192.0.2.1 - - [10/Oct/2025:13:55:36 +0000] "GET / HTTP/1.1" 200 512; for another layout, read it by a pattern`)

func (l *apacheLine) parseLine(line string) ([]string, error) {
	*l = apacheLine{}
	var hasTime bool
	client, line, hasUser := strings.Cut(line, " [")
	l[logTime], line, hasTime = strings.Cut(line, "] ")
	request, line, hasRequest := cutQuoted(line)
	l[logStatus], line, _ = strings.Cut(line, " ")
	l[logBytes], line, _ = strings.Cut(line, " ")
	if !hasUser || !hasTime || !hasRequest || l[logBytes] == "" {
		return nil, errNotApache
	}
	for i := logReferrer; i <= logAgent && strings.HasPrefix(line, `"`); i++ {
		var closed bool
		if l[i], line, closed = cutQuoted(line); !closed {
			return nil, errNotApache
		}
	}
	l[logExtra] = strings.TrimSpace(line)
	if err := l.parseClient(client); err != nil {
		return nil, err
	}

	// A client can send anything, and the path then has all of it.
	if method, rest, ok := strings.Cut(request, " "); ok {
		l[logMethod], request = method, rest
		if i := strings.LastIndex(rest, " HTTP/"); i >= 0 {
			request, l[logProtocol] = rest[:i], rest[i+1:]
		}
	}
	if l[logPath] = request; l[logBytes] == "-" {
		l[logBytes] = "0"
	}
	for i, text := range l {
		if text == "-" {
			l[i] = ""
		}
	}
	return l[:], nil
}

var errClientFields = errors.New("expected an optional virtual host, then address, ident and user before the time; for another layout, read it by a pattern")

// parseClient parses the text before the time. A virtual host, and the addresses
// after the first of an X-Forwarded-For list, are appended to the extra column.
func (l *apacheLine) parseClient(text string) error {
	address, rest, _ := strings.Cut(text, " ")
	ident, user, _ := strings.Cut(rest, " ")
	if ident != "-" && strings.Contains(user, " ") && !strings.Contains(address, ",") && !isIPAddress(address) {
		firstAddress, _, _ := strings.Cut(ident, ",")
		if isIPAddress(firstAddress) || strings.Contains(address, ":") {
			l.appendExtra("vhost=", address)
			text, address, rest = rest, ident, user
		}
	}
	for strings.HasSuffix(address, ",") && rest != "" {
		_, rest, _ = strings.Cut(rest, " ")
		address = strings.TrimSuffix(text[:len(text)-len(rest)], " ")
	}
	address, proxies, isList := strings.Cut(address, ",")
	if isList {
		l.appendExtra("proxies=", strings.ReplaceAll(proxies, " ", ""))
	}
	ident, user, _ = strings.Cut(rest, " ")
	// A user name may contain spaces, but so does the user of a shifted line.
	hasSpace := strings.Contains(user, " ")
	if user == "" || ident != "-" && (hasSpace || isIPAddress(ident)) || hasSpace && slices.Contains(strings.Fields(user), "-") {
		return errClientFields
	}
	if user == `""` { // Apache's notation for an empty user name
		user = ""
	}
	l[logAddress], l[logIdent], l[logUser] = address, ident, user
	return nil
}

func (l *apacheLine) appendExtra(label, value string) {
	l[logExtra] = strings.TrimSpace(l[logExtra] + " " + label + value)
}

func isIPAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

var logEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// cutQuoted returns the quoted text at the front of s, and what follows its space.
func cutQuoted(s string) (text, rest string, ok bool) {
	if s, ok = strings.CutPrefix(s, `"`); !ok {
		return "", "", false
	}
	for at := 0; ; at++ {
		n := strings.IndexByte(s[at:], '"')
		if n < 0 {
			return "", "", false
		}
		at += n
		if text = s[:at]; (at-len(strings.TrimRight(text, `\`)))%2 == 0 {
			if strings.IndexByte(text, '\\') >= 0 {
				text = logEscapes.Replace(text)
			}
			return text, strings.TrimPrefix(s[at+1:], " "), true
		}
	}
}
