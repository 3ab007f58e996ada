package vector

import (
	"strings"
	"unicode"
)

// AppendQuantityLayout appends the layout of text that Classify calls Text, but whose natural
// order is that of the numbers in it: "##:##" for 10:15, "####-#" for 2025-9, "# kg" for 9 kg. Values
// with the same layout sort correctly as text. For other text, ok is false.
func AppendQuantityLayout(dst []byte, text string) (_ []byte, ok bool) {
	const maxQuantityLength = 32
	if len(text) > maxQuantityLength || len(text) < 2 || text[0]-'a' < 26 && text[0] != 'k' {
		return dst, false
	}
	text = strings.TrimSpace(text)
	start := 0
	for start < len(text) && text[start]-'0' > 9 {
		start++
	}
	if start == len(text) {
		return dst, false
	}
	prefix, width := text[:start], countDigits(text[start:])
	rest, maskEnd := text[start+width:], len(text)
	switch {
	case (prefix == "" || prefix == "-") && width <= 3 && isClockTail(rest):
		if _, zone, hasZone := cutZone(rest); !hasZone {
			text = text[:start+width+3] // seconds, or their absence, do not affect the order
		} else {
			maskEnd -= len(zone)
		}
	case prefix == "" && isPeriod(text[:width], rest):
	case prefix == "Q" && width == 1 && len(rest) == 5 && countDigits(rest[1:]) == 4:
		maskEnd = 2 // the quarter comes first, so only equal years sort
	case isQuantity(prefix, text[start:]):
	default:
		return dst, false
	}
	if strings.ContainsAny(prefix, "-\u2212") {
		maskEnd = 0 // negative values sort in reverse
	}
	for i := range len(text) {
		if c := text[i]; c-'0' <= 9 && i < maskEnd {
			dst = append(dst, '#')
		} else {
			dst = append(dst, c)
		}
	}
	return dst, true
}

// isClockTail reports whether text is what follows the hour in 9:30, 9:30:00.5 or 9:30+01:00.
func isClockTail(text string) bool {
	return strings.HasPrefix(text, ":") && countDigits(text[1:]) == 2 && strings.Trim(text, "0123456789:.+-Z") == ""
}

func cutZone(clock string) (before, zone string, found bool) {
	if index := strings.IndexAny(clock, "+-"); index >= 0 {
		return clock[:index], clock[index:], true
	}
	return clock, "", false
}

// isPeriod reports whether digits and rest form a date that lacks a part, such as 2025-9, 2025-W9 or 9/30.
func isPeriod(digits, rest string) bool {
	number := strings.TrimLeft(rest, "-/ WM")
	if number == rest || number == "" || len(number) > 2 || countDigits(number) < len(number) {
		return false
	}
	return len(digits) == 4 && "1900" <= digits && digits < "2100" || len(digits) <= 2 && rest[0] == '/'
}

func newWordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	currencies = newWordSet(`AED ARS AUD BDT BGN BRL BTC CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW KWD LKR
		MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR Rs Rs. Rp RM kr kr. Kč zł`)
	// units are those that may follow a number with no space, or that have a capital letter.
	units = newWordSet(`mg g kg t lb lbs oz mm cm m km mi ft in ml mL l L ns us µs ms s sec min h hr hrs d k K M bn x px
		B kB KB MB GB TB PB KiB MiB GiB TiB kb mb gb Kbps Mbps Gbps Hz kHz MHz GHz W kW MW Wh kWh MWh V mA mAh Kg KG ° °C °F m² m2 km/h mph`)
)

// isQuantity reports whether a number, which starts text, has a currency or a unit, or Indian digit groups.
func isQuantity(prefix, text string) bool {
	suffix := strings.TrimLeft(text, "0123456789.,")
	unit := strings.TrimLeft(suffix, " \u00a0")
	if prefix = strings.Trim(prefix, "+-\u2212 \u00a0"); prefix != "" {
		isSymbol := strings.ContainsFunc(prefix, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
		return (currencies[prefix] || isSymbol && len(prefix) <= 4) && (unit == "" || units[unit] || currencies[unit])
	}
	if unit == "" {
		whole, _, _ := strings.Cut(text, ".")
		return len(whole) > 6 && whole[len(whole)-4] == ',' && whole[len(whole)-7] == ','
	}
	isWord := unit != suffix && !strings.ContainsFunc(unit, func(r rune) bool { return !unicode.IsLower(r) })
	return isWord || units[unit] || currencies[unit]
}
