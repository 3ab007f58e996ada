package pentaho

import "strings"

// addJavaExpressions translates User Defined Java Expression. Each formula sees the results of the earlier ones.
func (b *builder) addJavaExpressions(options *element) {
	t := &javaTranslator{builder: b}
	inputFieldCount, guard := len(b.fields), b.guard
	for _, formula := range options.findAll("formula") {
		if t.fieldName = formula.getText("field_name"); t.fieldName == "" {
			refusef("the expression %.80q has no field name; enter one", formula.getText("formula_string"))
		}
		if reason, isRefused := catchRefusal(func() { t.addFormula(formula, inputFieldCount) }); isRefused {
			if b.guard = guard; reason == "" {
				panic(refusal(""))
			}
			refusef("field %q: %s", t.fieldName, reason)
		}
	}
}

func (t *javaTranslator) addFormula(formula *element, inputFieldCount int) {
	meta := newValueMeta(parseKind(formula.getText("value_type")))
	x := t.translateNode(parseJava(formula.getText("formula_string")))
	// Pentaho converts only an int to a long. Any other mismatch fails each row whose result is not null.
	if x.javaType != javaNull && x.javaType != javaTypes[meta.kind] && (x.javaType != javaInt || meta.kind != kindInteger) || meta.kind == "" {
		refusef("Pentaho does not convert the expression's type %s to the value type %q; change the value type, or convert the result in the expression", x.javaType, meta.kind)
	}
	replacedName := formula.getText("replace_field")
	if replacedName != "" {
		index := t.getFieldIndex(replacedName)
		if index >= inputFieldCount {
			refusef("the field to replace, %q, is not an input of the step; replace it in a later step", replacedName)
		} else if replacedKind := t.fields[index].kind; replacedKind != meta.kind {
			refusef("the field to replace, %q, keeps its type %s, which cannot hold the value type %s; add a new field instead", replacedName, replacedKind, meta.kind)
		}
		meta = t.fields[index].valueMeta
	}
	meta.length, meta.precision = formula.getInt("value_length", -1), formula.getInt("value_precision", -1)
	result := value{meta, x.expression, x.isNull}
	if x.javaType == javaNull {
		result = newValue(meta, "nil")
	}
	if replacedName == "" {
		t.addField(t.fieldName, result)
	} else {
		t.replaceField(replacedName, result)
	}
}

// translateField matches name in exact letter case, as Java does.
func (t *javaTranslator) translateField(name string) javaOperand {
	f := t.getField(name)
	if f.name != name {
		refusef("Java identifiers are case-sensitive; write %s as %s", name, f.name)
	} else if f.kind == "" {
		refusef("the field %s has no type; give it one with Select Values", name)
	}
	x := newJavaOperand(javaTypes[f.kind], f.expression)
	x.isNull, x.isReference = f.isNull, true
	return x
}

// getClassName returns the class that n names, without a standard package, or "" if n is a value.
func (t *javaTranslator) getClassName(n *javaNode) string {
	name := n.getQualifiedName()
	root, _, isQualified := strings.Cut(name, ".")
	if index := t.findFieldIndex(root); index >= 0 && t.fields[index].name == root || name == "" || !isQualified && !javaClassPattern().MatchString(name) {
		return ""
	}
	return trimJavaPackage(name)
}

func trimJavaPackage(className string) string {
	return strings.TrimPrefix(strings.TrimPrefix(className, "java.lang."), "java.math.")
}
