package pentaho

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A calculation is one entry of a Calculator step.
type calculation struct {
	*builder
	options *element
	// name is that of the result, and typeName is its calc_type.
	name, typeName string
	// target is the type of the result.
	target valueMeta
	// constants has the text of the step's earlier CONSTANT entries, by column.
	constants map[string]string
}

// A calculationType translates a calc_type. defaultKind is the result's type if the entry has none.
type calculationType struct {
	defaultKind kind
	translate   func(c *calculation) value
}

func findCalculationType(name string) calculationType {
	switch name {
	case "CONSTANT":
		return calculationType{kindString, (*calculation).translateConstant}
	case "COPY_FIELD":
		return calculationType{"", func(c *calculation) value { return c.getOperand(0).value }}
	case "NVL":
		return calculationType{"", (*calculation).translateNVL}
	case "ADD", "ADD3":
		return calculationType{kindNumber, (*calculation).translateAddition}
	case "SUBTRACT", "MULTIPLY", "DIVIDE", "SQUARE", "PERCENT_1", "PERCENT_2", "PERCENT_3", "COMBINATION_1", "REMAINDER":
		return calculationType{kindNumber, (*calculation).translateArithmetic}
	case "SQUARE_ROOT", "COMBINATION_2":
		return calculationType{kindNumber, (*calculation).translateSquareRoot}
	case "ABS", "ROUND_1", "CEIL", "FLOOR":
		return calculationType{kindInteger, (*calculation).translateUnaryFunction}
	case "ROUND_STD_1":
		return calculationType{kindInteger, (*calculation).translateRounding}
	case "ROUND_2", "ROUND_STD_2", "ROUND_CUSTOM_1", "ROUND_CUSTOM_2":
		return calculationType{kindNumber, (*calculation).translateRounding}
	case "ADD_DAYS", "ADD_HOURS", "ADD_MINUTES", "ADD_SECONDS", "ADD_MONTHS":
		return calculationType{kindDate, (*calculation).translateDateAddition}
	case "REMOVE_TIME_FROM_DATE":
		return calculationType{kindDate, (*calculation).translateMidnight}
	case "STRING_LEN":
		return calculationType{kindInteger, (*calculation).translateLength}
	}
	switch {
	case datePartTemplates[name] != "":
		return calculationType{kindInteger, (*calculation).translateDatePart}
	case dateUnitMilliseconds[name] != 0:
		return calculationType{kindInteger, (*calculation).translateDateDifference}
	case textOperations[name] != nil || name == "USE_CDATA":
		return calculationType{kindString, (*calculation).translateTextOperation}
	}
	return calculationType{}
}

func (b *builder) addCalculator(options *element) {
	entries := options.findAll("calculation")
	var unsupportedNames []string
	for _, entry := range entries {
		if name := entry.getText("calc_type"); findCalculationType(strings.ToUpper(name)).translate == nil {
			unsupportedNames = append(unsupportedNames, strconv.Quote(name))
		}
	}
	if unsupportedNames != nil {
		refusef("job files have no function for the calc_type %s; use User Defined Java Expression or Replace in String, or write the job in Go", strings.Join(unsupportedNames, ", "))
	}
	inputCount, constants := len(b.fields), map[string]string{}
	for _, entry := range entries {
		c := &calculation{b, entry, entry.getText("field_name"), strings.ToUpper(entry.getText("calc_type")), readCalculationMeta(entry), constants}
		c.addResult()
	}
	results := slices.Clone(b.fields[inputCount:])
	b.fields = b.fields[:inputCount]
	for i, entry := range entries {
		if !entry.getFlag("remove", false) {
			b.addField(entry.getText("field_name"), results[i].value)
		}
	}
}

func readCalculationMeta(entry *element) valueMeta {
	meta := valueMeta{
		kind: parseKind(entry.getText("value_type")), mask: entry.getText("conversion_mask"),
		decimalMark: entry.getText("decimal_symbol"), groupingMark: entry.getText("grouping_symbol"), currency: entry.getText("currency_symbol"),
		length: entry.getInt("value_length", -1), precision: entry.getInt("value_precision", -1),
	}
	// These are the defaults for a file from before masks were saved.
	if mask := map[kind]string{kindInteger: "0", kindNumber: "0.0"}[meta.kind]; mask != "" && entry.find("conversion_mask") == nil {
		meta.mask, meta.decimalMark, meta.groupingMark = mask, cmp.Or(meta.decimalMark, "."), cmp.Or(meta.groupingMark, ",")
	}
	return meta
}

// addResult appends the result as a field, converted with the entry's mask and symbols.
func (c *calculation) addResult() {
	function := findCalculationType(c.typeName)
	if c.target.kind = cmp.Or(c.target.kind, function.defaultKind); c.name == "" || c.target.kind == "" {
		refusef("the calculation %s needs a field name and a value type; set both", c.typeName)
	}
	result := function.translate(c)
	if resultKind := result.kind; resultKind != c.target.kind {
		result.valueMeta = c.target
		result.kind, result.length, result.precision = resultKind, -1, -1
		result = c.convertValue(result, c.target)
	}
	result.valueMeta = c.target
	if c.addField(c.name, result); c.typeName == "CONSTANT" {
		c.constants[c.fields[len(c.fields)-1].expression] = c.options.getText("field_a")
	}
}

// getOperand returns field A, B or C for the index 0, 1 or 2.
func (c *calculation) getOperand(index int) field {
	option := "field_" + "abc"[index:index+1]
	if c.options.getText(option) == "" {
		refusef("the calculation of %q has no %s; choose one", c.name, option)
	}
	return c.getField(c.options.getText(option))
}

// convertOperands returns an operand for each of kinds, converted to it, and the condition that some
// field is null. Pentaho fails on an empty String, which is not null until it is converted.
func (c *calculation) convertOperands(kinds ...kind) (operands []string, isNull string) {
	var nullConditions, requirements []string
	for index, k := range kinds {
		f := c.getOperand(index)
		operands = append(operands, parenthesize(c.convertValue(f.value, newValueMeta(k)).expression))
		if !slices.Contains(nullConditions, f.isNull) {
			nullConditions = append(nullConditions, f.isNull)
		}
		if f.kind == kindString && k != kindString {
			requirements = append(requirements, operands[index]+" != nil")
		}
	}
	if isNull = joinConditions("or", nullConditions...); requirements != nil {
		c.addRequirement(joinConditions("or", isNull, joinConditions("and", requirements...)))
	}
	return operands, isNull
}

// newCalculatedValue returns a value whose expression is null where the condition isNull holds.
func newCalculatedValue(k kind, expression, isNull string) value {
	result := newValue(newValueMeta(k), expression)
	if isNull == "" {
		result.isNull = ""
	}
	return result
}

// newCalculatedText returns a String that is null where the condition isNull holds, and otherwise expression.
func newCalculatedText(expression, isNull string) value {
	return value{newValueMeta(kindString), formatConditional(isNull, "nil", expression), isNull}
}

func (c *calculation) translateConstant() value {
	if c.options.getText("field_a") == "" {
		refusef("the constant %q is empty; enter it as field A", c.name)
	}
	return c.convertConstant(c.options.getText("field_a"), c.target, c.target)
}

func (c *calculation) translateNVL() value {
	first, second := c.getOperand(0).value, c.getOperand(1).value
	if first.kind == kindString {
		isNullIfEmpty := first.isNullIfEmpty() && first.trimType == ""
		if first = c.formatValue(first); first.isNull == "" {
			return first
		} else if second = c.formatValue(second); !isNullIfEmpty {
			return value{first.valueMeta, formatConditional(first.isNull, second.expression, first.expression), restrictCondition(first.isNull, second.isNull)}
		}
	} else if first.isNull == "" {
		return first
	} else {
		second = c.convertValue(second, first.valueMeta)
	}
	return value{first.valueMeta, first.expression + " ?? " + parenthesize(second.expression), restrictCondition(first.isNull, second.isNull)}
}

func (c *calculation) translateTextOperation() value {
	f := c.getOperand(0)
	text := formatObjectText(f)
	switch c.typeName {
	case "USE_CDATA":
		return newCalculatedText(formatCDATA(text), f.isNull)
	case "GET_ONLY_DIGITS", "REMOVE_DIGITS":
		f.isNull = f.expression + " == nil"
	}
	return value{newValueMeta(kindString), textOperations[c.typeName](text), f.isNull}
}

func (c *calculation) translateLength() value {
	return value{newValueMeta(kindInteger), `java("length", ` + formatObjectText(c.getOperand(0)) + ") ?? 0", ""}
}
