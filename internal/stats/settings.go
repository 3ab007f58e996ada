package stats

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
)

// Settings holds the fields of riffle.Config that have the same names. A finished
// report holds it without secrets.
type Settings struct {
	Inputs     []string `json:"inputs,omitempty"`
	Output     string   `json:"output,omitempty"`
	Overwrite  bool     `json:"overwrite,omitempty"`
	Compress   string   `json:"compress,omitempty"`
	Partitions int      `json:"partitions,omitempty"`
	SplitSize  int64    `json:"splitSize,omitempty"`
	TempDir    string   `json:"tempDir,omitempty"`
	Files      []string `json:"files,omitempty"`
	Archives   []string `json:"archives,omitempty"`
	Check      bool     `json:"check,omitempty"`
	// NamedInputs holds the paths that were given to a pipeline's inputs by name.
	NamedInputs map[string][]string `json:"namedInputs,omitempty"`
	// Defined holds what was given with -D.
	Defined map[string]string `json:"defined,omitempty"`
}

// Hidden stands in for a secret.
const Hidden = "[hidden]"

// Hiding too much costs little, so the patterns are generous. They are compiled
// on first use, which spares most runs the time.
var (
	secretName  = lazy.CompileRegexp(`(?i)` + secretWords + `|keys?([._-]?id)?$|(^|[._-])(pw|pin|salt|sas|dsn|jwt)($|[._-])`)
	secretValue = lazy.CompileRegexp(`(?i)(` + secretWords + `|key|sig)[\w.-]*["']?\s*[=:]|:\S*@|://\S*[@?]|(bearer|basic) \S|-----BEGIN`)
	longWord    = lazy.CompileRegexp(`[[:alnum:]+=_-]{20,}|^[[:alnum:]+/]{40,}=*$`)
	login       = lazy.CompileRegexp(`://([^/]*:.*)@`)
)

const secretWords = `secret|pass|pwd|token|cred|auth($|[^o]|oriz)|private|signature|cookie|(api|access|account).?key`

// IsSecret reports whether a setting may hold a secret.
func IsSecret(name, value string) bool {
	return secretName().MatchString(name) || secretValue().MatchString(value) ||
		slices.ContainsFunc(longWord().FindAllString(value, -1), func(word string) bool { return strings.ContainsAny(word, "0123456789") })
}

// HideArgument redacts a command-line argument, such as "-Dname=value" or "--flag=name=value",
// from the first part that may be a secret. defined holds the values of -D.
func HideArgument(arg string, defined map[string]string) string {
	for name, value := range defined {
		if !IsSecret(name, value) {
			continue
		}
		if strings.HasSuffix(arg, name+"="+value) {
			return strings.TrimSuffix(arg, value) + Hidden
		} else if len(value) >= minEcho {
			arg = strings.ReplaceAll(arg, value, Hidden)
		}
	}
	flag, value := "", arg
	if name, rest, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "--") {
		flag, value = name+"=", rest
	}
	if name, rest, ok := strings.Cut(value, "="); ok && secretName().MatchString(name) && !IsSecret("", name) && rest != "" {
		return flag + name + "=" + Hidden
	} else if IsSecret("", value) {
		return flag + Hidden
	}
	return arg
}

// minEcho is the length from which a secret is looked for in other text.
const minEcho = 6

// HideSecrets redacts the secrets in s, and their occurrences in errorText and in
// the rejections of stages. It copies the slices and maps of s, which the caller shares.
func HideSecrets(s *Settings, errorText *string, stages []*Stage) {
	var secrets []string
	s.Defined = maps.Clone(s.Defined)
	for name, value := range s.Defined {
		if IsSecret(name, value) {
			s.Defined[name], secrets = Hidden, append(secrets, value)
		}
	}
	hideLogin := func(path *string) {
		if !strings.Contains(*path, "@") {
			return
		}
		if m := login().FindStringSubmatch(*path); m != nil {
			*path, secrets = strings.Replace(*path, m[1]+"@", Hidden+"@", 1), append(secrets, m[1])
		}
	}
	hideLogin(&s.Output)
	hideLogins := func(paths []string) []string {
		paths = slices.Clone(paths)
		for i := range paths {
			hideLogin(&paths[i])
		}
		return paths
	}
	s.Inputs, s.Files, s.Archives, s.NamedInputs = hideLogins(s.Inputs), hideLogins(s.Files), hideLogins(s.Archives), maps.Clone(s.NamedInputs)
	for name, paths := range s.NamedInputs {
		s.NamedInputs[name] = hideLogins(paths)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may hold another
	for _, secret := range secrets {
		if len(secret) >= minEcho {
			*errorText = strings.ReplaceAll(*errorText, secret, Hidden)
			hideInRejections(stages, secret)
		}
	}
}

func hideInRejections(stages []*Stage, secret string) {
	kind := string(appendKind(nil, secret))
	for _, s := range stages {
		for i := range s.Rejected {
			rejection := &s.Rejected[i]
			for j := range rejection.Samples {
				if sample := &rejection.Samples[j]; strings.Contains(sample.Reason+" "+sample.File, secret) {
					sample.Reason, sample.File = strings.ReplaceAll(sample.Reason, secret, Hidden), strings.ReplaceAll(sample.File, secret, Hidden)
					rejection.Kind = strings.ReplaceAll(rejection.Kind, kind, Hidden)
				}
			}
		}
	}
}
