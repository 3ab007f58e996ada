package rows

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// TranslateOptionNames returns err with the options that it recommends, such as NoQuotes,
// under the names that another front end has for them.
func TranslateOptionNames(err error, names map[string]string) error {
	if err == nil {
		return nil
	}
	return translatedError{err, replaceOptionNames(err.Error(), names)}
}

// replaceOptionNames replaces each key of names that follows "set ", "or " or "("
// outside quoted data. It runs for every rejected record, so it uses no regexp.
func replaceOptionNames(message string, names map[string]string) string {
	var translated []byte
	copiedBytes := 0
	for i := 0; i < len(message); i++ {
		if c := message[i]; c == '"' {
			if quoted, err := strconv.QuotedPrefix(message[i:]); err == nil {
				i += len(quoted) - 1
			}
		} else if 'A' <= c && c <= 'Z' {
			prefix, end := message[:i], i
			for end < len(message) && 'a' <= message[end]|0x20 && message[end]|0x20 <= 'z' {
				end++
			}
			name, ok := names[message[i:end]]
			if ok && message[i:end] == typeOptionName {
				name, end, ok = expandTypeOption(name, message, end)
			}
			if ok && (strings.HasSuffix(prefix, "set ") || strings.HasSuffix(prefix, "or ") || strings.HasSuffix(prefix, "(")) {
				translated, copiedBytes = append(append(translated, prefix[copiedBytes:]...), name...), end
			}
			i = end - 1
		}
	}
	if copiedBytes == 0 {
		return message
	}
	return string(translated) + message[copiedBytes:]
}

const typeOptionName = "Type"

// FormatTypeOption returns the option that declares a column's type, to follow "(" in a message.
// TranslateOptionNames formats names["Type"] with column and typeName.
func FormatTypeOption(column, typeName string) string {
	return fmt.Sprintf("%s %q %s", typeOptionName, column, typeName)
}

// expandTypeOption formats the arguments of FormatTypeOption, which start at message[offset].
func expandTypeOption(format, message string, offset int) (option string, end int, ok bool) {
	arguments := strings.TrimPrefix(message[offset:], " ")
	quoted, err := strconv.QuotedPrefix(arguments)
	if err != nil {
		return "", offset, false
	}
	column, _ := strconv.Unquote(quoted) // QuotedPrefix has validated it
	typeName, _, _ := strings.Cut(arguments[len(quoted):], ")")
	return fmt.Sprintf(format, column, strings.TrimSpace(typeName)), len(message) - len(arguments) + len(quoted) + len(typeName), true
}

type translatedError struct {
	cause   error
	message string
}

func (e translatedError) Error() string { return e.message }
func (e translatedError) Unwrap() error { return e.cause }

// OmitSkipHint marks a reason whose remedy is another option, since SkipBad would discard valid data.
func OmitSkipHint(reason error) error { return noSkipHintError{reason} }

type noSkipHintError struct{ error }

func (e noSkipHintError) Unwrap() error { return e.error }

// AddSkipHint recommends SkipBad for the reason why a record is invalid, unless OmitSkipHint marked it.
func AddSkipHint(reason error) error {
	if _, isMarked := errors.AsType[noSkipHintError](reason); isMarked {
		return reason
	}
	return fmt.Errorf("%w (SkipBad sets such records aside)", reason)
}
