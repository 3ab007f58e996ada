package table

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// getRelativePath returns the part of file's path below the literal prefix of its argument.
func getRelativePath(file inputFile) string {
	name, prefix := path.Clean(filepath.ToSlash(file.Path)), path.Clean(filepath.ToSlash(file.argument))
	if name == prefix {
		return ""
	}
	if wildcard := strings.IndexAny(prefix, `*?[{\`); wildcard >= 0 && !strings.HasPrefix(name, prefix+"/") {
		prefix = path.Dir(prefix[:wildcard])
	}
	return strings.TrimPrefix(name, prefix+"/")
}

// addHiveColumns appends to schema a field for each name of the files' directories.
func addHiveColumns(schema *Schema, files []inputFile, options Options) error {
	var names []string
	isListed := map[string]bool{}
	directories := make([]rows.HiveDirectories, len(files))
	for i, file := range files {
		if directories[i] = rows.ParseHiveDirectories(file.Path); directories[i] == nil {
			continue
		}
		for _, directory := range rows.ParseHiveDirectories(getRelativePath(file)) {
			if key := rows.Fold(directory.Name); !isListed[key] {
				isListed[key], names = true, append(names, directory.Name)
			}
		}
	}
	for _, field := range newUntypedFields(options, names...) {
		key := rows.Fold(field.Name)
		isSameName := func(other vector.Field) bool { return other.Name == field.Name || rows.Fold(other.Name) == key }
		values := make([]string, len(files))
		var onlyInFile, onlyInPath string // a file of each kind
		for i, file := range files {
			var isInPath bool
			values[i], isInPath = directories[i].FindValue(field.Name)
			if isInFile := slices.ContainsFunc(file.Fields, isSameName); isInFile && !isInPath {
				onlyInFile = file.Path
			} else if isInPath && !isInFile && hasFields(file) {
				onlyInPath = file.Path
			}
		}
		if slices.ContainsFunc(schema.Fields, isSameName) {
			if onlyInPath == "" {
				continue
			} else if onlyInFile != "" {
				return fmt.Errorf("the column %q is stored in %s, but is only a directory name of %s; read the two layouts in separate jobs", field.Name, onlyInFile, onlyInPath)
			}
			// Some files repeat their directory's value and others do not, so the directory supplies all.
			schema.Fields = slices.DeleteFunc(schema.Fields, isSameName)
		}
		for i, value := range values {
			schema.Files[i].HiveValues = append(schema.Files[i].HiveValues, value)
			addSample(field, value, options)
		}
		schema.Fields = append(schema.Fields, field)
		schema.HiveCount++
	}
	return nil
}
