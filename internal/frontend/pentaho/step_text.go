package pentaho

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxPaddingLength bounds the padding that a job file holds as a literal.
const maxPaddingLength = 1 << 16

// textOperations has the operations that Calculator and String Operations share, by calc_type.
// Each maps the expression of a String to another.
var textOperations = map[string]func(text string) string{
	"UPPER_CASE": func(text string) string { return `java("toUpperCase", ` + text + ")" },
	"LOWER_CASE": func(text string) string { return `java("toLowerCase", ` + text + ")" },
	"INIT_CAP":   func(text string) string { return `java("initCap", ` + text + ")" },
	"ESCAPE_SQL": func(text string) string { return formatTextReplacement(text, "'", "''") },
	"REMOVE_CR":  func(text string) string { return formatTextReplacement(text, "\r", "") },
	"REMOVE_LF":  func(text string) string { return formatTextReplacement(text, "\n", "") },
	"REMOVE_CRLF": func(text string) string {
		return formatTextReplacement(formatTextReplacement(text, "\r", ""), "\n", "")
	},
	"REMOVE_TAB": func(text string) string { return formatTextReplacement(text, "\t", "") },
	// Java tests UTF-16 units, so no character beyond U+FFFF is a digit.
	"GET_ONLY_DIGITS": func(text string) string { return formatPatternRemoval(text, `[\P{Nd}\x{10000}-\x{10FFFF}]+`) },
	"REMOVE_DIGITS":   func(text string) string { return formatPatternRemoval(text, `[^\P{Nd}\x{10000}-\x{10FFFF}]+`) },
}

func formatPatternRemoval(text, pattern string) string {
	return "replaceRegex(" + text + ", " + quoteText(pattern) + `, "")`
}

func formatCDATA(text string) string { return `concat("<![CDATA[", ` + text + `, "]]>")` }

// formatObjectText returns the expression for Java's toString of a field's value, which does not trim a String.
func formatObjectText(f field) string {
	switch f.kind {
	case kindString:
		return f.expression
	case kindDate:
		refusef("it formats the Date %q with Java's toString; convert it to a String with Select Values first", f.name)
	}
	return formatJavaValue(f.value)
}

// stringOperationNames maps the values of the options of String Operations, which Pentaho saves as
// codes or as English labels, to keys of textOperations or to the names that applyStringOption handles.
var stringOperationNames = map[string]map[string]string{
	"lower_upper":  {"lower": "LOWER_CASE", "upper": "UPPER_CASE"},
	"init_cap":     {"yes": "INIT_CAP", "y": "INIT_CAP"},
	"padding_type": {"left": "PAD_LEFT", "right": "PAD_RIGHT"},
	"mask_xml":     {"cdata": "USE_CDATA", "use cdata": "USE_CDATA", "escapesql": "ESCAPE_SQL", "escape sql": "ESCAPE_SQL"},
	"digits":       {"digits_only": "GET_ONLY_DIGITS", "only": "GET_ONLY_DIGITS", "remove_digits": "REMOVE_DIGITS", "remove": "REMOVE_DIGITS"},
	"remove_special_characters": {
		"cr": "REMOVE_CR", "carriage return (cr)": "REMOVE_CR", "lf": "REMOVE_LF", "line feed (lf)": "REMOVE_LF",
		"crlf": "REMOVE_CRLF", "carriage return  & line feed": "REMOVE_CRLF",
		"tab": "REMOVE_TAB", "horizontal tab": "REMOVE_TAB", "espace": "REMOVE_SPACE", "space": "REMOVE_SPACE",
	},
}

func (b *builder) addStringOperations(options *element) {
	entries := options.findAll("fields/field")
	var inputs []field // each entry reads the input row, and not the results of earlier entries
	for _, entry := range entries {
		inputs = append(inputs, b.getField(entry.getText("in_stream_name")))
	}
	for i, entry := range entries {
		f := inputs[i]
		if f.kind != kindString {
			refusef("the field %q has the type %s; convert it to a String with Select Values first", f.name, f.kind)
		}
		text := b.formatValue(f.value)
		result := value{f.valueMeta, formatStrip(text.expression, strings.ToLower(entry.getText("trim_type"))), f.isNull}
		for _, option := range []string{"lower_upper", "padding_type", "init_cap", "mask_xml", "digits", "remove_special_characters"} {
			result.expression = b.applyStringOption(entry, option, result.expression)
		}
		if name := entry.getText("out_stream_name"); name != "" {
			result.valueMeta = newValueMeta(kindString)
			result.length = 100
			b.addField(b.variables.substitute(name), result)
			continue
		}
		if stringOperationNames["padding_type"][strings.ToLower(entry.getText("padding_type"))] != "" {
			result.length = max(result.length, b.getPaddedLength(entry))
		}
		b.replaceField(f.name, result)
	}
}

func (b *builder) getPaddedLength(entry *element) int {
	length, _ := strconv.Atoi(b.variables.substitute(entry.getText("pad_len")))
	return length
}

// applyStringOption applies one option of an entry of String Operations to text. Empty text stays empty.
func (b *builder) applyStringOption(entry *element, option, text string) string {
	setting := strings.ToLower(entry.getText(option))
	switch name := stringOperationNames[option][setting]; name {
	case "":
		if !slices.Contains([]string{"", "none", "no", "n"}, setting) {
			refusef("%s %q is not supported; turn it off, and use Replace in String or a Go program", option, entry.getText(option))
		}
		return text
	case "REMOVE_SPACE":
		return formatTextReplacement(text, " ", "")
	case "USE_CDATA":
		text = b.addColumn(entry.getText("in_stream_name"), text)
		return formatConditional(text+" == nil", `""`, formatCDATA(text))
	case "PAD_LEFT", "PAD_RIGHT":
		filler, length := []rune(b.variables.substitute(entry.getText("pad_char"))), b.getPaddedLength(entry)
		if length <= 0 || len(filler) == 0 {
			return text
		} else if length > maxPaddingLength {
			refusef("pad_len %d exceeds the limit of %d; reduce it", length, maxPaddingLength)
		}
		text = b.addColumn(entry.getText("in_stream_name"), text)
		padded := fmt.Sprintf("%s(%s, %d, %s)", map[string]string{"PAD_LEFT": "padLeft", "PAD_RIGHT": "padRight"}[name], text, length, quoteText(string(filler)))
		if name == "PAD_LEFT" && len(filler) > 1 { // the padding ends with a whole filler, where padLeft starts with one
			padding := slices.Repeat(filler, length/len(filler)+1)
			padded = fmt.Sprintf("concat(%s[len(%s):], %[2]s)", quoteText(string(padding[len(padding)-length:])), text)
		}
		return formatConditional(text+" == nil", `""`, padded)
	default:
		return textOperations[name](text)
	}
}

func (b *builder) addConcatFields(options *element) {
	hasHeader := options.getFlag("header", false) && !options.getFlag("file/append", false)
	if hasHeader || options.getFlag("footer", false) || strings.TrimSpace(b.variables.substitute(options.getText("endedLine"))) != "" {
		refusef("a header, footer or ending line adds rows to each task's output; turn it off")
	}
	isFastDump := options.getFlag("file/fast_dump", false)
	if encoding := options.getText("encoding"); !isFastDump && !slices.Contains([]string{"", "UTF-8", "UTF8"}, strings.ToUpper(encoding)) {
		refusef("the encoding %q would replace the characters that it lacks; use UTF-8", encoding)
	}
	targetName := options.getText("ConcatFields/targetFieldName")
	if targetName == "" {
		refusef("it has no target field; name one")
	}
	entries, inputs := options.findAll("fields/field"), []field{}
	for _, entry := range entries {
		inputs = append(inputs, b.getField(entry.getText("name")))
	}
	if entries == nil {
		entries, inputs = make([]*element, len(b.fields)), slices.Clone(b.fields)
	}
	separator, enclosure := b.variables.substitute(options.getText("separator")), b.variables.substitute(options.getText("enclosure"))
	var operands []string
	for i, f := range inputs {
		if i > 0 && separator != "" {
			operands = append(operands, quoteText(separator))
		}
		nullText := entries[i].getText("nullif")
		if !isFastDump {
			operands = append(operands, b.encloseText(options, f.name, b.formatConcatField(entries[i], f), separator, enclosure))
			continue
		}
		text := formatObjectText(f)
		if nullText != "" {
			text = formatConditional(f.isNull, quoteText(nullText), text)
		}
		if options.getFlag("enclosure_forced", false) && enclosure != "" {
			text = quoteText(enclosure) + ", " + text + ", " + quoteText(enclosure)
		}
		operands = append(operands, text)
	}
	result := newValue(newValueMeta(kindString), "concat("+cmp.Or(strings.Join(operands, ", "), `""`)+")")
	if result.length, result.precision = options.getInt("ConcatFields/targetFieldLength", 0), 0; isFastDump || len(operands) > len(inputs) {
		result.isNull = ""
	}
	if options.getFlag("ConcatFields/removeSelectedFields", false) {
		b.fields = slices.DeleteFunc(b.fields, func(f field) bool { return slices.Contains(inputs, f) })
	}
	b.addField(targetName, result)
}

// formatConcatField returns the text of f as Text File Output writes it. entry is nil if Concat
// Fields lists no fields, and f then has its own format.
func (b *builder) formatConcatField(entry *element, f field) string {
	v := f.value
	if entry != nil {
		v.length, v.precision, v.mask = entry.getInt("length", -1), entry.getInt("precision", -1), cmp.Or(entry.getText("format"), v.mask)
		v.decimalMark, v.groupingMark, v.currency = entry.getText("decimal"), entry.getText("group"), entry.getText("currency")
		v.trimType = strings.ToLower(entry.getText("trim_type"))
	}
	text := b.formatValue(v).expression
	if v.kind == kindString && v.length >= 0 {
		text = formatConditional(v.isNull, `""`, fmt.Sprintf(`padRight(%s[:%d], %[2]d, " ")`, parenthesize(text), v.length))
	}
	if nullText := entry.getText("nullif"); nullText != "" {
		text = formatConditional(v.expression+" == nil", quoteText(nullText), text)
	}
	return text
}

// encloseText encloses text, and doubles each enclosure in it, where Text File Output does.
func (b *builder) encloseText(options *element, name, text, separator, enclosure string) string {
	isForced := options.getFlag("enclosure_forced", false) && !options.getFlag("file/pad", false)
	if enclosure == "" || !isForced && options.getFlag("enclosure_fix_disabled", true) {
		return text
	}
	text = b.addColumn(name+" text", text)
	condition := text + " contains " + quoteText(enclosure)
	if isForced {
		condition = text + " != nil"
	} else if separator != "" && separator[0] != enclosure[0] {
		condition += " or " + text + " contains " + quoteText(separator)
	}
	enclosed := fmt.Sprintf("concat(%s, %s, %[1]s)", quoteText(enclosure), formatTextReplacement(text, enclosure, enclosure+enclosure))
	return formatConditional(condition, enclosed, text)
}
