package storage_test

import (
	"io/fs"
	"testing"

	"github.com/riffle-mr/riffle/storage"
)

func TestAccessRestrict(t *testing.T) {
	for limit, expected := range map[storage.Access]fs.FileMode{
		{Mode: 0o640, Group: "staff"}:               0o640,
		{Mode: 0o640, Group: "payroll"}:             0o600,
		{Mode: 0o604, Group: "payroll"}:             0o600,
		{Mode: 0o664, Group: "payroll"}:             0o644,
		{Mode: 0o644, Group: "staff", ACL: "entry"}: 0o600,
	} {
		if got := (storage.Access{Mode: 0o664, Group: "staff"}).Restrict(limit); got.Mode != expected {
			t.Errorf("limit %+v: expected mode %o, got %o", limit, expected, got.Mode)
		}
	}
}
