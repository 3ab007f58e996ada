package codec

import (
	"encoding/binary"
	"maps"
	"strings"
	"sync/atomic"
	"time"
)

// appendZonedTime writes the instant, then the zone's length and bytes. These
// are none for UTC, and otherwise the offset, the abbreviation, and the name
// of the location if that differs.
func appendZonedTime(dst []byte, t time.Time) []byte {
	dst = AppendTime(dst, t)
	loc := t.Location()
	if loc == time.UTC {
		return append(dst, 0)
	}
	abbreviation, offset := t.Zone()
	zone := AppendString(AppendInt64(make([]byte, 0, 64), int64(offset)), abbreviation)
	if name := loc.String(); name != abbreviation {
		zone = append(zone, name...)
	}
	return append(binary.AppendUvarint(dst, uint64(len(zone))), zone...)
}

func readZonedTime(src string) (time.Time, int) {
	t, n := readInstant(src, 0)
	if n < 0 {
		return t, -1
	}
	encoded, m := readCounted(src[n:])
	if m < 0 {
		return t, -1
	}
	if encoded == "" {
		return t, n + m
	}
	z := findZone(encoded)
	if z == nil {
		return t, -1
	}
	// Another machine's rules for the location may differ. The clock reading
	// matters more than the location, so it decides.
	if z.named != nil {
		named := t.In(z.named)
		if abbreviation, offset := named.Zone(); offset == z.offset && abbreviation == z.fixed.String() {
			return named, n + m
		}
	}
	return t.In(z.fixed), n + m
}

type zone struct {
	offset       int
	fixed, named *time.Location
}

// zones caches decoded zones. It is copied on write, so readers take no lock.
var zones atomic.Pointer[map[string]*zone]

const maxCachedZones = 4096

func findZone(encoded string) *zone {
	var known map[string]*zone
	if p := zones.Load(); p != nil {
		known = *p
	}
	if z := known[encoded]; z != nil {
		return z
	}
	encoded = strings.Clone(encoded)
	offset, rest, err := ReadInt64(encoded)
	if err != nil {
		return nil
	}
	abbreviation, name, err := ReadString(rest)
	if err != nil {
		return nil
	}
	z := &zone{offset: int(offset), fixed: time.FixedZone(abbreviation, int(offset))}
	if name != "" {
		z.named, _ = time.LoadLocation(name) // without it, the fixed zone serves
	}
	if len(known) < maxCachedZones {
		grown := map[string]*zone{encoded: z}
		maps.Copy(grown, known)
		zones.Store(&grown)
	}
	return z
}
