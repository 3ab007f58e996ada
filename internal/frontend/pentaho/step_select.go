package pentaho

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// unchangedSize is the length or precision with which Select Values keeps a field's own.
const unchangedSize = -2

// addSelectValues translates Select Values, which selects, then removes, and then changes metadata.
func (b *builder) addSelectValues(options *element) {
	selections, removals, changes := options.findAll("fields/field"), options.findAll("fields/remove"), options.findAll("fields/meta")
	if len(selections)+len(removals)+len(changes) == 0 {
		refusef("it lists no field, which Pentaho rejects; remove the step")
	}
	if selections != nil {
		b.selectFields(selections, options.getFlag("fields/select_unspecified", false))
	}
	for _, removal := range removals {
		index := b.getFieldIndex(removal.getText("name"))
		b.fields = slices.Delete(slices.Clone(b.fields), index, index+1)
	}
	var indexes []int
	for _, change := range changes {
		index := b.getFieldIndex(change.getText("name"))
		if slices.Contains(indexes, index) {
			refusef("it changes the field %q twice; use a second step", b.fields[index].name)
		}
		indexes = append(indexes, index)
	}
	for i, change := range changes {
		if b.findFieldIndex(change.getText("name")) != indexes[i] {
			refusef("it renames another field to %q before it changes that field; use a second step", change.getText("name"))
		}
		b.changeMetadata(indexes[i], change)
	}
}

func (b *builder) selectFields(selections []*element, keepsUnspecified bool) {
	var selected, unspecified []field
	var names []string
	for _, selection := range selections {
		f := b.getField(selection.getText("name"))
		name := cmp.Or(selection.getText("rename"), selection.getText("name"))
		if slices.Contains(names, name) {
			refusef("it selects two fields as %q, which Pentaho rejects; rename one", name)
		}
		names, f.name = append(names, name), cmp.Or(selection.getText("rename"), f.name)
		f.applySizes(selection)
		selected = append(selected, f)
	}
	for _, f := range b.fields {
		if keepsUnspecified && !slices.ContainsFunc(selections, func(e *element) bool { return strings.EqualFold(e.getText("name"), f.name) }) {
			unspecified = append(unspecified, f)
		}
	}
	slices.SortFunc(unspecified, func(x, y field) int { return strings.Compare(x.name, y.name) })
	b.fields = nil
	for _, f := range append(selected, unspecified...) {
		f.name = b.findUnusedName(f.name)
		b.fields = append(b.fields, f)
	}
}

// findUnusedName returns name or, if a field has it, the name that Pentaho gives a duplicate.
func (b *builder) findUnusedName(name string) string {
	unusedName := name
	for number := 1; b.findFieldIndex(unusedName) >= 0; number++ {
		unusedName = name + "_" + strconv.Itoa(number)
	}
	return unusedName
}

func (m *valueMeta) applySizes(options *element) {
	if length := options.getInt("length", unchangedSize); length != unchangedSize {
		m.length = length
	}
	if precision := options.getInt("precision", unchangedSize); precision != unchangedSize {
		m.precision = precision
	}
}

// changeMetadata applies one meta entry. Its mask and marks apply to the conversion and to its result,
// and its length and precision only to the result.
func (b *builder) changeMetadata(index int, change *element) {
	f := b.fields[index]
	if name := change.getText("rename"); strings.EqualFold(name, f.name) {
		f.name = name
	} else if name != "" {
		f.name = b.findUnusedName(name)
	}
	f.mask, f.currency = cmp.Or(change.getText("conversion_mask"), f.mask), cmp.Or(change.getText("currency_symbol"), f.currency)
	f.decimalMark, f.groupingMark = cmp.Or(change.getText("decimal_symbol"), f.decimalMark), cmp.Or(change.getText("grouping_symbol"), f.groupingMark)
	target := f.valueMeta
	target.kind = cmp.Or(parseKind(change.getText("type")), f.kind)
	target.applySizes(change)
	b.checkMetadataOptions(f, target.kind, change)
	if target.kind == f.kind {
		f.valueMeta = target
	} else {
		target.currency = change.getText("currency_symbol") // a new type does not inherit it
		f = b.newField(f.name, b.convertValue(f.value, target))
	}
	b.fields[index] = f
}

// checkMetadataOptions refuses or notes the options of a meta entry that a valueMeta cannot hold.
func (b *builder) checkMetadataOptions(f field, to kind, change *element) {
	if storage := change.getText("storage_type"); storage != "" && !strings.EqualFold(storage, "normal") {
		refusef("the field %q has the storage type %s; set it to normal", f.name, storage)
	}
	if to == kindDate || f.kind == kindDate && to == kindString {
		if zone := change.getText("date_format_timezone"); !slices.Contains([]string{"", "UTC", "GMT", "Etc/UTC", "Etc/GMT"}, zone) {
			refusef("the field %q has the time zone %s, and only UTC is supported; clear it, and convert with inZone in the imported job file", f.name, zone)
		}
		if locale := change.getText("date_format_locale"); locale != "" && locale != "en_US" && compileDateMask(f.getDateMask()).DependsOnLocale() {
			refusef("the mask of the field %q has names or weeks in the locale %s; use en_US, or a numeric mask", f.name, locale)
		}
	}
	isLenient := func(option string) bool {
		return f.kind == kindString && strings.EqualFold(change.getText(option), "true")
	}
	if to == kindDate && isLenient("date_format_lenient") || to.isNumeric() && isLenient("lenient_string_to_number") {
		b.addNote("The conversion of " + quoteText(f.name) + " is lenient in Pentaho. Here a value that needs leniency is an invalid record.")
	}
}
