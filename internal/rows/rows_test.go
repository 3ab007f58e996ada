package rows

import (
	"errors"
	"testing"
)

func TestTranslateOptionNames(t *testing.T) {
	cause := FieldError("a", "set NoQuotes", errors.New("set NoHeader or SkipLines, or the mark (Decimal)"))
	err := TranslateOptionNames(cause, map[string]string{"NoQuotes": "--no-quotes", "SkipLines": "--skip", "Decimal": "--decimal"})
	if want := `column a has "set NoQuotes": set NoHeader or --skip, or the mark (--decimal)`; err.Error() != want || !errors.Is(err, cause) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestFold(t *testing.T) {
	for name, want := range map[string]string{" Client IP ": "clientip", "client_ip": "clientip", "_id": "_id", "a-": "a-", "__": "__", "": ""} {
		if got := Fold(name); got != want {
			t.Errorf("Fold(%q) = %q, want %q", name, got, want)
		}
	}
}
