package pentaho

import "slices"

// routeRows sets the branch of each of targets, which are those of s that lead to the output.
func (b *builder) routeRows(t *transformation, s *step, targets []*step, outputs []branch) {
	for i := range outputs {
		outputs[i] = branch{slices.Clone(b.fields), b.guard, b.hasUnknownFields}
	}
	trueTarget, falseTarget := t.findStep(s.getText("send_true_to")), t.findStep(s.getText("send_false_to"))
	if s.typeName != "FilterRows" || trueTarget == nil && falseTarget == nil {
		if s.typeName == "FilterRows" {
			b.addFilter(b.translateCondition(s.find("compare/condition")))
		}
		if len(targets) > 1 || len(targets) == 1 && len(s.targets) > 1 && s.getFlag("distribute", true) {
			refusef("it copies or distributes rows to several steps; leave one hop, or route them with Filter Rows")
		}
		return
	}
	for _, target := range []*step{trueTarget, falseTarget} {
		if target != nil && !slices.Contains(s.targets, target) {
			refusef("no enabled hop leads to its target %q; add one, or clear the target", target.name)
		}
	}
	condition := b.translateCondition(s.find("compare/condition"))
	if len(targets) > 1 {
		condition = b.addColumn(s.name, condition)
	}
	for i, target := range targets {
		selection := condition
		switch isTrue, isFalse := target == trueTarget, target == falseTarget; {
		case isTrue == isFalse:
			refusef("%q must be the target of either its true or its false rows; correct the targets", target.name)
		case isFalse:
			selection = negate(condition)
		}
		if len(targets) == 1 {
			b.addFilter(selection)
		} else {
			outputs[i].guard = joinConditions("and", b.guard, selection)
		}
	}
}

// mergeBranches sets b.branch to the rows that reach s. Pentaho matches their fields by position.
func (b *builder) mergeBranches(s *step, hops map[[2]*step]branch) {
	b.branch = hops[[2]*step{s.sources[0], s}]
	for _, source := range s.sources[1:] {
		other := hops[[2]*step{source, s}]
		if b.hasUnknownFields = b.hasUnknownFields || other.hasUnknownFields; b.hasUnknownFields {
			continue
		}
		if !slices.EqualFunc(b.fields, other.fields, haveSameFormat) {
			refusef("its sources %q and %q have different fields or formats; align them with Select Values", s.sources[0].name, source.name)
		}
		guard := b.guard
		b.guard = ""
		for i, f := range b.fields {
			if second := other.fields[i]; f != second {
				merged := newValue(f.valueMeta, formatConditional(guard, f.expression, second.expression))
				if !f.isNullIfEmpty() || !second.isNullIfEmpty() {
					merged.isNull = joinConditions("or", restrictCondition(guard, f.isNull), restrictCondition(other.guard, second.isNull))
				}
				b.fields[i] = b.newField(f.name, merged)
			}
		}
		b.guard = joinConditions("or", guard, other.guard)
	}
	for _, source := range s.sources {
		delete(hops, [2]*step{source, s})
	}
	if len(hops) == 0 { // no other branch is open
		b.guard = ""
	}
}

// haveSameFormat ignores the lengths of Strings, which do not change their text.
func haveSameFormat(x, y field) bool {
	if x.kind == kindString {
		y.length, y.precision = x.length, x.precision
	}
	return x.valueMeta == y.valueMeta
}

// restrictCondition returns condition within guard, where "" is a condition that never holds.
func restrictCondition(guard, condition string) string {
	if condition == "" {
		return ""
	}
	return joinConditions("and", guard, condition)
}
