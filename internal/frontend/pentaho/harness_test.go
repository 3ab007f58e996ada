package pentaho

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/storage"
)

// formatElements returns the XML of alternating names and texts.
func formatElements(namesAndTexts ...string) string {
	var result strings.Builder
	for i := 0; i < len(namesAndTexts); i += 2 {
		fmt.Fprintf(&result, "<%s>", namesAndTexts[i])
		_ = xml.EscapeText(&result, []byte(namesAndTexts[i+1]))
		fmt.Fprintf(&result, "</%s>", namesAndTexts[i])
	}
	return result.String()
}

// formatList returns <parent><child>item</child>…</parent>.
func formatList(parent, child string, items ...string) string {
	return fmt.Sprintf("<%s><%s>%s</%[2]s></%[1]s>", parent, child, strings.Join(items, "</"+child+"><"+child+">"))
}

// formatStep returns the XML of a step, without its name.
func formatStep(typeName string, options ...string) string {
	return formatElements("type", typeName) + strings.Join(options, "")
}

func formatInput(keyType, valueType string) string {
	return formatStep("HadoopEnterPlugin", formatList("fields", "field", formatElements("name", "key", "type", keyType), formatElements("name", "value", "type", valueType)))
}

func formatOutput(keyName, valueName string) string {
	return formatStep("HadoopExitPlugin", formatElements("outkeyfieldname", keyName, "outvaluefieldname", valueName))
}

// formatGraph returns a transformation whose steps are named s0, s1 and so on. Each hop has two indexes.
func formatGraph(hops [][2]int, steps ...string) string {
	var result strings.Builder
	result.WriteString("<transformation><order>")
	for _, hop := range hops {
		fmt.Fprintf(&result, "<hop><from>s%d</from><to>s%d</to><enabled>Y</enabled></hop>", hop[0], hop[1])
	}
	result.WriteString("</order>")
	for i, options := range steps {
		fmt.Fprintf(&result, "\n<step><name>s%d</name>%s</step>", i, options)
	}
	return result.String() + "</transformation>"
}

// formatChain is formatGraph with a hop from each step to the next.
func formatChain(steps ...string) string {
	var hops [][2]int
	for i := 1; i < len(steps); i++ {
		hops = append(hops, [2]int{i - 1, i})
	}
	return formatGraph(hops, steps...)
}

func parsePhase(t *testing.T, text string) *phase {
	t.Helper()
	root, err := parseXML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	graph, err := newTransformation("test.ktr", root)
	if err != nil {
		t.Fatal(err)
	}
	return &phase{transformation: graph}
}

// runEntries returns the output of entries for input. It runs their printed job file, so that it
// tests the import too.
func runEntries(t *testing.T, input string, entries ...mapReduce) (string, error) {
	t.Helper()
	for i := range entries {
		entries[i].separator, entries[i].inputSeparator = "\t", "\t"
	}
	b := newBuilder()
	document := spec.NewYAMLNode(b.addChain(entries))
	if b.problems != nil {
		return "", b.problems
	}
	simplifyDocument(document)
	var text, output bytes.Buffer
	if err := (&jobfile.Job{Document: document}).PrintYAML(&text); err != nil {
		t.Fatal(err)
	}
	t.Log(text.String())
	path := filepath.Join(t.TempDir(), "input.txt")
	if err := os.WriteFile(path, []byte(input), 0o600); err != nil {
		t.Fatal(err)
	}
	job := &jobfile.Job{Name: "job.yaml", Text: text.Bytes()}
	config := riffle.Config{Inputs: []string{path}, Output: "-", Stdout: &output, Storage: storage.Local{}}
	err := job.Resolve(t.Context(), config)
	if err == nil {
		_, err = job.Run(t.Context(), config)
	}
	return output.String(), err
}

// runMapper runs a map-only job. Its steps get the Strings key and value, which a tab separates in
// each line of input, and must end with formatOutput.
func runMapper(t *testing.T, input string, steps ...string) (string, error) {
	t.Helper()
	mapper := parsePhase(t, formatChain(append([]string{formatInput("String", "String")}, steps...)...))
	return runEntries(t, input, mapReduce{mapper: mapper, inputFormat: formatKeyValueText})
}

// checkResult compares an output with expected or, if that starts with "error: ", an error with the rest.
func checkResult(t *testing.T, actual string, err error, expected string) {
	t.Helper()
	if message, isError := strings.CutPrefix(expected, "error: "); isError {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %q and the error %v, expected an error with %q", actual, err, message)
		}
	} else if err != nil || actual != expected {
		t.Errorf("got %q and the error %v, expected %q", actual, err, expected)
	}
}
