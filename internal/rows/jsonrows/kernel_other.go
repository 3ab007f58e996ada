//go:build !amd64 || purego

package jsonrows

var matchStrings, matchNumbers = matchStringsPortable, matchNumbersPortable
