package pentaho

import "testing"

func formatValueMapper(targetName, defaultText string, sourcesAndTargets ...string) string {
	mappings := "<fields>"
	for i := 0; i < len(sourcesAndTargets); i += 2 {
		mappings += "<field>" + formatElements("source_value", sourcesAndTargets[i], "target_value", sourcesAndTargets[i+1]) + "</field>"
	}
	return formatStep("ValueMapper", formatElements("field_to_use", "a", "target_field", targetName, "non_match_default", defaultText), mappings+"</fields>")
}

func TestValueMapperToNewField(t *testing.T) {
	checkRowCases(t, "result", []rowCase{
		{formatValueMapper("result", "", "x", "1", "X", "02", "y", "", "x", "3.0"), "String", "x,X,y,z,,~", "3.0,02,~,~,~,~"},
		{formatValueMapper("result", "other", "null", "true", "y", ""), "String", "null,y,z,,~", "true,~,other,~,~"},
		{formatValueMapper("result", "other", "", "empty"), "String", "z,,~", "other,empty,empty"},
		{formatValueMapper("result", "", "7", "seven", "07", "padded"), "Integer", "7,8,~", "seven,~,~"},
		{formatValueMapper("result", "", "1.0", "one", "2", "two"), "Number", "1,2", "one,~"},
		{formatValueMapper("result", "", "Y", "yes"), "Boolean", "true,false", "yes,~"},
		{formatValueMapper("result", "", "${a}", "${b}", "<<", "$$"), "String", "${a},<<", "${b},$$"},
		{formatValueMapper("result", ""), "String", "x", "~"},
		{formatValueMapper("result", "", "", "a", "", "b"), "String", "x", "error: only one empty source value"},
	})
}

func TestValueMapperInPlace(t *testing.T) {
	checkRowCases(t, "a", []rowCase{
		{formatValueMapper("", "", "x", "1", "y", ""), "String", "x,y,z,,~", "1,~,z,,~"},
		{formatValueMapper("", "other", "x", "1"), "String", "x,z,,~", "1,other,,~"},
		{formatValueMapper("", "", "", "empty"), "String", "z,,~", "z,empty,empty"},
		{formatValueMapper("", "", "x", "1"), "String:both", " x ,z", "1,z"},
		{formatValueMapper("", "", "1", "10", "2", ""), "Integer", "1,2,3,~", "10,~,3,~"},
		{formatValueMapper("", "0", "1", "10", "", "-1"), "Integer", "1,3,~", "10,0,-1"},
		{formatValueMapper("", "", "1", "one"), "Integer", "1", "error: one"},
	})
}
