package pentaho

import (
	"fmt"
	"slices"
	"strings"
)

// A problem is a step or entry that cannot be converted. subject names it, and reason ends with
// what to use instead.
type problem struct {
	path            string
	line            int
	subject, reason string
}

// problems is the error of a translation.
type problems []problem

func (p *problems) add(item problem) {
	if !slices.Contains(*p, item) { // a combiner and a reducer may be one file
		*p = append(*p, item)
	}
}

func (p problems) Error() string {
	var message strings.Builder
	message.WriteString("the Pentaho job cannot be converted:")
	for _, item := range p {
		fmt.Fprintf(&message, "\n  %s:%d: %s: %s", item.path, item.line, item.subject, item.reason)
	}
	return message.String()
}

// A refusal is the panic that ends the translation of a step. It is empty if it only follows from
// an earlier problem.
type refusal string

// refusef ends the translation of the current step. The message gives the cause and the remedy.
func refusef(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// catchRefusal runs translate, and returns the reason if that was refused.
func catchRefusal(translate func()) (reason string, isRefused bool) {
	defer func() {
		if cause := recover(); cause != nil {
			text, ok := cause.(refusal)
			if !ok {
				panic(cause)
			}
			reason, isRefused = string(text), true
		}
	}()
	translate()
	return "", false
}
