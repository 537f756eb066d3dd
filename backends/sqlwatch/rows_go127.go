//go:build go1.27

package sqlwatch

import "database/sql/driver"

func (r *rows) withInterfacesOfBase() driver.Rows {
	if is[driver.RowsColumnScanner](r.base) {
		return scanningRows{r}
	}
	return r
}

// scanningRows are those of a driver that scans into the host's variables itself, as pgx does for arrays.
type scanningRows struct{ *rows }

func (r scanningRows) NextRow() error {
	r.enter()
	return r.leave(r.base.(driver.RowsColumnScanner).NextRow())
}

func (r scanningRows) ScanColumn(scan driver.ScanContext, index int, dest any) error {
	return r.base.(driver.RowsColumnScanner).ScanColumn(scan, index, dest)
}
