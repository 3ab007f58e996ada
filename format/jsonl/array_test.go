package jsonl_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/internal/input/inputtest"
)

type arrayElement struct {
	K string
	N int
}

func TestArrayRecordsAndLines(t *testing.T) {
	for content, expected := range map[string]string{
		`[{"k":"a ],\"{\\"},{"n":2}]`:                                   `[{a ],"{\ 0} { 2}] [1 1]`,
		"\ufeff\r\n[\r\n {\r\n \"n\" : 1\r\n },\r\n {\"n\":2}\r\n]\r\n": "[{ 1} { 2}] [3 6]",
		"[{\"n\":1}]\n[]\n[{\"n\":2}]":                                  "[{ 1} { 2}] [1 3]",
		" [ ] ":                                                         "[] []",
	} {
		result := inputtest.ReadEveryWay(t, jsonl.Input[arrayElement]{}, "a.json", content)
		if actual := fmt.Sprint(result.Records, result.Lines); actual != expected || result.Err != nil {
			t.Errorf("%q: got %s and error %v, expected %s", content, actual, result.Err, expected)
		}
	}
}

func TestArrayErrors(t *testing.T) {
	for content, expected := range map[string]string{
		"[\n{},\n{\"n\":1 2}\n]":    "a.json:3: invalid JSON",
		"[\n{},\n{}\n{}]":           "a.json:3: invalid JSON",
		"[\n{},\n{\"k\":\"a},\n{}]": "a.json:3: a JSON string has no closing quote",
		"[\n{},\n{\"n\":1,\n{}]":    "a.json:3: this element of the JSON array has unbalanced",
		"[\n{},\n{}":                "no closing ]",
		"[\n{},\n{\"x\":[]":         "unbalanced",
		"[\n{}]\nx ]":               "a.json:3: unexpected text after",
		"[\n" + strings.Repeat("{\n\"n\": 1},\n", 50_000) + "7\n]": "a.json:100002: ",
	} {
		result := inputtest.ReadEveryWay(t, jsonl.Input[arrayElement]{}, "a.json", content, 4+int64(len(content))/3)
		if result.Err == nil || !strings.Contains(result.Err.Error(), expected) {
			t.Errorf("%.40q: got error %v, expected %s", content, result.Err, expected)
		}
	}
}

func TestArrayOnEachLineIsRecordOfSliceType(t *testing.T) {
	result := inputtest.ReadEveryWay(t, jsonl.Input[[]arrayElement]{}, "a.jsonl", "[{\"n\":1},{\"n\":2}]\n[]\n")
	if actual := fmt.Sprint(result.Records, result.Err); actual != "[[{ 1} { 2}] []] <nil>" {
		t.Errorf("got %s", actual)
	}
}
