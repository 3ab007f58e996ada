package pentaho

import "testing"

func TestShuffleSortsByKeyType(t *testing.T) {
	for keyType, expected := range map[string]string{"String": "10\ta\n10\tc\n9\tb\n", "Integer": "9\tb\n10\ta\n10\tc\n"} {
		mapper := parsePhase(t, formatChain(formatInput(keyType, "String"), formatOutput("key", "value")))
		reducer := parsePhase(t, formatChain(formatInput("String", "String"), formatOutput("key", "value")))
		actual, err := runEntries(t, "10\ta\n9\tb\n10\tc\n", mapReduce{mapper: mapper, reducer: reducer, reducerCount: 1, inputFormat: formatKeyValueText})
		checkResult(t, actual, err, expected)
	}
}

func TestEmptyStringsAreWritten(t *testing.T) {
	actual, err := runMapper(t, "a\tb\n\nc\n", formatOutput("value", "key"))
	checkResult(t, actual, err, "b\ta\n\t\n\tc\n")
}

func TestMisnamedInputStepListsTheSteps(t *testing.T) {
	mapper := parsePhase(t, formatChain(formatInput("String", "String"), formatOutput("key", "value")))
	mapper.inputStep = "s0x"
	_, err := runEntries(t, "", mapReduce{mapper: mapper})
	const expected = "the Pentaho job cannot be converted:\n  test.ktr:1: the input step: the job names an unknown step \"s0x\"; did you mean \"s0\"?"
	if err == nil || err.Error() != expected {
		t.Errorf("got %v, expected %s", err, expected)
	}
}
